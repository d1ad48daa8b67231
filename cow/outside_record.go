package cow

import (
	"slices"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/ledger"
	"parallax/cow/internal/past"
	"parallax/cow/internal/watch"
)

// marked is what an open snapshot has recorded of a path that was changed beneath the mount.
type marked struct {
	epoch      uint64
	made, gone bool
}

// lastOfEachName says of each event whether no later one is about the same name.
func lastOfEachName(events []watch.Event) []bool {
	last, seen := make([]bool, len(events)), map[watch.Event]bool{}
	for i, event := range slices.Backward(events) {
		name := watch.Event{Dir: event.Dir, Base: event.Base}
		last[i], seen[name] = !seen[name], true
	}
	return last
}

// stepsOf gives the flags of the records for an event. The kernel merges the events of
// one process, and so loses their order. What is there now has the last word.
func stepsOf(event watch.Event, there, last, saving bool) []journal.Flags {
	arrival := journal.Appeared | journal.Fresh
	if event.MovedIn && !event.IsDir {
		arrival = journal.Appeared
	}
	var steps []journal.Flags
	switch {
	case event.Created && event.Removed && there:
		steps = []journal.Flags{journal.Vanished, arrival}
	case event.Created && event.Removed:
		steps = []journal.Flags{arrival, journal.Vanished}
	case event.MovedIn && saving && !event.IsDir:
		steps = []journal.Flags{0}
	case event.Created:
		steps = []journal.Flags{arrival}
	case event.Removed:
		steps = []journal.Flags{journal.Vanished}
	default:
		steps = []journal.Flags{0}
	}
	if last && there && steps[len(steps)-1] == journal.Vanished {
		steps = append(steps, arrival)
	}
	return steps
}

// recordOutside writes down an event about path, at which n is now.
func (s *Store) recordOutside(path string, event watch.Event, n *Inode, last bool) error {
	o := &s.outside
	cause := &Cause{Key: "outside", Command: "(a process beneath the mount)", PID: event.PID, kind: KindOutside}
	if s.open[cause.Key] == nil && event.PID != 0 {
		cause.Via = o.Describe(event.PID)
	}
	open, err := s.snapshotOf(cause)
	if err != nil {
		return err
	}
	if open.paths == nil {
		open.paths, o.began = map[string]marked{}, open.id
	}
	for _, flags := range stepsOf(event, n != nil, last, o.saving) {
		if event.IsDir {
			flags |= journal.Folder
		}
		if err := s.markOutside(open, path, flags); err != nil {
			return err
		}
	}
	o.saving = event.MovedOut && open.paths[path].made
	return nil
}

// markOutside leaves out a write that says nothing new. Going back to any later snapshot
// must come by a record, so each epoch has its own.
func (s *Store) markOutside(open *openSnapshot, path string, flags journal.Flags) error {
	had, known := open.paths[path]
	now := marked{s.epoch, had.made || !known && flags&journal.Appeared != 0, flags&journal.Vanished != 0}
	if known && now == had {
		return nil
	}
	err := s.append(&journal.Record{Kind: journal.Outside, Snapshot: open.id, Flags: flags, Path: path})
	if err == nil {
		open.paths[path] = now
	}
	return err
}

// outsideChanges lists what a snapshot says was changed beneath the mount.
func (v *view) outsideChanges(snapshot Snapshot) ([]Difference, error) {
	var outside ledger.Outside
	end, err := v.s.journalEnd()
	if err != nil {
		return nil, err
	}
	err = v.s.journal.Scan(snapshot.Start, end, func(r *journal.Record) error {
		if r.Kind == journal.Outside && r.Snapshot == snapshot.ID {
			outside.Add(r)
		}
		return nil
	})
	var differences []Difference
	for _, c := range outside.Changes() {
		effect := past.EffectModified
		if !c.Before {
			effect = past.EffectCreated
		} else if !c.After {
			effect = past.EffectDeleted
		}
		differences = append(differences, past.Untold(c.Path, effect, c.Folder, errBeneath))
	}
	slices.SortFunc(differences, func(a, b Difference) int { return past.ComparePaths(a.Path, b.Path) })
	return differences, err
}
