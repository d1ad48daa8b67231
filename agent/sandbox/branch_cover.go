package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"parallax/agent/agents"
	"parallax/agent/home"
	"parallax/internal/fspath"
	"parallax/ipc"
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
func Cover(o Options, args []string) error {
	runtime.LockOSThread() // capabilities are a thread's
	unix.CloseOnExec(refusalFD)
	self, err := os.Executable()
	if err == nil && fspath.Within(self, o.Branch.Project) {
		err = errors.New("parallax itself lies in the main tree")
	}
	if err == nil {
		err = o.cover()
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

func (o *Options) cover() error {
	if err := keepMountsPrivate(); err != nil {
		return err
	} else if err := o.coverAgentFolders(); err != nil {
		return err
	}
	return bindOver(o.Branch.Dir, o.Branch.Project)
}

// coverAgentFolders gives a known agent folders of the branch's in the home that it shares with the
// main tree. It finds its conversations by the project's path, and would go on with another branch's.
func (o *Options) coverAgentFolders() error {
	path := homeOf(filepath.Join(o.Branch.Project, o.Folder), o.Command)
	folders := agents.StateIn(path, o.Command)
	if o.OTR || len(folders) == 0 {
		return nil
	}
	shared, err := home.Open(path)
	if err != nil {
		return err
	}
	defer shared.Close()
	for _, folder := range folders {
		if name, _ := filepath.Rel(path, folder); filepath.IsLocal(name) {
			err = shared.Mkdir(name)
		} else {
			err = os.MkdirAll(folder, 0o700)
		}
		own := rebased(folder, Homes(), o.Branch.Dir+ipc.BranchHomesSuffix)
		if err := errors.Join(err, os.MkdirAll(own, 0o700)); err != nil {
			return err
		} else if err := bindOver(own, folder); err != nil {
			return err
		}
	}
	return nil
}

func bindOver(source, target string) error {
	tree, err := copyTree(source)
	if err != nil {
		return err
	}
	return attach(tree, target)
}
