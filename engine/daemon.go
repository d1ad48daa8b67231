package engine

import (
	"context"
	"errors"
	"net"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/attach"
	"parallax/engine/internal/event"
	"parallax/engine/internal/heap"
	"parallax/engine/internal/history"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/mount"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/rpc"
	"parallax/engine/internal/sandbox"
	"parallax/engine/internal/shielding"
	"parallax/engine/internal/web"
	"parallax/engine/internal/workspace"
	"parallax/fusefs"
	"parallax/ipc"
)

// Options say what a daemon mounts, and how.
type Options struct {
	Target
	AllowOther bool
	Adopt      bool

	// Lasting has the mount come back at login, until the user unmounts it.
	Lasting bool
	// Resume is the id of the store, if the mount is one that comes back. It then has its earlier options.
	Resume string
	// Reviver, if there is one, is the command that runs Revive on a further argument once the daemon has died.
	Reviver []string

	// HelperArgs are the arguments with which this program runs Help on two further ones.
	HelperArgs []string
	// Classifier is the sidecar's program. With JailArgs, this one confines itself and becomes the command that follows.
	Classifier string
	JailArgs   []string
	// Notice tells the user of something that happened on the way.
	Notice func(string)
	// Securing hears how many bytes the baseline has, while a process that is inside keeps Ready waiting for it.
	Securing func(done, total int64)
	// Ready is called once the mount serves, with a place for the daemon's log.
	Ready func(logPath string)
	// Relog is called with a new place for it, after the state directory was deleted.
	Relog func(logPath string)
}

// Serve mounts a workspace, and returns once it is unmounted or ctx ends. It
// changes the process's directory to /, and the pace of its garbage collector.
func Serve(ctx context.Context, options Options) error { return apierror.Explain(serve(ctx, options)) }

func serve(ctx context.Context, options Options) error {
	heap.Pace()
	w, keeper, err := open(&options)
	if err != nil {
		return err
	}
	d, err := assemble(w, options)
	if err != nil {
		return errors.Join(err, w.Close())
	}
	listener, token, err := start(w, d, options)
	if err != nil {
		return errors.Join(err, shutDown(w, d))
	}
	keeper.Start(options.Reviver)
	api := rpc.New(w, d, token)
	pages := web.Start(w, api, token)
	api.Start(listener)
	d.Store.Protect(options.Securing)
	options.Ready(w.Endpoint.LogPath())

	reason := d.Mount.Wait(ctx)
	w.Drain()
	keeper.End(reason)
	err = errors.Join(d.Mount.Close(), shutDown(w, d, event.Unmounted(reason)))
	pages.Close()
	api.Stop(err)
	return err
}

// assemble opens history, and connects the parts of a daemon.
func assemble(w *workspace.Workspace, options Options) (*rpc.Daemon, error) {
	d := &rpc.Daemon{
		Mount: mount.New(w, options.HelperArgs), Actors: actor.New(), Since: time.Now(), Version: Version(), AllowOther: options.AllowOther,
	}
	var err error
	if d.Store, err = w.History(); err != nil {
		return nil, err
	}
	d.Pipeline = pipeline.New(pipeline.Options{
		Log: w.Log, History: d.Store, Notes: &memory.Writer{Store: d.Store, Mount: d.Mount},
		Digest: w.State.Digest, AnyTagged: d.Actors.AnyConfined, ReadFile: w.Dir.ReadSmall,
	})
	d.Pipeline.Sessions.Names.Used = func(prefix string) (uint64, error) { return history.HighestCount(w.Dir.Folder.Root, d.Store, prefix) }
	d.Agents = attach.New(d.Pipeline)
	d.Shielding, err = shielding.Start(shielding.Options{
		Workspace: w, Mount: d.Mount, Pipeline: d.Pipeline, Classifier: options.Classifier, JailArgs: options.JailArgs,
	})
	d.Sandboxes = &sandbox.Manager{Workspace: w, Store: d.Store, Mount: d.Mount, Actors: d.Actors, Pipeline: d.Pipeline, Shielding: d.Shielding}
	return d, err
}

// start listens on the socket before the mount shows, so that nobody takes it for dead.
func start(w *workspace.Workspace, d *rpc.Daemon, options Options) (net.Listener, ipc.Token, error) {
	if err := errors.Join(d.Store.WatchFolder(), d.Store.NoteMounts()); err != nil {
		return nil, "", err
	}
	listener, token, err := w.Endpoint.Listen(options.Relog)
	if err != nil {
		return nil, "", err
	}
	err = d.Mount.Start(d.Store, fusefs.Options{
		AllowOther: options.AllowOther, Guard: d.Pipeline.Guard,
		Cause: func(thread int) *cow.Cause { return d.Pipeline.Cause(d.Agents.Cause(thread, d.Actors.Cause(thread))) },
	}, d.Actors.Author)
	if err != nil {
		return nil, "", errors.Join(err, listener.Close())
	}
	d.Store.StartBackgroundWork(w.RecordPressure)
	return listener, token, nil
}

// shutDown closes the parts in the reverse of the order in which they depend on each other.
func shutDown(w *workspace.Workspace, d *rpc.Daemon, last ...audit.Event) error {
	d.Shielding.Close()
	return errors.Join(d.Pipeline.Close(), w.Close(last...))
}
