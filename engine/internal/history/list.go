// Package history answers the questions about a workspace's history that take more than one call
// of the store: listing snapshots, adding up a session's work, and checking the journal against
// the audit log. It holds no state.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

// A Query selects snapshots. Its zero value selects all.
type Query struct {
	Session, Path string
	Before        uint64 // an id, or 0
	Limit         int    // or 0
	// Skip, if set, lowers an id past those that need not be read.
	Skip func(uint64) (uint64, error)
}

// Each calls each, with no lock held, for the snapshots that a query selects, newest first.
func Each(w *workspace.Workspace, q Query, each func(cow.Snapshot) error) error {
	const smallPage, largePage = 128, 4096 // the first screen comes quickly, and the rest cheaply
	var touching map[uint64]bool
	if q.Path != "" {
		err := w.UseHistory(func(store *cow.Store) (err error) {
			touching, err = store.History.Touching(q.Path)
			return err
		})
		if err != nil {
			return err
		}
		ids := append([]uint64{0}, slices.Sorted(maps.Keys(touching))...)
		q.Skip = func(from uint64) (uint64, error) {
			above, _ := slices.BinarySearch(ids, from+1)
			return ids[above-1], nil
		}
	}
	left := cmp.Or(q.Limit, math.MaxInt32)
	for from, size := cmp.Or(q.Before, cow.Now)-1, smallPage; from > 0 && left > 0; size = largePage {
		var page []cow.Snapshot
		var err error
		if q.Skip != nil && size == largePage {
			from, err = q.Skip(from)
			if err != nil || from == 0 {
				return err
			}
		}
		err = w.UseHistory(func(store *cow.Store) (err error) {
			page, err = store.Index.Snapshots(from, size)
			if err != nil || len(page) == 0 {
				from = 0
				return err
			}
			from = page[len(page)-1].ID - 1
			page = fit.First(slices.DeleteFunc(page, func(snapshot cow.Snapshot) bool {
				return q.Session != "" && snapshot.Session != q.Session || touching != nil && !touching[snapshot.ID]
			}), left)
			store.Counts.Net(page)
			return nil
		})
		for i := 0; i < len(page) && err == nil; i++ {
			err = each(page[i])
		}
		if err != nil {
			return err
		}
		left -= len(page)
	}
	return nil
}

// CheckSession fails for a session that has neither a snapshot nor an entry in the audit log.
func CheckSession(ctx context.Context, w *workspace.Workspace, session string) error {
	if session == "" {
		return nil
	}
	known := false
	err := w.UseHistory(func(store *cow.Store) (err error) {
		known, err = store.Index.HasSession(session)
		return err
	})
	if err != nil || known {
		return err
	}
	found := errors.New("found")
	err = audit.Read(ctx, w.Log.Place(), audit.Filter{Session: session}, false, func(e audit.Entry) error {
		if e.Session != session { // a damaged line passes every filter
			return nil
		}
		return found
	})
	if errors.Is(err, found) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%w: %q", cow.ErrUnknownSession, session))
}

// Totals adds up the snapshots of a session that came after a given one.
func Totals(store *cow.Store, session string, after uint64) (*ipc.SandboxSummary, error) {
	const page = 1024
	summary := &ipc.SandboxSummary{}
	for from := store.Index.LastID(); from > after; from -= min(page, from) {
		snapshots, err := store.Index.Snapshots(from, int(min(page, from-after)))
		if err != nil {
			return nil, err
		}
		snapshots = slices.DeleteFunc(snapshots, func(snapshot cow.Snapshot) bool { return snapshot.Session != session || snapshot.ID <= after })
		store.Counts.Net(snapshots)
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

// InsideGit reports whether a path lies in a folder named .git, or is one.
func InsideGit(path string) bool { return slices.Contains(strings.Split(path, "/"), ".git") }
