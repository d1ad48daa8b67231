package cow

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/spans"
)

// newCoveredBench has a baseline that is current, and no work in the background.
func newCoveredBench(t *testing.T, files map[string]string) *bench {
	b := newBench(t, files)
	b.policy = Policy{BaselineFileSize: 1 << 19, BaselineSize: 1 << 30}
	b.SetPolicy(b.policy)
	b.Baseline.Start()
	b.unmountedFor(func() {})
	return b
}

// unmountedFor also records what work has changed.
func (b *bench) unmountedFor(work func()) {
	b.t.Helper()
	b.whileClosed(work)
	must(b.t, b.CatchUp())
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) put(name, contents string) {
	must(b.t, os.WriteFile(b.path(name), []byte(contents), 0o644))
}

// notice stands in for the watcher, which does not hear the changes of its own process.
func (b *bench) notice() {
	must(b.t, b.recorder.Paused(func() error {
		b.Baseline.Record(nil, true)
		return nil
	}))
}

func (b *bench) cat(id uint64, name string) (string, error) {
	var out strings.Builder
	err := b.History.Cat(&out, id, name)
	return out.String(), err
}

// noise cannot be compressed, and so lies in the store as it is.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data) // it never fails
	return string(data)
}

// stores reports whether a file of the store has some bytes.
func (b *bench) stores(text string) (found bool) {
	must(b.t, filepath.WalkDir(b.path(FolderName), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "reserve" {
			return err
		}
		data, err := os.ReadFile(name)
		found = found || bytes.Contains(data, []byte(text))
		return err
	}))
	return found
}

func (b *bench) faults() []string {
	b.t.Helper()
	found, err := b.Check()
	must(b.t, err)
	return found.Faults
}

func TestForgetLeavesNothingInTheBaseline(t *testing.T) {
	old, secret, large, kept := noise(9000), noise(9000), noise(1<<20), noise(9000)
	b := newCoveredBench(t, map[string]string{"secret": old, "large": large, "kept": kept})
	b.unmountedFor(func() { b.put("secret", secret) })
	must(t, b.Baseline.Secure(nil))
	var traces []string
	for _, text := range []string{old, secret} {
		digest := sha256.Sum256([]byte(text))
		traces = append(traces, text[100:200], string(digest[:]))
	}
	traces = append(traces, large[100:200])
	expect := func(when string, want bool) {
		for i, trace := range traces {
			if b.stores(trace) != want {
				t.Errorf("%s, the store has trace %d: %t", when, i, !want)
			}
		}
	}
	expect("at first", true)
	for _, name := range []string{"secret", "large"} {
		_, err := b.GC.Forget(name)
		must(t, err)
	}
	expect("after forget", false)
	b.unmountedFor(func() {})
	must(t, b.Baseline.Secure(nil))
	expect("after the next start", false)
	b.unmountedFor(func() { must(t, os.Remove(b.path("kept"))) })
	b.rollback(b.Index.LastID())
	b.holds(map[string]string{"secret": secret, "large": large, "kept": kept})
}

func TestGCErasesOldCopiesAndKeepsThoseThatAreNeeded(t *testing.T) {
	first, second, third, kept := noise(90000), noise(90000), noise(90000), noise(9000)
	b := newCoveredBench(t, map[string]string{"a": first, "kept": kept})
	b.unmountedFor(func() { b.put("a", second) })
	b.unmountedFor(func() { b.put("a", third) })
	must(t, b.Baseline.Secure(nil))
	_, err := b.Collect(Policy{MaxSnapshots: 1}, Request{Force: true})
	must(t, err)
	if b.stores(first[40000:40100]) {
		t.Error("the version of a snapshot that was pruned is still in the store")
	}
	last := b.Index.LastID()
	b.unmountedFor(func() { must(t, errors.Join(os.Remove(b.path("a")), os.Remove(b.path("kept")))) })
	if got, err := b.cat(last+1, "a"); got != third {
		t.Errorf("the last version has %d bytes (%v)", len(got), err)
	}
	b.rollback(last)
	b.holds(map[string]string{"a": second, "kept": kept})
	if faults := b.faults(); len(faults) > 0 {
		t.Errorf("check found %q", faults)
	}
}

