package history

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/index"
	"parallax/cow/internal/past"
	"parallax/internal/pathspec"
)

// A snapshot with more records than this is compared only where its records leave a doubt,
// and not while its command is at work.
const manyRecords = 4096

// Counts works out the net changes of snapshots. It keeps those of closed ones, also from one
// opening of the store to the next: to work one out again takes a replay of what came after it.
type Counts struct {
	reader *Reader

	mu      sync.Mutex
	byID    map[uint64]count // nil until the file has been read
	losses  uint64           // the index's, when they were last looked at
	changed bool             // since the file was read
}

// NewCounts comes after recovery.
func NewCounts(reader *Reader) *Counts { return &Counts{reader: reader, losses: reader.Index.Losses()} }

// Net replaces the summaries of snapshots by those of their net changes, as Compare
// lists them. The index's own go by the records alone, and cannot tell that a file
// got its old bytes back. They stay where history cannot be read.
func (c *Counts) Net(snapshots []index.Snapshot) { c.net(snapshots, c.atWork) }

// NetOfSmall is Net for a caller that cannot wait seconds. A large snapshot keeps the summary
// of its records until Net has been asked for it.
func (c *Counts) NetOfSmall(snapshots []index.Snapshot) {
	c.net(snapshots, func(snapshot *index.Snapshot) bool { return snapshot.Records > manyRecords })
}

func (c *Counts) net(snapshots []index.Snapshot, skip func(*index.Snapshot) bool) {
	if !slices.ContainsFunc(snapshots, needsNet) {
		return
	}
	missing, losses := c.applyKnown(snapshots)
	missing = slices.DeleteFunc(missing, skip)
	if len(missing) == 0 {
		return
	}
	var found map[*index.Snapshot]count
	err := c.reader.withNarrowView(func(v *View) (err error) {
		found, err = v.count(missing)
		return err
	})
	if err != nil {
		slog.Debug("the counts of some snapshots go by their records", "cause", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for snapshot, k := range found {
		k.apply(snapshot)
		if snapshot.End != 0 && losses == c.losses { // it will stay true
			c.byID[k.id], c.changed = k, true
		}
	}
}

// applyKnown returns the snapshots that are left to count, and the losses so far.
func (c *Counts) applyKnown(snapshots []index.Snapshot) (missing []*index.Snapshot, losses uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	for i := range snapshots {
		snapshot := &snapshots[i]
		if kept, known := c.byID[snapshot.ID]; known && kept.end == snapshot.Ended.UnixNano() {
			kept.apply(snapshot)
		} else if needsNet(*snapshot) {
			missing = append(missing, snapshot)
		}
	}
	return missing, c.losses
}

// needsNet is false for a large snapshot that only made names, or only removed them:
// none of its changes can cancel another.
func needsNet(snapshot index.Snapshot) bool {
	oneWay := snapshot.Modified+snapshot.Renamed == 0 && min(snapshot.Created, snapshot.Deleted) == 0
	return snapshot.Kind != index.KindMark && (!oneWay || snapshot.Records <= manyRecords)
}

// atWork reports a large snapshot that is growing, whose count would be out of date at once.
func (c *Counts) atWork(snapshot *index.Snapshot) bool {
	growing := snapshot.Records > manyRecords && time.Since(c.reader.rec.LastChange(snapshot.ID)) < time.Second
	return growing && (snapshot.PID <= 0 || unix.Kill(snapshot.PID, 0) != unix.ESRCH)
}

// count returns the net summaries of snapshots, or of as many as it can work out.
func (v *View) count(snapshots []*index.Snapshot) (counted map[*index.Snapshot]count, _ error) {
	oldest, floor := v.reached, v.chronicle.Index.Floor().Pos
	snapshots = slices.DeleteFunc(slices.Clone(snapshots), func(s *index.Snapshot) bool { return s.Start < floor })
	for _, snapshot := range snapshots {
		oldest = min(oldest, snapshot.Start)
	}
	v.narrowToSnapshots(oldest, snapshots)
	if err := v.Back(oldest); err != nil || v.Damaged {
		return nil, err
	}
	counted = map[*index.Snapshot]count{}
	for _, snapshot := range snapshots {
		differences, err := v.ChangesOf([]index.Snapshot{*snapshot}, pathspec.Set{})
		if err = cmp.Or(err, v.Pin.Tree.Err()); err != nil {
			return counted, err
		}
		if v.unsure() {
			return nil, errUnsure
		}
		found := count{id: snapshot.ID, end: snapshot.Ended.UnixNano()}
		if net := netSummary(differences); !agree(net, snapshot.Summary) {
			found.differs, found.summary = true, net
		}
		counted[snapshot] = found
	}
	return counted, nil
}

func netSummary(differences []past.Difference) (net index.Summary) {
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
func agree(net, recorded index.Summary) bool {
	counts := func(s index.Summary) [4]int { return [4]int{s.Created, s.Modified, s.Deleted, s.Renamed} }
	return counts(net) == counts(recorded) && (len(net.Places) > 0 || len(recorded.Places) == 0)
}
