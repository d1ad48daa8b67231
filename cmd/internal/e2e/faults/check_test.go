package faults

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

const chronicle = manifest.Store + "/chronicle/"

// storeFile returns the one file that matches a pattern below the chronicle.
func storeFile(w *harness.Workspace, pattern string) string {
	files, err := filepath.Glob(w.Path(chronicle + pattern))
	if err == nil && len(files) != 1 {
		err = fmt.Errorf("%s matches %q", pattern, files)
	}
	w.Check(err)
	return files[0]
}

// flip changes one bit of a file, where pick says.
func flip(w *harness.Workspace, file string, pick func(data []byte) int) {
	data, err := os.ReadFile(file)
	w.Check(err)
	data[pick(data)] ^= 1
	w.Check(os.WriteFile(file, data, 0))
}

func flipIn(pattern string, pick func(data []byte) int) func(*harness.Workspace) {
	return func(w *harness.Workspace) { flip(w, storeFile(w, pattern), pick) }
}

func textAt(text string) func([]byte) int {
	return func(data []byte) int { return bytes.Index(data, []byte(text)) }
}

func lastByte(data []byte) int { return len(data) - 1 }

// floorAt returns a floor file with the right checksum.
func floorAt(first, pos int) string {
	sum := crc32.Checksum(fmt.Appendf(nil, "%d %d 0", first, pos), crc32.MakeTable(crc32.Castagnoli))
	return fmt.Sprintf(`{"first":%d,"pos":%d,"time":0,"sum":%d}`+"\n", first, pos, sum)
}

// withHistory returns an unmounted workspace whose store has one blob and one deleted file.
func withHistory(t *testing.T) (w *harness.Workspace, mark harness.ID, before manifest.Manifest) {
	w = harness.New(t)
	w.Sh(`seq 3000 > edited; seq 4000 > deleted`)
	w.Mount()
	w.Mark()
	before, mark = w.Manifest(), w.Mark()
	w.Sh(`echo new > edited; echo new > added`)
	w.Sh(`rm deleted`)
	w.Unmount()
	if f := w.ExpectConsistent(); f.Snapshots != 4 || f.PreImages != 2 {
		t.Fatalf("check found %+v", f)
	}
	return w, mark, before
}

func TestCheckFindsDamage(t *testing.T) {
	writeFloor := func(first, pos int) func(*harness.Workspace) {
		return func(w *harness.Workspace) { w.Write(chronicle+"floor", floorAt(first, pos)) }
	}
	for name, c := range map[string]struct {
		damage func(*harness.Workspace)
		fault  string
		lost   string // the one path that a rollback cannot vouch for, if it is that simple
	}{
		"journal": {flipIn("journal/*", textAt("added")), "the journal is damaged", ""},
		"journal cut short": {func(w *harness.Workspace) {
			w.Check(os.Truncate(storeFile(w, "journal/*"), 300))
		}, "is in the audit log, and not in the journal", ""},
		"blob": {flipIn("blobs/*", textAt("2999")), `"edited" are damaged`, "edited"},
		"packed blob": {func(w *harness.Workspace) {
			w.Collect()
			flip(w, storeFile(w, "blobs/*"), lastByte)
		}, `"deleted" are damaged`, "deleted"},
		"held file removed":   {func(w *harness.Workspace) { w.Check(os.Remove(storeFile(w, "held/*/*"))) }, `"deleted" is missing`, "deleted"},
		"held file rewritten": {flipIn("held/*/*", lastByte), `"deleted" has been written to`, "deleted"},
		"held file rewritten, then gc": {func(w *harness.Workspace) {
			flip(w, storeFile(w, "held/*/*"), lastByte)
			w.Collect()
		}, `"deleted" has been written to`, "deleted"},
		"floor raised": {writeFloor(3, 0), "snapshots 1 to 2 are gone", ""},
		"floor moved":  {writeFloor(1, 400), "does not say where the journal begins", ""},
		"audit log": {func(w *harness.Workspace) {
			w.SkipVerify()
			flip(w, w.Path(manifest.Store+"/audit.jsonl"), textAt("edited"))
		}, "the audit chain is broken", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, mark, before := withHistory(t)
			c.damage(w)

			if f := w.Findings(); !strings.Contains(strings.Join(f.Faults, "\n"), c.fault) {
				t.Errorf("want a fault with %q, got %+v", c.fault, f)
			}
			if len(w.Audited("integrity")) != 1 {
				t.Errorf("the audit log has %q", w.Audited("integrity"))
			}
			if c.lost != "" {
				w.RollbackNaming(mark, c.lost, "")
				w.Same("after the rollback", before.Without(c.lost), w.Manifest().Without(c.lost))
			}
		})
	}
}

