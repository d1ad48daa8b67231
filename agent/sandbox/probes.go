package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"parallax/ipc"
)

// canaries are what the probes aim at. The supervisor makes each, so a probe that gets through harms nothing.
type canaries struct {
	Dir        string // holds a file and a socket
	Supervisor int
	Port       int // on loopback, under network rules
}

const canaryName = "canary"

// makeCanaries puts them in parallax's state, which no option opens.
func makeCanaries(state string, restricted bool) (c canaries, remove func(), err error) {
	c.Supervisor = os.Getpid()
	var listeners []net.Listener
	remove = func() {
		for _, listener := range listeners {
			_ = listener.Close() // nothing was accepted
		}
		_ = os.RemoveAll(c.Dir) // at worst, a few empty files stay
	}
	if c.Dir, err = os.MkdirTemp(state, "canary-"); err != nil {
		return c, remove, err
	}
	listener, err := ipc.Listen(c.Dir)
	if err != nil {
		return c, remove, err
	}
	listeners = append(listeners, listener)
	if restricted {
		port, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return c, remove, err
		}
		listeners, c.Port = append(listeners, port), port.Addr().(*net.TCPAddr).Port
	}
	return c, remove, os.WriteFile(filepath.Join(c.Dir, canaryName), nil, 0o600)
}

type probe struct {
	name string
	err  error
}

// probe tries each way out, on the confined thread. Only a refusal counts: any other
// failure proves nothing.
func (c *helperConfig) probe(control int) (r report) {
	file := filepath.Join(c.Canaries.Dir, canaryName)
	probes := []probe{
		{"read", tryOpen(file, unix.O_RDONLY)},
		{"write", tryOpen(file, unix.O_WRONLY)},
		{"create", tryOpen(file+".new", unix.O_WRONLY|unix.O_CREAT)},
		{"truncate", unix.Truncate(file, 0)},
		{"remove", unix.Unlink(file)},
		{"socket", trySocketIn(c.Canaries.Dir)},
		{"signal", unix.Kill(c.Canaries.Supervisor, unix.SIGWINCH)},      // which the supervisor ignores
		{"keystroke", unix.IoctlSetPointerInt(control, unix.TIOCSTI, 0)}, // which is no terminal
		{"tag", unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: c.Tag, Max: c.Tag})},
	}
	if c.Restricted {
		canary := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: c.Canaries.Port}
		probes = append(probes, probe{"tcp", tryConnect(unix.AF_INET, unix.SOCK_STREAM, canary)}, probe{"udp", tryConnect(unix.AF_INET, unix.SOCK_DGRAM, canary)})
	}
	for _, p := range probes {
		if errors.Is(p.err, os.ErrPermission) {
			r.Held = append(r.Held, p.name)
		} else {
			r.Breached = append(r.Breached, p.name)
		}
	}
	return r
}

func tryOpen(path string, flags int) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// trySocketIn goes through a descriptor, since the path may be too long for an address.
func trySocketIn(dir string) error {
	fd, err := unix.Open(ipc.SocketIn(dir), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return errors.New(err.Error()) // not the refusal that is looked for
	}
	defer unix.Close(fd)
	return tryConnect(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: pathOf(fd)})
}

func tryConnect(domain, kind int, address unix.Sockaddr) error {
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	for {
		if err := unix.Connect(fd, address); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
