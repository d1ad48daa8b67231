package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	command := forecast.Parse(l.dir, l.args)
	command.Dir, command.Process = fspath.Resolve(command.Dir), fmt.Sprint("/proc/", l.call.thread)
	if command.Name == "receive-pack" {
		return w.onPush(l, command)
	}
	checkout := w.git.At(command.Dir)
	if checkout == nil {
		return errProceed
	}
	if command.Name == "worktree" && command.Word(0, "") == "add" {
		w.git.AddsWorktrees()
	} else if checkout.ReinstallsHusky(l.args) {
		w.explain(parentOf(l.pid), "husky's hooks stay as they are, since a session cannot install hooks")
		return unix.EPERM
	}
	return w.vouch(l, checkout, command)
}

// vouch tells the mount what the command may write, or keeps it from starting.
func (w *gitWatch) vouch(l *launch, checkout *repository.Repository, command forecast.Command) error {
	writes, err := forecast.Writes(w.ctx, checkout, w.git.guardedIn(checkout.Top), command)
	request := func(path string) *ipc.VouchRequest {
		inWorkspace := strings.TrimPrefix(filepath.Join(checkout.Top, path), w.Workspace+"/")
		return &ipc.VouchRequest{Session: w.session.Name, Pid: int32(l.pid), Path: []byte(inWorkspace)}
	}
	for path, versions := range writes {
		for _, contents := range versions {
			one := request(path)
			one.Contents = contents
			_, failed := w.engine.Vouch(w.ctx, one)
			err = errors.Join(err, failed)
		}
	}
	if err == nil {
		return errProceed
	}
	refusal, foreseen := errors.AsType[*forecast.Refusal](err)
	if !foreseen {
		w.explain(l.pid, fmt.Sprintf("git %s was not started: %v", command.Name, err))
	} else if w.explain(l.pid, fmt.Sprintf("git %s was not started, and has changed nothing: the guarded file %v. The user can run it outside the session.", command.Name, refusal)) {
		one := request(refusal.Path)
		one.Refusal = refusal.Reason
		_, _ = w.engine.Vouch(w.ctx, one) // it is refused whether or not that is recorded
	}
	return unix.EPERM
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
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	push, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer push.Close()
	_, err = feed.WriteString("0000")
	if err := errors.Join(err, feed.Close(), l.replaceStream(0, push), l.replaceStream(1, null)); err != nil {
		return err
	}
	return errProceed
}

func (l *launch) replaceStream(fd uint32, with *os.File) error {
	request := addFD{id: l.call.id, how: unix.SECCOMP_ADDFD_FLAG_SETFD, source: uint32(with.Fd()), target: fd}
	return seccompIoctl(l.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request)
}
