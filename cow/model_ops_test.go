package cow_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

// An op is one change, written twice: for the plain directory and for the store.
type op struct {
	text  string
	aim   footprint
	moves bool // it renames its first path to its second
	plain func() error
	store func(*cow.Tx) error
}

// A target is a file to change, which may have lost all its names.
type target struct {
	path  string // "" if it has
	inode *cow.Inode
	ino   uint64
}

// inode finds a path in the store. The reference lasts until the next op is done.
func (w *world) inode(at string) *cow.Inode {
	if at == "." {
		return w.store.Files.Root()
	}
	n, err := w.store.Files.Lookup(w.name(at), new(unix.Stat_t))
	w.must(err)
	w.borrowed = append(w.borrowed, n)
	return n
}

func (w *world) releaseBorrowed() {
	for _, n := range w.borrowed {
		w.store.Files.Release(n, 1)
	}
	w.borrowed = nil
}

func (w *world) name(at string) cow.Name {
	return cow.Name{Dir: w.inode(path.Dir(at)), Base: path.Base(at)}
}

func (w *world) target(at string) target { return target{at, w.inode(at), w.now[at].ino} }

func (w *world) plainPath(at string) string { return filepath.Join(w.plain, at) }

func (w *world) text(size int) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "%06d\n", w.rng.IntN(1e6)), size/7+1)[:size]
}

// size is often at or beside the edge of a block.
func (w *world) size() int {
	return pick(w.rng, 1, 7, 70, 700, 4095, 4096, 4097, 8192, 1+w.rng.IntN(14000))
}

func (w *world) offset(t target) int64 {
	return int64(pick(w.rng, 0, 0, w.size(), w.rng.IntN(len(w.now[t.path].contents)+1)))
}

// edit is an op on an inode. The plain directory has no use for one on a deleted file.
func (w *world) edit(t target, text string, plain func(path string) error, store func(*cow.Tx) error) op {
	o := op{text: fmt.Sprintf("%s of the deleted inode %d", text, t.ino), store: store, plain: func() error { return nil }}
	o.aim.files = []uint64{t.ino}
	if t.path != "" {
		o.text, o.aim.paths = text+" of "+t.path, w.now.names(t.path)
		o.plain = func() error { return plain(w.plainPath(t.path)) }
	}
	return o
}

func opened(flags int, use func(fd int) error) func(path string) error {
	return func(path string) error {
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC|flags, 0)
		if err != nil {
			return err
		}
		return errors.Join(use(fd), unix.Close(fd))
	}
}

func errorOf[T any](_ T, err error) error { return err }

func (w *world) write(t target) op { return w.writeAt(t, w.text(w.size()), w.offset(t)) }

func (w *world) overwrite(t target) op {
	return w.writeAt(t, w.text(max(len(w.now[t.path].contents), 1)), 0)
}

func (w *world) writeAt(t target, data []byte, offset int64) op {
	return w.edit(t, fmt.Sprintf("write %d bytes at %d", len(data), offset),
		opened(0, func(fd int) error { return errorOf(unix.Pwrite(fd, data, offset)) }),
		func(tx *cow.Tx) error { return errorOf(tx.Write(t.inode, data, offset)) })
}

func (w *world) append(t target) op {
	data := w.text(w.size())
	return w.edit(t, fmt.Sprintf("write %d bytes at the end", len(data)),
		opened(unix.O_APPEND, func(fd int) error { return errorOf(unix.Write(fd, data)) }),
		func(tx *cow.Tx) error {
			_, _, err := tx.Append(t.inode, data)
			return err
		})
}

func (w *world) truncate(t target) op {
	size := w.offset(t)
	return w.edit(t, fmt.Sprintf("set to %d the size", size),
		func(path string) error { return unix.Truncate(path, size) },
		func(tx *cow.Tx) error { return tx.Truncate(t.inode, size) })
}

func (w *world) punch(t target) op {
	const mode = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE
	offset, length := w.offset(t), int64(w.size())
	return w.edit(t, fmt.Sprintf("punch %d bytes at %d", length, offset),
		opened(0, func(fd int) error { return unix.Fallocate(fd, mode, offset, length) }),
		func(tx *cow.Tx) error { return tx.Allocate(t.inode, mode, offset, length) })
}

// copyInto takes its bytes from another file, or else appends.
func (w *world) copyInto(t target) op {
	sources := w.now.where(func(e entry) bool { return e.isRegular() && e.ino != t.ino && e.contents != "" })
	if len(sources) == 0 {
		return w.append(t)
	}
	from := pick(w.rng, sources...)
	source, data, offset := w.inode(from), []byte(w.now[from].contents), w.offset(t)
	data = data[:min(len(data), w.size())]
	o := w.writeAt(t, data, offset)
	o.text = "from " + from + ", " + o.text
	o.store = func(tx *cow.Tx) error { return errorOf(tx.Copy(source, 0, t.inode, offset, int64(len(data)))) }
	return o
}

