package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/event"
)

// A Log is the audit log of a workspace. It can be read at any time, and written once history is open.
type Log struct {
	dir      *Dir
	state    *State
	endpoint *Endpoint

	chain    *audit.Log
	recorded int64 // the End of the last snapshot that this process has appended
}

func (l *Log) open() (err error) {
	if l.chain, err = audit.Open(l.Place()); err != nil {
		return fmt.Errorf("open the audit log: %w", err)
	}
	l.endpoint.setLog(l.chain)
	return nil
}

func (l *Log) close(last ...audit.Event) error {
	if l.chain == nil {
		return nil
	}
	err := l.Record(last...)
	l.endpoint.setLog(nil)
	return errors.Join(err, l.chain.Close())
}

// Place says where the log and its checkpoint lie.
func (l *Log) Place() audit.Place {
	return audit.Place{Store: l.dir.Folder.Root, State: l.state.Root(), Origin: l.dir.Folder.ID}
}

// Exists reports whether the file still has its name. A daemon goes on writing to one that has not.
func (l *Log) Exists() bool { return l.dir.Folder.Has(audit.FileName) }

// Each calls each for the entries of some types, and for damaged lines, which pass every filter.
func (l *Log) Each(ctx context.Context, each func(audit.Entry), types ...string) error {
	return audit.Read(ctx, l.Place(), audit.Filter{Types: types}, false, func(entry audit.Entry) error {
		each(entry)
		return nil
	})
}

// Append returns once the events would outlive the daemon, though not a power cut.
func (l *Log) Append(events ...audit.Event) error { return l.chain.Append(events...) }

// Checkpoint syncs and signs the log, after making sure that the checkpoint has a place.
func (l *Log) Checkpoint() error {
	if err := l.endpoint.Repair(); err != nil {
		return err
	}
	return l.chain.Checkpoint()
}

// Record returns once the events are on the disk, under a checkpoint.
func (l *Log) Record(events ...audit.Event) error {
	if len(events) == 0 {
		return nil
	}
	err := l.Append(events...)
	if err == nil {
		err = l.Checkpoint()
	}
	if err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

// TryRecord is Record for what has happened already, and has no caller to hear of a failure.
func (l *Log) TryRecord(e audit.Event) {
	if err := l.Record(e); err != nil {
		slog.Error("cannot record an entry", "type", e.Type, "cause", err)
	}
}

// recordSnapshots is called by the store, one call at a time.
func (l *Log) recordSnapshots(closed []cow.Snapshot) error {
	var events []audit.Event
	for _, s := range closed {
		if s.End > l.recorded { // the others are offered again, because only the checkpoint had failed
			events = append(events, event.Snapshot(s))
		}
	}
	if len(events) > 0 {
		if err := l.Append(events...); err != nil {
			return fmt.Errorf("write the audit log: %w", err)
		}
		l.recorded = closed[len(closed)-1].End
	}
	return l.Checkpoint()
}

// lastReported returns where in the journal the audit log has got to.
func (l *Log) lastReported() (int64, error) {
	entry, found, err := l.chain.Last(event.TypeSnapshot)
	if err != nil || !found {
		return 0, err
	}
	var data event.SnapshotData
	_ = json.Unmarshal(entry.Data, &data) // if it was tampered with, a few snapshots are recorded twice
	return data.End, nil
}

// highestSnapshot reads the whole log, as snapshots do not end in the order of their ids.
func (l *Log) highestSnapshot() (id uint64, err error) {
	err = l.Each(context.Background(), func(entry audit.Entry) {
		var data event.SnapshotData
		_ = json.Unmarshal(entry.Data, &data) // a line that is not ours has no id
		id = max(id, data.ID)
	}, event.TypeSnapshot)
	return id, err
}

// endAbandonedSessions records the end of the sessions that were open when a daemon died.
func (l *Log) endAbandonedSessions() error {
	open := map[string]bool{}
	err := l.Each(context.Background(), func(entry audit.Entry) {
		delete(open, entry.Session)
		if entry.Type == event.TypeSessionOpened {
			open[entry.Session] = true
		}
	}, event.TypeSessionOpened, event.TypeSessionEnded)
	if err != nil {
		return err
	}
	var events []audit.Event
	for _, name := range slices.Sorted(maps.Keys(open)) {
		events = append(events, event.SessionEnded(name, "the daemon died"))
	}
	return l.Record(events...)
}
