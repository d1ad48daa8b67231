package ops

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

// Open, like OpenDir and Flush, is refused once, and the kernel never asks again.
func (*FS) Open(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status { return fuse.ENOSYS }

func (*FS) OpenDir(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status {
	return fuse.ENOSYS
}

func (*FS) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status { return fuse.ENOSYS }

func (fs *FS) Read(_ <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	if !fs.mayRead(in.NodeId) {
		return nil, fuse.EACCES
	}
	size, err := fs.Store.Files.ReadAt(fs.Nodes.Inode(in.NodeId), buf, int64(in.Offset))
	if err != nil {
		return nil, fs.status(err)
	}
	return inPlace(buf[:size]), fuse.OK
}

// inPlace is data that lies in the reply already. go-fuse would copy its own kind.
type inPlace []byte

func (r inPlace) Bytes([]byte) ([]byte, fuse.Status) { return r, fuse.OK }
func (r inPlace) Size() int                          { return len(r) }
func (inPlace) Done()                                {}

func (fs *FS) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	n, appending := fs.Nodes.Inode(in.NodeId), false
	if in.WriteFlags&fuse.WRITE_CACHE != 0 {
		in.Pid = 0 // whoever flushes a mapping's pages need not have dirtied them
	} else {
		appending = in.Flags&unix.O_APPEND != 0
	}
	var written int
	expected := int64(in.Offset) + int64(len(data))
	end := expected
	what := target{written: n, appending: appending, Detail: Detail{Wrote: data, At: int64(in.Offset)}}
	if in.Offset == 0 {
		what.Data = data
	}
	status := fs.mutate(&in.InHeader, what, func(tx *cow.Tx) (err error) {
		if fs.uid == 0 && in.WriteFlags&fuse.WRITE_KILL_SUIDGID != 0 {
			if err := dropSetID(tx, n); err != nil {
				return err
			}
		}
		do := func() error {
			if appending {
				written, end, err = tx.Append(n, data)
			} else {
				written, err = tx.Write(n, data, int64(in.Offset))
			}
			return err
		}
		if fs.uid != 0 && in.WriteFlags&fuse.WRITE_CACHE != 0 {
			return keepingSetID(tx, n, do)
		}
		return do()
	})
	// The kernel would take the pages of a failed write for clean, and go on showing
	// bytes that the file never held.
	if written < len(data) && in.WriteFlags&fuse.WRITE_CACHE != 0 {
		fs.Cache.Queue(in.NodeId)
	} else if written < len(data) || end != expected {
		fs.Cache.Await(in.NodeId)
	}
	// The kernel takes any answer to a writeback for the whole of it.
	if written > 0 && in.WriteFlags&fuse.WRITE_CACHE == 0 {
		return uint32(written), fuse.OK
	}
	return uint32(written), status
}

func (fs *FS) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	n := fs.Nodes.Inode(in.NodeId)
	return fs.mutate(&in.InHeader, target{written: n}, func(tx *cow.Tx) error {
		return tx.Allocate(n, in.Mode, int64(in.Offset), int64(in.Length))
	})
}

// maxCopy keeps one copy from holding up other changes for long. Callers ask again for the rest.
const maxCopy = 64 << 20

func (fs *FS) CopyFileRange(_ <-chan struct{}, in *fuse.CopyFileRangeIn) (uint32, fuse.Status) {
	var copied int64
	if !fs.mayRead(in.NodeId) {
		return 0, fuse.EACCES
	}
	n := fs.Nodes.Inode(in.NodeIdOut)
	status := fs.mutate(&in.InHeader, target{written: n, through: in.NodeIdOut}, func(tx *cow.Tx) (err error) {
		copied, err = tx.Copy(fs.Nodes.Inode(in.NodeId), int64(in.OffIn), n, int64(in.OffOut), int64(min(in.Len, maxCopy)))
		return err
	})
	if copied > 0 {
		return uint32(copied), fuse.OK
	}
	return 0, status
}

func (fs *FS) Lseek(_ <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	offset, err := fs.Store.Files.FindExtent(fs.Nodes.Inode(in.NodeId), int64(in.Offset), int(in.Whence))
	out.Offset = uint64(offset)
	return fs.status(err)
}

func (fs *FS) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	const dataOnly = 1
	return fs.status(fs.Store.Files.Sync(fs.Nodes.Inode(in.NodeId), in.FsyncFlags&dataOnly != 0))
}

func (fs *FS) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return fs.Fsync(cancel, in)
}

// Ioctl refuses them all: any of them might change a file unseen.
func (*FS) Ioctl(<-chan struct{}, *fuse.IoctlIn, []byte, *fuse.IoctlOut, []byte) fuse.Status {
	return fuse.Status(unix.ENOTTY)
}
