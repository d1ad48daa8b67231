package mount

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"parallax/fusefs"
)

// The daemon leaves every call on its own mount to a helper process. If it were killed
// while waiting for itself, it could never exit.
const (
	taskFlush  = "flush"
	taskNotify = "notify"
)

// Help is the helper process. It is given the mount's id, as a path may lead elsewhere by now.
func Help(task, id string, input io.Reader) error {
	mount, err := fusefs.Find(func(mount fusefs.Entry) bool { return strconv.Itoa(mount.ID) == id })
	if err == nil {
		err = mount.Reach(func(dir string) error { return helpAt(task, dir, input) })
	}
	if err != nil && task == taskFlush {
		unix.Sync() // that needs no way in, and the mode may be the very thing that is to be rolled back
		return nil
	}
	return err
}

func helpAt(task, dir string, input io.Reader) error {
	if task == taskNotify {
		return fusefs.RunEventScript(dir, input)
	}
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_ = unix.Syncfs(fd) // a page that cannot be written is its writer's to hear of
	return unix.Close(fd)
}

func (m *Mount) help(task string, input io.Reader) error {
	helper := &exec.Cmd{Path: "/proc/self/exe", Args: slices.Concat([]string{"parallax"}, m.helperArgs, []string{task, strconv.Itoa(m.fuse.ID)}), Dir: "/", Stdin: input}
	if output, err := helper.CombinedOutput(); err != nil {
		return fmt.Errorf("%s the mount: %w: %s", task, err, output)
	}
	return nil
}
