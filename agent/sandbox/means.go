package sandbox

import (
	"fmt"
	"os"
	"strings"
)

// The means are what a session is confined with. Landlock and a seccomp filter are always among them.
type means struct {
	ABI          int  // of Landlock
	Restricted   bool // the network is not open
	Namespaces   bool // the session has mounts of its own
	Listener     bool // the filter can ask the broker
	TakesSockets bool // the broker can make a call on a session's socket

	// What a view alone cannot do, because of where things lie.
	PartOfWorkspace bool // the session may write only to a part of a mount that is writable
	OpenedInTmp     bool // a folder that the user has opened lies under a cover, whose Landlock rule opens sockets

	StandIns bool // some files are to be read from copies
}

// What a helper may find that the machine does not offer.
const (
	lacksNamespaces = "namespaces"
	lacksListener   = "listener"
)

// A lack is the failure of a helper that could succeed with fewer means.
type lack struct {
	what  string
	cause error
}

func (l lack) Error() string { return fmt.Sprintf("get %s: %v", l.what, l.cause) }

// bestMeans is what to try first. Only trying tells what a container or AppArmor allows.
func (r *run) bestMeans() (m means, err error) {
	m = means{Restricted: r.restricted(), Namespaces: !r.session.NoNamespaces, Listener: mayReadChildren(), TakesSockets: mayTakeSockets()}
	m.ABI, err = usableABI(int(r.session.MaxAbi))
	return m, err
}

// mayReadChildren is false where Yama keeps a broker from reading the arguments of a call.
func mayReadChildren() bool {
	text, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // there may be no Yama
	scope := strings.TrimSpace(string(text))
	return scope != "3" && (scope != "2" || os.Geteuid() == 0)
}

// suffice fails if a session could simply leave the sandbox.
func (m means) suffice() error {
	const why = "there is no seccomp listener to be had, as in WSL2 with mirrored networking"
	switch {
	case m.Listener || m.Namespaces:
	case m.Restricted:
		return failure("allow user namespaces, or leave out --offline and --allow-host", "%s, and no namespace: nothing could keep the session off the network", why)
	case m.ABI < abiSockets:
		return failure("allow user namespaces", "%s, and no namespace: nothing could keep the session from your desktop's sockets", why)
	}
	return nil
}

// ownNetwork says whether the session has a network namespace, in which the proxy is all that it can reach.
func (m means) ownNetwork() bool { return m.Restricted && !m.Listener }

// guardsAttributes says whether the broker judges changes of modes, owners, times and xattrs.
func (m means) guardsAttributes() bool { return !m.Namespaces || m.PartOfWorkspace }

// socketABI is the version of Landlock that can be relied on for sockets.
func (m means) socketABI() int {
	if m.OpenedInTmp {
		return min(m.ABI, abiSockets-1)
	}
	return m.ABI
}

// closesPorts says whether Landlock is to refuse all TCP, since the broker makes the connections.
func (m means) closesPorts() bool { return m.Restricted && m.Listener && m.TakesSockets }

// gaps says what stays open that the best means would close, or returns "".
func (m means) gaps() string {
	var open []string
	add := func(applies bool, text string) {
		if applies {
			open = append(open, text)
		}
	}
	if m.Listener {
		add(m.ABI < abiSockets, "unix datagram sockets are refused")
		add(m.ABI < abiSignals, "SIGURG still reaches outside processes")
		add(!m.TakesSockets && brokersSockets(m.ABI, m.Restricted), "a second thread can change an address after it was judged")
		if len(open) == 0 {
			return ""
		}
		return fmt.Sprintf("with Landlock ABI %d, seccomp guards sockets: %s", m.ABI, strings.Join(open, ", and "))
	}
	add(true, "Shield does not see programs start")
	add(true, "refused paths are not named")
	add(!m.Restricted, "a program that ignores HTTPS_PROXY connects unjudged")
	add(!m.Namespaces, "there is no /tmp and no new terminal, and modes and times outside can be changed")
	add(m.ABI < abiSockets, "sockets outside /run and /tmp can be reached")
	add(m.ABI < abiSignals, "your other processes can be signalled")
	return "there is no seccomp listener to be had, as in WSL2 with mirrored networking: " + strings.Join(open, "; ")
}
