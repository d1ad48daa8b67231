package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/hosts"
	"parallax/engine/internal/proc"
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
		if err := b.judgeConnection(hosts.Fold(host), port); err != nil {
			return &ipc.Error{Code: codes.PermissionDenied, Message: err.Error()}
		}
		return nil
	case session.RefusedSocket:
		if filepath.IsAbs(target) {
			remedy = "--write " + proc.Quote(target)
		}
	case session.RefusedRead, session.RefusedWrite:
		target, remedy = fit.Text(string(request.Target)), b.widening(request.Kind, string(request.Grant))
	case session.RefusedSignal:
	default:
		return &ipc.Error{Code: codes.InvalidArgument, Message: "the kind must be network, socket, signal, read or write"}
	}
	b.refuse(request.Kind, target, remedy, "")
	return &ipc.Error{Code: codes.PermissionDenied, Message: "it lies outside the sandbox"}
}

// judgeConnection records an address before the first connection to it, or the first refusal.
func (b *Sandbox) judgeConnection(host, port string) error {
	address := net.JoinHostPort(host, port)
	var remedy string
	var err error
	switch {
	case b.network.kind == networkOffline:
		remedy, err = "replace --offline with --allow-host", errors.New("the session is offline")
	case !b.network.hosts.Allows(host, port):
		remedy, err = "--allow-host "+proc.Quote(address), errors.New("it is not among the session's allowed hosts")
	default:
		err = b.manager.Pipeline.Connect(b.manager.Workspace.Closing(), b.Session, host)
	}
	if err != nil {
		b.refuse(session.RefusedNetwork, address, cmp.Or(remedy, ipc.AsError(err).Hint), err.Error())
		return fmt.Errorf("%s is refused: %w", address, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reached[address] {
		return nil
	} else if len(b.reached) >= maxAddresses {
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
