package device

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// message encodes a reply, or with unique 0 a notification.
func message(unique uint64, status int32, body []byte) []byte {
	header := fuse.OutHeader{Status: status, Unique: unique}
	header.Length = uint32(binary.Size(header) + len(body))
	return append(encode(header), body...)
}

func encode(fixedSize any) []byte {
	buf, _ := binary.Append(nil, binary.NativeEndian, fixedSize)
	return buf
}

// notify waits for requests in flight, so it must not be called from a handler,
// nor under a lock that one takes.
func (l *Loop) notify(code int32, body []byte) error {
	l.fdLock.RLock()
	defer l.fdLock.RUnlock()
	if l.fd < 0 {
		return nil
	}
	_, err := unix.Write(l.fd, message(0, -code, body))
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV) {
		return nil // it had nothing cached
	}
	return err
}

// DropName makes the kernel forget where a name leads, or that it leads nowhere.
func (l *Loop) DropName(dir uint64, name string) error {
	body := encode(fuse.NotifyInvalEntryOut{Parent: dir, NameLen: uint32(len(name))})
	return l.notify(fuse.NOTIFY_INVAL_ENTRY, append(append(body, name...), 0))
}

// DropInode makes the kernel forget the attributes and the contents of a node.
func (l *Loop) DropInode(node uint64) error {
	return l.notify(fuse.NOTIFY_INVAL_INODE, encode(fuse.NotifyInvalInodeOut{Ino: node}))
}

// AwaitWriteback returns once the pages that the kernel has queued are written.
// A program that keeps dirtying pages cannot hold it up for more than half a minute.
func (l *Loop) AwaitWriteback() {
	const step, limit = time.Millisecond, 30 * time.Second
	// The queue is first in, first out. So it holds no more pages when it is empty,
	// or when more requests have passed than can be waiting ahead of one.
	const longestQueue = 1024
	begun, requests, calm := l.writebacksBegun.Load(), l.requests.Load(), 0
	for deadline := time.Now().Add(limit); calm < 2 && time.Now().Before(deadline); {
		time.Sleep(step)
		switch now := l.writebacksBegun.Load(); {
		case now != begun || l.writebacksDone.Load() != now:
			begun, requests, calm = now, l.requests.Load(), 0
		case l.queueEmpty() || l.requests.Load()-requests > longestQueue:
			calm++
		}
	}
}

func (l *Loop) queueEmpty() bool {
	l.fdLock.RLock()
	defer l.fdLock.RUnlock()
	fds := []unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return err == nil && fds[0].Revents&unix.POLLIN == 0 || l.stopped.Load()
}
