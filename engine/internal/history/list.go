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
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/workspace"
	"parallax/internal/pathspec"
	"parallax/ipc"
)

// A Query selects snapshots. Its zero value selects all.
type Query struct {
	Session   string
	Pathspecs []string
	First     uint64 // the lowest id
	Since     time.Time
	Before    uint64 // an id, or 0
	Limit     int    // or 0
	Quick     bool   // a large snapshot is not compared for the sake of its counts
}

// Each calls each, with no lock held, for the snapshots that a query selects, newest first.
func Each(w *workspace.Workspace, q Query, each func(cow.Snapshot) error) error {
	const smallPage, largePage = 128, 4096 // the first screen comes quickly, and the rest cheaply
	paths, err := cow.ParsePathspecs(q.Pathspecs)
	if err != nil {
		return err
	}
	var next pager
	err = w.UseHistory(func(store *cow.Store) (err error) {
		next, err = q.pager(store, paths)
		return err
	})
	left := cmp.Or(q.Limit, math.MaxInt32)
	for size, more := smallPage, true; err == nil && more && left > 0; size = largePage {
		var page []cow.Snapshot
		err = w.UseHistory(func(store *cow.Store) (err error) {
			if q.Session == "" && paths.IsLiteral() {
				size = min(size, left)
			}
			if page, more, err = next(store, size); err != nil {
				return err
			}
			more = more && !slices.ContainsFunc(page, q.isTooOld)
			if page, err = q.filter(store, page, paths); err != nil {
				return err
			}
			page = fit.First(page, left)
			if q.Quick {
				store.Counts.NetOfSmall(page)
			} else {
				store.Counts.Net(page)
			}
			return store.Index.MarkUndone(page)
		})
		for i := 0; i < len(page) && err == nil; i++ {
			err = each(page[i])
		}
		left -= len(page)
	}
	return err
}

func (q Query) isTooOld(s cow.Snapshot) bool { return s.ID < q.First || s.Time.Before(q.Since) }

// filter applies the conditions that a pager does not.
func (q Query) filter(store *cow.Store, page []cow.Snapshot, paths pathspec.Set) ([]cow.Snapshot, error) {
	page = slices.DeleteFunc(page, func(s cow.Snapshot) bool { return q.isTooOld(s) || q.Session != "" && s.Session != q.Session })
	if paths.IsLiteral() {
		return page, nil
	}
	return store.History.Changing(page, paths)
}

// A pager returns the next snapshots that a query may select, and whether more may follow.
type pager func(store *cow.Store, size int) (page []cow.Snapshot, more bool, _ error)

func (q Query) pager(store *cow.Store, paths pathspec.Set) (pager, error) {
	from := cmp.Or(q.Before, cow.Now) - 1
	var names []string
	if paths.IsLiteral() {
		names = paths.Roots()
	}
	if len(names) == 0 && q.Session == "" {
		return func(store *cow.Store, size int) ([]cow.Snapshot, bool, error) {
			page, err := store.Index.Snapshots(from, size)
			if len(page) > 0 {
				from = page[len(page)-1].ID - 1
			}
			return page, len(page) > 0, err
		}, nil
	}
	ids, err := q.candidates(store, names)
	ids = slices.DeleteFunc(ids, func(id uint64) bool { return id > from })
	return func(store *cow.Store, size int) ([]cow.Snapshot, bool, error) {
		first := fit.First(ids, size)
		ids = ids[len(first):]
		page, err := store.Index.Pick(first)
		return page, len(ids) > 0, err
	}, err
}

// candidates returns the ids that the index has for some paths, a session or both, descending.
func (q Query) candidates(store *cow.Store, paths []string) ([]uint64, error) {
	if len(paths) == 0 {
		return store.Index.InSession(q.Session), nil
	}
	touching := map[uint64]bool{}
	for _, path := range paths {
		ids, err := store.History.Touching(path)
		if err != nil {
			return nil, err
		}
		maps.Copy(touching, ids)
	}
	if q.Session != "" {
		return slices.DeleteFunc(store.Index.InSession(q.Session), func(id uint64) bool { return !touching[id] }), nil
	}
	ids := slices.Sorted(maps.Keys(touching))
	slices.Reverse(ids)
	return ids, nil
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
			summary.First = snapshot.ID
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
