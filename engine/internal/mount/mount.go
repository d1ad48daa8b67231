// Package mount owns a daemon's mount from its start to its end, and every call that the daemon
// makes on it: flushing, dropping the kernel's caches, and raising inotify events.
package mount

import (
	"context"
	"errors"
	"sync"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/beneath"
	"parallax/engine/internal/covered"
	"parallax/engine/internal/event"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/workspace"
	"parallax/fusefs"
)

// The reasons of Wait that are not a signal.
const (
	ByUnmount        = "unmounted"
	ByAnotherProgram = "unmounted by another program"
)

// A Mount is safe for concurrent use. An unmounted workspace has a nil one, on which Flushed,
// Refresh and Device work.
type Mount struct {
	workspace  *workspace.Workspace
	helperArgs []string
	tree       covered.Tree
	holders    *beneath.Holders

	// serving is held shared by calls that need the mount to answer, and whole to start or end it.
	serving sync.RWMutex
	fuse    *fusefs.Mount
	reason  string // why it does not serve
}

// New returns a mount that is yet to start. With helperArgs, this program runs Help on two further arguments.
func New(w *workspace.Workspace, helperArgs []string) *Mount {
	return &Mount{workspace: w, helperArgs: helperArgs, tree: covered.Tree{Top: w.Dir.Top, Branch: w.Dir.Branch}, reason: "not mounted yet"}
}

// Start mounts the store over the workspace. The caller says who judges and names changes.
func (m *Mount) Start(store *cow.Store, options fusefs.Options, identify func(pid int) cow.Author) error {
	// Until there is a mount, nothing can be told of a change beneath it.
	m.serving.Lock()
	defer m.serving.Unlock()
	w := m.workspace
	occupied := func() bool { return len(proc.Occupants(w.Dir.Path(), func(uint64) bool { return true })) > 0 }
	m.holders = beneath.New(store, m.Device, w.Dir.Path)
	store.Watch(cow.Watch{Occupied: occupied, Identify: identify, Invalidate: m.invalidate, Changed: m.changedBeneath})
	options.Source, options.Beneath, options.Ping = w.Dir.Folder.ID, m.holders, w.Endpoint.AnswerPing
	dir := w.Dir.Path()
	fuse, err := replaceDead(dir, store, options)
	if err != nil {
		return err
	}
	m.tree.Mount.Store(fuse.Device)
	if w.Dir.Path() == dir {
		err = w.Log.Record(event.Mounted(dir, string(w.Settings.Current().Durability), options.AllowOther))
	} else { // the mount may lie on another project
		err = apierror.Failure("try again", "%s was moved while it was being mounted", dir)
	}
	if err != nil {
		return errors.Join(err, fuse.Detach(), fuse.Stop())
	}
	m.fuse, m.reason = fuse, ""
	return nil
}

// replaceDead mounts in place of a dead mount of the store, which has kept everybody out until now.
func replaceDead(dir string, store *cow.Store, options fusefs.Options) (*fusefs.Mount, error) {
	dead, err := locate.MountAt(dir)
	if err == nil && dead.Source == options.Source {
		if err := dead.Detach(); err != nil {
			return nil, err
		}
	}
	return fusefs.New(dir, store, options)
}

// Wait returns once the mount has stopped serving, which it brings about when ctx ends. It says why it stopped.
func (m *Mount) Wait(ctx context.Context) (reason string) {
	nothing := func() error { return nil }
	select {
	case <-m.fuse.Done():
		_ = m.end(ByAnotherProgram, nothing)
	case <-ctx.Done():
		// If the mount is in use, it stays as a dead one: better than a tree that
		// looks protected and is not.
		if m.end("stopped by a signal", m.fuse.Unmount) != nil {
			_ = m.Flushed(nothing) // or what is in mappings would die with the mount
			_ = m.end("stopped by a signal while in use, which leaves a dead mount", nothing)
		}
	}
	return m.reason
}

// Close comes after Wait, and returns what went wrong in stopping.
func (m *Mount) Close() error { return m.fuse.Stop() }

// Unmount ends the mount, or names the processes that keep it busy.
func (m *Mount) Unmount() error {
	err := m.end(ByUnmount, m.fuse.Unmount)
	if !errors.Is(err, fusefs.ErrBusy) {
		return err
	}
	dir := m.workspace.Dir.Path()
	return locate.InUse(dir, locate.Occupants(dir, m.Device()))
}

// end stops serving, if release succeeds. The first reason stands.
func (m *Mount) end(reason string, release func() error) error {
	m.serving.Lock()
	defer m.serving.Unlock()
	if m.reason != "" {
		return nil
	}
	if err := release(); err != nil {
		return err
	}
	m.reason = reason
	_ = m.fuse.Stop() // Close reports it
	return nil
}

// WhileServing runs work, and keeps the mount serving meanwhile.
func (m *Mount) WhileServing(work func() error) error {
	m.serving.RLock()
	defer m.serving.RUnlock()
	if m.reason != "" {
		return apierror.ErrStopping
	}
	return work()
}

// Device returns that of the mount, or 0 while there is none.
func (m *Mount) Device() uint64 {
	if m == nil {
		return 0
	}
	return m.tree.Mount.Load()
}

// Covered returns a view of the filesystem that never enters the mount, with the workspace at root.
func (m *Mount) Covered(root string) *covered.Files { return m.tree.At(root) }

// Warnings tells of the changes that were refused for the sake of processes beneath the mount.
func (m *Mount) Warnings() []string { return m.holders.Warnings() }
