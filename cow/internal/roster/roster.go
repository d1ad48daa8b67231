// Package roster owns the lists of the names that the workspace had when its store was closed.
//
// A file that changes while nobody is watching shows that by its ctime. One that is
// deleted shows nothing, unless its name was written down. A roster has no contents
// and no attributes, and any of them may be lost: the answers then name folders instead.
// It also has a digest of what each git index stages, since even "git status" rewrites one.
package roster

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"

	"parallax/cow/internal/gitindex"
	"parallax/cow/internal/wire"
)

const (
	kept    = 16 // rosters; the older ones go
	maxSize = 1 << 30
)

// An Entry is a name in a directory.
type Entry struct {
	IsDir bool
	Ino   uint64 // of a directory, or 0
}

// The name of git's index in a git directory, and the size of the largest that gets a digest.
const (
	IndexName = "index"
	MaxIndex  = 64 << 20
)

// An Index is what a git directory had staged.
type Index struct {
	Ctime  int64
	Digest string
}

// A Roster goes by the paths of directories. The zero value knows none.
type Roster struct {
	Folders map[string]map[string]Entry // each that could be listed
	Indexes map[string]Index
}

// Below yields all that was in a directory, by its path from there.
func (r Roster) Below(dir string) iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
			for base, entry := range r.Folders[path.Join(dir, queue[0])] {
				name := path.Join(queue[0], base)
				if entry.IsDir {
					queue = append(queue, name)
				}
				if !yield(name, entry) {
					return
				}
			}
		}
	}
}

// A List is a roster as it is stored.
type List struct{ folders []folder }

type folder struct {
	path  string
	ino   uint64
	names []string // that of a directory ends in a slash
	index Index    // of a git directory
}

// Fields implements wire.Value.
func (l *List) Fields(c *wire.Codec) {
	wire.List(c, &l.folders, func(c *wire.Codec, f *folder) {
		wire.String(c, &f.path)
		wire.Uint(c, &f.ino)
		wire.List(c, &f.names, wire.String)
		wire.Int(c, &f.index.Ctime)
		wire.String(c, &f.index.Digest)
	})
}

// Take lists the directories of a workspace, but for hidden at its top, breadth first
// and until a deadline. It reads no file but for git's indexes, and enters no other filesystem.
func Take(workspace *os.Root, hidden string, deadline time.Time) *List {
	var top unix.Stat_t
	l := &List{}
	for queue := []string{"."}; len(queue) > 0 && time.Now().Before(deadline); queue = queue[1:] {
		f, err := list(workspace, queue[0], &top)
		if err != nil {
			continue
		}
		if f.path == "." {
			f.names = slices.DeleteFunc(f.names, func(name string) bool { return name == hidden+"/" })
		}
		l.folders = append(l.folders, f)
		for _, name := range f.names {
			if strings.HasSuffix(name, "/") {
				queue = append(queue, path.Join(f.path, name))
			}
		}
	}
	return l
}

// list fills top if dir is the workspace.
func list(workspace *os.Root, dir string, top *unix.Stat_t) (folder, error) {
	file, err := workspace.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return folder{}, err
	}
	defer file.Close()
	var st unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &st); err != nil {
		return folder{}, err
	}
	if dir == "." {
		*top = st
	} else if st.Dev != top.Dev {
		return folder{}, unix.EXDEV
	}
	names, err := readNames(int(file.Fd()))
	f := folder{path: dir, ino: st.Ino, names: names}
	if slices.Contains(names, IndexName) && slices.Contains(names, "HEAD") {
		f.index = readIndex(workspace, path.Join(dir, IndexName))
	}
	return f, err
}

// readIndex returns the zero value for what is no index.
func readIndex(workspace *os.Root, name string) Index {
	if info, err := workspace.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > MaxIndex {
		return Index{}
	}
	data, _ := workspace.ReadFile(name) // nothing does not parse
	info, err := workspace.Lstat(name)
	if err != nil {
		return Index{}
	}
	return Index{info.Sys().(*syscall.Stat_t).Ctim.Nano(), gitindex.Digest(data)}
}

// readNames goes by a descriptor of its own: a file of an os.Root would stat each entry.
func readNames(dir int) ([]string, error) {
	fd, err := unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/self/fd/%d", fd))
	defer file.Close()
	entries, err := file.ReadDir(-1)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
		if entry.IsDir() {
			names[i] += "/"
		}
	}
	slices.Sort(names)
	return names, err
}

func fileName(closed int64) string { return fmt.Sprintf("%016x", closed) }

// Save stores l in the folder dir of store, under the time of the closing, and drops the oldest.
func (l *List) Save(store *os.Root, dir string, closed int64) error {
	if err := store.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	older, err := fs.ReadDir(store.FS(), dir)
	for _, entry := range older[:max(len(older)-kept+1, 0)] {
		err = errors.Join(err, store.Remove(path.Join(dir, entry.Name())))
	}
	if err != nil {
		return err
	}
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	defer packer.Close()
	name := path.Join(dir, fileName(closed))
	if err := store.WriteFile(name, packer.EncodeAll(wire.Append(nil, l), nil), 0o600); err != nil {
		return errors.Join(err, store.Remove(name))
	}
	return nil
}

// Load returns the zero value unless there is a whole roster of that closing.
func Load(store *os.Root, dir string, closed int64) Roster {
	packed, err := store.ReadFile(path.Join(dir, fileName(closed)))
	if err != nil {
		return Roster{}
	}
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxSize))
	if err != nil {
		return Roster{}
	}
	defer unpacker.Close()
	var l List
	data, err := unpacker.DecodeAll(packed, nil)
	if err != nil || wire.Decode(data, &l) != nil {
		return Roster{}
	}
	return l.roster()
}

func (l *List) roster() Roster {
	r := Roster{map[string]map[string]Entry{}, map[string]Index{}}
	for _, f := range l.folders {
		r.Folders[f.path] = make(map[string]Entry, len(f.names))
		for _, name := range f.names {
			base, isDir := strings.CutSuffix(name, "/")
			if base == "" || base == "." || base == ".." || strings.Contains(base, "/") {
				return Roster{} // a store may come from anywhere
			}
			r.Folders[f.path][base] = Entry{IsDir: isDir}
		}
		if f.index.Digest != "" {
			r.Indexes[f.path] = f.index
		}
		if parent := r.Folders[path.Dir(f.path)]; f.path != "." && parent != nil {
			parent[path.Base(f.path)] = Entry{true, f.ino}
		}
	}
	return r
}
