package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/engine/internal/attach"
	"parallax/engine/internal/beneath"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/internal/fspath"
)

// logName is a file of the state directory.
const logName = "daemon.log"

// Options say what a daemon mounts, and how.
type Options struct {
	Dir        string
	AllowOther bool
	Adopt      bool

	// HelperArgs are the arguments with which this program runs Help on two further ones.
	HelperArgs []string
	// Classifier is the sidecar's program. With JailArgs, this one confines itself and becomes the command that follows.
	Classifier string
	JailArgs   []string
	// Notice tells the user of something that happened on the way.
	Notice func(string)
	// Ready is called once the mount serves, with a place for the daemon's log.
	Ready func(logPath string)
	// Relog is called with a new place for it, after the state directory was deleted.
	Relog func(logPath string)
}

// A daemon is what an engine has while its workspace is mounted.
type daemon struct {
	Options
	path    func() string // where the workspace is now, which Dir does not say
	address address
	mount   *fusefs.Mount
	device  uint64
	since   time.Time

	actors   *actor.Resolver
	beneath  *beneath.Holders
	attached attach.Agents
	pipeline *pipeline.Pipeline
	shielding
	sandboxes sync.Map // the open confined sessions, by name

	lossRecorded atomic.Bool // of a part of the store

	remembering sync.Mutex // held from reading a memory file until notes are added to it

	// serving is held shared by calls that need the mount to answer, and whole to end it.
	serving sync.RWMutex
	reason  string // why it ended, once it has
	closed  chan struct{}
	result  error // of closing the store
}

// Serve mounts a workspace, and returns once it is unmounted or ctx ends. It
// changes the process's directory to /, and the pace of its garbage collector.
func Serve(ctx context.Context, options Options) error { return explain(serve(ctx, options)) }

func serve(ctx context.Context, options Options) (err error) {
	if options.Dir, err = prepare(options); err != nil {
		return err
	}
	paceHeap()
	may := mayCreate
	if options.Adopt {
		may = mayAdopt
	}
	w, err := openWorkspace(options.Dir, may, options.Notice)
	if err != nil {
		return err
	}
	d := &daemon{Options: options, path: w.path, since: time.Now(), actors: actor.New(), closed: make(chan struct{})}
	e := &engine{workspace: w, daemon: d}
	server, err := e.start()
	if err != nil {
		return errors.Join(err, e.close())
	}
	options.Ready(filepath.Join(w.stateDir, logName))

	select {
	case <-d.mount.Done():
		_ = d.end("unmounted by another program", func() error { return nil })
	case <-ctx.Done():
		// If the mount is in use, it stays as a dead one: better than a tree that
		// looks protected and is not.
		if d.end("stopped by a signal", d.mount.Unmount) != nil {
			_ = d.flushed(func() error { return nil }) // or what is in mappings would die with the mount
			_ = d.end("stopped by a signal while in use, which leaves a dead mount", func() error { return nil })
		}
	}
	server.refuseCalls()
	d.result = errors.Join(d.mount.Stop(), e.close(audit.Event{Type: eventUnmount, Data: unmountData{d.reason}}))
	close(d.closed)
	server.stop()
	return d.result
}

// prepare checks all that can be checked before a store is made, and clears a dead mount.
func prepare(options Options) (string, error) {
	dir, err := Resolve(options.Dir)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.Chdir("/"), fusefs.Available()); err != nil {
		return "", err
	}
	home, err := state.Home()
	if err == nil {
		home, err = Resolve(home)
	}
	if err != nil {
		return "", err
	}
	if fspath.Within(home, dir) {
		return "", failure("mount a project and not your whole home, or set XDG_STATE_HOME to a directory outside it",
			"%s contains %s, where parallax keeps its keys", dir, home)
	}
	if err := makeWay(dir, options.Notice); err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil {
		return "", failure("name the directory of your project", "%v", err)
	} else if !info.IsDir() {
		return "", failure("name the directory of your project", "%s is not a directory", dir)
	}
	return dir, nil
}

func makeWay(dir string, notice func(string)) error {
	all, err := fusefs.Table()
	if err != nil {
		return err
	}
	for _, mount := range all {
		switch other := mount.Dir; {
		case !fspath.Within(dir, other) && !fspath.Within(other, dir) || mount.Hidden():
		case other == dir:
			place, err := probe(mount)
			if err != nil {
				return err
			} else if place.State == Mounted {
				return failure(`it is protected as it is; "parallax status" says more`, "%s is already mounted", dir)
			}
			if err := mount.Detach(); err != nil {
				return err
			}
			notice(`cleared a dead mount; a shell that was inside it needs "cd ."`)
		case fspath.Within(dir, other):
			return failure("that mount covers it already; to mount it on its own, unmount the other first",
				"%s is inside the workspace %s", dir, other)
		case fspath.Within(other, dir):
			return failure(fmt.Sprintf("run \"parallax unmount %s\" first", quote(other)),
				"%s contains the mounted workspace %s", dir, other)
		}
	}
	return nil
}

// start listens on the socket before the mount shows, so that nobody takes it for dead.
func (e *engine) start() (*server, error) {
	d := e.daemon
	store, err := e.history()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(store.WatchParts(), store.NoteMounts()); err != nil {
		return nil, err
	}
	if err := d.address.listen(e.stateDir); err != nil {
		return nil, err
	}
	listener := d.address.listener
	// Until there is a mount, nothing can be told of a change beneath it.
	d.serving.Lock()
	defer d.serving.Unlock()
	d.reason = "not mounted yet"
	occupied := func() bool { return len(proc.Occupants(e.path(), func(uint64) bool { return true })) > 0 }
	d.beneath = beneath.New(store, d.files.Mount.Load)
	store.Watch(cow.Watch{Everywhere: occupied, Describe: proc.Command, Invalidate: d.invalidate, Changed: e.changedBeneath})
	dir := e.path()
	d.mount, err = fusefs.New(dir, store, fusefs.Options{
		Source: e.folder.ID, AllowOther: d.AllowOther, Guard: d.pipeline, Beneath: d.beneath, Ping: e.answerKnock,
		Cause: func(thread int) *cow.Cause {
			return d.pipeline.Cause(d.attached.Cause(thread, d.actors.Cause(thread), d.pipeline))
		},
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	d.device = d.mount.Device
	d.files.Mount.Store(d.device)
	if err := e.recordMount(dir); err != nil {
		return nil, errors.Join(err, d.mount.Detach(), d.mount.Stop(), listener.Close())
	}
	d.reason = ""
	store.Tend(e.recordPressure)
	return newServer(e, d.address.token, listener), nil
}

// recordMount fails if the workspace has left dir, as the mount may then lie on another.
func (e *engine) recordMount(dir string) error {
	if e.path() != dir {
		return failure("try again", "%s was moved while it was being mounted", dir)
	}
	return e.record(audit.Event{Type: eventMount, Data: mountData{
		Path: dir, PID: os.Getpid(), UID: os.Geteuid(), Durability: string(e.config().Durability), AllowOther: e.daemon.AllowOther,
	}})
}

// end stops serving, if release succeeds. The first reason stands.
func (d *daemon) end(reason string, release func() error) error {
	d.serving.Lock()
	defer d.serving.Unlock()
	if d.reason != "" {
		return nil
	}
	if err := release(); err != nil {
		return err
	}
	d.reason = reason
	_ = d.mount.Stop() // serve reports it
	return nil
}
