// Package sandbox owns the confinement of a command, and its supervision until all that
// it started has ended.
//
// The calling process is the supervisor, and stays unconfined. It runs itself again as
// a helper, which confines itself, probes its confinement and becomes the command.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/agent/home"
	"parallax/ipc"
)

// Options say what to run, and what it may reach beyond the defaults.
type Options struct {
	Command []string
	// Workspace is mounted, and the current directory lies in it.
	Workspace string
	// Folder is the part of it in which the session may write, as a path from its top.
	Folder string
	// Branch is set if the workspace is one.
	Branch *Branch
	// Name is that of the session. By default it is Agent with a count.
	Name, Agent string

	// GitWorkspace is another mounted workspace, if the git directory lies in one. GitEngine serves it.
	GitWorkspace string
	GitEngine    ipc.SandboxClient

	Read, Write []string // absolute paths
	SSHAgent    bool
	Offline     bool
	AllowHosts  []string
	// Env names the variables to pass though they hold secrets. A * stands for any text.
	Env []string
	// OTR leaves the session nothing to write to but its temporary directory, in memory.
	OTR bool

	// Background, if set, is called once the command has started. That command works for the
	// engine: it has no terminal, gets no signals from here, and inherits no model's key.
	Background func(session string)
	// HelperArgs are the arguments with which this program calls Confine.
	HelperArgs []string
	// GoCacheArgs are those with which it calls home.ServeGoCache.
	GoCacheArgs []string
	// Notice tells the user of a limit of the sandbox, or of a lesser failure.
	Notice func(string)
}

// A Result is how a session went.
type Result struct {
	Session string
	OTR     bool
	Code    int            // as a shell reports it
	Signal  syscall.Signal // that ended the command, if one did
	Killed  int            // processes that it left running
	Summary *ipc.SandboxSummary

	GitWorkspace string // where its git directory lies, if that is another workspace
	GitSummary   *ipc.SandboxSummary
}

func (r *Result) setStatus(status unix.WaitStatus) {
	r.Code = status.ExitStatus()
	if status.Signaled() {
		r.Signal, r.Code = status.Signal(), 128+int(status.Signal())
	}
}

// A run is the supervisor's side of a session.
type run struct {
	Options
	engine  ipc.SandboxClient
	session *ipc.SandboxSession
	ended   chan struct{} // closed once the engine no longer has the session
	scratch
	home  *home.Home
	git   *gitWork
	self  string // this program
	means means  // the best that may be had

	homeOptions []string // for Java
	modelKeys   []string // the variables with the command's own credentials
	tools       *toolSettings
}

func failure(hint, format string, args ...any) error {
	return &ipc.Error{Code: codes.FailedPrecondition, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// Run runs a command in a new confined session. Once the command has started, there is
// a result even with an error. It reaps every child of the calling process.
func Run(ctx context.Context, engine ipc.SandboxClient, options Options) (result *Result, err error) {
	r := &run{Options: options, engine: engine, ended: make(chan struct{})}
	if r.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if r.scratch, err = makeScratch(r.Workspace, r.OTR); err != nil {
		return nil, err
	}
	defer func() {
		if err := r.end(r.Notice); err != nil {
			r.Notice(err.Error())
		}
	}()
	if err := r.openHome(); err != nil {
		return nil, err
	}
	defer r.home.Close()
	r.home.Enter()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	git := r.outsideGit()
	if err := r.agreeOnName(ctx); err != nil {
		return nil, err
	}
	if err := r.open(ctx, git); err != nil {
		return nil, err
	}
	if err := r.join(ctx, git); err != nil {
		return nil, err
	}
	if r.means, err = r.bestMeans(); err != nil {
		return nil, err
	}
	defer func() { r.closeGit(ctx, result) }()
	if err := r.openGit(ctx, git); err != nil {
		return nil, err
	}
	return r.confined(ctx, git)
}

func (r *run) folder() string { return filepath.Join(r.Workspace, r.Folder) }

func (r *run) restricted() bool { return r.session.Network != "open" }

func (r *run) open(ctx context.Context, git *gitDir) error {
	stream, err := r.engine.OpenSandbox(ctx, &ipc.OpenSandboxRequest{
		Name: r.Name, Agent: r.Agent, SocketDir: []byte(r.socketDir()), Offline: r.Offline, AllowHosts: r.AllowHosts, Otr: r.OTR,
		Folder: []byte(r.Folder), GitDir: git.guardedDir(), Branch: r.branchView(),
	})
	if err != nil {
		return err
	}
	if r.session, err = stream.Recv(); err != nil {
		return err
	}
	go r.relayNotices(stream.Recv)
	return nil
}

func (r *run) confined(ctx context.Context, git *gitDir) (*Result, error) {
	setup, finish, err := r.prepareAgent()
	if err != nil {
		return nil, err
	}
	defer finish()
	r.modelKeys = r.modelKeysOf(setup.Provider)
	if err := r.giveSettings(r.home.Alone()); err != nil {
		return nil, err
	} else if err := r.route(ctx, setup.Hosts); err != nil {
		return nil, err
	}
	plan, err := r.plan(git, setup)
	if err != nil {
		return nil, err
	}
	r.means.StandIns = len(plan.standIns.copies) > 0
	setup.Env = append(r.furnishHome(plan), setup.Env...) // after all that is put into the home
	setup.Env = append(setup.Env, r.git.env...)
	child := newSupervisor(tag(r.session.Tag), r.Background != nil)
	defer child.close()
	end, err := r.start(ctx, child, plan, setup)
	if err != nil {
		return nil, err
	}
	if r.Background != nil {
		r.Background(r.session.Name)
	}
	status := child.wait(r.ended)
	result := &Result{Session: r.session.Name, OTR: r.OTR, Killed: child.killLeftovers()}
	end()
	result.setStatus(status)
	finish()
	if err := r.home.WriteBack(); err != nil {
		r.Notice(err.Error())
	}
	left := r.leave(ctx, result)
	result.Summary, err = r.engine.CloseSandbox(ctx, &ipc.CloseSandboxRequest{
		Session: r.session.Name, ExitCode: int32(result.Code), Killed: int32(result.Killed),
	})
	err = cmp.Or(err, left)
	if code := ipc.AsError(err).Code; code == codes.NotFound || code == codes.Unavailable {
		err = failure(`"parallax status" says whether the daemon still runs`, "session %s was ended from outside, and its processes with it", r.session.Name)
	}
	return result, err
}

func asBytes(words []string) (all [][]byte) {
	for _, word := range words {
		all = append(all, []byte(word))
	}
	return all
}
