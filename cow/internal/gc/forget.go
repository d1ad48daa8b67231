package gc

import (
	"errors"
	"fmt"

	"parallax/cow/internal/history"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// Forget erases from history the contents of every file that has been at path or
// below it, under any name, and returns how many pre-images that were. What is in
// the workspace stays, and no rollback to before now will touch it.
func (g *Collector) Forget(path string) (erased int, err error) {
	if err := history.CheckPaths(path); err != nil || path == "." {
		return 0, fmt.Errorf("%q: %w", path, history.ErrBadPath)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	// No new pre-image may come between the search and the records that erase what it finds.
	g.Reserve.ReleaseIfFull()
	err = g.rec.Paused(func() error {
		traces, err := g.trace(path)
		if err != nil {
			return err
		}
		erased = len(traces.Records) + len(traces.Held)
		if err := g.announce(Erasure{Forgotten: erased, Paths: []string{path}}); err != nil {
			return err
		}
		return g.Tree.Locked(func() error { return g.recordForgotten(path, traces) })
	})
	if err != nil {
		return 0, err
	}
	unsaved := g.baseline.AfterForget() // first, so that the survey has every copy that the baseline has made
	k, err := g.TakeSurvey(true)
	if err != nil {
		return 0, err
	}
	return erased, errors.Join(unsaved, k.sweep(nil), g.Folder.SyncAll(), g.checkpoints.Checkpoint())
}

func (g *Collector) trace(path string) (past.Traces, error) {
	if err := g.rec.NoticeOutside(); err != nil {
		return past.Traces{}, err
	}
	pin, err := g.rec.PinPaused()
	if err != nil {
		return past.Traces{}, err
	}
	v := history.NewView(g.Chronicle, pin)
	defer v.Close()
	lineage := v.Trace(path)
	if err := v.BackWith(g.Index.Floor().Pos, lineage.Replay); err != nil {
		return past.Traces{}, err
	}
	if !lineage.Known() {
		return past.Traces{}, fmt.Errorf("%q: %w", path, history.ErrNeverSeen)
	}
	traces := lineage.Traces()
	return traces, g.checkBases(lineage, path)
}

func (g *Collector) recordForgotten(path string, traces past.Traces) error {
	if err := g.rec.CloseSnapshots(); err != nil {
		return err
	}
	records := []journal.Record{{Kind: journal.Forgot, Path: path}}
	for _, name := range traces.Names {
		records = append(records, journal.Record{Kind: journal.Forgot, Path: name})
	}
	for _, pos := range traces.Records {
		records = append(records, journal.Record{Kind: journal.Dropped, Flags: journal.Forgotten, Offset: pos})
	}
	for _, held := range traces.Held {
		records = append(records, journal.Record{Kind: journal.Dropped, Flags: journal.Forgotten, Path: held})
	}
	for i := range records {
		if err := g.rec.Log.Append(&records[i]); err != nil {
			return err
		}
	}
	return nil
}
