package restore

import (
	"slices"

	"parallax/cow/internal/index"
	"parallax/cow/internal/planning"
)

// recordExtent has the cause of an undo say what it takes back, by a target or a session where that says it all.
func (a *attempt) recordExtent(selection index.Selection, work []index.Snapshot, rest planning.Rest) {
	a.cause.Undoes, a.cause.Partial = selection.Session, len(rest.Left) > 0
	plain := selection == index.Selection{Session: selection.Session}
	if selection.Session == "" {
		a.cause.Target, plain = work[len(work)-1].ID, len(work) == 1
	}
	if plain && !a.cause.Partial {
		return
	}
	extent := index.Extent{Hunked: rest.Hunked}
	if a.cause.Partial {
		work = reached(work, rest)
	}
	for _, s := range work {
		if rest.Left[s.ID] {
			extent.Part = append(extent.Part, s.ID)
		} else {
			extent.Whole = append(extent.Whole, s.ID)
		}
	}
	a.cause.Message = extent.Message()
}

// reached returns the snapshots of some work of which a plan takes back something.
func reached(work []index.Snapshot, rest planning.Rest) []index.Snapshot {
	partial := len(rest.Left) > 0
	return slices.DeleteFunc(slices.Clone(work), func(s index.Snapshot) bool { return !s.Stands() || partial && !rest.Taken[s.ID] })
}

// takings returns the earlier undos of parts of some work.
func (a *attempt) takings(work []index.Snapshot) (takings []planning.Taking, _ error) {
	found, err := a.Index.TakenFrom(work, a.view.Pin.LastID)
	mine := idsOf(work)
	other := func(id uint64) bool { return !mine[id] }
	for _, undo := range found {
		t := planning.Taking{ID: undo.ID, Of: undo.Of}
		if !slices.ContainsFunc(undo.Of, other) { // a file of an undo that is redone in part counts as redone
			t.Hunked = undo.Extent.Hunked
			t.Own = len(t.Hunked) > 0 && !undo.PartlyUndone && !slices.ContainsFunc(undo.Extent.Part, other)
		}
		takings = append(takings, t)
	}
	return takings, err
}
