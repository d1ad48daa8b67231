package mount

import (
	"errors"
	"io"
	"log/slog"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
)

// Flushed runs work once the store has what programs have written to their mappings, and keeps
// the mount serving meanwhile.
func (m *Mount) Flushed(work func() error) error {
	if m == nil {
		return work()
	}
	return m.WhileServing(func() error {
		if err := m.help(taskFlush, nil); err != nil {
			return err
		}
		m.fuse.AwaitWriteback()
		return work()
	})
}

// Refresh tells the kernel, and then watchers, what the daemon has changed without going through the mount.
func (m *Mount) Refresh(stale cow.Stale) error {
	if m == nil {
		return nil
	}
	err := m.fuse.Invalidate(stale)
	m.notifyWatchers(stale.Events)
	return err
}

func (m *Mount) notifyWatchers(events []cow.Event) {
	if err := m.fuse.RaiseEvents(events, func(script io.Reader) error { return m.help(taskNotify, script) }); err != nil {
		slog.Warn("watchers have not been told of a change", "cause", err)
	}
}

// invalidate tells the kernel of changes that did not pass through the mount.
func (m *Mount) invalidate(stale cow.Stale) {
	err := m.WhileServing(func() error { return m.fuse.Invalidate(stale) })
	if err != nil && !errors.Is(err, apierror.ErrStopping) {
		slog.Error("cannot follow a change beneath the mount", "cause", err)
	}
}

// changedBeneath tells watchers and the audit log of them.
func (m *Mount) changedBeneath(events []cow.Event, began uint64) {
	_ = m.WhileServing(func() error { // nobody watches a mount that has ended
		m.notifyWatchers(events)
		return nil
	})
	if began != 0 {
		m.workspace.Log.TryRecord(event.Outside(began, events))
	}
}

// IsolateHardLinks comes once a confined session counts as open, and before it starts.
func (m *Mount) IsolateHardLinks() error { return m.WhileServing(m.fuse.IsolateHardLinks) }

// RefreshIsolation has the kernel forget the files that sessions may no longer share, after the rules about paths changed.
func (m *Mount) RefreshIsolation() error {
	m.serving.RLock()
	defer m.serving.RUnlock()
	if m.fuse == nil {
		return nil
	}
	return m.fuse.RefreshIsolation()
}
