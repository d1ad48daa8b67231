package harness

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Fault says what becomes of a target's system calls on the scratch folder.
type Fault struct {
	Call  string // if set, only calls of this name count
	After int    // so many pass first

	// Errno is the result of the next Times calls. If it is 0, the target is killed
	// instead, and only the calls that change something count.
	Errno unix.Errno
	Times int

	// First, if set, is called just before a kill, on another goroutine.
	First func()
}

// An Injector makes the system calls of parallax fail, or kills it. It reaches only the processes
// that it starts itself.
type Injector struct {
	w        *Workspace
	listener *net.UnixListener

	mu       sync.Mutex
	fault    *Fault
	calls    int
	injected []string
}

// Injector returns one that is not armed.
func (w *Workspace) Injector() *Injector {
	w.t.Helper()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: w.Outside("injector")})
	w.Check(err)
	w.t.Cleanup(func() { listener.Close() })
	return &Injector{w: w, listener: listener}
}

// Mount is like that of the workspace. Without root, the daemon cannot unmount itself, and must be killed.
func (s *Injector) Mount() {
	s.w.t.Helper()
	s.attach(func() { s.w.Mount() })
}

// Try is like that of the workspace.
func (s *Injector) Try(args ...string) Outcome {
	s.w.t.Helper()
	var p *Process
	s.attach(func() { p = s.w.Spawn(args...) })
	return p.Wait()
}

// Arm sets a fault.
func (s *Injector) Arm(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault, s.calls, s.injected = &fault, 0, nil
}

// Disarm returns how many calls have counted, and describes those that met the fault.
func (s *Injector) Disarm() (calls int, injected []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = nil
	return s.calls, s.injected
}

func (s *Injector) attach(start func()) {
	w := s.w
	w.t.Helper()
	w.once = []string{injectorVar + "=" + s.listener.Addr().String()}
	start()

	w.Check(s.listener.SetDeadline(time.Now().Add(hangTimeout)))
	conn, err := s.listener.AcceptUnix()
	w.Check(err)
	defer conn.Close()
	file, err := conn.File()
	w.Check(err)
	defer file.Close()
	peer, err := unix.GetsockoptUcred(int(file.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	w.Check(err)
	pidfd, err := unix.PidfdOpen(int(peer.Pid), 0)
	w.Check(err)

	_, err = conn.Write([]byte{0})
	w.Check(err)
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	w.Check(err)
	messages, err := unix.ParseSocketControlMessage(control[:n])
	w.Check(err)
	fds, err := unix.ParseUnixRights(&messages[0])
	w.Check(err)
	go s.serve(fds[0], &daemon{int(peer.Pid), pidfd})
}

// These are struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id            uint64
		thread, flags uint32
		call          int32
		_             uint32
		_             uint64
		args          [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// serve ends with the last process under the filter.
func (s *Injector) serve(listener int, target *daemon) {
	defer unix.Close(listener)
	defer unix.Close(target.pidfd)
	for {
		fds := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(fds, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if fds[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var q notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&q))); errno != 0 {
			continue // a signal has taken it back
		}
		a := response{id: q.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if errno := s.decide(&q, target); errno != 0 {
			a = response{id: q.id, errno: -int32(errno)}
		}
		for errno := unix.EINTR; errno == unix.EINTR; {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&a)))
		}
	}
}

func (s *Injector) decide(q *notification, target *daemon) unix.Errno {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == nil {
		return 0
	}
	what, counts := s.describe(q, target.pid)
	if !counts || !strings.HasPrefix(what, s.fault.Call) {
		return 0
	}
	s.calls++
	if s.calls <= s.fault.After || len(s.injected) >= max(s.fault.Times, 1) {
		return 0
	}
	s.injected = append(s.injected, what)
	if s.fault.Errno != 0 {
		return s.fault.Errno
	}
	if s.fault.First != nil {
		s.fault.First()
	}
	target.end(unix.SIGKILL, 0)
	return unix.EINTR // which the killed process never sees
}

// describe leaves out the target's children, its log, and all that is not in the scratch folder.
func (s *Injector) describe(q *notification, pid int) (what string, counts bool) {
	name, changes := changingCalls[q.call]
	if !changes {
		name, changes = readingCalls[q.call], q.call == unix.SYS_OPENAT && q.args[2]&unix.O_CREAT != 0
	}
	thread, fd := fmt.Sprintf("/proc/%d/task/%d", pid, q.thread), int32(q.args[0])
	switch q.call {
	case unix.SYS_SYMLINKAT:
		fd = int32(q.args[1])
	case unix.SYS_SETXATTR, unix.SYS_REMOVEXATTR:
		fd = unix.AT_FDCWD
	}
	if !changes && s.fault.Errno == 0 {
		return "", false
	}
	if fd == unix.AT_FDCWD { // parallax changes nothing but the workspace and its own state
		_, err := os.Stat(thread)
		return name, changes && err == nil
	}
	file, _ := os.Readlink(fmt.Sprintf("%s/fd/%d", thread, fd))
	file, inside := strings.CutPrefix(file, s.w.Scratch+"/")
	return name + " " + file, inside && !strings.HasSuffix(file, "/daemon.log")
}
