package cow

import (
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// currentBase goes on working when its bench is opened again.
type currentBase struct {
	origin *bench
	of     Branch
}

func (c *currentBase) List(dir string) ([]BaseEntry, error) { return c.origin.BaseOf(c.of).List(dir) }

func (c *currentBase) ReadAt(file string, buf []byte, offset int64) error {
	return c.origin.BaseOf(c.of).ReadAt(file, buf, offset)
}

// branch returns the store of a new one.
func (b *bench) branch(name string) (*bench, Branch) {
	b.t.Helper()
	made := &bench{t: b.t, dir: b.t.TempDir() + "/project"}
	must(b.t, os.Mkdir(made.dir, 0o700))
	b.t.Cleanup(func() { openUp(path.Dir(made.dir)) })
	listed, err := b.NewBranch(name, Cause{}, func(listed *Branch) error {
		listed.Dir = made.dir
		root, err := os.OpenRoot(made.dir)
		must(b.t, err)
		defer root.Close()
		folder, err := CreateFolder(root, "branch")
		must(b.t, err)
		top, err := os.Open(b.dir)
		must(b.t, err)
		return errors.Join(folder.BecomeBranch(Origin{Name: name}, top), top.Close(), folder.Close())
	})
	must(b.t, err)
	made.base = &currentBase{b, listed}
	made.open("first boot")
	return made, listed
}

func openUp(dir string) {
	_ = os.Chmod(dir, 0o700)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.IsDir() {
			openUp(path.Join(dir, e.Name()))
		}
	}
}

// A file is what the tests compare of one.
type file struct {
	mode uint32
	text string // or the target
}

func (f file) isDir() bool { return f.mode&unix.S_IFMT == unix.S_IFDIR }

type files map[string]file

func (all files) under(dir string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if name == dir || strings.HasPrefix(name, dir+"/") {
			names = append(names, name)
		}
	}
	return names
}

// at finds an inode, whose reference lasts as long as the store.
func (b *bench) at(name string) *Inode {
	b.t.Helper()
	if name == "." {
		return b.Files.Root()
	}
	n, err := b.Files.Lookup(b.nameOf(name), new(unix.Stat_t))
	must(b.t, err)
	b.held = append(b.held, n)
	return n
}

// forget gives those references back, as the kernel does at times.
func (b *bench) forget() {
	for _, n := range b.held {
		b.Files.Release(n, 1)
	}
	b.held = nil
}

func (b *bench) nameOf(name string) Name {
	return Name{Dir: b.at(path.Dir(name)), Base: path.Base(name)}
}

func (b *bench) readFile(name string) (f file, err error) {
	var st unix.Stat_t
	n := b.at(name)
	must(b.t, b.Files.Stat(n, &st))
	switch f.mode = st.Mode; n.Type() {
	case unix.S_IFLNK:
		f.text, err = b.Files.Readlink(n)
	case unix.S_IFREG:
		buf := make([]byte, st.Size+1)
		var size int
		size, err = b.Files.ReadAt(n, buf, 0)
		f.text = string(buf[:size])
	}
	return f, err
}

func (b *bench) list(dir string) (names []string) {
	must(b.t, b.Files.ReadDir(b.at(dir), 0, func(e Dirent, _ func(*unix.Stat_t) (*Inode, error)) bool {
		if e.Name != "." && e.Name != ".." {
			names = append(names, path.Join(dir, e.Name))
		}
		return true
	}))
	return names
}

func (b *bench) all() files {
	b.t.Helper()
	defer b.forget()
	all := files{}
	for queue := b.list("."); len(queue) > 0; queue = queue[1:] {
		f, err := b.readFile(queue[0])
		must(b.t, err)
		if all[queue[0]] = f; f.isDir() {
			queue = append(queue, b.list(queue[0])...)
		}
	}
	return all
}

func (b *bench) is(when string, want files) {
	b.t.Helper()
	got := b.all()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))...)))) {
		if got[name] != want[name] {
			b.t.Fatalf("%s, %s is %o %.40q (%d), and not %o %.40q (%d)", when, name, got[name].mode, got[name].text, len(got[name].text), want[name].mode, want[name].text, len(want[name].text))
		}
	}
}

func (b *bench) make(name string, f file) {
	b.t.Helper()
	at := b.nameOf(name)
	b.change(func(tx *Tx) error {
		n, err := tx.Make(at, Spec{Mode: f.mode, Target: f.text}, new(unix.Stat_t))
		if err != nil {
			return err
		}
		defer tx.Release(n)
		if n.Type() == unix.S_IFREG {
			_, err = tx.Write(n, []byte(f.text), 0)
		}
		return err
	})
}

func (b *bench) remove(name string) {
	b.t.Helper()
	at, isDir := b.nameOf(name), b.at(name).IsDir()
	b.change(func(tx *Tx) error { return tx.Remove(at, isDir) })
}

func (b *bench) move(from, to string) {
	b.t.Helper()
	source, target := b.nameOf(from), b.nameOf(to)
	b.change(func(tx *Tx) error { return tx.Rename(source, target, 0) })
}

// save gives a file new contents in place, and makes it and its directories if they are missing.
func (b *bench) save(name, text string) {
	b.t.Helper()
	defer b.forget()
	b.provide(name, unix.S_IFREG|0o644)
	n := b.at(name)
	b.change(func(tx *Tx) error {
		if err := tx.Truncate(n, 0); err != nil {
			return err
		}
		_, err := tx.Write(n, []byte(text), 0)
		return err
	})
}

func (b *bench) provide(name string, mode uint32) {
	if name == "." {
		return
	}
	if b.provide(path.Dir(name), unix.S_IFDIR|0o755); !slices.Contains(b.list(path.Dir(name)), name) {
		b.make(name, file{mode: mode})
	}
}

// texts returns the contents of the regular files.
func (b *bench) texts() map[string]string {
	texts := map[string]string{}
	for name, f := range b.all() {
		if f.mode&unix.S_IFMT == unix.S_IFREG {
			texts[name] = f.text
		}
	}
	return texts
}
