package sidecar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// A process is a sidecar that was started here.
type process struct {
	pid     int
	address string // with the port that it got, if any would do
	end     func()
}

func listening(ctx context.Context, network, address string) bool {
	conn, err := (&net.Dialer{Timeout: checkTimeout}).DialContext(ctx, network, address)
	return err == nil && conn.Close() == nil
}

// listen makes the socket, since a confined sidecar cannot.
func listen(network, address string) (socket *os.File, actual string, _ error) {
	if info, err := os.Lstat(address); network == "unix" && err == nil && info.Mode()&fs.ModeSocket != 0 {
		_ = os.Remove(address) // nobody listens on it; if it stays, Listen says so
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	if local, is := listener.(*net.UnixListener); is {
		local.SetUnlinkOnClose(false)
		if err := os.Chmod(address, 0o600); err != nil {
			return nil, "", err
		}
	}
	socket, err = listener.(interface{ File() (*os.File, error) }).File()
	return socket, listener.Addr().String(), err
}

// spawn calls ended when the process has, with the reason.
func (m *Manager) spawn(network, address string, ended func(error)) (*process, error) {
	args, err := m.Command()
	if err != nil {
		return nil, err
	}
	socket, address, err := listen(network, address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen at shield.classifier_addr: %w", err)
	}
	defer socket.Close()
	var said lastWords
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: append(args, "--listen", "fd:3"), Dir: "/", Env: []string{}, Stderr: &said, ExtraFiles: []*os.File{socket},
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true},
	}
	started, gone := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the signal of a parent's death comes with that of the thread that forked
		defer close(gone)
		err := command.Start()
		started <- err
		if err == nil {
			ended(errors.New("the sidecar has ended (" + fmt.Sprint(command.Wait()) + ")" + said.String()))
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return &process{command.Process.Pid, address, func() {
		_ = command.Process.Kill() // it keeps nothing, so it needs no warning
		<-gone
	}}, nil
}

// lastWords keeps the start of what a sidecar says, which is only ever why it ends.
type lastWords struct{ text []byte }

func (w *lastWords) Write(data []byte) (int, error) {
	const most = 300
	w.text = append(w.text, data[:min(len(data), most-len(w.text))]...)
	return len(data), nil
}

func (w *lastWords) String() string {
	if line, _, _ := bytes.Cut(w.text, []byte("\n")); len(line) > 0 {
		return ": " + string(line)
	}
	return ""
}
