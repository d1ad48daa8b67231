package engine

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs"
)

// The daemon leaves every call on its own mount to a helper process. If it were killed
// while waiting for itself, it could never exit.
const (
	taskFlush = "flush"
	taskEcho  = "echo"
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
	if task == taskEcho {
		return fusefs.RunEventScript(dir, input)
	}
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_ = unix.Syncfs(fd) // a page that cannot be written is its writer's to hear of
	return unix.Close(fd)
}

func (d *daemon) help(task string, input io.Reader) error {
	helper := &exec.Cmd{Path: "/proc/self/exe", Args: slices.Concat([]string{"parallax"}, d.HelperArgs, []string{task, strconv.Itoa(d.mount.ID)}), Dir: "/", Stdin: input}
	if output, err := helper.CombinedOutput(); err != nil {
		return fmt.Errorf("%s the mount: %w: %s", task, err, output)
	}
	return nil
}

// whileServing runs work, and keeps the mount serving meanwhile.
func (d *daemon) whileServing(work func() error) error {
	d.serving.RLock()
	defer d.serving.RUnlock()
	if d.reason != "" {
		return errStopping
	}
	return work()
}

// flushed runs work once the store has what programs have written to their
// mappings, and keeps the mount serving meanwhile. A nil daemon just runs it.
func (d *daemon) flushed(work func() error) error {
	if d == nil {
		return work()
	}
	return d.whileServing(func() error {
		if err := d.help(taskFlush, nil); err != nil {
			return err
		}
		d.mount.AwaitWriteback()
		return work()
	})
}

// refresh tells the kernel, and then watchers, what has changed behind their backs.
func (d *daemon) refresh(stale cow.Stale) error {
	if d == nil {
		return nil
	}
	err := d.mount.Invalidate(stale)
	d.echo(stale.Events)
	return err
}

func (d *daemon) echo(events []cow.Event) {
	if deaf := d.mount.RaiseEvents(events, func(script io.Reader) error { return d.help(taskEcho, script) }); deaf != nil {
		slog.Warn("watchers have not been told of a change", "cause", deaf)
	}
}

// invalidate tells the kernel of changes that did not pass through the mount.
func (d *daemon) invalidate(stale cow.Stale) {
	err := d.whileServing(func() error { return d.mount.Invalidate(stale) })
	if err != nil && !errors.Is(err, errStopping) {
		slog.Error("cannot follow a change beneath the mount", "cause", err)
	}
}

// changedBeneath tells watchers and the audit log of them.
func (e *engine) changedBeneath(events []cow.Event, began uint64) {
	_ = e.daemon.whileServing(func() error { // nobody watches a mount that has ended
		e.daemon.echo(events)
		return nil
	})
	if began == 0 {
		return
	}
	if err := e.recordOutside(began, events); err != nil {
		slog.Error("cannot record a change beneath the mount", "cause", err)
	}
}
