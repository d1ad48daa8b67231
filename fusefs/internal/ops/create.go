package ops

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

// Create is refused once, and the kernel sends MKNOD from then on. A file that came
// of a CREATE would cost a RELEASE, until some other file has been opened.
func (*FS) Create(<-chan struct{}, *fuse.CreateIn, string, *fuse.CreateOut) fuse.Status {
	return fuse.ENOSYS
}

func (fs *FS) Tmpfile(_ <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	return fs.make(&in.InHeader, "", cow.Spec{Mode: unix.S_IFREG | in.Mode&0o7777}, in.Umask, &out.EntryOut)
}

func (fs *FS) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, base string, out *fuse.EntryOut) fuse.Status {
	return fs.make(&in.InHeader, base, cow.Spec{Mode: unix.S_IFDIR | in.Mode&0o7777}, in.Umask, out)
}

func (fs *FS) Mknod(_ <-chan struct{}, in *fuse.MknodIn, base string, out *fuse.EntryOut) fuse.Status {
	status := fs.make(&in.InHeader, base, cow.Spec{Mode: in.Mode, Device: uint64(in.Rdev)}, in.Umask, out)
	if status == fuse.Status(unix.EEXIST) && in.Mode&unix.S_IFMT == unix.S_IFREG {
		return fuse.Status(unix.ESTALE) // a rollback just brought it back; the kernel looks again
	}
	return status
}

func (fs *FS) Symlink(_ <-chan struct{}, in *fuse.InHeader, target, base string, out *fuse.EntryOut) fuse.Status {
	return fs.make(in, base, cow.Spec{Mode: unix.S_IFLNK | 0o777, Target: target}, 0, out)
}

// make creates an inode as its caller would have. With no base, it has no name.
func (fs *FS) make(in *fuse.InHeader, base string, spec cow.Spec, umask uint32, out *fuse.EntryOut) fuse.Status {
	const setID = unix.S_ISUID | unix.S_ISGID
	// Without root we cannot give a file away. Root, as in a container, can use ours.
	if fs.uid != 0 && in.Uid != fs.uid && in.Uid != 0 {
		return fuse.EPERM
	}
	name := fs.name(in.NodeId, base)
	if fs.Events.IsHelper(in) {
		return fs.lookup(in, name, out)
	}
	what := target{op: OpCreate, name: name, made: spec.Mode & unix.S_IFMT, Detail: Detail{Data: []byte(spec.Target)}}
	return fs.mutateEntry(in, what, out, func(tx *cow.Tx, st *unix.Stat_t) (n *cow.Inode, err error) {
		if spec.Mode&umask != 0 && !tx.HasXattr(name.Dir, "system.posix_acl_default") {
			spec.Mode &^= umask
		}
		foreign, wanted := in.Uid != fs.uid || in.Gid != fs.gid, spec.Mode&setID
		if foreign {
			spec.Mode &^= setID // never, even for a moment, with the daemon's identity
		}
		if base == "" {
			n, err = tx.MakeUnnamed(name.Dir, spec.Mode, st)
		} else {
			n, err = tx.Make(name, spec, st)
		}
		if err != nil || !foreign {
			return n, err
		}
		return n, fs.giveAway(tx, name.Dir, n, in.Owner, wanted, st)
	})
}

// giveAway makes the new inode n its creator's, and then sets its set-id bits.
func (fs *FS) giveAway(tx *cow.Tx, dir, n *cow.Inode, owner fuse.Owner, setID uint32, st *unix.Stat_t) error {
	var parent unix.Stat_t
	if err := tx.Stat(dir, &parent); err != nil {
		return err
	}
	if parent.Mode&unix.S_ISGID != 0 {
		owner.Gid = parent.Gid
	}
	if err := tx.Chown(n, int(owner.Uid), int(owner.Gid)); err != nil {
		if fs.uid != 0 {
			return nil // it stays ours
		}
		return err
	}
	if setID != 0 && !n.IsDir() {
		if err := tx.Chmod(n, st.Mode|setID); err != nil {
			return err
		}
	}
	return tx.Stat(n, st)
}

// mutateEntry runs a change that yields a reference, and hands that to the kernel.
func (fs *FS) mutateEntry(in *fuse.InHeader, what target, out *fuse.EntryOut, change func(*cow.Tx, *unix.Stat_t) (*cow.Inode, error)) fuse.Status {
	var st unix.Stat_t
	var n *cow.Inode
	status := fs.mutate(in, what, func(tx *cow.Tx) (err error) {
		n, err = change(tx, &st)
		if err != nil && n != nil {
			tx.Release(n)
		}
		return err
	})
	if status.Ok() && !what.Linked {
		fs.cleared.add(int(in.Pid), n)
	}
	if status.Ok() {
		fs.addNode(in, n, &st, out)
		fs.limitEntry(func() string { return fs.pathOf(what.name.Dir) }, what.name.Base, n, out)
	}
	return status
}
