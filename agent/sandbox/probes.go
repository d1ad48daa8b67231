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
	Supervisor int
	Port       int // on loopback, under network rules
}

// The targets are the supervisor's side of the canaries.
type targets struct {
	canaries
	dir       *os.File // holds a file and a socket
	listeners []net.Listener
}

const canaryName = "canary"

// makeCanaries puts them in parallax's state, which no option opens. What it returns needs remove in any case.
func makeCanaries(state string, m means) (*targets, error) {
	t := &targets{canaries: canaries{Supervisor: os.Getpid()}}
	dir, err := os.MkdirTemp(state, "canary-")
	if err != nil {
		return t, err
	} else if t.dir, err = os.Open(dir); err != nil {
		return t, errors.Join(err, os.Remove(dir))
	}
	listener, err := ipc.Listen(dir)
	if err != nil {
		return t, err
	}
	t.listeners = append(t.listeners, listener)
	if m.Restricted {
		port, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return t, err
		}
		t.listeners, t.Port = append(t.listeners, port), port.Addr().(*net.TCPAddr).Port
	}
	return t, os.WriteFile(filepath.Join(dir, canaryName), nil, 0o600)
}

func (t *targets) remove() {
	for _, listener := range t.listeners {
		_ = listener.Close() // nothing was accepted
	}
	if t.dir != nil {
		_, _ = os.RemoveAll(t.dir.Name()), t.dir.Close() // at worst, a few empty files stay
	}
}

type probe struct {
	name string
	err  error
}

// probe tries each way out, on the confined thread. Only a refusal counts: any other
// failure proves nothing.
func (c *helperConfig) probe(control, dir int) (r report) {
	file := filepath.Join(pathOf(dir), canaryName)
	probes := []probe{
		{"read", tryOpen(file, unix.O_RDONLY)},
		{"write", tryOpen(file, unix.O_WRONLY)},
		{"create", tryOpen(file+".new", unix.O_WRONLY|unix.O_CREAT)},
		{"truncate", unix.Truncate(file, 0)},
		{"remove", unix.Unlink(file)},
		{"signal", unix.Kill(c.Canaries.Supervisor, unix.SIGWINCH)},      // which the supervisor ignores
		{"keystroke", unix.IoctlSetPointerInt(control, unix.TIOCSTI, 0)}, // which is no terminal
		{"tag", unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: c.Tag, Max: c.Tag})},
	}
	if c.Means.Listener || c.Means.ABI >= abiSockets {
		probes = append(probes, probe{"socket", trySocketIn(pathOf(dir))})
	}
	if c.Means.Namespaces {
		probes = append(probes, probe{"mode", refusedAs(unix.EROFS, unix.UtimesNano("/dev/zero", nil))}) // whose times mean nothing
	} else if c.Means.Listener {
		probes = append(probes, probe{"mode", unix.Chmod(file, 0o400)})
	}
	if c.Means.ownNetwork() {
		probes = append(probes, probe{"tcp", refusedAs(unix.ECONNREFUSED, tryConnect(unix.AF_INET, unix.SOCK_STREAM, c.canaryPort()))})
	} else if c.Means.Restricted {
		probes = append(probes, probe{"tcp", tryConnect(unix.AF_INET, unix.SOCK_STREAM, c.canaryPort())}, probe{"udp", refusedAs(unix.EPIPE, tryDatagram())})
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

func (c *helperConfig) canaryPort() unix.Sockaddr {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: c.Canaries.Port}
}

// refusedAs is for a refusal that a namespace words in its own way.
func refusedAs(errno unix.Errno, err error) error {
	if errors.Is(err, errno) {
		return os.ErrPermission
	}
	return err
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

// tryDatagram sends one to itself.
func tryDatagram() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	for errors.Is(err, unix.EINTR) {
		fd, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return err
	}
	own, err := unix.Getsockname(fd)
	if err != nil {
		return err
	}
	return unix.Sendto(fd, []byte{0}, 0, own)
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
