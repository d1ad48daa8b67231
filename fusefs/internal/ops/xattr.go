package ops

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

// PingPrefix starts the name of an attribute that no file has, and that the daemon answers
// itself. In this namespace the kernel checks no mode, and caches nothing. The name must
// stay, since a command may meet the daemon of an earlier release.
const PingPrefix = "system.parallax.knock."

func (fs *FS) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	if fs.Events.BeginStep(in, name) {
		return 0, fuse.OK
	}
	if word, isPing := strings.CutPrefix(name, PingPrefix); isPing {
		return 0, fs.answerPing(word)
	}
	size, err := fs.Store.Files.Getxattr(fs.Nodes.Inode(in.NodeId), name, dest)
	return uint32(max(size, 0)), fs.status(err)
}

// answerPing passes on the errno of a failure, which is all that a reply has room for.
func (fs *FS) answerPing(word string) fuse.Status {
	err := fs.Ping(word)
	if err == nil {
		return fuse.OK
	}
	errno, has := errors.AsType[unix.Errno](err)
	if !has || errno == unix.ENOSYS {
		return fuse.EIO
	}
	return fuse.Status(errno)
}

func (fs *FS) ListXAttr(_ <-chan struct{}, in *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	size, err := fs.Store.Files.Listxattr(fs.Nodes.Inode(in.NodeId), dest)
	if err != nil || len(dest) == 0 || in.Uid == 0 {
		return uint32(max(size, 0)), fs.status(err)
	}
	// Root's daemon sees names that only root should.
	visible := dest[:0]
	for name := range bytes.SplitAfterSeq(dest[:size], []byte{0}) {
		if !bytes.HasPrefix(name, []byte("trusted.")) {
			visible = append(visible, name...)
		}
	}
	return uint32(len(visible)), fuse.OK
}

func (fs *FS) SetXAttr(_ <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	n := fs.Nodes.Inode(in.NodeId)
	return fs.mutate(&in.InHeader, target{written: n, Detail: Detail{AttrsOnly: true}}, func(tx *cow.Tx) error {
		if err := tx.Setxattr(n, name, value, int(in.Flags)); err != nil || in.SetXAttrFlags&fuse.SETXATTR_ACL_KILL_SGID == 0 {
			return err
		}
		var st unix.Stat_t
		if err := tx.Stat(n, &st); err != nil {
			return err
		}
		return tx.Chmod(n, st.Mode&^unix.S_ISGID)
	})
}

func (fs *FS) RemoveXAttr(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	n := fs.Nodes.Inode(in.NodeId)
	return fs.mutate(in, target{written: n, Detail: Detail{AttrsOnly: true}}, func(tx *cow.Tx) error { return tx.Removexattr(n, name) })
}
