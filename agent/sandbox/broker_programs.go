package sandbox

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallax/ipc"
)

// onExec lets a program start at once if Shield is known to have no interest in it.
// The kernel reads the call again, so a second thread could still change it.
func (b *broker) onExec(c *fileCall) error {
	if !b.probed.Load() {
		return errProceed
	}
	l := b.locate(c)
	if l == nil {
		return errProceed
	} else if wanted := b.programs.remembered(l); wanted != nil && !wanted.Args && !l.isGit() {
		return errProceed
	}
	return slow(func() error {
		if err := l.read(); err != nil {
			return err
		} else if err := b.programs.judge(l); err != nil {
			return err
		} else if l.isGit() {
			return b.git.onExec(l)
		}
		return errProceed
	})
}

// A programWatch has Shield judge the programs that a session starts.
type programWatch struct {
	*run
	ctx     context.Context
	refused atomic.Value // the last launch that was, as a shell tries each program of that name on its PATH

	mu        sync.Mutex
	interests map[string]interest // by a launch's paths
}

// An interest is kept only briefly, since the policy may change.
type interest struct {
	*ipc.InterestReply
	until time.Time
}

func (l *launch) key() string { return strings.Join(l.paths, "\x00") }

func (w *programWatch) remembered(l *launch) *ipc.InterestReply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.interests[l.key()]; time.Now().Before(known.until) {
		return known.InterestReply
	}
	return nil
}

func (w *programWatch) interestIn(l *launch) (*ipc.InterestReply, error) {
	const lifetime, maxKept = time.Second, 4096
	if known := w.remembered(l); known != nil {
		return known, nil
	}
	reply, err := w.engine.Interest(w.ctx, &ipc.InterestRequest{Session: w.session.Name, Paths: asBytes(l.paths)})
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.interests) >= maxKept {
		clear(w.interests)
	}
	w.interests[l.key()] = interest{reply, time.Now().Add(lifetime)}
	return reply, nil
}

// judge returns nil if the program may start. Otherwise it has said why not.
func (w *programWatch) judge(l *launch) error {
	attempt := fmt.Sprintf("%d %q %q", l.pid, filepath.Base(l.paths[0]), l.args)
	if w.refused.Load() == attempt {
		return unix.EPERM
	}
	answer, err := w.ask(l)
	if err != nil {
		answer = &ipc.StartReply{Message: fmt.Sprintf("%s was not started, since Shield could not judge it: %v", l.paths[0], ipc.AsError(err).Message)}
	}
	if answer.Allowed {
		return nil
	} else if l.waits() {
		w.refused.Store(attempt)
		announce(l.pid, answer.Message, w.Notice)
	}
	return unix.EPERM
}

func (w *programWatch) ask(l *launch) (*ipc.StartReply, error) {
	wanted, err := w.interestIn(l)
	if err != nil || !wanted.Args {
		return &ipc.StartReply{Allowed: true}, err
	}
	env, err := l.environment()
	if err != nil {
		return nil, err
	}
	request := &ipc.StartRequest{Session: w.session.Name, Pid: int32(l.pid), Paths: asBytes(l.paths), Args: asBytes(l.args), Env: asBytes(env), Cwd: []byte(l.dir)}
	if wanted.Input {
		request.Input = waitingInput(l.pid)
	}
	ctx, withdraw := context.WithCancel(w.ctx)
	defer withdraw()
	stream, err := w.engine.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	answer, err := stream.Recv()
	if err != nil || !answer.Waiting {
		return answer, err
	}
	announce(l.pid, answer.Message, w.Notice)
	go l.whenGone(ctx, withdraw)
	return stream.Recv()
}

// whenGone calls then if the caller is killed before ctx ends. The kernel can only be asked about that.
func (l *launch) whenGone(ctx context.Context, then func()) {
	for tick := time.Tick(200 * time.Millisecond); l.waits(); {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
	then()
}
