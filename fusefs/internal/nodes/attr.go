package nodes

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// CacheSeconds is as good as for ever: every change passes through the kernel, or is reported to it.
const CacheSeconds = 365 * 24 * 60 * 60

// blockSize is the size of write that files recommend. Buffered writers go by it, and each write is a round trip.
const blockSize = 64 << 10

// FillAttr puts the attributes of an inode in the form that the kernel takes.
func FillAttr(out *fuse.Attr, st *unix.Stat_t) {
	*out = fuse.Attr{
		Ino: st.Ino, Size: uint64(st.Size), Blocks: uint64(st.Blocks), Blksize: uint32(st.Blksize),
		Mode: st.Mode, Nlink: uint32(st.Nlink), Owner: fuse.Owner{Uid: st.Uid, Gid: st.Gid}, Rdev: uint32(st.Rdev),
		Atime: uint64(st.Atim.Sec), Atimensec: uint32(st.Atim.Nsec),
		Mtime: uint64(st.Mtim.Sec), Mtimensec: uint32(st.Mtim.Nsec),
		Ctime: uint64(st.Ctim.Sec), Ctimensec: uint32(st.Ctim.Nsec),
	}
	if st.Mode&unix.S_IFMT == unix.S_IFREG {
		out.Blksize = max(out.Blksize, blockSize)
	}
}
