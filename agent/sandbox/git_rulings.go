package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/internal/forecast"
	"parallax/agent/internal/ownhooks"
	"parallax/agent/internal/repository"
	"parallax/internal/fspath"
	"parallax/ipc"
)

// A gitCall is a git command that has changed nothing yet.
type gitCall struct {
	forecast.Command
	pid  int
	args []string
	env  func() []string
}

func newGitCall(pid int, dir string, args []string) gitCall {
	c := gitCall{forecast.Parse(dir, args), pid, args, func() []string { return wordsOf(pid, "environ") }}
	c.Dir, c.Process = fspath.Resolve(c.Dir), fmt.Sprint("/proc/", pid)
	return c
}

// A gitRuling says whether and how a command is to start. The zero value lets it start as it is.
type gitRuling struct {
	Refusal string
	ownhooks.Answer
}

func (w *gitWatch) rule(c gitCall) gitRuling {
	checkout := w.git.checkoutAt(c.Dir)
	if checkout == nil {
		return gitRuling{}
	}
	if c.Name == "worktree" && c.Word(0, "") == "add" {
		checkout.AddsWorktrees()
	}
	answer, err := w.git.hooks.Answer(checkout, ownhooks.Call{Command: c.Command, Args: c.args, Caller: func() (args, env []string) {
		return wordsOf(parentOf(c.pid), "cmdline"), c.env()
	}})
	if err == nil {
		err = w.vouch(checkout, c)
	}
	if err != nil {
		return gitRuling{Refusal: fmt.Sprintf("git %s was not started, and has changed nothing: %v", c.Name, err)}
	}
	return gitRuling{Answer: answer}
}

// wordsOf reads a list of a process's. One that has ended has none.
func wordsOf(pid int, list string) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, list))
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// vouch tells the mount what the command may write, or fails if it must not start.
func (w *gitWatch) vouch(checkout *repository.Repository, c gitCall) error {
	inWorkspace := func(path string) []byte {
		return []byte(strings.TrimPrefix(filepath.Join(checkout.Top, path), w.Workspace+"/"))
	}
	outcome, err := forecast.Of(w.ctx, checkout, w.git.guardedIn(checkout.Top), c.Command)
	remedy := "The user can run it outside the session."
	if err == nil {
		remedy, err = w.consent(outcome.Foreign, inWorkspace)
	}
	if refusal, foreseen := errors.AsType[*forecast.Refusal](err); foreseen {
		if attempt := fmt.Sprint(c.pid, refusal); w.recorded.Swap(attempt) != attempt {
			// It is refused whether or not that is recorded.
			_, _ = w.engine.Vouch(w.ctx, &ipc.VouchRequest{Session: w.session.Name, Path: inWorkspace(refusal.Path), Refusal: refusal.Reason})
		}
		return fmt.Errorf("the guarded file %w. %s", refusal, remedy)
	} else if err != nil {
		return err
	}
	for path, versions := range outcome.Versions {
		for _, contents := range versions {
			_, failed := w.engine.Vouch(w.ctx, &ipc.VouchRequest{Session: w.session.Name, Pid: int32(c.pid), Path: inWorkspace(path), Contents: contents})
			err = errors.Join(err, failed)
		}
	}
	return err
}

// consent asks about all the changes, so that the user can approve them at one go. It fails with the first that lacks approval.
func (w *gitWatch) consent(changes []forecast.Change, inWorkspace func(string) []byte) (remedy string, refusal error) {
	var commands []string
	for _, c := range changes {
		reply, err := w.engine.Consent(w.ctx, &ipc.ConsentRequest{Session: w.session.Name, Path: inWorkspace(c.Path), Contents: c.Contents, Removes: c.Removes})
		switch {
		case err != nil:
			return "", err
		case reply.Given:
			continue
		case len(reply.Approve) == 0:
			return reply.Reason, c.Refusal()
		case refusal == nil:
			refusal = c.Refusal()
		}
		commands = append(commands, string(reply.Approve))
	}
	return `The user can run it outside the session, or look at "parallax approvals" and let it run again with: ` + strings.Join(commands, "; "), refusal
}

// without leaves out the items at some positions.
func without[T any](items []T, positions []int) (rest []T) {
	for i, item := range items {
		if !slices.Contains(positions, i) {
			rest = append(rest, item)
		}
	}
	return rest
}
