package cow

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// A bench is a store on a scratch directory, with no mount.
type bench struct {
	*Store
	t   testing.TB
	dir string

	policy Policy
	base   Base // of a branch
	held   []*Inode
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBench(t testing.TB, files map[string]string) *bench {
	t.Helper()
	b := &bench{t: t, dir: t.TempDir()}
	for name, contents := range files {
		must(t, os.WriteFile(filepath.Join(b.dir, name), []byte(contents), 0o644))
	}
	root, err := os.OpenRoot(b.dir)
	must(t, err)
	defer root.Close()
	folder, err := CreateFolder(root, "test")
	must(t, err)
	must(t, folder.Close())
	b.open("first boot")
	return b
}

func (b *bench) open(boot string) Recovery {
	b.t.Helper()
	root, err := os.OpenRoot(b.dir)
	must(b.t, err)
	folder, err := OpenFolder(root)
	must(b.t, err)
	store, recovery, err := Open(folder, Options{
		Policy: b.policy, Report: func([]Snapshot) error { return nil }, Erasing: func(Erasure) error { return nil }, Base: b.base, boot: boot,
	})
	must(b.t, err)
	b.Store = store
	b.t.Cleanup(func() {
		if !store.chronicle.Tasks.Stopping() {
			must(b.t, store.Close())
			must(b.t, folder.Close())
		}
		must(b.t, root.Close())
	})
	return recovery
}

func (b *bench) crash() {
	b.t.Helper()
	must(b.t, b.Crash())
	must(b.t, b.chronicle.Folder.Close())
}

func (b *bench) name(base string) Name { return Name{Dir: b.Files.Root(), Base: base} }

func (b *bench) change(change func(*Tx) error) {
	b.t.Helper()
	must(b.t, b.Change(&Cause{Key: "test"}, change))
}

func (b *bench) write(base, text string) {
	b.t.Helper()
	n, err := b.Files.Lookup(b.name(base), new(unix.Stat_t))
	must(b.t, err)
	defer b.Files.Release(n, 1)
	b.change(func(tx *Tx) error {
		_, err := tx.Write(n, []byte(text), 0)
		return err
	})
}

func (b *bench) mark() uint64 {
	b.t.Helper()
	id, err := b.Mark(Cause{}, "")
	must(b.t, err)
	return id
}

func (b *bench) rollback(id uint64) Outcome {
	b.t.Helper()
	outcome, err := b.Rollback(Rollback{Target: id})
	must(b.t, err)
	return outcome
}

// holds checks all the files of the workspace.
func (b *bench) holds(want map[string]string) {
	b.t.Helper()
	entries, err := os.ReadDir(b.dir)
	must(b.t, err)
	if len(entries) != len(want)+1 {
		b.t.Errorf("the workspace has %v, and should have %q", entries, want)
	}
	for name, contents := range want {
		if got, err := os.ReadFile(filepath.Join(b.dir, name)); err != nil || string(got) != contents {
			b.t.Errorf("%s holds %q (%v), and not %q", name, got, err, contents)
		}
	}
}