// chmod leaves the owner every right, so that the test needs no root.
func (w *world) chmod(t target) op {
	mode := pick[uint32](w.rng, 0o700, 0o750, 0o755, 0o775)
	return w.edit(t, fmt.Sprintf("set to %o the mode", mode),
		func(path string) error { return unix.Chmod(path, mode) },
		func(tx *cow.Tx) error { return tx.Chmod(t.inode, mode) })
}

func (w *world) xattr(t target) op {
	i := w.rng.IntN(len(xattrNames))
	name, value := xattrNames[i], w.text(6)
	if w.now[t.path].xattrs[i] != "" && w.rng.IntN(2) == 0 {
		return w.edit(t, "remove "+name,
			func(path string) error { return unix.Lremovexattr(path, name) },
			func(tx *cow.Tx) error { return tx.Removexattr(t.inode, name) })
	}
	return w.edit(t, "set "+name,
		func(path string) error { return unix.Lsetxattr(path, name, value, 0) },
		func(tx *cow.Tx) error { return tx.Setxattr(t.inode, name, value, 0) })
}

func (w *world) times(t target) op {
	at := unix.NsecToTimespec(1e18 + w.rng.Int64N(1e17))
	return w.edit(t, "set the times",
		func(path string) error { return unix.UtimesNano(path, []unix.Timespec{at, at}) },
		func(tx *cow.Tx) error { return tx.SetTimes(t.inode, at, at) })
}

func (w *world) make(at string, spec cow.Spec) op {
	name := w.name(at)
	return op{
		text: fmt.Sprintf("make %s with mode %o", at, spec.Mode), aim: footprint{paths: []string{at}},
		plain: func() error {
			switch spec.Mode & unix.S_IFMT {
			case unix.S_IFDIR:
				return unix.Mkdir(w.plainPath(at), spec.Mode&0o777)
			case unix.S_IFLNK:
				return unix.Symlink(spec.Target, w.plainPath(at))
			}
			return unix.Mknod(w.plainPath(at), spec.Mode, 0)
		},
		store: func(tx *cow.Tx) error {
			n, err := tx.Make(name, spec, new(unix.Stat_t))
			if err == nil {
				tx.Release(n)
			}
			return err
		},
	}
}

// publish writes a file that has no name, as with O_TMPFILE, and then gives it one.
func (w *world) publish(at string) op {
	name, data := w.name(at), w.text(w.size())
	return op{
		text: fmt.Sprintf("publish %d bytes as %s", len(data), at), aim: footprint{paths: []string{at}},
		plain: func() error { return os.WriteFile(w.plainPath(at), data, 0o644) },
		store: func(tx *cow.Tx) error {
			n, err := tx.MakeUnnamed(name.Dir, 0o644, new(unix.Stat_t))
			if err != nil {
				return err
			}
			w.borrowed = append(w.borrowed, n, n) // the second is that of Link
			return errors.Join(errorOf(tx.Write(n, data, 0)), tx.Link(n, name))
		},
	}
}

func (w *world) link(from, to string) op {
	n, name := w.inode(from), w.name(to)
	return op{
		text: "link " + from + " as " + to, aim: footprint{paths: []string{from, to}},
		plain: func() error { return os.Link(w.plainPath(from), w.plainPath(to)) },
		store: func(tx *cow.Tx) error {
			w.borrowed = append(w.borrowed, n)
			return tx.Link(n, name)
		},
	}
}

func (w *world) remove(at string) op {
	name := w.name(at)
	return op{
		text: "remove " + at, aim: footprint{paths: []string{at}},
		plain: func() error { return os.Remove(w.plainPath(at)) },
		store: func(tx *cow.Tx) error { return tx.Remove(name, w.now[at].isDir()) },
	}
}

func (w *world) rename(from, to string, flags uint) op {
	source, destination := w.name(from), w.name(to)
	return op{
		text: fmt.Sprintf("rename %s to %s with flags %d", from, to, flags), aim: footprint{paths: []string{from, to}},
		moves: flags != unix.RENAME_EXCHANGE,
		plain: func() error {
			return unix.Renameat2(unix.AT_FDCWD, w.plainPath(from), unix.AT_FDCWD, w.plainPath(to), flags)
		},
		store: func(tx *cow.Tx) error { return tx.Rename(source, destination, flags) },
	}
}

