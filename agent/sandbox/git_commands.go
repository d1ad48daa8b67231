package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"parallax/agent/internal/forecast"
	"parallax/agent/internal/repository"
	"parallax/agent/internal/unconfined"
	"parallax/internal/fspath"
	"parallax/ipc"
)

// A gitWatch looks at each git command before it starts. It reads arguments that the session
// could still swap, so it only ever grants what would be safe for any command.
type gitWatch struct {
	*run
	ctx  context.Context
	plan *plan
	explainer
	recorded atomic.Value // the last refusal that was, as a shell tries each git on its PATH
}

const receivePack = "git-receive-pack"

func (l *launch) isGit() bool {
	name := filepath.Base(l.paths[0])
	return name == "git" || name == receivePack
}

// onExec answers for a git that Shield has let pass.
func (w *gitWatch) onExec(l *launch) error {
	if w.OTR || unix.Access(l.paths[len(l.paths)-1], unix.X_OK) != nil {
		return errProceed
	} else if filepath.Base(l.paths[0]) == receivePack {
		l.args = append([]string{"receive-pack"}, l.args...)
	}
	c := newGitCall(l.pid, l.dir, l.args)
	c.env = func() []string {
		env, _ := l.environment() // the kernel has the same trouble with it
		return env
	}
	if c.Name == "receive-pack" {
		return w.onPush(l, c.Command)
	} else if applier, fd := patchesOf(c); isPipe(l.pid, fd) && w.git.checkoutAt(c.Dir) != nil {
		return w.holdPatch(l, applier, fd)
	}
	return w.obey(l, w.rule(c))
}

func (w *gitWatch) obey(l *launch, ruling gitRuling) error {
	if ruling.Refusal != "" {
		w.explain(l.pid, ruling.Refusal)
		return unix.EPERM
	} else if ruling.Note != "" {
		announce(l.pid, ruling.Note, w.Notice)
	}
	if ruling.Muted {
		if err := l.mute(ruling.Output); err != nil {
			return err
		}
	}
	return cmp.Or(l.omit(ruling.Omit), errProceed)
}

// mute writes to the program's standard output in its stead.
func (l *launch) mute(output string) error {
	if output != "" {
		stream := streamOf(l.pid, 1) // a write to none fails
		defer stream.Close()
		if _, err := stream.WriteString(output); err != nil {
			return err
		}
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return l.replaceStream(1, null)
}

// omit takes arguments out of the caller's list. That stays a list of its own strings, since
// after a vfork it is also the parent's, which may go on to free them.
func (l *launch) omit(positions []int) error {
	const size = 8 // of a pointer
	if len(positions) == 0 || l.call.number != unix.SYS_EXECVE {
		return nil
	}
	first, pointers := l.call.args[1]+size, make([]byte, size*(len(l.args)+1))
	if _, err := memoryOf(l.call.thread).ReadAt(pointers, int64(first)); err != nil || !l.waits() {
		return unix.EFAULT
	}
	pointers = slices.Concat(without(slices.Collect(slices.Chunk(pointers, size)), positions)...)
	here := unix.Iovec{Base: &pointers[0]}
	here.SetLen(len(pointers))
	_, err := unix.ProcessVMWritev(int(l.call.thread), []unix.Iovec{here}, []unix.RemoteIovec{{Base: uintptr(first), Len: len(pointers)}}, 0)
	return err
}

// onPush is for the receiving side of a push to a repository on this machine.
func (w *gitWatch) onPush(l *launch, command forecast.Command) error {
	remote := command.Word(0, "")
	if !filepath.IsAbs(remote) {
		remote = filepath.Join(command.Dir, remote)
	}
	remote = repository.GitDirAt(remote)
	writable := func(g grant) bool { return g.access.writes() && fspath.Within(remote, g.path) }
	switch {
	case remote == "" || slices.ContainsFunc(w.plan.grants, writable):
		return errProceed
	case slices.Contains(w.git.remotes, remote):
		return w.receive(l, remote)
	}
	if w.explain(l.pid, fmt.Sprintf("the session cannot push to %s. The user can allow that with --write %[1]s", remote)) {
		_, _ = w.engine.Reach(w.ctx, &ipc.ReachRequest{Session: w.session.Name, Kind: "write", Target: []byte(remote), Grant: []byte(remote)}) // it only records
	}
	return unix.EPERM
}

// receive takes the push over the caller's pipes, as a server would. The caller's own
// receive-pack then finds an empty push, and so ends well.
func (w *gitWatch) receive(l *launch, remote string) error {
	command := unconfined.Command{Args: []string{"git", "receive-pack", remote}}
	in, out, complaints := streamOf(l.pid, 0), streamOf(l.pid, 1), streamOf(l.pid, 2)
	defer func() { _, _, _ = in.Close(), out.Close(), complaints.Close() }()
	if in == nil || out == nil || !l.waits() {
		return unix.EPERM
	}
	command.In, command.Out = in, out
	if complaints != nil {
		command.Err = complaints
	}
	code, err := w.git.runner.Run(w.ctx, command)
	if err != nil || code != 0 {
		return unix.EIO
	}
	return l.feedEmptyPush()
}

func (l *launch) feedEmptyPush() error {
	push, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer push.Close()
	_, err = feed.WriteString("0000")
	if err := errors.Join(err, feed.Close(), l.replaceStream(0, push), l.mute("")); err != nil {
		return err
	}
	return errProceed
}

func (l *launch) replaceStream(fd uint32, with *os.File) error {
	request := addFD{id: l.call.id, how: unix.SECCOMP_ADDFD_FLAG_SETFD, source: uint32(with.Fd()), target: fd}
	return seccompIoctl(l.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request)
}
