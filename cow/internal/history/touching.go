package history

import (
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/internal/fspath"
	"parallax/internal/pathspec"
)

// Touching returns the ids of the snapshots that changed path, or anything below it,
// also under the names that it had before.
func (h *Reader) Touching(path string) (map[uint64]bool, error) {
	if err := CheckPaths(path); err != nil {
		return nil, err
	}
	t := newTrail(path)
	if err := h.followByIndex(t); err != nil {
		slog.Debug("the whole journal is searched for a path", "cause", err)
		t = newTrail(path)
		if err := h.scanBack(0, t.follow); err != nil {
			return nil, err
		}
	}
	if t.named {
		return t.ids, nil
	}
	return t.ids, h.checkKnown(path)
}

// Changing returns those of some snapshots, newest first, whose net changes include one of the paths.
// Unlike Touching, it follows no names, so it serves for patterns.
func (h *Reader) Changing(snapshots []index.Snapshot, paths pathspec.Set) (found []index.Snapshot, _ error) {
	if len(snapshots) == 0 {
		return nil, nil
	}
	err := h.withView(func(v *View) error {
		if err := v.backUndamaged(snapshots[len(snapshots)-1].Start); err != nil {
			return err
		}
		for i, snapshot := range snapshots {
			differences, err := v.ChangesOf(snapshots[i:i+1], paths)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(differences, func(d past.Difference) bool { return !d.IsDir() }) {
				found = append(found, snapshot)
			}
		}
		return nil
	})
	return found, err
}

// A trail follows a path back through the journal.
type trail struct {
	names []string // the path, and those that it is known to have had
	ids   map[uint64]bool
	named bool // a change has named the path, or one below it
}

func newTrail(path string) *trail { return &trail{names: []string{path}, ids: map[uint64]bool{}} }

func (t *trail) follow(r *journal.Record) error {
	if !r.Touches() {
		return nil
	}
	t.named = t.named || !journal.IsHeld(r.Path) && fspath.Within(r.Path, t.names[0]) || r.Other != "" && fspath.Within(r.Other, t.names[0])
	moves := r.Kind == journal.Rename || r.Kind == journal.Exchange
	for i, name := range slices.Clone(t.names) {
		if fspath.Within(r.Path, name) && !journal.IsHeld(r.Path) || moves && (fspath.Within(r.Other, name) || fspath.Within(name, r.Path)) {
			t.ids[r.Snapshot] = true
		}
		if !moves || !fspath.Within(name, r.Other) {
			continue
		}
		t.ids[r.Snapshot] = true
		former := r.Path + strings.TrimPrefix(name, r.Other)
		switch temporary := r.Flags&journal.Fresh != 0 && name == r.Other; {
		case temporary || journal.IsHeld(r.Path) || slices.Contains(t.names, former):
		case i > 0 && r.Victim == 0:
			t.names[i] = former
		default:
			t.names = append(t.names, former)
		}
	}
	return nil
}

// followByIndex hands t the changes to its names, and asks the index again whenever it gains one.
func (h *Reader) followByIndex(t *trail) error {
	h.Erasing.RLock()
	defer h.Erasing.RUnlock()
	end, err := h.rec.JournalEnd()
	if err != nil {
		return err
	}
	floor := h.Index.Floor().Pos
	if t.names[0] == "." || h.Budget(end-floor) <= 0 {
		return errTooWide
	}
	search, err := h.Index.Search(floor, end)
	if err != nil {
		return err
	}
	defer search.Close()
	leads := &leads{search: search, asked: map[string]bool{}}
	for err = leads.add(t.names, end); err == nil && len(leads.queue) > 0; {
		next := leads.pop()
		// The index has all that a trail needs of a change with one path.
		r := &journal.Record{Kind: journal.Attrs, Snapshot: uint64(next.Ref), Path: next.path}
		if next.Role == index.TwoWay {
			if r, err = h.Journal.At(next.Pos); err != nil {
				return err
			}
		}
		_ = t.follow(r) // it never fails
		if next.Role == index.TwoWay {
			err = leads.add(t.names, next.Pos)
		}
	}
	return err
}

// A lead is a change that may touch a trail.
type lead struct {
	index.Mention
	path string
}

// leads has those that are yet to be followed.
type leads struct {
	search *index.Search
	asked  map[string]bool
	queue  []lead // oldest first
}

func (l *leads) pop() (newest lead) {
	newest, l.queue = l.queue[len(l.queue)-1], l.queue[:len(l.queue)-1]
	return newest
}

// add takes the changes before a position to each new name and below it, and the moves of its directories.
func (l *leads) add(names []string, before int64) error {
	for _, name := range names {
		if l.asked[name] {
			continue
		}
		l.asked[name] = true
		var way []string
		for dir := name; dir != "."; dir = path.Dir(dir) {
			way = append(way, dir)
		}
		lists, err := l.search.Find(way, []string{name})
		if err != nil {
			return err
		}
		for at, list := range lists {
			for _, m := range list {
				if m.Pos < before && (m.Role == index.TwoWay || m.Role == index.Change && fspath.Within(at, name)) {
					l.queue = append(l.queue, lead{m, at})
				}
			}
		}
		slices.SortFunc(l.queue, func(a, b lead) int { return index.ByPosition(a.Mention, b.Mention) })
		l.queue = slices.CompactFunc(l.queue, func(a, b lead) bool { return a.Pos == b.Pos })
	}
	return nil
}

// checkKnown fails for a path at which there has never been anything, as far as history goes.
func (h *Reader) checkKnown(path string) error {
	return h.withNarrowView(func(v *View) error {
		lineage, floor := v.Trace(path), h.Index.Floor().Pos
		if lineage.Known() {
			return nil
		}
		v.narrowToPaths(floor, path)
		switch err := v.BackWith(floor, lineage.Replay); {
		case err != nil:
			return err
		case v.unsure():
			return errUnsure
		case !lineage.Known():
			return fmt.Errorf("%q: %w", path, ErrNeverSeen)
		}
		return nil
	})
}
