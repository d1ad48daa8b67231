package ops

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

// setNothing answers a SETATTR that sets nothing. That is chown(-1, -1), and also how
// the kernel asks, before a write or a fallocate, that set-id bits be dropped.
func (fs *FS) setNothing(tx *cow.Tx, n *cow.Inode, caller fuse.Caller) error {
	var st unix.Stat_t
	if err := tx.Stat(n, &st); err != nil {
		return err
	}
	mode := withoutSetID(&st, caller)
	switch {
	case mode == st.Mode:
		return tx.Chown(n, -1, -1) // moves the ctime
	case caller.Uid != 0 && caller.Uid != st.Uid && !mayWrite(tx, n, &st, caller):
		return unix.EPERM
	case fs.uid != 0 && fs.uid != st.Uid:
		return nil // we may not chmod it, but our write drops them
	}
	return tx.Chmod(n, mode)
}

// mayWrite is for a caller who is not the owner. With an ACL, it errs towards yes.
func mayWrite(tx *cow.Tx, n *cow.Inode, st *unix.Stat_t, caller fuse.Caller) bool {
	return st.Mode&unix.S_IWOTH != 0 ||
		st.Mode&unix.S_IWGRP != 0 && (inGroup(caller, st.Gid) || tx.HasXattr(n, "system.posix_acl_access"))
}

// dropSetID is for a write, before which setNothing has done what depends on the caller.
func dropSetID(tx *cow.Tx, n *cow.Inode) error { return dropSetIDFor(tx, n, fuse.Caller{}) }

// dropSetIDFor does what the backing filesystem would do for the caller, but does not for root.
func dropSetIDFor(tx *cow.Tx, n *cow.Inode, caller fuse.Caller) error {
	var st unix.Stat_t
	if err := tx.Stat(n, &st); err != nil {
		return err
	}
	if mode := withoutSetID(&st, caller); mode != st.Mode {
		return tx.Chmod(n, mode)
	}
	return nil
}

// withoutSetID is the mode that a change by the caller leaves. Only root and the group's
// members leave the set-gid bit of a file that the group cannot execute.
func withoutSetID(st *unix.Stat_t, caller fuse.Caller) uint32 {
	switch {
	case st.Mode&unix.S_IFMT == unix.S_IFDIR:
		return st.Mode
	case st.Mode&(unix.S_ISGID|unix.S_IXGRP) == unix.S_ISGID && (caller.Uid == 0 || inGroup(caller, st.Gid)):
		return st.Mode &^ unix.S_ISUID
	}
	return st.Mode &^ (unix.S_ISUID | unix.S_ISGID)
}

// inGroup asks /proc, since a request has only the primary group.
func inGroup(caller fuse.Caller, gid uint32) bool {
	if caller.Gid == gid {
		return true
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", caller.Pid)) // an unknown caller has no other
	_, groups, _ := strings.Cut(string(status), "\nGroups:")
	groups, _, _ = strings.Cut(groups, "\n")
	return slices.Contains(strings.Fields(groups), fmt.Sprint(gid))
}
