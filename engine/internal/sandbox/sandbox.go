// Package sandbox owns the daemon's side of confined sessions: the tag of their processes, their
// socket, their proxy and what they may reach. The confinement itself is in parallax/agent/sandbox.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/chat"
	"parallax/engine/internal/config"
	"parallax/engine/internal/guarded"
	"parallax/engine/internal/mount"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/proxy"
	"parallax/engine/internal/session"
	"parallax/engine/internal/shielding"
	"parallax/engine/internal/state"
	"parallax/engine/internal/workspace"
	"parallax/internal/fspath"
	"parallax/ipc"
	"parallax/shield"
)

// A Manager holds the open sandboxes. Set its exported fields before use. It is safe for concurrent use.
type Manager struct {
	Workspace *workspace.Workspace
	Store     *cow.Store
	Mount     *mount.Mount
	Actors    *actor.Resolver
	Pipeline  *pipeline.Pipeline
	Shielding *shielding.Manager

	open     sync.Map // by the name of the session
	guarding sync.Mutex
	viewing  sync.Mutex // held while a session of a branch opens
}

// A Sandbox is one confined session.
type Sandbox struct {
	Session *session.Session
	Folder  string // where it may write, as a path from the top of the workspace
	Worker  *chat.Worker
	Chat    atomic.Pointer[chat.Chat] // nil unless the built-in agent runs in it

	manager *Manager
	own     *guarded.Session
	project string // the main tree, if the workspace is a branch
	tag     proc.Tag
	before  uint64 // the last snapshot that is older than the session
	network network
	proxy   *proxy.Proxy
	api     *grpc.Server
	stopped sync.Once

	known   knownHosts
	notices chan string

	mu         sync.Mutex
	reached    map[string]bool           // the addresses that are in the audit log
	questions  map[string]*question      // by host
	denied     map[string]shield.Verdict // the hosts to which the person has said no
	checkouts  map[checkout]*question
	unattended bool // the last question has had no answer
}

// An APIServer serves the API on a session's own socket, to the calls that bring its token.
type APIServer func(net.Listener, ipc.Token) *grpc.Server

// Open begins a confined session. If it returns a sandbox, even with an error, that needs Abandon.
func (m *Manager) Open(request *ipc.OpenSandboxRequest, serve APIServer) (*Sandbox, *ipc.SandboxSession, error) {
	socketDir := filepath.Clean(string(request.SocketDir))
	if !filepath.IsAbs(socketDir) || fspath.Within(socketDir, m.Workspace.Dir.Path()) { // the daemon must never wait for its own mount
		return nil, nil, apierror.New(codes.InvalidArgument, "set TMPDIR to a directory outside it", "the session's socket must lie outside the workspace")
	}
	if err := m.Workspace.CheckStore(); err != nil {
		return nil, nil, err
	}
	if m.Workspace.Dir.Origin != nil {
		m.viewing.Lock()
		defer m.viewing.Unlock()
		if err := m.adoptView(request.Branch); err != nil {
			return nil, nil, err
		}
	}
	settings := m.Workspace.Settings.Current()
	network, err := networkOf(request, settings.Sandbox.AllowHosts)
	if err != nil {
		return nil, nil, err
	}
	s, err := m.Pipeline.Sessions.Open(request.Name, session.Options{Agent: request.Agent, OffRecord: request.Otr, Confined: true})
	if err != nil {
		return nil, nil, err
	}
	b := &Sandbox{
		Session: s, Worker: chat.NewWorker(), manager: m, network: network, reached: map[string]bool{},
		known:     knownHosts{reached: map[string]bool{}},
		questions: map[string]*question{}, denied: map[string]shield.Verdict{}, notices: make(chan string, maxNotices),
		tag: cmp.Or(proc.Tag(request.Tag), proc.NewTag(s.OffRecord)), before: m.Store.Index.LastID(),
		checkouts: map[checkout]*question{}, Folder: filepath.Clean(string(request.Folder)), project: string(request.Branch.GetProject()),
	}
	b.own = m.Pipeline.Guard.Admit(s)
	m.Actors.Confine(s.Name, b.tag)
	if err := m.guard(b.Folder, string(request.GitDir)); err != nil {
		return b, nil, err
	}
	if err := b.start(socketDir, serve); err != nil {
		return b, nil, err
	}
	m.open.Store(s.Name, b)
	reply, err := b.describe(socketDir, settings)
	return b, reply, err
}