func TestGCErasesNothingOnTheWordOfADamagedFloor(t *testing.T) {
	w, mark, before := withHistory(t)
	w.Collect("--force", "--max-snapshots", "3")
	floor := w.Read(chronicle + "floor")
	info, err := os.Stat(storeFile(w, "journal/*"))
	w.Check(err)
	for _, damaged := range []string{"", floorAt(2, int(info.Size())-10)} {
		w.Write(chronicle+"floor", damaged)
		w.Try("gc")
		if f := w.Findings(); f.OK {
			t.Errorf("with the floor %q, check found %+v", damaged, f)
		}
	}

	w.Write(chronicle+"floor", floor)
	w.Rollback(mark)
	w.Expect("with the floor put right", before)
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	for name, damage := range map[string]func(*harness.Workspace){
		"missing":  func(w *harness.Workspace) { w.Check(os.RemoveAll(w.Path(chronicle + "index"))) },
		"manifest": flipIn("index/MANIFEST", lastByte),
		"table":    flipIn("index/*.sst", textAt("rm deleted")),
		"emptied":  func(w *harness.Workspace) { w.Check(os.Truncate(storeFile(w, "index/*.sst"), 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			w, mark, before := withHistory(t)
			log := w.Log(0)
			damage(w)

			if f := w.Findings(); !f.OK || f.Snapshots != len(log) {
				t.Errorf("check found %+v", f)
			}
			storeFile(w, "index/*.sst")
			if got := w.Log(0); !slices.Equal(got, log) {
				t.Errorf("log is %+v, want %+v", got, log)
			}
			w.ExpectConsistent()
			w.RoundTrip(mark, before)
		})
	}
}

func TestCheckMendsAnIndexThatIsDamagedUnderTheDaemon(t *testing.T) {
	w, mark, before := withHistory(t)
	log := w.Log(0)
	beneath := w.MountOver()
	beneath.Sh(`rm ` + chronicle + `index/*.sst`)

	if f := w.Findings(); !f.OK || len(f.Mended) != 1 {
		t.Errorf("check found %+v", f)
	}
	if got := w.Log(0); !slices.Equal(got, log) {
		t.Errorf("log is %+v, want %+v", got, log)
	}
	w.ExpectConsistent()
	w.RoundTrip(mark, before)
}

func TestCheckAndGCBesideWritersFindASoundStore(t *testing.T) {
	w := harness.New(t)
	w.Sh(`seq 9000 | tee a b > c`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	writer := w.Start(w.Dir, "sh", "-euc", `until [ -e ../stop ]; do
		setsid -w sh -euc 'seq $$ 9 99000 > a; cp a tmp; mv tmp b; exec 3<> c; rm c; echo $$ >&3; cp a c; echo late >&3'; done`)

	for i := 0; i < 8 || w.Space().Last < 20; i++ {
		w.ExpectConsistent()
		w.Collect()
	}
	w.Sh(`touch ../stop`)
	if o := writer.Wait(); o.Code != 0 {
		t.Error(o)
	}
	w.ExpectConsistent()
	w.RoundTrip(mark, before)
}

func TestADaemonDoesWithoutAnIndexThatItLoses(t *testing.T) {
	w, mark, before := withHistory(t)
	log := w.Log(0)
	w.MountOver().Sh(`rm -r ` + chronicle + `index`)

	if got := w.Log(0); !slices.Equal(got, log) {
		t.Errorf("log is %+v, want %+v", got, log)
	}
	w.RoundTrip(mark, before)
	w.Unmount()
	storeFile(w, "index/MANIFEST")
	w.ExpectConsistent()
}
