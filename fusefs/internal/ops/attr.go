package ops

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/nodes"
)

func (fs *FS) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	var st unix.Stat_t
	err := fs.Store.Files.Stat(fs.Nodes.Inode(in.NodeId), &st)
	out.AttrValid = nodes.CacheSeconds
	nodes.FillAttr(&out.Attr, &st)
	return fs.status(err)
}

func (fs *FS) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if fs.Events.IsHelper(&in.InHeader) {
		return fs.GetAttr(cancel, &fuse.GetAttrIn{InHeader: in.InHeader}, out)
	}
	n := fs.Nodes.Inode(in.NodeId)
	var st unix.Stat_t
	size, resized := in.GetSize()
	status := fs.mutate(&in.InHeader, target{written: n, Detail: Detail{AttrsOnly: !resized, Emptied: resized && size == 0}}, func(tx *cow.Tx) error {
		if err := fs.setAttr(tx, n, in); err != nil {
			return err
		}
		return tx.Stat(n, &st)
	})
	out.AttrValid = nodes.CacheSeconds
	nodes.FillAttr(&out.Attr, &st)
	return status
}

func (fs *FS) setAttr(tx *cow.Tx, n *cow.Inode, in *fuse.SetAttrIn) error {
	const (
		owner = fuse.FATTR_UID | fuse.FATTR_GID
		times = fuse.FATTR_ATIME | fuse.FATTR_MTIME
	)
	if in.Valid&(owner|times|fuse.FATTR_MODE|fuse.FATTR_SIZE) == 0 {
		return fs.setNothing(tx, n, in.Caller)
	}
	// Without root, the backing filesystem sees to it.
	if in.Valid&fuse.FATTR_KILL_SUIDGID != 0 && fs.uid == 0 {
		if err := dropSetIDFor(tx, n, in.Caller); err != nil {
			return err
		}
	}
	if in.Valid&owner != 0 {
		uid, _ := in.GetUID()
		gid, _ := in.GetGID()
		if err := tx.Chown(n, int(uid), int(gid)); err != nil { // all ones leaves it as it is
			return err
		}
	}
	if mode, ok := in.GetMode(); ok {
		if err := tx.Chmod(n, mode); err != nil {
			return err
		}
	}
	if size, ok := in.GetSize(); ok {
		if err := tx.Truncate(n, int64(size)); err != nil {
			return err
		}
	}
	if in.Valid&times == 0 {
		return nil
	}
	return tx.SetTimes(n,
		timespec(in.Valid, fuse.FATTR_ATIME, fuse.FATTR_ATIME_NOW, in.Atime, in.Atimensec),
		timespec(in.Valid, fuse.FATTR_MTIME, fuse.FATTR_MTIME_NOW, in.Mtime, in.Mtimensec))
}

func timespec(valid, set, now uint32, sec uint64, nsec uint32) unix.Timespec {
	switch {
	case valid&set == 0:
		return unix.Timespec{Nsec: unix.UTIME_OMIT}
	case valid&now != 0:
		return unix.Timespec{Nsec: unix.UTIME_NOW}
	}
	return unix.Timespec{Sec: int64(sec), Nsec: int64(nsec)}
}

// keepingSetID runs a write that must not drop set-id bits, as the backing filesystem does for all but root.
func keepingSetID(tx *cow.Tx, n *cow.Inode, write func() error) error {
	var st unix.Stat_t
	if err := tx.Stat(n, &st); err != nil {
		return err
	}
	err := write()
	if st.Mode&(unix.S_ISUID|unix.S_ISGID) != 0 {
		_ = tx.Chmod(n, st.Mode) // another user's file loses them
	}
	return err
}

func (fs *FS) Readlink(_ <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	target, err := fs.Store.Files.Readlink(fs.Nodes.Inode(in.NodeId))
	return []byte(target), fs.status(err)
}

func (fs *FS) StatFs(_ <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	var st unix.Statfs_t
	err := fs.Store.Files.Statfs(fs.Nodes.Inode(in.NodeId), &st)
	*out = fuse.StatfsOut{
		Blocks: st.Blocks, Bfree: st.Bfree, Bavail: st.Bavail, Files: st.Files, Ffree: st.Ffree,
		Bsize: uint32(st.Bsize), Frsize: uint32(st.Frsize), NameLen: uint32(st.Namelen),
	}
	return fs.status(err)
}
