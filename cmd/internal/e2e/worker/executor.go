package worker

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Command is the name under which the test binary must run Main.
const Command = "fs-worker"

// Main is the command "fs-worker NAME DIR". It enters DIR and answers each Op
// on standard input with a Result on standard output. NAME only tells workers
// apart in history.
func Main() {
	if err := serve(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, Command+":", err)
		os.Exit(1)
	}
}

func serve(dir string) error {
	if err := os.Chdir(dir); err != nil {
		return err
	}
	var x Executor
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var op Op
		if err := in.Decode(&op); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := out.Encode(x.Do(op)); err != nil {
			return err
		}
	}
}

// Executor performs operations in this process. The zero value is ready.
type Executor struct {
	held   map[int]int
	mapped []byte
}

// Do performs one operation.
func (x *Executor) Do(op Op) Result {
	value, err := x.do(op)
	if err == nil {
		return Result{Value: value}
	}
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		panic(fmt.Sprintf("%v: %v", op, err))
	}
	return Result{Errno: errno}
}

func (x *Executor) do(op Op) (string, error) {
	switch op.Kind {
	case Read:
		return x.read(op)
	case List:
		return list(op.Path)
	case Stat:
		return x.stat(op)
	case Copy:
		return x.copyRange(op)
	case Utimens:
		return utimens(op)
	}
	if op.Slot != 0 {
		return "", x.onHeld(op)
	}
	return "", x.onPath(op)
}

func (x *Executor) onHeld(op Op) error {
	fd := x.fd(op.Slot)
	switch op.Kind {
	case Close:
		delete(x.held, op.Slot)
		return unix.Close(fd)
	case Truncate:
		return unix.Ftruncate(fd, op.Len)
	case Link:
		return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, op.To, unix.AT_SYMLINK_FOLLOW)
	case Chmod:
		return unix.Fchmod(fd, op.Mode)
	case Chown:
		return unix.Fchown(fd, op.UID, op.GID)
	case SetXattr:
		return unix.Fsetxattr(fd, op.Name, op.Data, op.Flags)
	case RemoveXattr:
		return unix.Fremovexattr(fd, op.Name)
	case Flock:
		return unix.Flock(fd, op.Flags|unix.LOCK_NB)
	case Lock:
		return unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: int16(op.Flags), Start: op.Off, Len: op.Len})
	}
	return x.onContents(op)
}

func (x *Executor) onPath(op Op) error {
	switch op.Kind {
	case Truncate:
		return unix.Truncate(op.Path, op.Len)
	case Mkdir:
		return unix.Mkdir(op.Path, op.Mode)
	case Mknod:
		return unix.Mknod(op.Path, op.Mode, op.Device)
	case Symlink:
		return unix.Symlink(op.To, op.Path)
	case Link:
		return unix.Link(op.Path, op.To)
	case Unlink:
		return unix.Unlink(op.Path)
	case Rmdir:
		return unix.Rmdir(op.Path)
	case Rename:
		return unix.Renameat2(unix.AT_FDCWD, op.Path, unix.AT_FDCWD, op.To, uint(op.Flags))
	case Chmod:
		return unix.Chmod(op.Path, op.Mode)
	case Chown:
		return unix.Lchown(op.Path, op.UID, op.GID)
	case SetXattr:
		return unix.Lsetxattr(op.Path, op.Name, op.Data, op.Flags)
	case RemoveXattr:
		return unix.Lremovexattr(op.Path, op.Name)
	case Poke:
		return store(x.mapped, op.Off, op.Data)
	case Umask:
		unix.Umask(int(op.Mode))
		return nil
	case Become:
		return errors.Join(syscall.Setgroups(nil), syscall.Setgid(op.GID), syscall.Setuid(op.UID))
	}
	return x.onContents(op)
}

// onContents performs the operations that need an open file either way.
func (x *Executor) onContents(op Op) error {
	switch op.Kind {
	case Open:
		return x.open(op)
	case Write:
		return x.withFile(op, unix.O_WRONLY, func(fd int) error {
			return writeAll(op.Data, func(rest []byte) (int, error) {
				return unix.Pwrite(fd, rest, op.Off+int64(len(op.Data)-len(rest)))
			})
		})
	case Append:
		return x.withFile(op, unix.O_WRONLY|unix.O_APPEND, func(fd int) error { return write(fd, op.Data) })
	case Sync:
		return x.withFile(op, unix.O_RDONLY, unix.Fsync)
	case Fallocate:
		return x.withFile(op, unix.O_WRONLY, func(fd int) error {
			return unix.Fallocate(fd, uint32(op.Flags), op.Off, op.Len)
		})
	case Store:
		return x.withFile(op, unix.O_RDWR, func(fd int) error { return mapAndStore(fd, op) })
	case Map:
		return x.withFile(op, unix.O_RDWR, func(fd int) (err error) {
			x.mapped, err = mapWhole(fd)
			return err
		})
	}
	return errors.New("no such operation")
}

