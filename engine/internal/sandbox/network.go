package sandbox

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/hosts"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/proxy"
	"parallax/engine/internal/session"
	"parallax/ipc"
	"parallax/shield"
)

// The kinds of network that a confined session has.
const (
	networkOpen    = "open"
	networkOffline = "offline"
	networkProxy   = "proxy"
)

const (
	eventConnected      = "network.connected"
	eventSandboxRefused = "sandbox.refused"
)

// maxAddresses bounds what one session can make the daemon remember and record.
const maxAddresses = 4096

const maxNotices = 16

type connectedData struct {
	Address string `json:"address"`
}

type sandboxRefusedData struct {
	Kind   string `json:"kind"`
	Target string `json:"target"`
	Reason string `json:"reason,omitempty"`
}

// A network says where a session may connect.
type network struct {
	kind  string
	hosts hosts.List // for networkProxy
}

func networkOf(request *ipc.OpenSandboxRequest, configured hosts.List) (network, error) {
	if request.Offline {
		if len(request.AllowHosts) > 0 {
			return network{}, apierror.New(codes.InvalidArgument, "--allow-host alone refuses all other hosts", "--offline and --allow-host contradict each other")
		}
		return network{kind: networkOffline}, nil
	}
	var allowed hosts.List
	for _, host := range request.AllowHosts {
		pattern, err := hosts.Parse(host)
		if err != nil {
			return network{}, apierror.New(codes.InvalidArgument, "leave out the scheme and the path", "%v", err)
		}
		allowed = append(allowed, pattern)
	}
	allowed = append(allowed, configured...)
	if len(allowed) == 0 {
		return network{kind: networkOpen}, nil
	}
	return network{networkProxy, allowed}, nil
}

// Reach judges what the sandbox has caught a process trying. Only a connection can be allowed.
func (b *Sandbox) Reach(request *ipc.ReachRequest) error {
	const maxTarget = 256
	target, remedy := string(fit.First(request.Target, maxTarget)), ""
	switch request.Kind {
	case session.RefusedNetwork:
		host, port, _ := net.SplitHostPort(target)
		return denial(b.judgeConnection(hosts.Fold(host), port))
	case kindLookup:
		return denial(b.judgeLookup(hosts.Fold(target)))
	case kindPeek:
		host, port, _ := net.SplitHostPort(target)
		return denial(b.peek(hosts.Fold(host), port))
	case session.RefusedSocket:
		if filepath.IsAbs(target) {
			remedy = "--write " + proc.Quote(target)
		}
	case session.RefusedRead, session.RefusedWrite:
		target, remedy = fit.Text(string(request.Target)), b.widening(request.Kind, string(request.Target), string(request.Grant))
	case session.RefusedSignal:
	default:
		return &ipc.Error{Code: codes.InvalidArgument, Message: "the kind must be network, lookup, peek, socket, signal, read or write"}
	}
	b.refuse(request.Kind, target, remedy, "")
	return &ipc.Error{Code: codes.PermissionDenied, Message: "it lies outside the sandbox"}
}

func denial(err error) error {
	if err == nil {
		return nil
	}
	return &ipc.Error{Code: codes.PermissionDenied, Message: err.Error()}
}

func (b *Sandbox) startProxy() (err error) {
	if b.network.kind == networkOffline {
		return nil
	}
	b.proxy, err = proxy.Start(proxy.Session{
		Judge: func(host, port string) error {
			return b.manager.Workspace.Use(func() error { return b.judgeConnection(host, port) })
		},
		Redirected: func(host, port string) { b.known.trust(hosts.ParseValid([]string{net.JoinHostPort(host, port)})) },
		Owns:       b.tag.Holds, Open: b.isOpen(),
	})
	if err == nil {
		b.Session.OnRaise(b.cut)
	}
	return err
}

func (b *Sandbox) isOpen() bool { return b.network.kind == networkOpen }

// Route takes what "parallax run" has found in the user's settings.
func (b *Sandbox) Route(request *ipc.RouteRequest) (*ipc.RouteReply, error) {
	if b.proxy == nil {
		return new(ipc.RouteReply), nil
	}
	b.known.trust(hosts.ParseValid(request.TrustedHosts))
	return b.proxy.Route(request)
}

func (b *Sandbox) configuredHosts() hosts.List {
	return b.manager.Workspace.Settings.Current().Sandbox.TrustedHosts
}

func (b *Sandbox) trusts(host, port string) bool {
	return b.known.trusts(host, port) || b.configuredHosts().Allows(host, port)
}

// cut closes the connections that Pipeline.JudgeConnection would no longer allow by itself.
func (b *Sandbox) cut(network shield.Decision) {
	b.proxy.Cut(func(host, port string) bool {
		if b.isOpen() {
			return network == shield.Escalate || hosts.IsLoopback(host) || b.trusts(host, port)
		}
		return network == shield.Escalate && b.trusts(host, port)
	})
}

// judgeConnection records an address before the first connection to it, or the first refusal.
func (b *Sandbox) judgeConnection(host, port string) error {
	address := net.JoinHostPort(host, port)
	var remedy string
	var err error
	switch {
	case b.isOpen() && hosts.IsLoopback(host):
		return nil
	case b.network.kind == networkOffline:
		remedy, err = "replace --offline with --allow-host", errors.New("the session is offline")
	case !b.isOpen() && !b.network.hosts.Allows(host, port):
		remedy, err = "--allow-host "+proc.Quote(address), errors.New("it is not among the session's allowed hosts")
	default:
		remedy, err = b.flowRemedy(host), b.judgeFlow(host, port)
	}
	if err != nil {
		b.refuse(session.RefusedNetwork, address, remedy, err.Error())
		return fmt.Errorf("%s is refused: %w", address, err)
	}
	b.known.reach(host)
	return b.recordAddress(address)
}

// judgeFlow may wait for the person.
func (b *Sandbox) judgeFlow(host, port string) (err error) {
	if err := b.Session.Err(); err != nil {
		return err
	}
	v := b.manager.Pipeline.JudgeConnection(b.Session, pipeline.Connection{
		Host: host, Open: b.isOpen(), Trusted: b.trusts(host, port),
		Known: func() bool {
			return b.known.knows(b.Session.Context(), host, b.known.trustedNames(port, b.configuredHosts()))
		},
	})
	if v.Decision == shield.Escalate {
		v, err = b.ask(host, port, v)
	}
	if err == nil && v.Decision != shield.Allow {
		return fmt.Errorf("%s: %s", v.Rule, v.Reason)
	}
	return err
}

func (b *Sandbox) flowRemedy(host string) string {
	if b.isOpen() {
		return "it had read a secret; to need no approval, add " + host + " to sandbox.trusted_hosts"
	}
	return "see shield.flow.network in parallax config show"
}

func (b *Sandbox) recordAddress(address string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch full := len(b.reached) >= maxAddresses; {
	case b.reached[address] || full && b.isOpen():
		return nil
	case full:
		return fmt.Errorf("the session has reached %d addresses, which is the limit", maxAddresses)
	}
	if err := b.record(eventConnected, connectedData{address}); err != nil {
		return err
	}
	b.reached[address] = true
	return nil
}

func (b *Sandbox) refuse(kind, target, remedy, reason string) {
	if b.Session.Refusals.Add(kind, target, remedy) {
		// It is refused whether or not that can be recorded.
		_ = b.record(eventSandboxRefused, sandboxRefusedData{kind, shield.Redact(target), reason})
	}
}
