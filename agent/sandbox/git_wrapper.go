package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/agent/internal/forecast"
	"parallax/agent/internal/shellword"
	"parallax/agent/internal/unconfined"
	"parallax/internal/printable"
	"parallax/ipc"
)

// Without a seccomp listener, the supervisor hears of git from a wrapper that comes first on the
// session's PATH. A session that goes around it gains nothing, since the mount refuses what nobody vouched for.

// GitWrapper is the name of the link to this program that calls WrapGit.
const GitWrapper = "parallax-git"

// wrapGit comes before the view is planned.
func (t *trial) wrapGit(ctx context.Context) error {
	if t.means.Listener || t.OTR {
		return nil
	}
	git, _ := t.git.runner.Find("git") // there may be none to wrap
	if git == "" {
		return nil
	}
	programs, err := t.git.runner.Output(ctx, unconfined.Command{Args: []string{git, "--exec-path"}})
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(t.path, "wrapper")
	if err != nil {
		return err
	} else if err := writeWrapper(dir, t.self, git, strings.TrimSpace(programs)); err != nil {
		return err
	}
	listener, err := ipc.Listen(dir)
	if err != nil {
		return err
	}
	t.plan.add(dir, own, nil)
	t.undo, t.wrapper = append(t.undo, func() { _ = listener.Close() }), dir
	go (&gitWatch{run: t.run, ctx: ctx, plan: t.plan}).serve(listener)
	return nil
}

// writeWrapper also makes a stand-in for the folder of git's own programs, where "git pull" finds the git that merges.
func writeWrapper(dir, self, git, programs string) error {
	script := fmt.Sprintf("#!/bin/sh\nexec %s %s %s \"$@\"\n", shellword.Quote(dir+"/"+GitWrapper), shellword.Quote(dir), shellword.Quote(git))
	entries, err := os.ReadDir(programs)
	err = errors.Join(err, os.Symlink(self, dir+"/"+GitWrapper), os.Mkdir(dir+"/bin", 0o700), os.Mkdir(dir+"/libexec", 0o700),
		os.WriteFile(dir+"/bin/git", []byte(script), 0o700), os.Symlink("../bin/git", dir+"/libexec/git"))
	for _, entry := range entries {
		if err == nil && entry.Name() != "git" {
			err = os.Symlink(filepath.Join(programs, entry.Name()), filepath.Join(dir, "libexec", entry.Name()))
		}
	}
	return err
}

// withWrapper leads a session's programs to it, if there is one.
func (t *trial) withWrapper(env []string) (all []string) {
	if t.wrapper == "" {
		return env
	}
	for _, setting := range env {
		if path, found := strings.CutPrefix(setting, "PATH="); found {
			all = append(all, "PATH="+t.wrapper+"/bin:"+path)
		} else if !strings.HasPrefix(setting, "GIT_EXEC_PATH=") {
			all = append(all, setting)
		}
	}
	return append(all, "GIT_EXEC_PATH="+t.wrapper+"/libexec")
}

// serve returns when the listener is closed.
func (w *gitWatch) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go w.answerWrapper(conn)
	}
}

func (w *gitWatch) answerWrapper(conn net.Conn) {
	defer conn.Close()
	var args []string
	if gob.NewDecoder(io.LimitReader(conn, 4*maxWordBytes)).Decode(&args) != nil {
		return
	}
	pid := peerOf(conn)
	if dir, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)); err == nil {
		ruling := w.rule(newGitCall(pid, dir, args))
		if ruling.Note != "" {
			announce(pid, ruling.Note, w.Notice)
		}
		_ = gob.NewEncoder(conn).Encode(ruling) // it may have been killed
	}
}

// peerOf returns 0 if the process cannot be told.
func peerOf(conn net.Conn) (pid int) {
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	return pid
}

// WrapGit is this program as the wrapper runs it, with its folder, the real git and the arguments
// for that. It becomes git, or returns an exit code.
func WrapGit(args []string) int {
	const notStarted = 126
	err := errors.New("only a session's git runs this")
	if len(args) > 1 {
		err = becomeGit(args[0], args[1], args[2:])
	}
	fmt.Fprintln(os.Stderr, "parallax:", printable.String(err.Error()))
	return notStarted
}

func becomeGit(dir, git string, args []string) error {
	if fd := forecast.Parse("/", args).Input(); isPipe(os.Getpid(), fd) {
		if err := spool(fd); err != nil {
			return fmt.Errorf("read the patch: %w", err)
		}
	}
	ruling := askSupervisor(dir, args)
	if ruling.Refusal != "" {
		return errors.New(ruling.Refusal)
	} else if ruling.Muted {
		null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		if _, failed := os.Stdout.WriteString(ruling.Output); err != nil || failed != nil {
			return errors.Join(err, failed)
		} else if err := unix.Dup3(int(null.Fd()), 1, 0); err != nil {
			return err
		}
	}
	return unix.Exec(git, append([]string{"git"}, without(args, ruling.Omit)...), os.Environ())
}

// askSupervisor lets git start if nobody answers, as in an agent's own sandbox that allows no sockets.
func askSupervisor(dir string, args []string) (ruling gitRuling) {
	conn, err := ipc.DialSocket(context.Background(), dir)
	if err != nil {
		return ruling
	}
	defer conn.Close()
	if gob.NewEncoder(conn).Encode(args) != nil || gob.NewDecoder(conn).Decode(&ruling) != nil {
		return gitRuling{}
	}
	return ruling
}

// spool replaces a pipe by a file with all that it brings, which the supervisor can read too.
func spool(fd int) error {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	pipe := os.NewFile(uintptr(copied), "pipe")
	defer pipe.Close()
	memory, err := unix.MemfdCreate("patch", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(memory), "patch")
	defer file.Close()
	if _, err := io.Copy(file, pipe); err != nil {
		return err
	} else if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return unix.Dup3(memory, fd, 0)
}
