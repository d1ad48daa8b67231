package fusefs

import (
	"bytes"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

func (fs *fileSystem) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	if fs.echo.greet(in, name) {
		return 0, fuse.OK
	}
	word, knocks := strings.CutPrefix(name, knockPrefix)
	if knocks {
		return 0, fs.answerKnock(word)
	}
	size, err := fs.store.Getxattr(fs.inode(in.NodeId), name, dest)
	return uint32(max(size, 0)), fs.status(err)
}

func (fs *fileSystem) ListXAttr(_ <-chan struct{}, in *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	size, err := fs.store.Listxattr(fs.inode(in.NodeId), dest)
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

func (fs *fileSystem) SetXAttr(_ <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	n := fs.inode(in.NodeId)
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

func (fs *fileSystem) RemoveXAttr(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	n := fs.inode(in.NodeId)
	return fs.mutate(in, target{written: n, Detail: Detail{AttrsOnly: true}}, func(tx *cow.Tx) error { return tx.Removexattr(n, name) })
}
