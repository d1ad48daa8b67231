package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/chat"
	"parallax/engine/internal/config"
	"parallax/engine/internal/hosts"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/proxy"
	"parallax/engine/internal/state"
	"parallax/ipc"
)

// The kinds of network that a confined session has.
const (
	networkOpen    = "open"
	networkOffline = "offline"
	networkProxy   = "proxy"
)

// A sandbox is the engine's side of a confined session.
type sandbox struct {
	name    string
	otr     bool
	mark    proc.Mark
	before  uint64 // the last snapshot that is older than the session
	network string
	hosts   hosts.List
	proxy   *proxy.Proxy
	api     *grpc.Server
	worker  *chat.Worker
	chat    atomic.Pointer[chat.Chat]
	ending  sync.Once

	mu       sync.Mutex
	reached  map[string]bool // the addresses that are in the audit log
	refusals []*ipc.SandboxRefusal
}

func (s *server) sandbox(name string) (*sandbox, error) {
	if b, open := s.daemon.sandboxes.Load(name); open {
		return b.(*sandbox), nil
	}
	return nil, &ipc.Error{Code: codes.NotFound, Message: fmt.Sprintf("no confined session named %.80q is open", name), Hint: `"parallax run" opens one`}
}

// recordFor is record, unless the session is off the record.
func (e *engine) recordFor(b *sandbox, kind string, data any) error {
	if b.otr {
		return nil
	}
	return e.record(audit.Event{Type: kind, Session: b.name, Data: data})
}

func newSandbox(request *ipc.OpenSandboxRequest, settings config.Sandbox) (*sandbox, error) {
	b := &sandbox{otr: request.Otr, worker: chat.NewWorker(), network: networkOpen, reached: map[string]bool{}}
	if request.Offline {
		b.network = networkOffline
		if len(request.AllowHosts) > 0 {
			return nil, &ipc.Error{Code: codes.InvalidArgument, Message: "--offline and --allow-host contradict each other", Hint: "--allow-host alone refuses all other hosts"}
		}
		return b, nil
	}
	for _, host := range request.AllowHosts {
		pattern, err := hosts.Parse(host)
		if err != nil {
			return nil, &ipc.Error{Code: codes.InvalidArgument, Message: err.Error(), Hint: "leave out the scheme and the path"}
		}
		b.hosts = append(b.hosts, pattern)
	}
	b.hosts = append(b.hosts, settings.AllowHosts...)
	if len(b.hosts) > 0 {
		b.network = networkProxy
	}
	return b, nil
}

// openSandbox leaves it to endSandbox to take down what it made, even when it fails.
func (s *server) openSandbox(b *sandbox, token ipc.Token, socketDir string, settings config.Sandbox) (*ipc.SandboxSession, error) {
	b.mark, b.before = s.daemon.actors.Confine(b.name, b.otr), s.store.LastID()
	if err := s.daemon.whileServing(s.daemon.mount.IsolateHardLinks); err != nil {
		return nil, err
	}
	home, err := state.Home()
	if err != nil {
		return nil, err
	}
	reply := &ipc.SandboxSession{
		Name: b.name, Token: string(token), Mark: uint64(b.mark), Network: b.network, Socket: []byte(ipc.SocketIn(socketDir)),
		Read: settings.Read, Write: settings.Write, SshAgent: settings.SSHAgent, MaxAbi: int32(settings.MaxABI),
		Sealed: [][]byte{[]byte(home), []byte(state.HomeOf(s.statePath()))},
	}
	if dir, err := os.UserConfigDir(); err == nil {
		reply.Sealed = append(reply.Sealed, []byte(filepath.Join(dir, "parallax")))
	}
	for _, endpoint := range []config.Endpoint{s.config().Chat.Endpoint, s.config().Evaluator.Endpoint} {
		if endpoint.KeyFile != "" {
			reply.Sealed = append(reply.Sealed, []byte(keyPath(endpoint)))
		}
		if endpoint.KeyEnv != "" {
			reply.KeyVariables = append(reply.KeyVariables, endpoint.KeyEnv)
		}
	}
	listener, err := ipc.Listen(socketDir)
	if err != nil {
		return nil, fmt.Errorf("make the session's socket: %w", err)
	}
	b.api = s.serve(proxy.Limited(listener), func(ctx context.Context) error {
		if !token.Admits(ctx) {
			return errNoToken
		}
		return s.admit(ctx)
	})
	if b.network == networkProxy {
		b.proxy, err = proxy.Start(func(host, port string) error {
			return s.use(func() error { return s.judgeConnection(b, host, port) })
		})
		if err != nil {
			return nil, err
		}
		reply.Proxy = b.proxy.URL
	}
	s.daemon.sandboxes.Store(b.name, b)
	return reply, nil
}

// endSandbox ends the processes first, so that none of them outlasts its name.
func (s *server) endSandbox(b *sandbox) {
	b.ending.Do(func() {
		b.mark.Kill()
		b.worker.Dismiss()
		if b.proxy != nil {
			b.proxy.Close()
		}
		if b.api != nil {
			b.api.Stop()
		}
		s.daemon.actors.Release(b.mark)
		s.daemon.sandboxes.CompareAndDelete(b.name, b)
	})
}

// changesOf adds up the snapshots of a session.
func (s *server) changesOf(b *sandbox) (*ipc.SandboxSummary, error) {
	const page = 1024
	summary := &ipc.SandboxSummary{}
	for from := s.store.LastID(); from > b.before; from -= min(page, from) {
		snapshots, err := s.store.Snapshots(from, int(min(page, from-b.before)))
		if err != nil {
			return nil, err
		}
		snapshots = slices.DeleteFunc(snapshots, func(snapshot cow.Snapshot) bool { return snapshot.Session != b.name || snapshot.ID <= b.before })
		s.store.Net(snapshots)
		for _, snapshot := range snapshots {
			summary.Snapshots++
			summary.Created += int64(snapshot.Created)
			summary.Modified += int64(snapshot.Modified)
			summary.Deleted += int64(snapshot.Deleted)
			summary.Renamed += int64(snapshot.Renamed)
		}
	}
	return summary, nil
}
