//go:build root

package fs

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

// Users, each with the group of the same number and no other.
const (
	root  = 0
	alice = 1234
	bob   = 2345
)

func workerAs(w *harness.Workspace, dir string, user int) *harness.Worker {
	p := w.WorkerIn(dir)
	p.Must(worker.Op{Kind: worker.Become, UID: user, GID: user})
	return p
}

// attempt is an operation by a user, and the error that it must get.
type attempt struct {
	user int
	op   worker.Op
	want unix.Errno
}

// share sets up a project for all users and makes the attempts, on the mount
// and on a plain directory. It checks that the trees agree after each, and that
// the whole can be rolled back. It leaves the project as the attempts did.
func share(t *testing.T, setup string, attempts []attempt) *harness.Workspace {
	t.Helper()
	w := harness.New(t)
	w.Sh(setup)
	w.ShIn(w.Plain, setup)
	w.Mount("--allow-other")
	before, mark := w.Manifest(), w.Mark()

	for _, a := range attempts {
		for _, dir := range []string{w.Plain, w.Dir} {
			p := workerAs(w, dir, a.user)
			if got := p.Do(a.op); got.Errno != a.want {
				t.Fatalf("in %s, user %d: %v: %v, want %v", dir, a.user, a.op, got, worker.Result{Errno: a.want})
			}
			p.Stop()
		}
		w.Same("after "+a.op.String(), w.ManifestOf(w.Plain).WithoutTimes(), w.Manifest().WithoutTimes())
	}

	after := w.Manifest()
	undo := w.Rollback(mark).ID
	w.Expect("after the rollback", before)
	w.Rollback(undo)
	w.Expect("after taking it back", after)
	return w
}

func create(path string, mode uint32) worker.Op {
	return worker.Op{Kind: worker.Open, Path: path, Flags: unix.O_CREAT | unix.O_WRONLY, Mode: mode}
}

func readOf(path string) worker.Op { return worker.Op{Kind: worker.Read, Path: path} }

func writeTo(path string) worker.Op {
	return worker.Op{Kind: worker.Write, Path: path, Data: []byte("new")}
}

func expectFacts(t *testing.T, w *harness.Workspace, name string, perm, uid, gid uint32) {
	t.Helper()
	if st := w.Stat(name); st.Mode&0o7777 != perm || st.Uid != uid || st.Gid != gid {
		t.Errorf("%s is %#o %d:%d, want %#o %d:%d", name, st.Mode&0o7777, st.Uid, st.Gid, perm, uid, gid)
	}
}

func TestOtherUsersAreShutOutByDefault(t *testing.T) {
	w := harness.New(t)
	w.Sh(`echo text > file; chmod 666 file; chmod 777 .`)
	w.Mount()
	before := w.Manifest() // all is cached now, and the cache must not answer either

	p := workerAs(w, w.Dir, alice)
	for _, op := range []worker.Op{{Kind: worker.List, Path: "."}, readOf("file"), writeTo("file"), create("new", 0o644)} {
		p.Refused(unix.EACCES, op)
	}
	w.Expect("after the refusals", before)
}

func TestAllowOtherEnforcesPermissions(t *testing.T) {
	share(t, `
		mkdir private; touch private/file; chmod 700 private
		for f in public secret team; do echo old > $f; done
		chmod 600 secret; chmod 660 team; chgrp 1234 team`,
		[]attempt{
			{alice, readOf("public"), 0},
			{alice, writeTo("public"), unix.EACCES},
			{alice, worker.Op{Kind: worker.Truncate, Path: "public"}, unix.EACCES},
			{alice, worker.Op{Kind: worker.SetXattr, Path: "public", Name: "user.a"}, unix.EACCES},
			{alice, worker.Op{Kind: worker.Chmod, Path: "public", Mode: 0o666}, unix.EPERM},
			{alice, worker.Op{Kind: worker.Chown, Path: "public", UID: alice, GID: alice}, unix.EPERM},
			{alice, worker.Op{Kind: worker.Utimens, Path: "public", Time: 1}, unix.EPERM},
			{alice, worker.Op{Kind: worker.Unlink, Path: "public"}, unix.EACCES},
			{alice, create("new", 0o644), unix.EACCES},
			{alice, readOf("secret"), unix.EACCES},
			{alice, readOf("private/file"), unix.EACCES},
			{alice, worker.Op{Kind: worker.List, Path: "private"}, unix.EACCES},
			{alice, writeTo("team"), 0},
			{bob, readOf("team"), unix.EACCES},
			{root, worker.Op{Kind: worker.Chmod, Path: "public", Mode: 0o600}, 0},
			{alice, readOf("public"), unix.EACCES},
		})
}

func TestNewFilesBelongToTheirCreator(t *testing.T) {
	w := share(t, `chmod 777 .`, []attempt{
		{alice, create("file", 0o644), 0},
		{alice, create("setuid", 0o6755), 0},
		{alice, worker.Op{Kind: worker.Mkdir, Path: "dir", Mode: 0o755}, 0},
		{alice, worker.Op{Kind: worker.Symlink, Path: "link", To: "file"}, 0},
		{bob, worker.Op{Kind: worker.Mknod, Path: "fifo", Mode: unix.S_IFIFO | 0o644}, 0},
		{bob, writeTo("file"), unix.EACCES},
		{alice, writeTo("file"), 0},
	})
	expectFacts(t, w, "file", 0o644, alice, alice)
	expectFacts(t, w, "setuid", 0o6755, alice, alice)
	expectFacts(t, w, "fifo", 0o644, bob, bob)

	workerAs(w, w.Dir, bob).Must(
		worker.Op{Kind: worker.Open, Path: ".", Flags: unix.O_TMPFILE | unix.O_RDWR, Mode: 0o600, Slot: 1},
		worker.Op{Kind: worker.Link, Slot: 1, To: "temporary"},
	)
	expectFacts(t, w, "temporary", 0o600, bob, bob)
}