func TestASweepSparesWhatPassedToHistorySinceItsSurvey(t *testing.T) {
	b := newCoveredBench(t, map[string]string{"a": noise(9000)})
	needed := func(survey int64) (count int) {
		must(t, b.Baseline.Sweep(survey, func(blobs []spans.Span) error {
			count = len(blobs)
			return nil
		}))
		return count
	}
	before := b.chronicle.Journal.End()
	must(t, os.Remove(b.path("a")))
	b.notice()
	if early, late := needed(before), needed(b.chronicle.Journal.End()); early != 1 || late != 0 {
		t.Errorf("%d blobs are spared after a survey that lacks the record, and %d after one that has it", early, late)
	}
}

func TestCheckMendsTheBaseline(t *testing.T) {
	for _, pattern := range []string{folder.BlobsDir + "/*", folder.BaselineFile, folder.LinksDir + "/*"} {
		t.Run(filepath.Base(strings.TrimSuffix(pattern, "/*")), func(t *testing.T) {
			files := map[string]string{"a": noise(9000), "large": noise(1 << 20)}
			b := newCoveredBench(t, files)
			b.unmountedFor(func() {
				names, err := filepath.Glob(filepath.Join(b.dir, FolderName, pattern))
				must(t, errors.Join(err, os.Remove(names[0])))
				if !strings.HasPrefix(pattern, folder.LinksDir) {
					must(t, os.WriteFile(names[0], []byte(noise(20000)), 0o600))
				}
			})
			if first, second := b.faults(), b.faults(); len(first) != 1 || len(second) != 0 {
				t.Errorf("check found %q, and then %q", first, second)
			}
			b.unmountedFor(func() { must(t, errors.Join(os.Remove(b.path("a")), os.Remove(b.path("large")))) })
			b.rollback(b.Index.LastID())
			b.holds(files)
		})
	}
}

// withoutDescriptors runs work while this process can open nothing. No other test may run meanwhile.
func withoutDescriptors(t *testing.T, work func()) {
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: usual.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)) }()
	work()
}

func TestAShortageOfDescriptorsCostsTheBaselineNothing(t *testing.T) {
	for _, unread := range []string{"table", "journal"} {
		t.Run(unread, func(t *testing.T) {
			files := map[string]string{"a": noise(9000)}
			b := newCoveredBench(t, files)
			mark := b.mark()
			b.whileClosed(func() {})
			if unread == "journal" {
				must(t, b.CatchUp())
				must(t, b.Record(journal.Record{Kind: journal.Seen, Path: "nothing"}))
			}
			b.put("a", "wrecked")
			withoutDescriptors(t, func() {
				if _, err := b.Baseline.Coverage(); !errors.Is(err, syscall.EMFILE) {
					t.Errorf("reading the baseline gives %v", err)
				}
			})
			b.notice()
			b.rollback(mark)
			b.holds(files)
			if faults := b.faults(); len(faults) > 0 {
				t.Errorf("check found %q", faults)
			}
		})
	}
}

func TestATableThatIsOlderThanTheJournalGivesNoOldBytes(t *testing.T) {
	for _, name := range []string{"old", "new"} {
		b := newCoveredBench(t, map[string]string{"old": "1"})
		b.put(name, "2")
		b.notice()
		must(t, b.Baseline.Secure(nil))
		time.Sleep(past.ClockTick)
		b.put(name, "3") // in the same snapshot, which needs no pre-image of it
		b.notice()
		id := b.mark()
		b.crash()
		must(t, os.Remove(b.path(name)))
		b.open("first boot")
		if got, err := b.cat(id, name); got != "3" && !errors.Is(err, ErrUnvouched) {
			t.Errorf("%s is said to have been %q (%v)", name, got, err)
		}
	}
}

func TestAnEmptyFileThatIsFilledInTwoStepsIsShown(t *testing.T) {
	b := newCoveredBench(t, map[string]string{"a": ""})
	must(t, os.Chtimes(b.path("a"), time.Time{}, time.Unix(1, 0)))
	b.notice()
	b.put("a", "text")
	b.notice()
	edits := 0
	must(t, b.History.Compare(Comparison{From: b.Index.LastID()}, func(d Difference) error {
		if d.Edited {
			edits++
		}
		return nil
	}))
	if edits != 1 {
		t.Errorf("the snapshot has %d edits", edits)
	}
}