// fd returns -1 for an empty slot, so that the kernel answers EBADF.
func (x *Executor) fd(slot int) int {
	if fd, ok := x.held[slot]; ok {
		return fd
	}
	return -1
}

func (x *Executor) withFile(op Op, flags int, use func(fd int) error) error {
	if op.Slot != 0 {
		return use(x.fd(op.Slot))
	}
	fd, err := openFile(op.Path, flags, 0)
	if err != nil {
		return err
	}
	return errors.Join(use(fd), unix.Close(fd))
}

// openFile answers ENXIO for a FIFO, on which a random operation could wait
// for ever.
func openFile(path string, flags int, mode uint32) (int, error) {
	fd, err := unix.Open(path, flags|unix.O_NONBLOCK|unix.O_CLOEXEC, mode)
	if err != nil {
		return -1, err
	}
	// Unlike fstat, this does not refresh the kernel's cached attributes.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0); err == nil {
		return -1, errors.Join(unix.ENXIO, unix.Close(fd))
	}
	return fd, nil
}

func (x *Executor) open(op Op) error {
	fd, err := openFile(op.Path, op.Flags, op.Mode)
	if err != nil {
		return err
	}
	err = write(fd, op.Data)
	if op.Slot == 0 {
		return errors.Join(err, unix.Close(fd))
	}
	if old, ok := x.held[op.Slot]; ok {
		err = errors.Join(err, unix.Close(old))
	}
	if x.held == nil {
		x.held = map[int]int{}
	}
	x.held[op.Slot] = fd
	return err
}

func write(fd int, data []byte) error {
	return writeAll(data, func(rest []byte) (int, error) { return unix.Write(fd, rest) })
}

func writeAll(data []byte, write func(rest []byte) (int, error)) error {
	for len(data) > 0 {
		n, err := write(data)
		if err != nil {
			return err
		}
		if n == 0 {
			return unix.EIO
		}
		data = data[n:]
	}
	return nil
}

func (x *Executor) read(op Op) (string, error) {
	var all strings.Builder
	err := x.withFile(op, unix.O_RDONLY, func(fd int) error {
		buf := make([]byte, 64<<10)
		for {
			n, err := unix.Pread(fd, buf, int64(all.Len()))
			if err != nil || n == 0 {
				return err
			}
			all.Write(buf[:n])
		}
	})
	return all.String(), err
}

func list(path string) (string, error) {
	entries, err := os.ReadDir(path)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return strings.Join(names, "/"), err
}

func (x *Executor) stat(op Op) (string, error) {
	var st unix.Stat_t
	var err error
	if op.Slot != 0 {
		err = unix.Fstat(x.fd(op.Slot), &st)
	} else {
		err = unix.Lstat(op.Path, &st)
	}
	facts := fmt.Sprintf("%06o %d:%d", st.Mode, st.Uid, st.Gid)
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		facts += fmt.Sprintf(" links=%d size=%d", st.Nlink, st.Size)
	}
	return facts, err
}

func (x *Executor) copyRange(op Op) (string, error) {
	var copied int64
	err := x.withFile(op, unix.O_RDONLY, func(src int) error {
		return x.withFile(Op{Path: op.To}, unix.O_WRONLY, func(dst int) error {
			// Within one file, a retry at the new end would copy its own output.
			var st unix.Stat_t
			if err := unix.Fstat(src, &st); err != nil {
				return err
			}
			for total := min(op.Len, st.Size-op.Off); copied < total; {
				n, err := unix.CopyFileRange(src, &op.Off, dst, &op.ToOff, int(total-copied), 0)
				if err != nil || n == 0 {
					return err
				}
				copied += int64(n)
			}
			return nil
		})
	})
	return strconv.FormatInt(copied, 10), err
}

func utimens(op Op) (string, error) {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(op.Time)}
	if err := unix.UtimesNanoAt(unix.AT_FDCWD, op.Path, times, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return "", err
	}
	var st unix.Stat_t
	err := unix.Lstat(op.Path, &st)
	return strconv.FormatInt(st.Mtim.Nano(), 10), err
}

func mapWhole(fd int) ([]byte, error) {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, err
	}
	return unix.Mmap(fd, 0, int(st.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func mapAndStore(fd int, op Op) error {
	mapped, err := mapWhole(fd)
	if err != nil {
		return err
	}
	err = store(mapped, op.Off, op.Data)
	if err == nil && op.Flags != 0 {
		err = unix.Msync(mapped, op.Flags)
	}
	return errors.Join(err, unix.Munmap(mapped))
}

// store wraps the offset and cuts the data to fit the mapping. It answers
// EFAULT when another process has shortened the file meanwhile.
func store(mapped []byte, off int64, data []byte) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = unix.EFAULT
		}
	}()
	copy(mapped[off%int64(len(mapped)):], data)
	return nil
}