// choose returns a path under home that suits, or "".
func (w *world) choose(home string, suits func(entry) bool) string {
	part := w.now.only([]string{home})
	delete(part, home)
	if paths := part.where(suits); len(paths) > 0 {
		return pick(w.rng, paths...)
	}
	return ""
}

// vacant returns a path under home at which something can be made, or "". There are
// few names, so that each is used again and again.
func (w *world) vacant(home string) string {
	dir := w.choose(home, entry.isDir)
	if dir == "" || strings.Count(dir, "/") > 1 || w.rng.IntN(3) == 0 {
		dir = home
	}
	at := path.Join(dir, pick(w.rng, "a", "b", "c", "d", "e"))
	if w.now[at].exists() || !w.now[dir].isDir() {
		return ""
	}
	return at
}

// changeUnder makes a random change below home, if the one that it draws can be made.
func (w *world) changeUnder(cause *cow.Cause, home string) {
	regular, file, dir := w.choose(home, entry.isRegular), w.choose(home, entry.isFile), w.choose(home, entry.isDir)
	some, other, vacant := w.choose(home, entry.exists), w.choose(home, entry.exists), w.vacant(home)
	unrelated := some != "" && !isUnder(some, other) && !isUnder(other, some)
	switch n := w.rng.IntN(100); {
	case n < 24 && regular != "":
		w.do(cause, pick(w.rng, w.write, w.write, w.overwrite, w.append, w.truncate, w.punch, w.copyInto)(w.target(regular)))
	case n < 33 && some != "" && !w.now[some].isSymlink():
		w.do(cause, pick(w.rng, w.chmod, w.xattr, w.times)(w.target(some)))
	case n < 37 && len(w.handles) > 0:
		w.do(cause, pick(w.rng, w.write, w.append, w.truncate, w.chmod)(pick(w.rng, w.handles...).under(w.now)))
	case n < 42 && regular != "":
		w.openHandle(regular)
		w.do(cause, w.remove(regular))
	case n < 50 && some != "":
		w.do(cause, w.remove(some))
	case n < 52 && dir != "":
		w.removeAll(cause, dir)
	case n < 58 && unrelated && w.now[some].isDir() == w.now[other].isDir():
		w.do(cause, w.rename(some, other, 0))
	case n < 61 && unrelated:
		w.do(cause, w.rename(some, other, unix.RENAME_EXCHANGE))
	case vacant == "":
	case n < 65 && dir != "" && !isUnder(vacant, dir):
		w.do(cause, w.rename(dir, vacant, 0))
	case n < 70 && file != "":
		w.do(cause, w.rename(file, vacant, pick[uint](w.rng, 0, unix.RENAME_NOREPLACE)))
	case n < 74 && file != "":
		w.do(cause, w.link(file, vacant))
	case n < 78 && regular != "": // as an editor saves
		w.create(cause, vacant, w.size())
		w.do(cause, w.rename(vacant, regular, 0))
	case n < 81:
		w.do(cause, w.make(vacant, cow.Spec{Mode: unix.S_IFLNK | 0o777, Target: pick(w.rng, "a", "../b", "nowhere")}))
	case n < 88:
		w.do(cause, w.make(vacant, cow.Spec{Mode: unix.S_IFDIR | 0o755}))
	case n < 91:
		w.do(cause, w.publish(vacant))
	default:
		w.create(cause, vacant, w.size())
	}
}

func (w *world) create(cause *cow.Cause, at string, size int) {
	w.do(cause, w.make(at, cow.Spec{Mode: unix.S_IFREG | 0o644}))
	w.do(cause, w.writeAt(w.target(at), w.text(size), 0))
}

func (w *world) removeAll(cause *cow.Cause, dir string) {
	paths := w.now.only([]string{dir}).paths()
	for i := len(paths) - 1; i >= 0; i-- {
		w.do(cause, w.remove(paths[i]))
	}
}

// openHandle keeps a reference to a file, as the kernel does while a process has it open.
func (w *world) openHandle(at string) {
	w.closeHandles(2)
	w.handles = append(w.handles, w.target(at))
	w.borrowed = w.borrowed[:len(w.borrowed)-1]
}

func (w *world) closeHandles(keep int) {
	for ; len(w.handles) > keep; w.handles = w.handles[1:] {
		w.store.Files.Release(w.handles[0].inode, 1)
	}
}

// under returns t with its name in a tree. A rollback may have given it one again.
func (t target) under(m manifest) target {
	t.path = ""
	if names := m.namesOf(t.ino); len(names) > 0 {
		t.path = names[0]
	}
	return t
}
