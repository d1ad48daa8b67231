package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

// A session sees its branch at the project's path because its supervisor does, so the two never
// mean different files by one path. A Go program cannot enter a user namespace once it runs. It
// therefore starts a child in one, which mounts the branch and becomes the supervisor.

// ErrNoNamespace says that the machine has refused, and that nothing was started.
var ErrNoNamespace = errors.New("there is no mount namespace to be had")

// refusalFD is where Cover says why it has failed.
const refusalFD = 3

// RunCovered runs this program in a new mount namespace, with arguments that make it call Cover.
// It stands in for that process before the shell, and returns how it ended.
func RunCovered(args []string) (*Result, error) {
	runtime.LockOSThread() // the child dies with this thread
	defer runtime.UnlockOSThread()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	refusal, refuse, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer refusal.Close()
	child := newSupervisor(0, false)
	defer child.close()
	child.relays = true
	attr := means{Namespaces: true}.namespaces()
	attr.Cloneflags, attr.Pdeathsig = attr.Cloneflags&^unix.CLONE_NEWIPC, unix.SIGKILL
	err = child.spawn(self, append([]string{os.Args[0]}, args...), os.Environ(), []uintptr{0, 1, 2, refusalFD: refuse.Fd()}, attr)
	if err := errors.Join(err, refuse.Close()); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoNamespace, err)
	}
	if why, _ := io.ReadAll(refusal); len(why) > 0 { // wait tells of any other end
		child.abort()
		return nil, fmt.Errorf("%w: %s", ErrNoNamespace, why)
	}
	result := &Result{}
	result.setStatus(child.wait(nil))
	return result, nil
}

// Cover mounts a branch over its project, and runs this program again with args and none of the
// privileges that the mount took. It returns only if it cannot.
func Cover(b Branch, args []string) error {
	runtime.LockOSThread() // capabilities are a thread's
	unix.CloseOnExec(refusalFD)
	self, err := os.Executable()
	if err == nil && fspath.Within(self, b.Project) {
		err = errors.New("parallax itself lies in the main tree")
	}
	if err == nil {
		err = b.cover()
	}
	if err == nil && os.Geteuid() != 0 {
		err = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	}
	if err == nil {
		err = unix.Exec(self, append([]string{os.Args[0]}, args...), os.Environ())
	}
	_, err = unix.Write(refusalFD, []byte(err.Error()))
	return err
}

func (b *Branch) cover() error {
	if err := keepMountsPrivate(); err != nil {
		return err
	}
	tree, err := copyTree(b.Dir)
	if err != nil {
		return err
	}
	return attach(tree, b.Project)
}
