package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// An operation is what a system call does to a file.
type operation int

const (
	opOpen operation = iota
	opExec
	opMkdir
	opMake // a link or a special file
	opUnlink
	opRmdir
	opRename
	opAttributes
)

// A signature says where the arguments of a system call stand, counted from 1. A name
// without a directory starts at the current one, and a directory without a name is any open file.
type signature struct {
	op            operation
	dir, name     int
	toDir, toName int // of a rename
	flags, mode   int
	implied       int // flags
}

var signatures = func() map[int32]signature {
	const nofollow = unix.AT_SYMLINK_NOFOLLOW
	all := map[int32]signature{
		unix.SYS_OPENAT:    {op: opOpen, dir: 1, name: 2, flags: 3, mode: 4},
		unix.SYS_EXECVE:    {op: opExec, name: 1},
		unix.SYS_EXECVEAT:  {op: opExec, dir: 1, name: 2},
		unix.SYS_MKDIRAT:   {op: opMkdir, dir: 1, name: 2, mode: 3},
		unix.SYS_MKNODAT:   {op: opMake, dir: 1, name: 2},
		unix.SYS_SYMLINKAT: {op: opMake, dir: 2, name: 3},
		unix.SYS_LINKAT:    {op: opMake, dir: 3, name: 4},
		unix.SYS_UNLINKAT:  {op: opUnlink, dir: 1, name: 2, flags: 3},
		unix.SYS_RENAMEAT2: {op: opRename, dir: 1, name: 2, toDir: 3, toName: 4, flags: 5},

		unix.SYS_FCHMOD:        {op: opAttributes, dir: 1},
		unix.SYS_FCHMODAT:      {op: opAttributes, dir: 1, name: 2},
		unix.SYS_FCHMODAT2:     {op: opAttributes, dir: 1, name: 2, flags: 4},
		unix.SYS_FCHOWN:        {op: opAttributes, dir: 1},
		unix.SYS_FCHOWNAT:      {op: opAttributes, dir: 1, name: 2, flags: 5},
		unix.SYS_UTIMENSAT:     {op: opAttributes, dir: 1, name: 2, flags: 4},
		unix.SYS_SETXATTR:      {op: opAttributes, name: 1},
		unix.SYS_LSETXATTR:     {op: opAttributes, name: 1, implied: nofollow},
		unix.SYS_FSETXATTR:     {op: opAttributes, dir: 1},
		unix.SYS_SETXATTRAT:    {op: opAttributes, dir: 1, name: 2, flags: 3},
		unix.SYS_REMOVEXATTR:   {op: opAttributes, name: 1},
		unix.SYS_LREMOVEXATTR:  {op: opAttributes, name: 1, implied: nofollow},
		unix.SYS_FREMOVEXATTR:  {op: opAttributes, dir: 1},
		unix.SYS_REMOVEXATTRAT: {op: opAttributes, dir: 1, name: 2, flags: 3},
		unix.SYS_FILE_SETATTR:  {op: opAttributes, dir: 1, name: 2, flags: 5},
		unix.SYS_IOCTL:         {op: opAttributes, dir: 1}, // only those that set a file's flags are asked about
	}
	maps.Copy(all, olderSignatures)
	return all
}()

// A fileCall is a system call on a file, with its arguments read out of the caller.
type fileCall struct {
	*call
	listener int
	op       operation
	from, to operand
	flags    int
	mode     uint32
}

type operand struct {
	dir  int
	name string
}

func readFileCall(listener int, c *call, s signature) (f *fileCall, err error) {
	arg := func(position int, otherwise uint64) uint64 {
		if position == 0 {
			return otherwise
		}
		return c.args[position-1]
	}
	read := func(dir, name int) (o operand, err error) {
		o.dir = unix.AT_FDCWD
		if dir != 0 {
			o.dir = int(int32(arg(dir, 0)))
		}
		o.name, err = c.readPath(arg(name, 0))
		return o, err
	}
	f = &fileCall{call: c, listener: listener, op: s.op, flags: int(int32(arg(s.flags, uint64(s.implied)))), mode: uint32(arg(s.mode, 0))}
	if f.op == opUnlink && f.flags&unix.AT_REMOVEDIR != 0 {
		f.op = opRmdir
	}
	if f.from, err = read(s.dir, s.name); err == nil && f.op == opRename {
		f.to, err = read(s.toDir, s.toName)
	}
	return f, err
}

// memoryOf is the memory of a thread.
type memoryOf uint32

// ReadAt implements io.ReaderAt. A read that runs into a page which is not mapped is cut short there.
func (thread memoryOf) ReadAt(data []byte, address int64) (int, error) {
	here := unix.Iovec{Base: &data[0]}
	here.SetLen(len(data))
	n, err := unix.ProcessVMReadv(int(thread), []unix.Iovec{here}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		err = io.EOF
	}
	return max(n, 0), err
}

// readPath reads no further than it must, since the next page may not be there.
func (c *call) readPath(address uint64) (string, error) {
	const chunk = 256
	var buffer [chunk]byte
	var path []byte
	for address != 0 {
		size := chunk - int(address%chunk)
		if _, err := memoryOf(c.thread).ReadAt(buffer[:size], int64(address)); err != nil {
			return "", err
		}
		part, _, ended := bytes.Cut(buffer[:size], []byte{0})
		if path, address = append(path, part...), address+uint64(size); ended {
			break
		} else if len(path) >= unix.PathMax {
			return string(path), unix.ENAMETOOLONG
		}
	}
	return string(path), nil
}

// start is the link in /proc to where an operand's name starts.
func (c *call) start(dir int) string {
	if dir == unix.AT_FDCWD {
		return "/proc/" + strconv.Itoa(int(c.thread)) + "/cwd"
	}
	return fmt.Sprintf("/proc/%d/fd/%d", c.thread, dir)
}

// spell makes an operand absolute, and leaves its symlinks and dots as they are. It returns "" if the caller has gone.
func (c *call) spell(o operand) string {
	if filepath.IsAbs(o.name) {
		return o.name
	}
	dir, err := os.Readlink(c.start(o.dir))
	if err != nil {
		return ""
	}
	return dir + "/" + o.name
}

// umask is the caller's.
func (c *call) umask() uint32 { return uint32(statusNumber(int(c.thread), "Umask", 8)) }

func processOf(thread int) int { return statusNumber(thread, "Tgid", 10) }
func parentOf(pid int) int     { return statusNumber(pid, "PPid", 10) }

// statusNumber reads a field of a thread's status. It returns 0 if the thread has gone.
func statusNumber(thread int, field string, base int) int {
	return procNumber(fmt.Sprintf("/proc/%d/status", thread), field, base)
}

func procNumber(file, field string, base int) int {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+field+":\t")
	digits, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.ParseInt(digits, base, 0)
	return int(number)
}

func (c *fileCall) writes() bool {
	if c.op == opOpen {
		return c.flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != 0
	}
	return c.op != opExec
}

// open opens a path in the caller's stead.
func (c *fileCall) open(path string, flags int) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return c.handOver(fd)
}

// handOver answers the call with a copy of a descriptor.
func (c *fileCall) handOver(fd int) error {
	request := addFD{id: c.id, how: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), newFlags: uint32(c.flags & unix.O_CLOEXEC)}
	if err := seccompIoctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request); err != nil {
		return err
	}
	return errAnswered
}
