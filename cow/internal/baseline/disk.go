package baseline

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// A status is what statx(2) says of a file.
type status struct {
	mode, uid, gid, links uint32
	size, ctime, btime    int64 // btime is 0 where it is not known
	mtime                 unix.Timespec
	ino                   uint64
}

func (s *status) stamp() tree.Stamp {
	if s.mode&unix.S_IFMT != unix.S_IFREG {
		return tree.Stamp{}
	}
	return tree.Stamp{Size: s.size, Mtime: s.mtime.Nano(), Ctime: s.ctime, Ino: s.ino, Links: uint64(s.links), Mode: s.mode}
}

func (s *status) takeStamp(stamp tree.Stamp) {
	s.size, s.mtime, s.ctime = stamp.Size, unix.NsecToTimespec(stamp.Mtime), stamp.Ctime
	s.ino, s.links, s.mode = stamp.Ino, uint32(stamp.Links), stamp.Mode
}

// A sight is a file as it is on the disk now.
type sight struct {
	status
	device  uint64 // that it stands for
	sparse  bool
	foreign bool   // another filesystem begins here
	in, as  string // the directory and the name by which it was seen; its node may have others

	rare *rare // once it has been read
	gone bool  // it had left that place by then
}

func (s *sight) name() string { return path.Join(s.in, s.as) }

func (s *sight) kind() uint32 { return s.mode & unix.S_IFMT }

// A disk reads the covered tree by paths. It follows no symlink, enters no other filesystem and
// widens no mode, so it needs no lock. It serves one goroutine.
type disk struct {
	tree   *tree.Tree
	root   int
	device uint64

	last   string // the directory that fd is of
	lastFD int
}

func newDisk(t *tree.Tree) *disk {
	root := t.RootFD()
	var st unix.Stat_t
	_ = unix.Fstat(root, &st) // the descriptor is open
	return &disk{tree: t, root: root, device: st.Dev}
}

func (d *disk) close() {
	if d.last != "" {
		_ = unix.Close(d.lastFD)
		d.last = ""
	}
}

// dir returns a descriptor that is good until the next call.
func (d *disk) dir(name string) (int, error) {
	if name == "." {
		return d.root, nil
	}
	if name == d.last {
		return d.lastFD, nil
	}
	const confined = unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV
	from, rest := d.root, name
	if len(name) >= unix.PathMax {
		parent, err := d.dir(path.Dir(name))
		if err != nil {
			return -1, err
		}
		from, rest = parent, path.Base(name)
	}
	fd, err := unix.Openat2(from, rest, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: confined})
	if err != nil {
		return -1, err
	}
	d.close()
	d.last, d.lastFD = name, fd
	return fd, nil
}

// look describes base in a directory, or with "" that descriptor itself.
func (d *disk) look(dir int, base string) (sight, error) {
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_EMPTY_PATH | unix.AT_STATX_DONT_SYNC
	var st unix.Statx_t
	// A mode that the tree has widened for one call must not pass for the file's own.
	err := d.tree.BetweenLoans(func() error { return unix.Statx(dir, base, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st) })
	if err != nil {
		return sight{}, err
	}
	s := sight{
		status: status{
			mode: uint32(st.Mode), uid: st.Uid, gid: st.Gid, links: st.Nlink, size: int64(st.Size), ino: st.Ino,
			ctime: st.Ctime.Sec*1e9 + int64(st.Ctime.Nsec), mtime: unix.Timespec{Sec: st.Mtime.Sec, Nsec: int64(st.Mtime.Nsec)},
		},
		device: unix.Mkdev(st.Rdev_major, st.Rdev_minor), sparse: st.Blocks*512 < st.Size,
	}
	if st.Mask&unix.STATX_BTIME != 0 {
		s.btime = st.Btime.Sec*1e9 + int64(st.Btime.Nsec)
	}
	subvolume := s.kind() == unix.S_IFDIR && unix.Mkdev(st.Dev_major, st.Dev_minor) != d.device
	s.foreign = base != "" && (subvolume || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0)
	return s, nil
}

// parent returns the directory of a path, as dir does, and the last name.
func (d *disk) parent(name string) (dir int, base string, err error) {
	dir, err = d.dir(path.Dir(name))
	return dir, path.Base(name), err
}

func (d *disk) lookAt(name string) (sight, error) {
	if name == "." {
		s, err := d.look(d.root, "")
		s.as = name
		return s, err
	}
	fd, base, err := d.parent(name)
	if err != nil {
		return sight{}, err
	}
	s, err := d.look(fd, base)
	s.in, s.as = path.Dir(name), base
	return s, err
}

// isAt reports whether a path leads to a file that has been seen.
func (d *disk) isAt(name string, seen *sight) bool {
	now, err := d.lookAt(name)
	return err == nil && now.ino == seen.ino && now.kind() == seen.kind() && !now.foreign
}

// open is for reading a regular file or a directory. It leaves the access time alone where it may.
func (d *disk) open(name string) (*os.File, error) {
	dir, base, err := d.parent(name)
	if err != nil {
		return nil, err
	}
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	how := unix.OpenHow{Flags: flags | unix.O_NOATIME, Resolve: unix.RESOLVE_NO_XDEV}
	fd, err := unix.Openat2(dir, base, &how)
	if errors.Is(err, unix.EPERM) {
		how.Flags = flags
		fd, err = unix.Openat2(dir, base, &how)
	}
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, false) // or Go would try to poll it
	return os.NewFile(uintptr(fd), procPath(fd)), nil
}

func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// list returns the entries of a directory, in order.
func (d *disk) list(name string) ([]fs.DirEntry, error) {
	dir, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// rare reads the rest of the attributes of a file that was just seen. It is not ok if that has gone.
func (d *disk) rare(s *sight) (r rare, ok bool) {
	dir, base, err := d.parent(s.name())
	if err != nil {
		return r, false
	}
	link := procPath(dir) + "/" + base
	r.device = s.device
	r.xattrs, err = tree.XattrsAt(link) // those of a file that cannot be read are not known
	if s.kind() != unix.S_IFLNK {
		return r, !tree.IsGone(err)
	}
	r.target, err = os.Readlink(link)
	return r, err == nil
}
