package history

import (
	"errors"
	"log/slog"
	"maps"
	"slices"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
)

// A narrow view replays only the records that bear on some paths. Where every change is explained
// by a record, it knows those paths just as a full view does. Elsewhere, the records of their
// neighbours may have a say, and the work is done again on a full view.

// errUnsure is from work that has had no effect yet.
var errUnsure = errors.New("a narrow view cannot tell")

// usualBudget leaves a short stretch to a scan, which is quicker than the start of a keeper. In a
// long one, it allows about a quarter of the records, as picking one costs more than scanning it.
func usualBudget(stretch int64) int {
	const short, bytesPerPick, mostInMemory = 256 << 10, 256, 100_000
	return int(min((stretch-short)/bytesPerPick, mostInMemory))
}

// withNarrowView is withView for work that calls narrow.
func (h *Reader) withNarrowView(work func(*View) error) error {
	narrowed := false
	err := h.withView(func(v *View) error {
		v.budget = h.Budget
		defer func() { narrowed = v.only != nil }()
		return work(v)
	})
	if errors.Is(err, errUnsure) {
		return h.withView(work)
	}
	if narrowed {
		h.Narrowed.Add(1)
	}
	return err
}

// narrow is for a view that has replayed nothing, and will go back no further than from. It
// leaves the view a full one if that is quicker, or if the index cannot help.
func (v *View) narrow(from int64, seed func(*closure) error) {
	if !v.isWorthNarrowing(from) {
		return
	}
	records, err := v.gather(from, seed)
	if err != nil {
		slog.Debug("all records are replayed", "from", from, "cause", err)
		return
	}
	for _, pos := range slices.Sorted(maps.Keys(records)) {
		v.only = append(v.only, records[pos])
	}
}

func (v *View) isWorthNarrowing(from int64) bool {
	return v.budget != nil && from < v.Pin.End && v.budget(v.Pin.End-from) > 0
}

func (v *View) gather(from int64, seed func(*closure) error) (map[int64]*journal.Record, error) {
	search, err := v.chronicle.Index.Search(from, v.Pin.End)
	if err != nil {
		return nil, err
	}
	defer search.Close()
	c := &closure{
		journal: v.chronicle.Journal, pin: v.Pin.Tree, search: search, budget: v.budget(v.Pin.End - from),
		whole: map[string]bool{}, way: map[string]bool{}, partners: map[string][]string{}, records: map[int64]*journal.Record{},
	}
	if err := seed(c); err != nil {
		return nil, err
	}
	if err := c.complete(); err != nil {
		return nil, err
	}
	return c.records, c.addContext(from)
}

func (v *View) narrowToPaths(from int64, paths ...string) {
	v.narrow(from, func(c *closure) error {
		for _, path := range paths {
			c.addWhole(path)
		}
		return nil
	})
}

// narrowToSnapshots keeps all that they changed. None has begun before from.
func (v *View) narrowToSnapshots(from int64, snapshots []*index.Snapshot) {
	v.narrow(from, func(c *closure) error {
		for _, snapshot := range snapshots {
			if err := v.seedWith(c, snapshot); err != nil {
				return err
			}
		}
		return nil
	})
}

func (v *View) seedWith(c *closure, snapshot *index.Snapshot) error {
	end := v.Pin.End
	if snapshot.End != 0 {
		end = min(end, snapshot.End)
	}
	const scannedPerRecord = 1 << 10
	c.budget -= int((end - snapshot.Start) / scannedPerRecord)
	if c.budget < snapshot.Records {
		return errTooWide
	}
	return v.chronicle.Journal.Scan(snapshot.Start, end, func(r *journal.Record) error {
		switch {
		case r.Kind == journal.Damage:
			return ErrDamagedJournal
		case r.Snapshot != snapshot.ID || r.Voided:
			return nil
		}
		return c.addChange(r)
	})
}

// unsure reports whether the view is narrow, and has met what may need a full one.
func (v *View) unsure() bool { return v.only != nil && v.Surprised() }
