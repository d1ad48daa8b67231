package engine

import (
	"log/slog"
	"path"
	"slices"

	"parallax/audit"
	"parallax/cow"
	"parallax/ipc"
)

// A call that takes this many files or bytes is pointed out to its agent.
const (
	manyFiles = 10
	manyBytes = 16 << 10
)

const eventLoss = "session.warned"

type lossData struct {
	Snapshot    uint64 `json:"snapshot"`
	Deleted     int64  `json:"deleted"`
	Overwritten int64  `json:"overwritten"`
	Bytes       int64  `json:"bytes"`
}

// A casualty is a file that was deleted or overwritten.
type casualty struct {
	path    string
	deleted bool
	size    int64 // by which it shrank
}

// lossOf returns what a snapshot destroyed that its session had not created, if that is
// much. The call is over by then, so a failure here is only logged.
func (e *engine) lossOf(session string, id uint64) *ipc.Loss {
	casualties, err := casualtiesOf(e.store, id)
	if err == nil && tallyLoss(casualties) != nil {
		var made map[string]bool
		opened, _ := e.daemon.pipeline.Opened(session)
		made, err = e.store.MadeBy(session, opened, id)
		casualties = slices.DeleteFunc(casualties, func(c casualty) bool { return made[c.path] })
	}
	loss := tallyLoss(casualties)
	if loss != nil && err == nil {
		loss.Snapshot = id
		err = e.record(audit.Event{Type: eventLoss, Session: session, Data: lossData{id, loss.Deleted, loss.Overwritten, loss.Size}})
	}
	if err != nil {
		slog.Warn("cannot tell what a call destroyed", "snapshot", id, "cause", err)
		return nil
	}
	return loss
}

// casualtiesOf leaves out git's own housekeeping, but not the removal of a repository.
func casualtiesOf(store *cow.Store, id uint64) (casualties []casualty, _ error) {
	if snapshot, err := store.Snapshot(id); err != nil || snapshot.Deleted+snapshot.Modified == 0 {
		return nil, err
	}
	repositoryGone := false
	err := store.Compare(cow.Comparison{From: id}, func(d cow.Difference) error {
		switch {
		case d.Before == nil:
		case d.Before.IsDir():
			repositoryGone = repositoryGone || d.After == nil && path.Base(d.Path) == ".git"
		case d.After == nil:
			casualties = append(casualties, casualty{d.Path, true, d.Before.Attrs().Size})
		case d.Edited:
			casualties = append(casualties, casualty{d.Path, false, max(d.Before.Attrs().Size-d.After.Attrs().Size, 0)})
		}
		return nil
	})
	return slices.DeleteFunc(casualties, func(c casualty) bool { return !repositoryGone && insideGit(c.path) }), err
}

// tallyLoss returns nil unless they are much.
func tallyLoss(casualties []casualty) *ipc.Loss {
	loss := &ipc.Loss{}
	for i, c := range casualties {
		loss.Size += c.size
		if c.deleted {
			loss.Deleted++
		} else {
			loss.Overwritten++
		}
		if i < manyFiles {
			loss.Paths = append(loss.Paths, []byte(c.path))
		}
	}
	if len(casualties) < manyFiles && loss.Size < manyBytes {
		return nil
	}
	return loss
}
