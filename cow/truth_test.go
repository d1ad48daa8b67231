package cow

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/past"
	"parallax/internal/fspath"
)

var (
	truthSeeds = flag.Uint64("truth.seeds", 15, "how many random histories to check the answers of")
	truthNames = []string{"a", "b", "c", "d", "e", "f"}
)

// whileClosed runs work with nobody watching.
func (b *bench) whileClosed(work func()) {
	b.t.Helper()
	must(b.t, b.Close())
	must(b.t, b.chronicle.Folder.Close())
	time.Sleep(past.ClockTick) // the times of files are coarse
	work()
	b.open("first boot")
}

func (b *bench) contents() map[string]string {
	files := map[string]string{}
	for _, name := range truthNames {
		data, err := os.ReadFile(filepath.Join(b.dir, name))
		if !errors.Is(err, fs.ErrNotExist) {
			must(b.t, err)
			files[name] = string(data)
		}
	}
	return files
}

// randomText has one of a few sizes, of which some fill more than a block.
func randomText(rng *rand.Rand) string {
	return strings.Repeat(fmt.Sprintf("%04d", rng.IntN(1e4)), []int{1, 1, 1500}[rng.IntN(3)])
}

// stepInside makes a random change through the store.
func (b *bench) stepInside(rng *rand.Rand) string {
	name, other := truthNames[rng.IntN(len(truthNames))], truthNames[rng.IntN(len(truthNames))]
	if _, exists := b.contents()[name]; !exists {
		b.change(func(tx *Tx) error {
			n, err := tx.Make(b.name(name), Spec{Mode: unix.S_IFREG | 0o644}, new(unix.Stat_t))
			if err == nil {
				tx.Release(n)
			}
			return err
		})
		b.write(name, randomText(rng))
		return "make " + name
	}
	switch rng.IntN(4) {
	case 0:
		b.change(func(tx *Tx) error { return tx.Remove(b.name(name), false) })
		return "remove " + name
	case 1:
		b.change(func(tx *Tx) error { return tx.Rename(b.name(name), b.name(other), 0) })
		return "rename " + name + " " + other
	}
	b.write(name, randomText(rng))
	return "write " + name
}

// stepOutside makes one behind its back.
func (b *bench) stepOutside(rng *rand.Rand) string {
	name, other := truthNames[rng.IntN(len(truthNames))], truthNames[rng.IntN(len(truthNames))]
	path := filepath.Join(b.dir, name)
	info, err := os.Stat(path)
	how := rng.IntN(5)
	switch {
	case err != nil || how == 0:
		must(b.t, os.WriteFile(path, []byte(randomText(rng)), 0o644))
		return "outside: write " + name
	case how == 1:
		must(b.t, os.Remove(path))
		return "outside: remove " + name
	case how == 2:
		must(b.t, os.Rename(path, filepath.Join(b.dir, other)))
		return "outside: rename " + name + " " + other
	}
	written := []string{path, path + ".new"}[how-3]
	must(b.t, os.WriteFile(written, bytes.Repeat([]byte{byte('A' + rng.IntN(26))}, int(info.Size())), 0o644))
	must(b.t, os.Chtimes(written, info.ModTime(), info.ModTime()))
	must(b.t, os.Rename(written, path))
	return "outside: keep the size and mtime of " + name + " by " + filepath.Base(written)
}

// A memory is what the workspace held at a mark.
type memory struct {
	id    uint64
	files map[string]string
}

// checkCat wants the truth, or if it may a refusal.
func (b *bench) checkCat(m memory, mayRefuse bool) {
	for _, name := range truthNames {
		var got strings.Builder
		err := b.History.Cat(&got, m.id, name)
		want, existed := m.files[name]
		right := existed && err == nil && got.String() == want || !existed && errors.Is(err, ErrAbsent)
		if !right && (!mayRefuse || !errors.Is(err, ErrUnvouched)) {
			b.t.Errorf("at %d, %s held %.8q, and not %.8q (%v)", m.id, name, want, got.String(), err)
		}
	}
}

