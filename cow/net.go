package cow

import (
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A snapshot with more records than this is not compared while its command is at work.
const manyRecords = 4096

// nets keeps the net summaries of closed snapshots. The door guards it.
type nets struct {
	byID   map[uint64]Summary
	losses uint64 // the ledger's, when they were worked out
}

// Net replaces the summaries of snapshots by those of their net changes, as Compare
// lists them. The ledger's own go by the records alone, and cannot tell that a file
// got its old bytes back. They stay where history cannot be read.
func (s *Store) Net(snapshots []Snapshot) {
	if !slices.ContainsFunc(snapshots, needsNet) {
		return
	}
	err := s.exclusively(func() error {
		if losses := s.ledger.Losses(); s.nets.byID == nil || s.nets.losses != losses {
			s.nets = nets{map[uint64]Summary{}, losses}
		}
		var missing []*Snapshot
		for i := range snapshots {
			snapshot := &snapshots[i]
			if summary, known := s.nets.byID[snapshot.ID]; known {
				snapshot.Summary = summary
			} else if needsNet(*snapshot) && !s.atWork(snapshot) {
				missing = append(missing, snapshot)
			}
		}
		return s.workOutNets(missing)
	})
	if err != nil {
		slog.Debug("the counts of some snapshots go by their records", "cause", err)
	}
}

func needsNet(snapshot Snapshot) bool {
	return snapshot.Kind != KindMark && snapshot.Kind != KindOutside
}

// atWork reports a large snapshot that is growing. Its command would wait for a count
// that is out of date at once.
func (s *Store) atWork(snapshot *Snapshot) bool {
	for _, o := range s.open {
		if o.id == snapshot.ID && snapshot.Records > manyRecords && time.Since(o.last) < time.Second {
			return snapshot.PID <= 0 || unix.Kill(snapshot.PID, 0) != unix.ESRCH
		}
	}
	return false
}

func (s *Store) workOutNets(snapshots []*Snapshot) error {
	if len(snapshots) == 0 {
		return nil
	}
	v, err := s.newView()
	if err != nil {
		return err
	}
	defer v.Close()
	oldest := v.reached
	for _, snapshot := range snapshots {
		oldest = min(oldest, snapshot.Start)
	}
	if err := v.back(max(oldest, s.floor.Pos), v.Replay); err != nil || v.Damaged {
		return err
	}
	for _, snapshot := range snapshots {
		if snapshot.Start < s.floor.Pos {
			continue
		}
		v.breathe()
		differences, err := v.changesOf(*snapshot, nil)
		if err != nil {
			return err
		}
		snapshot.Summary = netSummary(differences, snapshot.Summary)
		if snapshot.End != 0 {
			s.nets.byID[snapshot.ID] = snapshot.Summary
		}
	}
	return nil
}

// netSummary keeps the recorded one if its counts are right: its places are in the order of the work.
func netSummary(differences []Difference, recorded Summary) (net Summary) {
	for _, d := range differences {
		if d.From == "" {
			net.Count(d.Path, d.IsDir(), d.Before != nil, d.After != nil)
		} else if !d.Carried {
			net.CountMove(d.From, d.Path, d.IsDir())
		}
	}
	counts := func(s Summary) [4]int { return [4]int{s.Created, s.Modified, s.Deleted, s.Renamed} }
	if len(differences) > 0 && counts(net) == counts(recorded) {
		return recorded
	}
	return net
}
