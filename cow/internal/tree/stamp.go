package tree

import "golang.org/x/sys/unix"

// A Stamp tells, without reading a file, whether it has been written to.
type Stamp struct {
	Size, Mtime int64

	// The rest catches a writer who puts the mtime back. It is zero where unknown.
	Ctime      int64
	Ino, Links uint64
	Mode       uint32
}

// StampOf takes the stamp of a regular file, and is zero for any other.
func StampOf(st *unix.Stat_t) Stamp {
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return Stamp{}
	}
	//nolint:unconvert // Nlink is 32 bits on arm64
	return Stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino, uint64(st.Nlink), st.Mode}
}

// Loose is s for a file whose ctime has a reason to move, such as a rename.
func (s Stamp) Loose() Stamp { return Stamp{Size: s.Size, Mtime: s.Mtime} }

// Matches reports whether a file can have gone from s to later with the same bytes.
func (s Stamp) Matches(later Stamp) bool {
	const second = 1e9
	if s.Ino != later.Ino && later.Mtime%second == 0 { // a copy, by a tool that keeps only seconds
		s.Mtime -= s.Mtime % second
	}
	explained := s.Ino != later.Ino || s.Links != later.Links || s.Mode != later.Mode
	return s.Loose() == later.Loose() && (explained || s.Ctime == later.Ctime)
}

// Stamp takes the stamp of an open file.
func (f *File) Stamp() (Stamp, error) {
	var st unix.Stat_t
	err := unix.Fstat(f.FD, &st)
	return StampOf(&st), err
}
