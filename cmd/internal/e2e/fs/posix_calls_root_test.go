//go:build root

package fs

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/worker"
)

// A posixCall runs in a directory that holds "subject", the file "other", and the folders "empty" and "full".
type posixCall struct {
	name string
	do   func() error
}

func opened(name string, flags int, use func(fd int) error) func() error {
	return func() error {
		fd, err := unix.Open(name, flags|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o6777)
		if err != nil {
			return err
		}
		return cmp.Or(use(fd), unix.Close(fd))
	}
}

func inTurn(steps ...func() error) func() error {
	return func() error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}
}

func performing(op worker.Op) func() error {
	return func() error {
		if errno := new(worker.Executor).Do(op).Errno; errno != 0 {
			return errno
		}
		return nil
	}
}

func justOpen(int) error { return nil }

func writeByte(fd int) error {
	_, err := unix.Write(fd, []byte("x"))
	return err
}

// inodeCalls are those whose outcome depends on the subject's type, mode and owner.
func inodeCalls() []posixCall {
	const s = "subject"
	op := func(op worker.Op) func() error {
		op.Path = cmp.Or(op.Path, s)
		return performing(op)
	}
	times := func(atime, mtime unix.Timespec) func() error {
		return func() error {
			return unix.UtimesNanoAt(unix.AT_FDCWD, s, []unix.Timespec{atime, mtime}, unix.AT_SYMLINK_NOFOLLOW)
		}
	}
	now, omit := unix.Timespec{Nsec: unix.UTIME_NOW}, unix.Timespec{Nsec: unix.UTIME_OMIT}
	early, late := unix.Timespec{Sec: -5, Nsec: 7}, unix.Timespec{Sec: 1 << 32, Nsec: 999999999}
	setXattr := op(worker.Op{Kind: worker.SetXattr, Name: "user.a", Data: []byte("b")})
	calls := []posixCall{
		{"read", op(worker.Op{Kind: worker.Read})},
		{"list", opened(s, unix.O_DIRECTORY, func(fd int) error { _, err := unix.Getdents(fd, make([]byte, 512)); return err })},
		{"access", func() error { return unix.Access(s, unix.R_OK|unix.W_OK|unix.X_OK) }},
		{"open to write", opened(s, unix.O_WRONLY, justOpen)},
		{"open to truncate", opened(s, unix.O_WRONLY|unix.O_TRUNC, justOpen)},
		{"open to read and truncate", opened(s, unix.O_RDONLY|unix.O_TRUNC, justOpen)},
		{"open exclusively", opened(s, unix.O_CREAT|unix.O_EXCL, justOpen)},
		{"open without following", opened(s, unix.O_NOFOLLOW, justOpen)},
		{"write", opened(s, unix.O_WRONLY, writeByte)},
		{"write directly", opened(s, unix.O_WRONLY|unix.O_DIRECT, func(fd int) error {
			page, err := unix.Mmap(-1, 0, 4096, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE)
			if err == nil {
				_, err = unix.Write(fd, page)
			}
			return cmp.Or(err, unix.Munmap(page))
		})},
		{"append", opened(s, unix.O_WRONLY|unix.O_APPEND, writeByte)},
		{"write after chmod", opened(s, unix.O_WRONLY, func(fd int) error { return cmp.Or(unix.Fchmod(fd, 0), writeByte(fd), unix.Ftruncate(fd, 2)) })},
		{"write after unlink", opened(s, unix.O_WRONLY, func(fd int) error { return cmp.Or(unix.Unlink(s), writeByte(fd)) })},
		{"store", op(worker.Op{Kind: worker.Store, Data: []byte("x"), Flags: unix.MS_SYNC})},
		{"copy into", op(worker.Op{Kind: worker.Copy, Path: "other", To: s, Len: 2})},
		{"allocate", op(worker.Op{Kind: worker.Fallocate, Len: 100})},
		{"punch", op(worker.Op{Kind: worker.Fallocate, Flags: unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE, Len: 1})},
		{"ftruncate", opened(s, unix.O_WRONLY, func(fd int) error { return unix.Ftruncate(fd, 1) })},
		{"ftruncate a reader", opened(s, unix.O_RDONLY, func(fd int) error { return unix.Ftruncate(fd, 1) })},
		{"touch", times(now, now)},
		{"touch the mtime", times(omit, now)},
		{"touch nothing", times(omit, omit)},
		{"set the times", times(early, late)},
		{"set the atime", times(late, omit)},
		{"set an xattr", setXattr},
		{"set and remove an xattr", inTurn(setXattr, op(worker.Op{Kind: worker.RemoveXattr, Name: "user.a"}))},
		{"remove a missing xattr", op(worker.Op{Kind: worker.RemoveXattr, Name: "user.b"})},
		{"set an ACL", op(acl("access", s, bob, 7))},
		{"link", op(worker.Op{Kind: worker.Link, To: "new"})},
	}
	for _, size := range []int64{0, int64(len(posixContents)), 1 << 20, 1 << 60, -1} {
		calls = append(calls, posixCall{fmt.Sprint("truncate to ", size), op(worker.Op{Kind: worker.Truncate, Len: size})})
	}
	for _, mode := range []uint32{0, 0o644, 0o1644, 0o2644, 0o6755} {
		calls = append(calls, posixCall{fmt.Sprintf("chmod %#o", mode), op(worker.Op{Kind: worker.Chmod, Mode: mode})})
	}
	for _, to := range [][2]int{{-1, -1}, {alice, -1}, {-1, staff}, {-1, guests}, {alice, alice}, {bob, bob}, {root, root}} {
		calls = append(calls, posixCall{fmt.Sprintf("chown %d:%d", to[0], to[1]), op(worker.Op{Kind: worker.Chown, UID: to[0], GID: to[1]})})
	}
	return calls
}

