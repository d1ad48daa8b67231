package cow

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A snapshot with more records than this is compared only where its records leave a doubt,
// and not while its command is at work.
const manyRecords = 4096

// netPatience is how long a change may have to wait for counts. Tests shorten it.
var netPatience = 100 * time.Millisecond

var errAwaited = errors.New("a change is waiting")

// Net replaces the summaries of snapshots by those of their net changes, as Compare
// lists them. The ledger's own go by the records alone, and cannot tell that a file
// got its old bytes back. They stay where history cannot be read, or not without
// holding up a change.
func (s *Store) Net(snapshots []Snapshot) {
	if !slices.ContainsFunc(snapshots, needsNet) {
		return
	}
	err := s.exclusively(func() error {
		s.refreshNets()
		var missing []*Snapshot
		for i := range snapshots {
			snapshot := &snapshots[i]
			if kept, known := s.nets.byID[snapshot.ID]; known && kept.end == snapshot.Ended.UnixNano() {
				kept.apply(snapshot)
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

// needsNet is false for a large snapshot that only made names, or only removed them:
// none of its changes can cancel another.
func needsNet(snapshot Snapshot) bool {
	oneWay := snapshot.Modified+snapshot.Renamed == 0 && min(snapshot.Created, snapshot.Deleted) == 0
	return snapshot.Kind != KindMark && snapshot.Kind != KindOutside && (!oneWay || snapshot.Records <= manyRecords)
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
	began := time.Now()
	v, err := s.newView()
	if err != nil {
		return err
	}
	defer v.Close()
	v.Interrupt = func() error { return errorIf(s.waiting.Load() > 0 && time.Since(began) > netPatience, errAwaited) }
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
		found := keptNet{id: snapshot.ID, end: snapshot.Ended.UnixNano()}
		if net := netSummary(differences); !agree(net, snapshot.Summary) {
			found.differs, found.summary = true, net
		}
		found.apply(snapshot)
		if snapshot.End != 0 {
			s.nets.byID[snapshot.ID], s.nets.changed = found, true
		}
	}
	return nil
}

func netSummary(differences []Difference) (net Summary) {
	for _, d := range differences {
		if d.From == "" {
			net.Count(d.Path, d.IsDir(), d.Before != nil, d.After != nil)
		} else if !d.Carried {
			net.CountMove(d.From, d.Path, d.IsDir())
		}
	}
	return net
}

// agree reports whether the recorded summary can stay, whose places are in the order of the work.
func agree(net, recorded Summary) bool {
	counts := func(s Summary) [4]int { return [4]int{s.Created, s.Modified, s.Deleted, s.Renamed} }
	return counts(net) == counts(recorded) && (len(net.Places) > 0 || len(recorded.Places) == 0)
}
