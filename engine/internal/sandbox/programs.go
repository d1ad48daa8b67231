package sandbox

import (
	"context"
	"fmt"
	"io"
	"iter"
	"path"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/proc"
	"parallax/internal/textfile"
	"parallax/ipc"
	"parallax/shield"
)

// Interest says what Start needs to be told of a program.
func (b *Sandbox) Interest(request *ipc.InterestRequest) *ipc.InterestReply {
	interest := b.manager.Pipeline.Config().Shield.InterestIn(asText(request.Paths))
	return &ipc.InterestReply{Args: interest.Args, Input: interest.Input}
}

// Start judges a program that a process of the session is about to become. It may wait for the person.
func (b *Sandbox) Start(ctx context.Context, request *ipc.StartRequest, waiting func(*ipc.StartReply)) (*ipc.StartReply, error) {
	stat, alive := proc.ReadStat(int(request.Pid))
	if !alive || len(request.Paths) == 0 {
		return nil, apierror.New(codes.InvalidArgument, "name a process and a program", "there is nothing to judge")
	}
	started := &shield.Started{
		Paths: asText(request.Paths), Args: asText(request.Args), Env: asText(request.Env), Input: string(request.Input),
		Settled:       func(host string) bool { return !b.isOpen() || b.trusts(host, "443") },
		OpenTemporary: func(name string) (io.ReadCloser, error) { return openAs(stat.PID, name) },
	}
	argv := started.Words()
	launch := pipeline.Launch{
		Intent:  shield.Intent{Type: shield.ExecuteCommand, Dir: string(request.Cwd), Command: proc.Quote(argv...), Started: started},
		Process: pipeline.Process{PID: stat.PID, Began: stat.Start}, Ancestors: ancestors(stat),
	}
	shown := func() string {
		const maxShown = 200
		return fit.Clip(proc.Masked(argv), maxShown)
	}
	ruling, err := b.manager.Pipeline.Start(ctx, b.Session, launch, func(r pipeline.Ruling) {
		waiting(&ipc.StartReply{Waiting: true, Message: fmt.Sprintf("%s waits for approval until %s (%s). In another terminal, the user can run: %s",
			shown(), r.Expires.Format(time.TimeOnly), r.Rule, b.approveCommand(r))})
	})
	if err != nil || ruling.Decision == shield.Allow {
		return &ipc.StartReply{Allowed: err == nil}, err
	}
	return &ipc.StartReply{Message: fmt.Sprintf("%s was not started (%s). %s", shown(), ruling.Rule, ruling.Reason)}, nil
}

// openAs opens a file as a process sees it, since a session has a /tmp of its own.
// It follows no symlink, which could lead into the mount.
func openAs(pid int, name string) (io.ReadCloser, error) {
	root, err := unix.Open(fmt.Sprintf("/proc/%d/root", pid), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(root)
	dir, err := unix.Openat2(root, path.Dir(name), &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	defer unix.Close(dir)
	return textfile.OpenRegular(dir, path.Base(name))
}

func ancestors(of proc.Stat) iter.Seq[pipeline.Process] {
	return func(yield func(pipeline.Process) bool) {
		const maxDepth = 256
		parent := of.Parent
		for range maxDepth {
			stat, alive := proc.ReadStat(parent)
			if !alive || !yield(pipeline.Process{PID: stat.PID, Began: stat.Start}) {
				return
			}
			parent = stat.Parent
		}
	}
}

func asText(words [][]byte) []string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = string(word)
	}
	return all
}
