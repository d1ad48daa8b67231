package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"parallax/ipc"
)

const (
	usualSeconds = 120
	maxSeconds   = 1800
	// drain is how long output may go on after a command, which has then left something running.
	drain = 200 * time.Millisecond
)

func run(ctx context.Context, task *ipc.Task) (string, error) {
	seconds := min(cmp.Or(max(task.TimeoutSeconds, 0), usualSeconds), maxSeconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, fmt.Errorf("it was stopped after %d seconds", seconds))
	defer cancel()
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	// The pipe stays open for as long as any process has it, so that a server in the background can log.
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	out, drained := &headAndTail{half: int(task.MaxOutput) / 2}, make(chan struct{})
	go func() {
		_, _ = io.Copy(out, reader) // neither side fails
		_ = reader.Close()
		close(drained)
	}()
	command := exec.CommandContext(ctx, shell, "-c", task.Intent.Command)
	command.Stdout, command.Stderr = writer, writer
	command.Env = append(os.Environ(), "TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	err = command.Run()
	_ = writer.Close() // nothing was written here
	select {
	case <-drained:
	case <-time.After(drain):
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return out.String(), err
}

// headAndTail keeps the start and the end of what is written to it.
type headAndTail struct {
	mu         sync.Mutex
	half       int
	start, end []byte
	dropped    int
}

func (e *headAndTail) Write(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	taken := min(len(data), e.half-len(e.start))
	e.start, e.end = append(e.start, data[:taken]...), append(e.end, data[taken:]...)
	if surplus := len(e.end) - e.half; surplus > 0 {
		e.end, e.dropped = e.end[:copy(e.end, e.end[surplus:])], e.dropped+surplus
	}
	return len(data), nil
}

func (e *headAndTail) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dropped == 0 {
		return string(e.start) + string(e.end)
	}
	return fmt.Sprintf("%s\n[%d bytes are left out here.]\n%s", e.start, e.dropped, e.end)
}