// That is "echo new > a", if its two system calls are heard apart, and taken for two commands.
func TestAFileThatWasSeenEmptyNeedsNoReading(t *testing.T) {
	b := newCoveredBench(t, map[string]string{"a": "old"})
	before := b.mark()
	for _, text := range []string{"", "new"} {
		b.put("a", text)
		b.put("made", text)
		b.notice()
		must(t, b.EndAll())
	}
	for _, name := range []string{"a", "made"} {
		if got, err := b.cat(b.Index.LastID(), name); got != "" || err != nil {
			t.Errorf("%s is said to have been %q (%v)", name, got, err)
		}
	}
	if notes := b.rollback(before).Notes; len(notes) > 0 {
		t.Errorf("the rollback notes %v", notes)
	}
	b.holds(map[string]string{"a": "old"})
}

func TestAFileWithNoCopyIsNotRolledBackToBeingEmpty(t *testing.T) {
	b := newCoveredBench(t, map[string]string{"a": noise(1 << 20)})
	before := b.mark()
	time.Sleep(past.ClockTick) // the times of files are coarse
	b.put("a", "")
	b.notice()
	must(t, b.EndAll())
	must(t, b.Baseline.Secure(nil))
	b.put("a", "new")
	b.notice()
	if outcome, _ := b.Rollback(Rollback{Target: before}); len(outcome.Problems) != 1 {
		t.Errorf("the outcome is %+v", outcome)
	}
	b.holds(map[string]string{"a": "new"})
}

func TestALinkedFileThatHasShrunkIsCopied(t *testing.T) {
	b := newCoveredBench(t, map[string]string{"log": noise(1 << 20)})
	b.unmountedFor(func() { b.put("log", "short") })
	b.unmountedFor(func() { b.put("log", "overwritten") })
	b.rollback(b.Index.LastID())
	b.holds(map[string]string{"log": "short"})
}

func TestATimeAtWhichTheStoreWasNotOpenIsRefused(t *testing.T) {
	for _, crash := range []bool{false, true} {
		b := newCoveredBench(t, map[string]string{"a": "1"})
		b.mark()
		open, between := time.Now(), time.Time{}
		b.write("a", "2")
		work := func() {
			b.put("a", "3")
			between = time.Now()
			b.put("b", "4")
		}
		if crash {
			b.crash()
			work()
			b.open("first boot")
			must(t, b.CatchUp())
		} else {
			b.unmountedFor(work)
		}
		if id, err := b.History.SnapshotSince(between); !errors.Is(err, ErrUnwatchedTime) {
			t.Errorf("crash %t: the time stands for snapshot %d (%v)", crash, id, err)
		}
		if id, err := b.History.SnapshotSince(open); id != 2 || err != nil {
			t.Errorf("crash %t: an earlier time stands for snapshot %d (%v)", crash, id, err)
		}
	}
}

func TestABuildThatIsCutShortLosesNothingOfWhatItHadSaved(t *testing.T) {
	files := map[string]string{}
	for i := range 300 { // several batches
		files[fmt.Sprint(i)] = fmt.Sprint("file ", i)
	}
	b := newCoveredBench(t, nil)
	b.unmountedFor(func() {
		for name, contents := range files {
			b.put(name, contents)
		}
	})
	id, table := b.mark(), filepath.Join(b.dir, FolderName, folder.BaselineFile)
	var saved []byte
	must(t, b.Baseline.Secure(func(int64, int64) {
		if saved == nil { // a kill here would leave the table as it is now
			must(t, b.Baseline.Save())
			saved, _ = os.ReadFile(table)
		}
	}))
	b.crash()
	must(t, os.WriteFile(table, saved, 0o600))
	for name := range files {
		must(t, os.Remove(b.path(name)))
	}
	b.open("first boot")
	outcome := b.rollback(id)
	for _, problem := range outcome.Problems {
		delete(files, problem.Path)
	}
	if len(files) == 0 || len(outcome.Problems) == 0 {
		t.Errorf("%d files are back, and %d are named as lost", len(files), len(outcome.Problems))
	}
	b.holds(files)
}
