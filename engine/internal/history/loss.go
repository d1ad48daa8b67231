package history

import (
	"log/slog"
	"path"
	"slices"

	"parallax/cow"
	"parallax/engine/internal/session"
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

// A lostFile is a file that was deleted or overwritten.
type lostFile struct {
	path    string
	deleted bool
	size    int64 // by which it shrank
}

// Loss returns and records what a snapshot destroyed that its session had not created, if that is
// much. The call is over by then, so a failure here is only logged.
func Loss(store *cow.Store, s *session.Session, id uint64) *ipc.Loss {
	lost, err := lostFiles(store, id)
	if err == nil && sumLoss(lost) != nil {
		var made map[string]bool
		made, err = store.History.MadeBy(s.Name, s.Opened, id)
		lost = slices.DeleteFunc(lost, func(f lostFile) bool { return made[f.path] })
	}
	loss := sumLoss(lost)
	if loss != nil && err == nil {
		loss.Snapshot = id
		err = s.Note(eventLoss, lossData{id, loss.Deleted, loss.Overwritten, loss.Size})
	}
	if err != nil {
		slog.Warn("cannot tell what a call destroyed", "snapshot", id, "cause", err)
		return nil
	}
	return loss
}

// lostFiles leaves out git's own housekeeping, but not the removal of a repository.
func lostFiles(store *cow.Store, id uint64) (lost []lostFile, _ error) {
	if snapshot, err := store.Index.Snapshot(id); err != nil || snapshot.Deleted+snapshot.Modified == 0 {
		return nil, err
	}
	repositoryGone := false
	err := store.History.Compare(cow.Comparison{From: id}, func(d cow.Difference) error {
		switch {
		case d.Before == nil:
		case d.Before.IsDir():
			repositoryGone = repositoryGone || d.After == nil && path.Base(d.Path) == ".git"
		case d.After == nil:
			lost = append(lost, lostFile{d.Path, true, d.Before.Attrs().Size})
		case d.Edited:
			lost = append(lost, lostFile{d.Path, false, max(d.Before.Attrs().Size-d.After.Attrs().Size, 0)})
		}
		return nil
	})
	return slices.DeleteFunc(lost, func(c lostFile) bool { return !repositoryGone && InsideGit(c.path) }), err
}

// sumLoss returns nil unless they are much.
func sumLoss(lost []lostFile) *ipc.Loss {
	loss := &ipc.Loss{}
	for i, c := range lost {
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
	if len(lost) < manyFiles && loss.Size < manyBytes {
		return nil
	}
	return loss
}