// nameCalls take the subject's name away or move it, which the directory has a say in.
func nameCalls() []posixCall {
	rename := func(from, to string, flags int) posixCall {
		return posixCall{fmt.Sprintf("rename %s to %s, flags %d", from, to, flags), performing(worker.Op{Kind: worker.Rename, Path: from, To: to, Flags: flags})}
	}
	calls := []posixCall{
		{"unlink", func() error { return unix.Unlink("subject") }},
		{"rmdir", func() error { return unix.Rmdir("subject") }},
		rename("other", "subject", 0), rename("empty", "subject", 0),
		rename("subject", "other", unix.RENAME_NOREPLACE), rename("subject", "full/file", unix.RENAME_EXCHANGE),
	}
	for _, to := range []string{"new", "subject", "other", "empty", "full", "full/new", "subject/new"} {
		calls = append(calls, rename("subject", to, 0))
	}
	return calls
}

// makingCalls make a name, of every type, under a umask.
func makingCalls(name string) (calls []posixCall) {
	makers := []posixCall{
		{"create", opened(name, unix.O_CREAT|unix.O_WRONLY, justOpen)},
		{"create and write", opened(name, unix.O_CREAT|unix.O_WRONLY, writeByte)},
		{"mkdir", func() error { return unix.Mkdir(name, 0o7777) }},
		{"symlink", func() error { return unix.Symlink("other", name) }},
		{"link", func() error { return unix.Link("other", name) }},
		{"rename", func() error { return unix.Rename("other", name) }},
		{"bind", func() error {
			fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			return cmp.Or(err, unix.Bind(fd, &unix.SockaddrUnix{Name: name}), unix.Close(fd))
		}},
		{"link a tmpfile", opened(".", unix.O_TMPFILE|unix.O_WRONLY, func(fd int) error {
			var st unix.Stat_t
			if err := unix.Fstat(fd, &st); err != nil || st.Nlink != 0 {
				return cmp.Or(err, error(unix.EMLINK))
			}
			return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/thread-self/fd/", fd), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
		})},
	}
	for _, kind := range []uint32{unix.S_IFREG, unix.S_IFIFO, unix.S_IFCHR, unix.S_IFBLK} {
		makers = append(makers, posixCall{fmt.Sprintf("mknod %#o", kind), func() error { return unix.Mknod(name, kind|0o2751, noDevice) }})
	}
	for _, umask := range []int{0o002, 0o777} {
		for _, maker := range makers {
			calls = append(calls, posixCall{fmt.Sprintf("%s %.20q, umask %#o", maker.name, name, umask), func() error {
				defer unix.Umask(unix.Umask(umask))
				return maker.do()
			}})
		}
	}
	return calls
}

// pathCalls use names and paths at their limits, and those that lead nowhere.
func pathCalls() (calls []posixCall) {
	longest := strings.Repeat("n", unix.NAME_MAX)
	for _, name := range []string{longest, longest + "n", strings.Repeat("n", 2000), "\xff\n", "other", "other/new", "missing/new", "new/", "empty/.", "empty/.."} {
		calls = append(calls, makingCalls(name)...)
		for _, kind := range []worker.Kind{worker.Stat, worker.Unlink, worker.Rmdir, worker.Truncate} {
			calls = append(calls, posixCall{fmt.Sprintf("%s %.20q", kind, name), performing(worker.Op{Kind: kind, Path: name})})
		}
	}
	for _, size := range []int{0, unix.PathMax - 1, unix.PathMax} {
		calls = append(calls, posixCall{fmt.Sprint("symlink of size ", size), func() error { return unix.Symlink(strings.Repeat("t", size), "new") }})
	}
	// From the project's root, these paths are longer than any that a call takes.
	deep := strings.Repeat(longest+"/", 15)
	for _, name := range []string{deep + longest, deep + "./" + longest[1:]} {
		calls = append(calls, posixCall{fmt.Sprint("use a path of size ", len(name)), func() (err error) {
			for end := len(longest); end < len(deep); end += len(longest) + 1 {
				err = cmp.Or(err, unix.Mkdir(deep[:end], 0o755))
			}
			err = cmp.Or(err, opened(name, unix.O_CREAT|unix.O_WRONLY, writeByte)(),
				unix.Chmod(name, 0o600), unix.Link(name, "new"), unix.Truncate(name, 9), unix.Unlink(name))
			for end := len(deep); end > 0; end -= len(longest) + 1 {
				err = cmp.Or(err, unix.Rmdir(deep[:end]))
			}
			return err
		}})
	}
	return append(calls, posixCall{"follow a loop", inTurn(func() error { return unix.Symlink("new", "new") }, opened("new", 0, justOpen))})
}
