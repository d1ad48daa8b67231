package index

import "iter"

// Standing yields the snapshots with ids up to from that have not been taken back as a whole, newest first.
func (x *Index) Standing(from uint64) iter.Seq2[Snapshot, error] {
	return standing(x.NewestFirst(from))
}

// WorkOf returns the commands of a session that are standing as of a snapshot, newest first.
func (x *Index) WorkOf(session string, from uint64) (work []Snapshot, _ error) {
	for snapshot, err := range standing(x.each(x.listedUnder(from, sessionList(session), restores))) {
		if err != nil {
			return nil, err
		}
		if snapshot.Session == session && snapshot.Kind == KindCommand {
			work = append(work, snapshot)
		}
	}
	return work, nil
}

// standing needs every rollback and undo to be among the snapshots.
func standing(newestFirst iter.Seq2[Snapshot, error]) iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		undone, sessions, rolledBackTo := map[uint64]bool{}, map[string]bool{}, Now
		partlyBackTo := Now // what was taken back since may be in force again
		for snapshot, err := range newestFirst {
			if err == nil && (snapshot.ID >= rolledBackTo || undone[snapshot.ID] || sessions[snapshot.Session] && snapshot.Kind == KindCommand) {
				continue
			}
			switch {
			case snapshot.Kind == KindRollback && snapshot.Partial:
				partlyBackTo = min(partlyBackTo, snapshot.Target)
			case snapshot.ID >= partlyBackTo:
			case snapshot.Kind == KindRollback:
				rolledBackTo = snapshot.Target
			case snapshot.Kind == KindUndo && snapshot.Undoes != "":
				sessions[snapshot.Undoes] = true
			case snapshot.Kind == KindUndo:
				undone[snapshot.Target] = true
			}
			if !yield(snapshot, err) {
				return
			}
		}
	}
}