// checkCompare wants all that differs listed, with its true sides or a refusal.
func (b *bench) checkCompare(from, to memory, mayRefuse bool) {
	listed := map[string]bool{}
	err := b.History.Compare(Comparison{From: from.id, To: to.id}, func(d Difference) error {
		source, refused := d.Path, d.Unknown != nil
		if d.From != "" {
			source = d.From
		}
		listed[d.Path], listed[source] = true, true
		var before, after strings.Builder
		refused = refused || d.Before != nil && d.Before.Send(&before) != nil || d.After != nil && d.After.Send(&after) != nil
		if refused && !mayRefuse || !refused && (before.String() != from.files[source] || after.String() != to.files[d.Path]) {
			b.t.Errorf("from %d to %d, %s is %s from %.8q to %.8q (%v)", from.id, to.id, d.Path, d.Effect(), before.String(), after.String(), d.Unknown)
		}
		return nil
	})
	must(b.t, err)
	for _, name := range truthNames {
		if from.files[name] != to.files[name] && !listed[name] && !listed["."] {
			b.t.Errorf("from %d to %d, %s is left out", from.id, to.id, name)
		}
	}
}

func (b *bench) checkRollback(m memory, mayRefuse bool) {
	dry, err := b.Rollback(Rollback{Target: m.id, Options: RestoreOptions{DryRun: true}})
	must(b.t, err)
	done := b.rollback(m.id)
	if !slices.Equal(dry.Problems, done.Problems) || !slices.Equal(dry.Changes, done.Changes) || len(done.Problems) > 0 && !mayRefuse {
		b.t.Errorf("back to %d: the dry run had %v, and the real one %v", m.id, dry.Problems, done.Problems)
	}
	now := b.contents()
	for _, name := range truthNames {
		named := slices.ContainsFunc(done.Problems, func(p Problem) bool { return fspath.Within(name, p.Path) })
		if now[name] != m.files[name] && !named {
			b.t.Errorf("back to %d: %s differs, and is not among %v", m.id, name, done.Problems)
		}
	}
}

func TestAnswersAreTrueOrRefusedWhateverIsDone(t *testing.T) {
	for seed := range *truthSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			b := newBench(t, map[string]string{"a": randomText(rng), "b": randomText(rng), "c": randomText(rng), "d": randomText(rng)})
			var memories []memory
			disturbed := -1 // the last mark before a change from outside
			for i := range 6 {
				memories = append(memories, memory{b.mark(), b.contents()})
				t.Log("mark", memories[i].id)
				for range rng.IntN(4) {
					switch rng.IntN(6) {
					case 0:
						b.whileClosed(func() { t.Log(b.stepOutside(rng)) })
						disturbed = i
					case 1:
						b.whileClosed(func() { t.Log("close and open") })
					default:
						t.Log(b.stepInside(rng))
					}
				}
			}
			memories = append(memories, memory{Now, b.contents()})
			for i, m := range memories {
				b.checkCat(m, i <= disturbed)
				for _, later := range memories[i+1:] {
					b.checkCompare(m, later, i <= disturbed)
				}
			}
			i := rng.IntN(len(memories) - 1)
			b.checkRollback(memories[i], i <= disturbed)
		})
	}
}

func TestAFileThatCameAndWentUnseenIsNamed(t *testing.T) {
	b := newBench(t, nil)
	before := memory{b.mark(), b.contents()}
	b.whileClosed(func() { must(t, os.WriteFile(filepath.Join(b.dir, "a"), []byte("new"), 0o644)) })
	between := memory{b.mark(), b.contents()}
	b.whileClosed(func() { must(t, os.Remove(filepath.Join(b.dir, "a"))) })
	b.checkCompare(before, between, true)
	b.checkCat(between, true)
}

func TestWithoutItsListOfNamesADeletionIsKnownByItsFolder(t *testing.T) {
	b := newBench(t, map[string]string{"gone": "old", "idle": "old"})
	id := b.mark()
	b.whileClosed(func() {
		must(t, os.RemoveAll(filepath.Join(b.dir, FolderName, folder.RosterDir)))
		must(t, os.Remove(filepath.Join(b.dir, "gone")))
	})
	if err := b.History.Cat(new(bytes.Buffer), id, "gone"); !errors.Is(err, ErrUnvouched) {
		t.Errorf("the deleted file gave %v", err)
	}
	must(t, b.History.Cat(new(bytes.Buffer), id, "idle"))
	if problems := b.rollback(id).Problems; len(problems) != 1 || problems[0].Path != "." {
		t.Errorf("the rollback had %v", problems)
	}
}
