package index

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// A child is a keeper, as its parent sees it.
type child struct {
	in        io.WriteCloser
	out       io.Reader
	complaint bytes.Buffer
	status    chan error // of its start, and then of its exit
}

func start(parent *os.Root, name string) (*child, error) {
	dir, err := parent.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	c := &child{status: make(chan error, 1)}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{name}, Dir: "/", ExtraFiles: []*os.File{dir}, Stderr: &c.complaint,
		// It must not outlive the store's lock, nor hear a Ctrl-C that its parent takes in good order.
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true},
	}
	var inErr, outErr error
	c.in, inErr = cmd.StdinPipe()
	c.out, outErr = cmd.StdoutPipe()
	cmd.Err = cmp.Or(inErr, outErr) // with which Start closes the other pipe, and fails
	go func() {
		runtime.LockOSThread() // the signal comes with the end of this thread
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		c.status <- err
		if err == nil {
			c.status <- cmd.Wait()
		}
	}()
	if err := <-c.status; err != nil {
		return nil, fmt.Errorf("start the keeper of the index: %w", err)
	}
	return c, nil
}

// end waits for the keeper, and explains its failure or the given one.
func (c *child) end(failure error) error {
	_ = c.in.Close() // its exit status tells more
	if err := cmp.Or(<-c.status, failure); err != nil {
		line, _, _ := bytes.Cut(c.complaint.Bytes(), []byte("\n"))
		return fmt.Errorf("%w: %w: %s", ErrDamaged, err, line)
	}
	return nil
}

// A keeper that has answered stays for this long, so that the steps of one command share it.
const linger = 500 * time.Millisecond

// A spare is at most one keeper that waits for more questions.
type spare struct {
	mu     sync.Mutex
	keeper *child
	timer  *time.Timer
}

func (s *spare) take() *child {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.swap(nil)
}

// keep ends the keeper that it had. As that happens under the lock, none is still on its way out after end.
func (s *spare) keep(keeper *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.swap(keeper); old != nil {
		_ = old.end(nil) // its answers were whole
	}
}

func (s *spare) end() { s.keep(nil) }

func (s *spare) swap(keeper *child) (old *child) {
	if s.timer != nil {
		s.timer.Stop()
	}
	if keeper != nil {
		s.timer = time.AfterFunc(linger, s.end)
	}
	old, s.keeper = s.keeper, keeper
	return old
}
