package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// daemon names a process by a pidfd. It is not the test's child, so its bare
// pid could pass to a stranger at any time.
type daemon struct{ pid, pidfd int }

// end sends a signal and reports whether the process was gone in time.
func (d *daemon) end(sig unix.Signal, wait time.Duration) bool {
	_ = unix.PidfdSendSignal(d.pidfd, sig, nil, 0) // fails only if it is gone
	return d.exited(wait)
}

func (d *daemon) exited(wait time.Duration) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(d.pidfd), Events: unix.POLLIN}}, int(wait.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// stopped reports whether all its threads are.
func (d *daemon) stopped() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", d.pid))
	return len(threads) > 0 && !slices.ContainsFunc(threads, func(thread string) bool {
		status, _ := os.ReadFile(thread) // one that has ended is not listed the next time
		return !strings.Contains(string(status), "\nState:\tT")
	})
}

// takeDaemon hands over the daemon, if any. The caller closes its pidfd.
func (w *Workspace) takeDaemon() *daemon {
	w.mu.Lock()
	defer w.mu.Unlock()
	d := w.daemon
	w.daemon = nil
	return d
}

// Mount mounts the project, with flags for "parallax mount".
func (w *Workspace) Mount(flags ...string) {
	w.t.Helper()
	w.checkLog() // a new daemon may start the log afresh
	argv := append([]string{"parallax", "mount", w.Dir}, flags...)
	if w.FileLimit != 0 {
		argv = append([]string{"sh", "-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(w.FileLimit)}, argv...)
	}
	w.succeed(w.Start(w.Scratch, argv...).Wait())
	w.Follow()
}

// Follow takes charge of the daemon that serves the project, whoever has started it.
func (w *Workspace) Follow() {
	w.t.Helper()
	w.hasStore = true
	status := w.Status()
	if status.State != "mounted" || status.PID <= 0 || !w.Mounted() {
		w.t.Fatalf("after mount, status is %+v and the kernel has a mount: %v", status, w.Mounted())
	}
	pidfd, err := unix.PidfdOpen(status.PID, 0)
	w.Check(err)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.daemon = &daemon{status.PID, pidfd}
}

// Unmount stops all workers, unmounts, and waits for the daemon to exit.
func (w *Workspace) Unmount() {
	w.t.Helper()
	for len(w.workers) > 0 {
		w.workers[0].Stop()
	}
	w.succeed(w.Start(w.Scratch, "parallax", "unmount", w.Dir).Wait())
	if w.Mounted() {
		w.t.Fatal("unmount left the mount in place")
	}
	if d := w.takeDaemon(); d != nil {
		defer unix.Close(d.pidfd)
		if !d.exited(hangTimeout / 4) {
			d.end(unix.SIGQUIT, hangTimeout/4)
			w.t.Fatal("the daemon outlived its mount")
		}
	}
}

// Kill ends the daemon with SIGKILL and leaves a dead mount. From then on, its
// log may warn of what the next start recovers.
func (w *Workspace) Kill() {
	w.t.Helper()
	w.Tolerate("WARN")
	w.Signal(unix.SIGKILL)
}

// Signal sends the daemon a signal that must end it.
func (w *Workspace) Signal(sig unix.Signal) {
	w.t.Helper()
	d := w.takeDaemon()
	if d == nil {
		w.t.Fatal("no daemon to kill")
	}
	defer unix.Close(d.pidfd)
	if !d.end(sig, hangTimeout/4) {
		d.end(unix.SIGKILL, hangTimeout/4)
		w.t.Fatalf("the daemon survived %s", unix.SignalName(sig))
	}
}

// Suspend stops the daemon, and returns the way to let it go on.
func (w *Workspace) Suspend() (resume func()) {
	w.t.Helper()
	w.mu.Lock()
	d := *w.daemon
	w.mu.Unlock()
	w.Check(unix.PidfdSendSignal(d.pidfd, unix.SIGSTOP, nil, 0))
	// One thread takes the signal, and the others run on for as long as that waits for the disk.
	for deadline := time.Now().Add(hangTimeout); !d.stopped(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("the daemon did not stop")
		}
	}
	return func() { w.Check(unix.PidfdSendSignal(d.pidfd, unix.SIGCONT, nil, 0)) }
}

// Descriptors counts the daemon's open descriptors.
func (w *Workspace) Descriptors() int {
	w.t.Helper()
	fds, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", w.Status().PID))
	w.Check(err)
	return len(fds)
}

// Mounted reports whether the kernel has a mount on the project, live or dead.
func (w *Workspace) Mounted() bool { return len(w.mounts()) > 0 }

func (w *Workspace) mounts() []*mountinfo.Info {
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		return m.Mountpoint != w.Dir, false
	})
	if err != nil {
		w.t.Error(err)
	}
	return mounts
}

// abort frees every caller that waits on the mount, without the daemon's help.
// Each way works only for some users, so it tries them all.
func (w *Workspace) abort(dumpStacks bool) {
	d := w.takeDaemon()
	if d != nil {
		defer unix.Close(d.pidfd)
		if dumpStacks {
			d.end(unix.SIGQUIT, 2*time.Second)
		}
		d.end(unix.SIGKILL, 2*time.Second)
	}
	for _, m := range w.mounts() {
		// A daemon that waits on its own mount cannot die until this is done.
		_ = os.WriteFile(fmt.Sprintf("/sys/fs/fuse/connections/%d/abort", m.Minor), []byte("1"), 0)
		if unix.Unmount(w.Dir, unix.MNT_FORCE|unix.MNT_DETACH) != nil {
			_ = exec.Command("fusermount3", "-u", "-z", w.Dir).Run()
		}
	}
}

// Tolerate lets the daemon's log hold one of the words that otherwise fail the
// test: "WARN", "ERROR", "panic" or "DATA RACE".
func (w *Workspace) Tolerate(word string) { w.tolerated = append(w.tolerated, word) }

func (w *Workspace) log() string {
	var all []byte
	paths, _ := filepath.Glob(w.Outside("state/parallax/stores/*/daemon.log"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			w.t.Error(err)
		}
		all = append(all, text...)
	}
	return string(all)
}

func (w *Workspace) checkLog() {
	for line := range strings.Lines(w.log()) {
		for _, word := range []string{"WARN", "ERROR", "panic", "DATA RACE"} {
			if strings.Contains(line, word) && !slices.Contains(w.tolerated, word) && !w.reported[line] {
				w.reported[line] = true
				w.t.Errorf("the daemon logged: %s", strings.TrimSpace(line))
			}
		}
	}
}

// LimitDescriptors sets the soft RLIMIT_NOFILE of the running daemon, and returns the way back.
func (w *Workspace) LimitDescriptors(limit uint64) (lift func()) {
	w.t.Helper()
	pid := w.Status().PID
	var usual unix.Rlimit
	w.Check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &usual))
	w.Check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: usual.Max}, nil))
	return func() { w.Check(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &usual, nil)) }
}

// Goroutines ends the daemon, and counts those that it had.
func (w *Workspace) Goroutines() int {
	w.t.Helper()
	w.Signal(unix.SIGQUIT)
	log := w.log()
	return strings.Count(log, "\ngoroutine ") - strings.Count(log, "\ngoroutine 0 ")
}
