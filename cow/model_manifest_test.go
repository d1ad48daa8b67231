package cow_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

// A manifest describes a tree by path. Its top is ".".
type manifest map[string]entry

// An entry is what a manifest knows of one path. The zero entry stands for none.
type entry struct {
	look
	mtime int64
	holes string
	ino   uint64
}

// A look is the part of an entry that a diff compares.
type look struct {
	mode     uint32
	contents string // or the target of a symlink
	xattrs   [len(xattrNames)]string
}

var xattrNames = [...]string{"user.a", "user.b"}

func (l look) exists() bool    { return l.mode != 0 }
func (l look) isDir() bool     { return l.mode&unix.S_IFMT == unix.S_IFDIR }
func (l look) isRegular() bool { return l.mode&unix.S_IFMT == unix.S_IFREG }
func (l look) isSymlink() bool { return l.mode&unix.S_IFMT == unix.S_IFLNK }
func (l look) isFile() bool    { return l.exists() && !l.isDir() }

func (l look) String() string {
	if !l.exists() {
		return "nothing"
	}
	return fmt.Sprintf("{mode %o, %s, xattrs %q}", l.mode, abridge(l.contents), l.xattrs)
}

func abridge(contents string) string {
	return fmt.Sprintf("%d bytes %.12q crc %08x", len(contents), contents, crc32.ChecksumIEEE([]byte(contents)))
}

// isUnder reports whether path is dir, or lies below it.
func isUnder(path, dir string) bool {
	return dir == "." || strings.HasPrefix(path+"/", dir+"/")
}

func isUnderAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return isUnder(path, dir) })
}

// readManifest reads a tree with plain system calls, and leaves out the store.
func readManifest(top string) (manifest, error) {
	m := manifest{}
	err := fs.WalkDir(os.DirFS(top), ".", func(path string, _ fs.DirEntry, err error) error {
		if path == cow.FolderName {
			return fs.SkipDir
		}
		if err == nil {
			m[path], err = readEntry(filepath.Join(top, path))
		}
		return err
	})
	return m, err
}

func readEntry(path string) (e entry, err error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return e, err
	}
	e.mode, e.mtime, e.ino = st.Mode, st.Mtim.Nano(), st.Ino
	if e.isSymlink() {
		e.contents, err = os.Readlink(path)
		return e, err
	}
	var value [64]byte
	for i, name := range xattrNames {
		size, err := unix.Lgetxattr(path, name, value[:])
		if err != nil && !errors.Is(err, unix.ENODATA) {
			return e, err
		}
		e.xattrs[i] = string(value[:max(size, 0)])
	}
	if e.isRegular() && st.Size > 0 {
		e.contents, e.holes, err = readContents(path, st.Size)
	}
	return e, err
}

func readContents(path string, size int64) (contents, holes string, err error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", "", err
	}
	defer unix.Close(fd)
	// An append fills the rest of the last block, and cutting it off again leaves no hole there.
	for at, end := int64(0), size&^4095; at < end; {
		start, err := unix.Seek(fd, at, unix.SEEK_HOLE)
		if err != nil || start >= end {
			break
		}
		if at, err = unix.Seek(fd, start, unix.SEEK_DATA); err != nil {
			at = size
		}
		holes += fmt.Sprintf("[%d,%d)", start, min(at, end))
	}
	data := make([]byte, size)
	_, err = unix.Pread(fd, data, 0)
	return string(data), holes, err
}

// write makes a new tree at top, with the looks and the hard links of m.
func (m manifest) write(top string) error {
	for _, path := range m.paths() {
		e, at := m[path], filepath.Join(top, path)
		var err error
		switch first := m.names(path)[0]; {
		case first != path:
			err = os.Link(filepath.Join(top, first), at)
		case e.isDir():
			err = os.Mkdir(at, 0o700)
		case e.isSymlink():
			err = os.Symlink(e.contents, at)
		default:
			err = os.WriteFile(at, []byte(e.contents), 0o600)
		}
		if !e.isSymlink() {
			err = errors.Join(err, unix.Chmod(at, e.mode&0o7777))
		}
		for i, value := range e.xattrs {
			if value != "" {
				err = errors.Join(err, unix.Lsetxattr(at, xattrNames[i], []byte(value), 0))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// paths returns those of m and of the others, each directory before what is in it.
func (m manifest) paths(others ...manifest) []string {
	paths := slices.Collect(maps.Keys(m))
	for _, other := range others {
		paths = slices.AppendSeq(paths, maps.Keys(other))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (m manifest) where(keep func(entry) bool) []string {
	return slices.DeleteFunc(m.paths(), func(path string) bool { return path == "." || !keep(m[path]) })
}

// names returns all the paths of the file at path.
func (m manifest) names(path string) []string {
	if !m[path].isFile() {
		return []string{path}
	}
	return m.namesOf(m[path].ino)
}

func (m manifest) namesOf(ino uint64) (paths []string) {
	for path, e := range m {
		if e.ino == ino && e.isFile() {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// only returns the part of m that lies under some paths.
func (m manifest) only(paths []string) manifest {
	part := maps.Clone(m)
	maps.DeleteFunc(part, func(path string, _ entry) bool { return !isUnderAny(path, paths) })
	return part
}

// with returns m, but for the chosen paths, which are as in other.
func (m manifest) with(other manifest, chosen func(path string) bool) manifest {
	result := maps.Clone(m)
	maps.DeleteFunc(result, func(path string, _ entry) bool { return chosen(path) })
	for path, e := range other {
		if chosen(path) {
			result[path] = e
		}
	}
	return result
}

func sameLooks(got, want manifest) error {
	for _, path := range got.paths(want) {
		if got[path].look != want[path].look {
			return fmt.Errorf("%s is %v, and should be %v", path, got[path].look, want[path].look)
		}
	}
	return nil
}

func sameLooksAndLinks(got, want manifest) error {
	if err := sameLooks(got, want); err != nil {
		return err
	}
	for path := range got {
		if !slices.Equal(got.names(path), want.names(path)) {
			return fmt.Errorf("%s has the names %q, and should have %q", path, got.names(path), want.names(path))
		}
	}
	return nil
}

// identical compares all but inode numbers, which a file need not get back.
func identical(got, want manifest) error {
	if err := sameLooksAndLinks(got, want); err != nil {
		return err
	}
	for path, e := range got {
		if old := want[path]; e.mtime != old.mtime || e.holes != old.holes {
			return fmt.Errorf("%s has the mtime %d and the holes %q, and should have %d and %q", path, e.mtime, e.holes, old.mtime, old.holes)
		}
	}
	return nil
}
