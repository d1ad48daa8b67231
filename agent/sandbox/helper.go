package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The helper's descriptors.
const (
	controlFD  = 3
	rulesetFD  = 4
	canariesFD = 5 // their directory, as it is outside any namespace
)

// A helperConfig is the supervisor's first message to the helper.
type helperConfig struct {
	Command  []string
	Tag      uint64
	Means    means
	OTR      bool
	View     *view // with namespaces
	Proxy    netip.AddrPort
	Canaries canaries
}

// A report is the helper's message after its probes, or whenever it fails.
type report struct {
	Held, Breached []string
	Failure        string
	Lacks          string // what the failure shows the machine to lack, if anything
}

// Confine is the helper. It becomes the command, and returns only if it cannot.
//
// It confines its own thread alone, which is the one that execve keeps.
func Confine() error {
	runtime.LockOSThread()
	control := os.NewFile(controlFD, "control")
	in, out := gob.NewDecoder(control), gob.NewEncoder(control)
	var c helperConfig
	if err := in.Decode(&c); err != nil {
		return failure(`use "parallax run"`, "no supervisor has configured this helper: %v", err)
	}
	listeners, err := c.confine()
	// One byte goes first in any case, to carry a listener. On this thread, the call would wait for that very listener.
	sent := make(chan error)
	go func() { sent <- unix.Sendmsg(controlFD, []byte{0}, controlMessage(listeners), nil, 0) }()
	err = errors.Join(err, <-sent)
	if err == nil {
		var proceed bool
		err = out.Encode(c.probe(controlFD, canariesFD))
		if err == nil && in.Decode(&proceed) == nil && proceed {
			err = execute(c.Command)
		}
	}
	if err == nil {
		return nil
	}
	missing, _ := errors.AsType[lack](err)
	return out.Encode(report{Failure: err.Error(), Lacks: missing.what})
}

func controlMessage(fds []int) []byte {
	if len(fds) == 0 {
		return nil
	}
	return unix.UnixRights(fds...)
}

// confine sets the tag before the filter that fixes it.
func (c *helperConfig) confine() (listeners []int, err error) {
	if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: c.Tag, Max: c.Tag}); err != nil {
		return nil, fmt.Errorf(`tag the session, for which "ulimit -Hx" must be unlimited: %w`, err)
	}
	if c.OTR {
		if err := forbidCores(); err != nil {
			return nil, err
		}
	}
	if listeners, err = c.fillNamespaces(); err != nil {
		return nil, lack{lacksNamespaces, err}
	}
	if err := restrict(rulesetFD); err != nil {
		return nil, err
	}
	listener, err := installFilter(c.Means, c.Canaries.Supervisor)
	switch {
	case errors.Is(err, unix.EBUSY): // a tree of processes can have only one
		return nil, lack{lacksListener, err}
	case err != nil:
		return nil, fmt.Errorf("apply seccomp: %w", err)
	case c.Means.Listener:
		listeners = []int{listener}
	}
	// Landlock does not look at what is already open.
	return listeners, unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
}

func (c *helperConfig) fillNamespaces() (listeners []int, _ error) {
	if !c.Means.Namespaces {
		return nil, nil
	}
	if err := (mounter{c.View, c.Means.ABI, rulesetFD}).build(); err != nil || !c.Means.ownNetwork() {
		return nil, err
	}
	return listenAsProxy(c.Proxy)
}

// forbidCores keeps a crash from writing what a process has read to the disk.
func forbidCores() error {
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return fmt.Errorf("forbid core dumps: %w", err)
	}
	return nil
}

// restrict applies a Landlock ruleset to the calling thread.
func restrict(ruleset int) error {
	if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), dropCapabilities()); err != nil {
		return fmt.Errorf("give up privileges: %w", err)
	} else if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return fmt.Errorf("apply Landlock: %w", err)
	}
	return nil
}

// dropCapabilities leaves root what it needs to work on other users' files in the workspace.
// With no_new_privs, no program gets the rest back.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & kept, Permitted: sets[0].Permitted & kept}}
	return unix.Capset(&header, &sets[0])
}

func execute(command []string) error {
	path, err := exec.LookPath(command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return err
	}
	err = unix.Exec(path, command, os.Environ())
	if errors.Is(err, unix.ENOEXEC) { // a script with no first line, which a shell would run
		err = unix.Exec("/bin/sh", append([]string{"sh", path}, command[1:]...), os.Environ())
	}
	return fmt.Errorf("run %s: %w", path, err)
}
