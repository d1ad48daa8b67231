package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// What is read of a program's arguments, and again of its environment. Shield judges that much of it.
const (
	maxWords     = 1 << 16
	maxWordBytes = 1 << 20
)

// A launch is a process that is about to become another program.
type launch struct {
	listener int
	call     *call
	paths    []string // the file as it was named and, if that differs, where its symlinks lead

	// These are set by read.
	pid  int
	dir  string
	args []string // without the program's name
}

// locate returns nil if the kernel will find no program to start, as on most of a search through PATH.
func (b *broker) locate(c *fileCall) *launch {
	name := c.from.name
	if !path.IsAbs(name) && c.from.dir != unix.AT_FDCWD {
		name = path.Join(fmt.Sprint("/proc/self/fd/", c.from.dir), name)
	} else if rest, found := strings.CutPrefix(name, "/dev/fd/"); found {
		name = "/proc/self/fd/" + rest
	}
	l := &launch{listener: c.listener, call: c.call, paths: []string{name}}
	file, err := b.openAs(int(c.thread), c.spell(operand{unix.AT_FDCWD, name}))
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return l // and the name is judged alone
	}
	defer unix.Close(file)
	if target, err := os.Readlink(pathOf(file)); err == nil && target != name {
		l.paths = append(l.paths, target)
	}
	return l
}

// read fails if the caller has gone, or the kernel would find no arguments either.
func (l *launch) read() (err error) {
	l.pid = processOf(int(l.call.thread))
	if l.dir, err = os.Readlink(l.call.start(unix.AT_FDCWD)); err != nil {
		return err
	}
	l.args, err = l.words(0)
	l.args = l.args[min(1, len(l.args)):]
	return err
}

func (l *launch) environment() ([]string, error) { return l.words(1) }

// words reads the first or the second list of an execve.
func (l *launch) words(list int) (all []string, _ error) {
	if l.call.number == unix.SYS_EXECVEAT {
		list++
	}
	memory := pages{thread: memoryOf(l.call.thread), read: map[uint64][]byte{}}
	room := maxWordBytes
	for at := l.call.args[1+list]; at != 0 && len(all) < maxWords && room > 0; at += 8 {
		pointer, err := memory.bytes(at, 8, false)
		if err != nil || binary.NativeEndian.Uint64(pointer) == 0 {
			return all, err
		}
		word, err := memory.bytes(binary.NativeEndian.Uint64(pointer), room, true)
		if err != nil {
			return nil, err
		}
		all, room = append(all, string(word)), room-len(word)
	}
	return all, nil
}

// waits reports whether the caller still waits for its answer.
func (l *launch) waits() bool {
	return seccompIoctl(l.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &l.call.id) == nil
}

// pages reads each page of a thread's memory once, since a program's words lie close together.
type pages struct {
	thread memoryOf
	read   map[uint64][]byte
}

func (p pages) bytes(address uint64, most int, untilZero bool) (all []byte, _ error) {
	const size, maxKept = 4096, 1024
	for len(all) < most {
		start := address &^ (size - 1)
		page := p.read[start]
		if page == nil {
			if page = make([]byte, size); len(p.read) < maxKept {
				p.read[start] = page
			}
			if _, err := p.thread.ReadAt(page, int64(start)); err != nil {
				return nil, err
			}
		}
		part := page[address-start:]
		part = part[:min(len(part), most-len(all))]
		if end := bytes.IndexByte(part, 0); untilZero && end >= 0 {
			return append(all, part[:end]...), nil
		}
		all, address = append(all, part...), start+size
	}
	return all, nil
}
