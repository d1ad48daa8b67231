//go:build root

package fs

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// An identity is who makes a call. The first group is the primary one.
type identity struct {
	name   string
	uid    int
	groups []int
}

var superuser = identity{"root", root, []int{root}}

// ownThread lets the test change its identity and its mounts alone. The thread ends with it.
func ownThread(t *testing.T) {
	runtime.LockOSThread()
	if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0)); err != nil {
		t.Fatal(err)
	}
}

// assume follows ownThread. Root's capabilities stay permitted, which is the way back.
func (id identity) assume(w *harness.Workspace) {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var caps [2]unix.CapUserData
	empower := func(on bool) {
		w.Check(unix.Capget(&header, &caps[0]))
		for i := range caps {
			caps[i].Effective = 0
			if on {
				caps[i].Effective = caps[i].Permitted
			}
		}
		w.Check(unix.Capset(&header, &caps[0]))
	}
	// The wrappers of these calls would change every thread.
	setAll := func(call uintptr, id int) {
		if _, _, errno := unix.RawSyscall(call, uintptr(id), uintptr(id), uintptr(id)); errno != 0 {
			w.Check(errno)
		}
	}
	empower(true)
	w.Check(unix.Setgroups(id.groups))
	setAll(unix.SYS_SETRESGID, id.groups[0])
	setAll(unix.SYS_SETRESUID, id.uid)
	empower(id.uid == root)
}

// handOver gives an ordinary user the scratch folder, the command and a /dev/fuse to mount with.
func (id identity) handOver(t *testing.T, w *harness.Workspace) {
	w.Check(unix.Unshare(unix.CLONE_NEWNS))
	w.Check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	dev, node := w.Outside("dev"), w.Outside("dev/fuse")
	w.Check(errors.Join(os.Mkdir(dev, 0o755), unix.Mount("tmpfs", dev, "tmpfs", 0, "size=64k")))
	w.Check(errors.Join(unix.Mknod(node, unix.S_IFCHR, int(unix.Mkdev(10, 229))), unix.Chmod(node, 0o666)))
	w.Check(errors.Join(unix.Mount(node, "/dev/fuse", "", unix.MS_BIND, ""), unix.Unmount(dev, 0)))
	// fusermount3 serves only users that have a name.
	w.Check(os.WriteFile(w.Outside("passwd"), fmt.Appendf(nil, "test:x:%d:%d::/:/bin/sh\n", id.uid, id.groups[0]), 0o644))
	w.Check(unix.Mount(w.Outside("passwd"), "/etc/passwd", "", unix.MS_BIND, ""))

	w.ShIn(w.Scratch, `install -D "$(command -v parallax)" bin/parallax`)
	t.Setenv("PATH", w.Outside("bin")+":/usr/bin:/bin")
	w.Env = append(w.Env, "PATH="+os.Getenv("PATH"))
	for _, dir := range []string{w.Scratch, w.Dir, w.Plain, w.Outside("home"), w.Outside("tmp")} {
		w.Check(os.Chown(dir, id.uid, id.groups[0]))
	}
}
