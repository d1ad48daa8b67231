package sandbox

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"parallax/ipc"
)

// A broker decides the system calls that the filter cannot decide by their arguments alone.
//
// It lets a call go ahead only if its decision rests on registers. What lies in memory or
// behind a descriptor could be swapped meanwhile, so it makes those calls itself, on copies.
type broker struct {
	tag        tag
	plan       *plan
	git        *gitWatch
	programs   *programWatch
	means      means
	view       *view      // nil without namespaces
	tmp        *sharedTmp // nil with them
	refusals   *refusals
	lineStarts map[uint32]string // of standard error, by thread
	onFiles    sync.Mutex        // keeps close from coming between the steps of a call
	proxy      netip.AddrPort
	// askEngine asks the engine about something outside, and so has it recorded.
	askEngine func(kind, target string) (allowed bool)
	probed    atomic.Bool // until then, refusals are those of the probes, and are not recorded

	listening sync.Map // the inodes of the sockets on which the session has listened
	abstract  sync.Map // and those inodes by abstract name

	sentTo       sync.Map // the addresses to which datagrams were allowed
	destinations atomic.Int64
	relays       nameRelays
}

// A call is struct seccomp_notif.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// An answer is struct seccomp_notif_resp.
type answer struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// An addFD is struct seccomp_notif_addfd.
type addFD struct {
	id                            uint64
	how, source, target, newFlags uint32
}

// A slow is the result of a call whose decision takes a while. Other calls do not wait for it.
type slow func() error

func (slow) Error() string { return "not decided yet" }

// maxCalls keeps a session from crashing its supervisor with connections that each hold a thread.
const maxCalls = 256

var (
	errProceed  = errors.New("proceed")  // the kernel is to make the call as it was asked for
	errAnswered = errors.New("answered") // the caller has its result already
)

func (t *trial) newBroker(ctx context.Context, tmp *sharedTmp) *broker {
	r := t.run
	b := &broker{tag: tag(r.session.Tag), plan: t.plan, means: t.means, view: t.view, tmp: tmp, lineStarts: map[uint32]string{}}
	b.refusals = newRefusals(t.plan, t.view, r.home.Path(), func(kind, path, grant string) {
		// The answer is always no.
		_, _ = r.engine.Reach(ctx, &ipc.ReachRequest{Session: r.session.Name, Kind: kind, Target: []byte(path), Grant: []byte(grant)})
	})
	b.git = &gitWatch{run: r, ctx: ctx, plan: t.plan}
	b.programs = &programWatch{run: r, ctx: ctx, interests: map[string]interest{}}
	if proxy, err := url.Parse(r.session.Proxy); err == nil {
		b.proxy, _ = netip.ParseAddrPort(proxy.Host) // without one, it matches no address
	}
	b.askEngine = func(kind, target string) bool {
		if !b.probed.Load() {
			return false
		}
		_, err := r.engine.Reach(ctx, &ipc.ReachRequest{Session: r.session.Name, Kind: kind, Target: []byte(target)})
		return err == nil
	}
	return b
}

// close comes when the session's processes have ended.
func (b *broker) close(notice func(string)) error {
	b.refusals.flush()
	b.relays.close()
	b.onFiles.Lock()
	defer b.onFiles.Unlock()
	tmp := b.tmp
	if b.tmp = nil; tmp == nil {
		return nil
	}
	return tmp.close(notice)
}

func seccompIoctl[T any](listener int, request uintptr, data *T) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(unsafe.Pointer(data))); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

// serve returns when no process is left to ask. If the broker dies first, their calls fail.
func (b *broker) serve(listener int) {
	var answering sync.WaitGroup
	slots := make(chan struct{}, maxCalls)
	defer unix.Close(listener)
	defer answering.Wait()
	// A signal can interrupt a call until it is taken up, so that should be at once. Before Linux 6.6 this fails.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		c := new(call)
		if seccompIoctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, c) != nil {
			continue // the caller was interrupted
		}
		result := b.decideAtOnce(listener, c)
		decide, isSlow := errors.AsType[slow](result)
		if !isSlow {
			reply(listener, c, result)
			continue
		}
		answering.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			reply(listener, c, decide())
		})
	}
}

func reply(listener int, c *call, result error) {
	a := answer{id: c.id}
	if errors.Is(result, errAnswered) {
		return
	} else if errors.Is(result, errProceed) {
		a.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if errno, known := errors.AsType[unix.Errno](result); known {
		a.errno = -int32(errno)
	} else if result != nil {
		a.errno = -int32(unix.EACCES)
	}
	_ = seccompIoctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &a) // the caller may have been killed
}

func (b *broker) decideAtOnce(listener int, c *call) error {
	if s, onFile := signatures[c.number]; onFile {
		return b.onFile(listener, c, s)
	} else if c.number == unix.SYS_WRITE || c.number == unix.SYS_WRITEV {
		return b.onWrite(c)
	} else if c.number == unix.SYS_SENDTO || c.number == unix.SYS_SENDMSG || c.number == unix.SYS_SENDMMSG {
		return b.onSend(listener, c)
	}
	return slow(func() error { return b.decide(listener, c) })
}

func (b *broker) decide(listener int, c *call) error {
	switch target := int(int32(c.args[0])); c.number {
	case unix.SYS_SOCKET:
		return onDatagramSocket(listener, c)
	case unix.SYS_CONNECT:
		return b.onConnect(listener, c)
	case unix.SYS_LISTEN:
		return b.onListen(listener, c)
	case unix.SYS_FCNTL:
		return b.maySignal(int(int32(c.args[2])))
	case unix.SYS_KILL:
		if target <= 0 {
			return b.signalGroup(int(c.thread), -target, unix.Signal(int32(c.args[1])))
		}
		return b.maySignal(target)
	default:
		return b.maySignal(target)
	}
}

func (b *broker) maySignal(pid int) error {
	if b.tag.isOn(pid) {
		return errProceed
	} else if pid > 0 && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		return unix.ESRCH
	}
	b.askEngine("signal", strconv.Itoa(pid))
	return unix.EPERM
}

// signalGroup signals a group's members that are in the session. As for kill, group 0 is
// the caller's, and group 1 is every other process.
func (b *broker) signalGroup(thread, group int, sig unix.Signal) (err error) {
	everyone, caller := group == 1, processOf(thread)
	if group == 0 {
		if group, err = unix.Getpgid(thread); err != nil {
			return err
		}
	}
	err = unix.ESRCH
	for _, pid := range b.tag.members() {
		own, _ := unix.Getpgid(pid)
		if (everyone && pid != caller || !everyone && own == group) && b.tag.signal(pid, sig) {
			err = nil
		}
	}
	return err
}
