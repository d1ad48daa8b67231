// Package device owns the reading and answering of /dev/fuse.
//
// Most of a request's cost is in waking the other side. So one reader answers
// requests itself, and looks for the next for a moment before it sleeps. With no core
// to spare for that, it moves to its caller's. When a request turns out slow, that
// reader finishes it while another takes over.
package device

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// MaxTransfer is the most that one READ or WRITE carries.
const MaxTransfer = 1 << 20

// A request that lasts one or two of these is slow.
const slowAfter = 3 * time.Millisecond

// The opcodes that the loop treats specially. go-fuse does not export them.
const (
	opForget    = 2
	opWrite     = 16
	opFsync     = 20
	opFsyncDir  = 30
	opInterrupt = 36
)

// RootID stands for the root in requests. Under its usual id, go-fuse would
// claim one name in it for a file of its own.
const RootID = 1 << 62

// FirstFakeID is where the ids begin of nodes that do not exist. No request about one is passed on.
const FirstFakeID = 1 << 61

// A Loop serves one connection.
type Loop struct {
	fd, stopFD int
	protocol   *fuse.ProtocolServer
	buffers    sync.Pool
	readers    sync.WaitGroup
	done       chan struct{}

	stopped atomic.Bool
	failure atomic.Pointer[error]

	requests atomic.Uint64
	current  atomic.Uint64 // the request that the reader is answering, or 0
	asleep   atomic.Bool
	awoke    chan struct{}

	load *load

	writebacksBegun, writebacksDone atomic.Uint64

	fdLock sync.RWMutex // keeps fd open for notifications
}

type buffers struct{ in, out []byte }

// NewLoop takes over fd. Unless it fails, Serve must follow.
func NewLoop(fd int) (*Loop, error) {
	stopFD, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	l := &Loop{fd: fd, stopFD: stopFD, load: openLoad(), done: make(chan struct{}), awoke: make(chan struct{}, 1)}
	l.buffers.New = func() any {
		const headers = 4096
		return &buffers{make([]byte, MaxTransfer+headers), make([]byte, MaxTransfer+headers)}
	}
	return l, nil
}

// Serve starts to answer requests, until Stop or the end of the mount.
func (l *Loop) Serve(protocol *fuse.ProtocolServer) {
	l.protocol = protocol
	l.readers.Go(l.read)
	l.readers.Go(l.watch)
	go func() {
		l.readers.Wait()
		l.fdLock.Lock()
		defer l.fdLock.Unlock()
		_, _, _ = unix.Close(l.fd), unix.Close(l.stopFD), unix.Close(l.load.fd)
		l.fd, l.stopFD = -1, -1
		close(l.done)
	}()
}

// Done is closed once no request is being answered and none will be.
func (l *Loop) Done() <-chan struct{} { return l.done }

// Err says why the loop ended, unless that was Stop or an unmount.
func (l *Loop) Err() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Stop ends the loop. If the mount is still there, it is dead from then on.
func (l *Loop) Stop() {
	l.fdLock.RLock()
	defer l.fdLock.RUnlock()
	if !l.stopped.Swap(true) {
		_, _ = unix.Write(l.stopFD, binary.NativeEndian.AppendUint64(nil, 1))
		l.wakeWatcher()
	}
}

func (l *Loop) read() {
	b := l.buffers.Get().(*buffers)
	defer l.buffers.Put(b)
	var follower follower
	defer follower.release()
	for {
		request, err := l.next(b.in, !l.load.busy())
		if err != nil {
			if !errors.Is(err, unix.ENODEV) {
				err = fmt.Errorf("read /dev/fuse: %w", err)
				l.failure.Store(&err)
			}
			l.Stop()
			return
		}
		number := l.requests.Add(1)
		l.current.Store(number)
		header := (*fuse.InHeader)(unsafe.Pointer(&request[0]))
		if header.Opcode == opFsync || header.Opcode == opFsyncDir {
			l.handOver(number)
		}
		thread := header.Pid
		l.answer(header, request, b.out)
		l.load.note(number)
		if l.load.busy() {
			follower.note(thread)
		} else {
			follower.release()
		}
		if !l.current.CompareAndSwap(number, 0) {
			return // another reader has taken over
		}
	}
}

// handOver starts a new reader, if the present one is still at that request.
func (l *Loop) handOver(number uint64) {
	if l.current.CompareAndSwap(number, 0) {
		l.readers.Go(l.read)
	}
}

func (l *Loop) wakeWatcher() {
	select {
	case l.awoke <- struct{}{}:
	default:
	}
}

// watch replaces a reader that is held up, and sleeps while the reader does.
func (l *Loop) watch() {
	var seen uint64
	for !l.stopped.Load() {
		if l.asleep.Load() {
			<-l.awoke
		}
		time.Sleep(slowAfter)
		number := l.current.Load()
		if number != 0 && number == seen {
			l.handOver(number)
		}
		seen = number
	}
}

func (l *Loop) answer(header *fuse.InHeader, request, out []byte) {
	if header.Opcode == opInterrupt {
		return // a change that has begun is finished
	}
	if header.Opcode == opWrite && (*fuse.WriteIn)(unsafe.Pointer(header)).WriteFlags&fuse.WRITE_CACHE != 0 {
		l.writebacksBegun.Add(1)
		defer l.writebacksDone.Add(1)
	}
	if header.NodeId >= FirstFakeID {
		if header.Opcode != opForget {
			_, _ = unix.Write(l.fd, message(header.Unique, -int32(unix.ENODATA), nil))
		}
		return
	}
	if header.NodeId == fuse.FUSE_ROOT_ID {
		header.NodeId = RootID
	}
	n, status := l.protocol.HandleRequest([][]byte{request}, [][]byte{out})
	reply := out[:n]
	if !status.Ok() {
		reply = message(header.Unique, -int32(status), nil)
	}
	if len(reply) > 0 {
		// It does not block, and fails only if nobody waits any more.
		_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(l.fd), uintptr(unsafe.Pointer(&reply[0])), uintptr(len(reply)))
	}
}