func TestASetgidDirectoryPassesOnItsGroup(t *testing.T) {
	w := share(t, `mkdir team; chgrp 2345 team; chmod 2777 team`, []attempt{
		{alice, create("team/file", 0o644), 0},
		{alice, worker.Op{Kind: worker.Mkdir, Path: "team/dir", Mode: 0o755}, 0},
		{alice, worker.Op{Kind: worker.Symlink, Path: "team/dir/link", To: "file"}, 0},
		{bob, create("team/member", 0o2755), 0},
		{alice, create("team/stranger", 0o2755), 0},
	})
	expectFacts(t, w, "team/file", 0o644, alice, bob)
	expectFacts(t, w, "team/dir", 0o2755, alice, bob)
	expectFacts(t, w, "team/member", 0o2755, bob, bob)
	expectFacts(t, w, "team/stranger", 0o755, alice, bob)
}

func TestAStickyDirectoryKeepsUsersToTheirOwnFiles(t *testing.T) {
	share(t, `mkdir tmp; chmod 1777 tmp`, []attempt{
		{alice, create("tmp/hers", 0o666), 0},
		{bob, create("tmp/his", 0o666), 0},
		{bob, worker.Op{Kind: worker.Unlink, Path: "tmp/hers"}, unix.EPERM},
		{bob, worker.Op{Kind: worker.Rename, Path: "tmp/hers", To: "tmp/taken"}, unix.EPERM},
		{bob, worker.Op{Kind: worker.Rename, Path: "tmp/his", To: "tmp/hers"}, unix.EPERM},
		{alice, worker.Op{Kind: worker.Unlink, Path: "tmp/hers"}, 0},
	})
}

// acl returns the operation that sets an ACL, which gives the owner and one
// named user the permissions perm, and everybody else none.
func acl(kind, path string, user uint32, perm uint16) worker.Op {
	const version, owner, named, group, mask, other, nobody = 2, 0x01, 0x02, 0x04, 0x10, 0x20, ^uint32(0)
	data := binary.LittleEndian.AppendUint32(nil, version)
	for _, e := range []struct {
		Tag, Perm uint16
		ID        uint32
	}{{owner, perm, nobody}, {named, perm, user}, {group, 0, nobody}, {mask, perm, nobody}, {other, 0, nobody}} {
		data, _ = binary.Append(data, binary.LittleEndian, e)
	}
	return worker.Op{Kind: worker.SetXattr, Path: path, Name: "system.posix_acl_" + kind, Data: data}
}

func TestAccessControlListsAreEnforcedInheritedAndRestored(t *testing.T) {
	w := share(t, `mkdir dir; echo old > file; echo old > dir/older; chmod 600 file`, []attempt{
		{alice, readOf("file"), unix.EACCES},
		{root, acl("access", "file", alice, 6), 0},
		{alice, writeTo("file"), 0},
		{bob, readOf("file"), unix.EACCES},
		{root, worker.Op{Kind: worker.Chmod, Path: "file", Mode: 0o640}, 0}, // narrows the mask
		{alice, writeTo("file"), unix.EACCES},
		{alice, readOf("file"), 0},

		{root, worker.Op{Kind: worker.Unlink, Path: "dir/older"}, 0},
		{root, acl("default", "dir", bob, 7), 0},
		{root, create("dir/file", 0o666), 0},
		{root, worker.Op{Kind: worker.Mkdir, Path: "dir/sub", Mode: 0o777}, 0},
		{bob, writeTo("dir/file"), 0},
		{bob, create("dir/sub/file", 0o666), 0},
		{alice, readOf("dir/file"), unix.EACCES},
	})
	// A default ACL takes the place of the umask.
	expectFacts(t, w, "dir/file", 0o660, root, root)

	before, mark := w.Manifest(), w.Mark()
	w.Sh(`chmod 600 file; rm -r dir`)
	p := workerAs(w, w.Dir, alice)
	p.Refused(unix.EACCES, readOf("file"))
	w.RoundTrip(mark, before)
	p.Must(readOf("file"))
}

func TestAChangeByAnotherUserClearsSetIDBits(t *testing.T) {
	w := share(t, `for f in written cut reopened punched given kept; do echo old > $f; chmod 6777 $f; done`, []attempt{
		{alice, writeTo("written"), 0},
		{alice, worker.Op{Kind: worker.Truncate, Path: "cut", Len: 1}, 0},
		{alice, worker.Op{Kind: worker.Open, Path: "reopened", Flags: unix.O_WRONLY | unix.O_TRUNC}, 0},
		{alice, worker.Op{Kind: worker.Fallocate, Path: "punched", Flags: unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE, Len: 1}, 0},
		{root, worker.Op{Kind: worker.Chown, Path: "given", UID: bob, GID: bob}, 0},
		{root, writeTo("kept"), 0},
	})
	expectFacts(t, w, "written", 0o777, root, root)
	expectFacts(t, w, "given", 0o777, bob, bob)
	expectFacts(t, w, "kept", 0o6777, root, root)
}
