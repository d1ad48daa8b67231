package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"parallax/internal/printable"
)

// An explainer tells processes of the session why a program did not start.
type explainer struct {
	said atomic.Value // the last explanation, as a shell tries each program of that name on its PATH
}

// explain writes to the standard error of a process, and reports whether that is news.
func (e *explainer) explain(pid int, text string) bool {
	if said := fmt.Sprint(pid, text); e.said.Swap(said) == said {
		return false
	}
	sayTo(pid, text)
	return true
}

func sayTo(pid int, text string) {
	if stream := streamOf(pid, 2); stream != nil {
		defer stream.Close()
		fmt.Fprintln(stream, "parallax:", printable.String(text))
	}
}

// announce reaches the agent and the user, each once. The parent is told too, since a
// library that fails to start a program drops what that has written.
func announce(pid int, text string, toUser func(string)) {
	toUser(text)
	reached := []os.FileInfo{descriptorOf(os.Getpid(), 2)}
	for _, reader := range []int{pid, parentOf(pid)} {
		stream := descriptorOf(reader, 2)
		if !slices.ContainsFunc(reached, func(other os.FileInfo) bool { return os.SameFile(stream, other) }) {
			reached = append(reached, stream)
			sayTo(reader, text)
		}
	}
}

// streamOf copies a descriptor of a process, or returns nil. It leaves out the files of a
// mount, which would take the supervisor's writes for the user's.
func streamOf(pid, fd int) *os.File {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(process)
	copied, err := unix.PidfdGetfd(process, fd, 0)
	if err != nil {
		return pipeOf(pid, fd)
	}
	var st unix.Statfs_t
	if unix.Fstatfs(copied, &st) != nil || st.Type == unix.FUSE_SUPER_MAGIC {
		_ = unix.Close(copied)
		return nil
	}
	return os.NewFile(uintptr(copied), "stream")
}

// pipeOf is for a container that lets no descriptor be copied. It opens only a pipe without a name, which can lead nowhere else.
func pipeOf(pid, fd int) *os.File {
	held, err := unix.Open(fmt.Sprintf("/proc/%d/fd/%d", pid, fd), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(held)
	var st unix.Statfs_t
	if unix.Fstatfs(held, &st) != nil || st.Type != unix.PIPEFS_MAGIC {
		return nil
	}
	direction := unix.O_WRONLY
	if link, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", pid, fd)); err == nil && link.Mode()&0o200 == 0 { // its mode says how it is open
		direction = unix.O_RDONLY
	}
	pipe, err := unix.Open(pathOf(held), direction|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(pipe), "pipe")
}

// waitingInput returns the start of what a process would read from a file or a pipe, and leaves it there.
func waitingInput(pid int) []byte {
	const most = 64 << 10
	if info := descriptorOf(pid, 0); info != nil && info.Mode().IsRegular() {
		file, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/0", pid), os.O_RDONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			return nil
		}
		defer file.Close()
		position := procNumber(fmt.Sprintf("/proc/%d/fdinfo/0", pid), "pos", 10)
		text, _ := io.ReadAll(io.NewSectionReader(file, int64(position), most)) // what could be read is judged
		return text
	}
	pipe := pipeOf(pid, 0)
	if pipe == nil {
		return nil
	}
	defer pipe.Close()
	// Both sides of a pipeline start at once. A pipe that was only inherited may never bring anything.
	if !os.SameFile(descriptorOf(pid, 0), descriptorOf(parentOf(pid), 0)) {
		awaitInput(int(pipe.Fd()))
	}
	return peek(int(pipe.Fd()), most)
}

// descriptorOf returns nil for one that is closed.
func descriptorOf(pid, fd int) os.FileInfo {
	info, _ := os.Stat(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
	return info
}

func awaitInput(pipe int) {
	const patience = 500 // ms
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe), Events: unix.POLLIN}}, patience); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func peek(pipe, most int) []byte {
	var copies [2]int
	if unix.Pipe2(copies[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return nil
	}
	defer unix.Close(copies[0])
	defer unix.Close(copies[1])
	size, _ := unix.Tee(pipe, copies[1], most, unix.SPLICE_F_NONBLOCK) // it fails if nothing is there
	text := make([]byte, max(size, 0))
	n, _ := unix.Read(copies[0], text)
	return text[:max(n, 0)]
}
