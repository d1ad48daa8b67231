package sandbox

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// grace is how long the processes that a command left behind have between SIGTERM and SIGKILL.
const grace = time.Second

// A supervisor stands in for the command before the shell. Both are in one process
// group, so the terminal treats the command as it would without parallax.
type supervisor struct {
	tag      tag
	detached bool // from the terminal, so that none of this applies
	relays   bool // its child is another supervisor, which stops only for the shell to see
	pid      int
	signals  chan os.Signal
	children chan os.Signal
}

func newSupervisor(t tag, detached bool) *supervisor {
	s := &supervisor{tag: t, detached: detached, signals: make(chan os.Signal, 16), children: make(chan os.Signal, 1)}
	signal.Notify(s.children, unix.SIGCHLD)
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTSTP} {
		if !detached && !signal.Ignored(sig) { // as under nohup, which the command is to inherit
			signal.Notify(s.signals, sig)
		}
	}
	return s
}

func (s *supervisor) close() {
	signal.Stop(s.signals)
	signal.Stop(s.children)
}

func (s *supervisor) spawn(program string, args, env []string, files []uintptr, attr *syscall.SysProcAttr) (err error) {
	// Orphans stay our descendants, which the broker needs them to be.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	if s.detached {
		null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		defer null.Close()
		files[0], files[1], files[2] = null.Fd(), null.Fd(), null.Fd()
	}
	attr.Setsid = s.detached
	s.pid, err = syscall.ForkExec(program, args, &syscall.ProcAttr{Env: env, Files: files, Sys: attr})
	return err
}

// abort ends a helper that is not to become the command.
func (s *supervisor) abort() {
	if s.pid != 0 {
		_ = unix.Kill(s.pid, unix.SIGKILL) // it is our child, and not yet reaped
		_, _ = unix.Wait4(s.pid, nil, 0, nil)
		s.pid = 0
	}
}

// wait passes signals on until the command ends, which it makes it do once the session has.
func (s *supervisor) wait(ended <-chan struct{}) unix.WaitStatus {
	for {
		var status unix.WaitStatus
		switch pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED, nil); {
		case pid == s.pid && status.Stopped() && s.detached:
			_ = unix.Kill(s.pid, unix.SIGCONT) // nobody else would
			continue
		case pid == s.pid && status.Stopped():
			s.stopToo(status.StopSignal())
			continue
		case pid == s.pid:
			return status
		case pid > 0:
			continue
		}
		select {
		case <-s.children:
		case sig := <-s.signals:
			s.forward(sig.(unix.Signal))
		case <-ended:
			_, ended = unix.Kill(s.pid, unix.SIGKILL), nil
		}
	}
}

// forward leaves out what a key sends to the whole foreground group: agents take a second Ctrl-C for "quit".
func (s *supervisor) forward(sig unix.Signal) {
	if sig == unix.SIGINT || sig == unix.SIGQUIT || sig == unix.SIGTSTP {
		if group, _ := foreground(); group == unix.Getpgrp() {
			return
		}
	}
	_ = unix.Kill(s.pid, sig) // wait sees it if the command has gone
}

// stopToo lets the shell see that the job has stopped, and returns when it goes on.
func (s *supervisor) stopToo(cause unix.Signal) {
	if _, hasTerminal := foreground(); cause == unix.SIGSTOP && !hasTerminal && !s.relays {
		return // whoever stopped the command will continue it, and knows nothing of us
	}
	for len(s.signals) > 0 { // the same Ctrl-Z must not stop it again afterwards
		if sig := <-s.signals; sig != unix.SIGTSTP {
			s.forward(sig.(unix.Signal))
		}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGSTOP)
	// A shell continues the command itself, which may even have stopped again by now.
	var info unix.Siginfo
	if unix.Waitid(unix.P_PID, s.pid, &info, unix.WCONTINUED|unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && info.Signo == 0 {
		_ = unix.Kill(s.pid, unix.SIGCONT)
	}
}

func foreground() (group int, hasTerminal bool) {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	defer unix.Close(fd)
	id, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
	return int(id), err == nil
}

// killLeftovers ends what the command left running, and says how many processes that was.
func (s *supervisor) killLeftovers() int {
	asked := map[int]bool{}
	for deadline := time.Now().Add(grace); ; time.Sleep(2 * time.Millisecond) {
		if _, childless := reap(); childless {
			return len(asked)
		}
		members := s.tag.members()
		// A process that forked and ended to dodge the search has left us a zombie.
		if reaped, _ := reap(); len(members) == 0 && !reaped || time.Since(deadline) > 10*grace {
			return len(asked)
		}
		for _, pid := range members {
			if time.Now().After(deadline) {
				s.tag.signal(pid, unix.SIGKILL)
			} else if !asked[pid] {
				s.tag.signal(pid, unix.SIGTERM)
			}
			asked[pid] = true
		}
	}
}

func reap() (some, childless bool) {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if pid <= 0 {
			return some, errors.Is(err, unix.ECHILD)
		}
		some = true
	}
}