// adoptView has Shield and the guards go by the paths that a session of a branch sees. All that are open see the same.
func (m *Manager) adoptView(view *ipc.BranchView) error {
	var project string
	if view.GetAtProject() {
		project = filepath.Clean(string(view.Project))
	}
	for name := range m.open.Range {
		if root := m.Pipeline.Config().Options.Root; root != cmp.Or(project, m.Workspace.Dir.Path()) {
			return apierror.Failure("wait until it has ended, or start this one in the same way", "session %s sees this branch at %s, and this one would see it elsewhere", name, root)
		}
	}
	return m.Shielding.SeeAt(project)
}

// guard holds a lock, so that a second session in the same place does not start before it is guarded.
func (m *Manager) guard(folder, gitDir string) error {
	m.guarding.Lock()
	defer m.guarding.Unlock()
	if !m.Pipeline.Guard.Extend(folder, gitDir) {
		return nil
	}
	return m.Mount.RefreshIsolation()
}

func (b *Sandbox) start(socketDir string, serve APIServer) error {
	if err := b.manager.Mount.IsolateHardLinks(); err != nil {
		return err
	}
	listener, err := ipc.Listen(socketDir)
	if err != nil {
		return fmt.Errorf("make the session's socket: %w", err)
	}
	b.api = serve(proxy.Limited(listener), b.Session.Token)
	return b.startProxy()
}

// describe tells "parallax run" how to confine the command, and what to keep from it.
func (b *Sandbox) describe(socketDir string, c *config.Config) (*ipc.SandboxSession, error) {
	home, err := state.Home()
	if err != nil {
		return nil, err
	}
	reply := &ipc.SandboxSession{
		Name: b.Session.Name, Token: string(b.Session.Token), Tag: uint64(b.tag), Network: b.network.kind, Socket: []byte(ipc.SocketIn(socketDir)),
		Read: c.Sandbox.Read, Write: c.Sandbox.Write, Env: c.Sandbox.Env, SshAgent: c.Sandbox.SSHAgent, MaxAbi: int32(c.Sandbox.MaxABI),
		NoNamespaces: c.Sandbox.NoNamespaces,

		Sealed: [][]byte{[]byte(home), []byte(state.HomeOf(b.manager.Workspace.State.Path()))},
	}
	if b.proxy != nil {
		reply.Proxy = b.proxy.URL
	}
	if dir, err := os.UserConfigDir(); err == nil {
		reply.Sealed = append(reply.Sealed, []byte(filepath.Join(dir, "parallax")))
	}
	for _, endpoint := range []config.Endpoint{c.Chat.Endpoint, c.Evaluator.Endpoint} {
		if endpoint.KeyFile != "" {
			reply.Sealed = append(reply.Sealed, []byte(shielding.KeyPath(endpoint)))
		}
		if endpoint.KeyEnv != "" {
			reply.KeyVariables = append(reply.KeyVariables, endpoint.KeyEnv)
		}
	}
	return reply, nil
}

// Get returns the sandbox of a session.
func (m *Manager) Get(name string) (*Sandbox, error) {
	if b, open := m.open.Load(name); open {
		return b.(*Sandbox), nil
	}
	return nil, apierror.New(codes.NotFound, `"parallax run" opens one`, "no confined session named %.80q is open", name)
}

// ChatOf returns the chat whose loop makes a call, or nil.
func (m *Manager) ChatOf(ctx context.Context) *chat.Chat {
	for _, b := range m.open.Range {
		if c := b.(*Sandbox).Chat.Load(); c != nil && c.Admits(ctx) {
			return c
		}
	}
	return nil
}

// stop ends the processes first, so that none of them outlasts its name.
func (b *Sandbox) stop() {
	b.stopped.Do(func() {
		b.tag.Kill()
		b.Worker.Dismiss()
		if b.proxy != nil {
			b.proxy.Close()
		}
		if b.api != nil {
			b.api.Stop()
		}
		b.manager.Pipeline.Guard.Dismiss(b.Session)
		b.manager.Actors.Release(b.tag)
		b.manager.open.CompareAndDelete(b.Session.Name, b)
	})
}

// Abandon takes down whatever is left of a sandbox whose "parallax run" has gone. Unlike the
// other methods, it is called outside Workspace.Use.
func (b *Sandbox) Abandon() {
	b.stop()
	_ = b.manager.Workspace.Use(func() error { // it may have ended already, and an unmount ends it too
		return b.manager.Pipeline.EndSession(b.Session, `its "parallax run" went away`)
	})
}
