package cow

import (
	"errors"
	"log/slog"
	"os"
	"time"

	"parallax/cow/internal/baseline"
	"parallax/cow/internal/beneath"
	"parallax/cow/internal/branch"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/check"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/gc"
	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/recovery"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/restore"
)

// Options set up a store.
type Options struct {
	Policy Policy
	// Report receives each closed snapshot once its records are on the disk, in the
	// order of their ends. If it fails, it is offered them again.
	Report func([]Snapshot) error
	// Reported is the End of the last snapshot that an earlier process reported.
	Reported int64
	// Erasing is called before anything leaves history, which stays if it fails.
	Erasing func(Erasure) error

	// Base is what the store of a branch stands on.
	Base Base

	boot string // tests stand in for a restart of the machine
}

// A Store is safe for concurrent use. The process's umask must be 0, as modes
// are used as given.
type Store struct {
	Files    capture.Files      // reads the workspace as it is now
	Sharing  *beneath.Sharing   // knows of files that are in use beneath the mount
	Index    *index.Index       // lists snapshots
	History  *history.Reader    // reads the past
	Counts   *history.Counts    // sums up what snapshots changed
	GC       *gc.Collector      // keeps history small
	Baseline *baseline.Baseline // has the pre-images of changes that do not pass the mount
	Branches *branch.List

	bases       *history.Bases
	restorer    *restore.Restorer
	checker     *check.Checker
	chronicle   *chronicle.Chronicle
	recorder    *capture.Recorder
	checkpoints *capture.Checkpointer
	digests     *gc.Digester
}

// Open takes the history in a folder, and repairs what a crash left unfinished.
func Open(f *Folder, options Options) (_ *Store, recovered Recovery, err error) {
	if options.boot == "" {
		if options.boot, err = recovery.Boot(f); err != nil {
			return nil, recovered, err
		}
	}
	c, start, err := chronicle.Open(f, options.Reported, options.Base)
	if err != nil {
		return nil, recovered, err
	}
	rec := capture.New(c, options.boot)
	rec.Log.Strict.Store(options.Policy.Strict)
	c.Regenerable.Store(&options.Policy.Regenerable)
	s := &Store{Files: rec.Files(), Sharing: rec.Sharing, Index: c.Index, History: history.NewReader(rec), chronicle: c, recorder: rec}
	s.checkpoints = capture.NewCheckpointer(rec, options.Report)
	s.Baseline = baseline.New(rec, baselinePolicy(options.Policy))
	s.restorer = restore.New(rec, s.checkpoints, s.Baseline)
	if recovered, err = recovery.Run(rec, s.restorer, start); err != nil {
		return nil, recovered, errors.Join(err, c.Close())
	}
	rec.Baseline = s.Baseline
	s.Branches, s.bases = c.Branches, history.NewBases(s.History)
	s.Counts = history.NewCounts(s.History)
	s.GC = gc.New(rec, s.checkpoints, s.Baseline, options.Policy, options.Erasing)
	s.checker = check.New(rec, s.checkpoints, s.GC, s.Baseline, start, recovered.Crashed)
	s.digests = gc.NewDigester(s.GC)
	c.KeepReserve()
	c.Tasks.Go(s.Baseline.Preload)
	c.Tasks.Go(s.checkpointAfterChanges)
	c.Tasks.Go(s.checkpoints.IndexAfterTicks)
	return s, recovered, nil
}

// checkpointAfterChanges ticks while there is work, and sleeps when there is none.
func (s *Store) checkpointAfterChanges() {
	tasks, grown, failing := s.chronicle.Tasks, s.recorder.Log.Grown, false
	for tasks.Await(grown) && tasks.Sleep(capture.CheckpointPeriod) {
		s.chronicle.KeepReserve()
		err := s.checkpoints.Tick()
		s.GC.NoteGrowth()
		if err != nil {
			grown.Raise()
			if !failing {
				slog.Error("cannot put history on the disk; trying on", "cause", err)
			}
		}
		failing = err != nil
	}
}

// StartBackgroundWork takes digests, flushes and collects, until Close.
// It calls pressed when the pressure has changed.
func (s *Store) StartBackgroundWork(pressed func(Pressure)) {
	s.chronicle.Tasks.Go(s.digests.Run)
	s.chronicle.Tasks.Go(s.checkpoints.FlushAtPauses)
	s.GC.Start(pressed)
	s.recorder.Log.Grown.Raise() // for an index that has fallen behind
}

// Close ends the open snapshots, and puts everything on the disk. No other call
// may be running.
func (s *Store) Close() error {
	c, rec := s.chronicle, s.recorder
	c.Tasks.Stop()
	rec.Watcher.Wake()
	c.Tasks.Wait()
	c.KeepReserve()
	_ = rec.CatchUp() // EndAll meets the same failure
	if err := s.Baseline.Close(); err != nil {
		slog.Warn("the baseline is not current, so some changes before the next mount cannot be taken back", "cause", err)
	}
	err := rec.EndAll(nil)
	if err == nil && rec.Written() {
		s.digests.Finish()
		err = s.checkpoints.Flush()
	}
	s.Counts.Save()
	err = errors.Join(err, rec.Close(err == nil), s.Checkpoint())
	if _, failure := c.Index.Flush(index.Closing); failure != nil {
		slog.Warn("the index will be rebuilt at the next start", "cause", failure)
	}
	return errors.Join(err, rec.Watcher.Close(), c.Close())
}

// Change is the one way to change a file. Changes run one at a time. One that finds no
// room, or no descriptor, is called again if some can be had.
func (s *Store) Change(cause *Cause, change func(*Tx) error) error {
	err := s.recorder.Change(cause, change)
	if reserve.IsFull(err) && s.GC.Reclaim(err) {
		err = s.recorder.Change(cause, change)
	}
	if reserve.IsFull(err) {
		s.GC.NoteRefusal(err)
	}
	return err
}

// Begin opens the snapshot of a cause before its first change. No pause cuts it: it
// lasts until End, a mark or a rollback.
func (s *Store) Begin(cause *Cause) (id uint64, err error) { return s.recorder.Begin(cause) }

// End closes the snapshot of a cause, if one is open.
func (s *Store) End(cause *Cause) error { return s.recorder.End(cause) }

// Mark ends the open snapshots, and makes one that only names this moment.
func (s *Store) Mark(cause Cause, message string) (uint64, error) {
	s.Protect(nil)
	id, err := s.recorder.Mark(cause, message)
	if err != nil {
		return 0, err
	}
	return id, s.Checkpoint()
}

// Checkpoint puts history on the disk, and reports the snapshots that have closed.
func (s *Store) Checkpoint() error { return s.checkpoints.Checkpoint() }

// Rollback restores the past. If it fails part of the way, it takes back what it did.
func (s *Store) Rollback(request Rollback) (Outcome, error) {
	defer s.Protect(nil)
	return s.restorer.Rollback(request)
}

// Undo is like Rollback, and keeps other work. With ErrConflict, the outcome lists the conflicts.
func (s *Store) Undo(request Undo) (Outcome, error) {
	defer s.Protect(nil)
	return s.restorer.Undo(request)
}

// NoteMounts makes the filesystems that are now mounted inside the workspace a part of it.
// It comes before any change is captured.
func (s *Store) NoteMounts() error { return s.restorer.NoteMounts() }

// Check reads all of the store, and builds the index anew.
func (s *Store) Check() (Findings, error) { return s.checker.Check() }

// SetPolicy takes effect with the next change.
func (s *Store) SetPolicy(policy Policy) {
	s.recorder.Log.Strict.Store(policy.Strict)
	s.chronicle.Regenerable.Store(&policy.Regenerable)
	s.GC.SetPolicy(policy)
	s.Baseline.SetPolicy(baselinePolicy(policy))
}

func baselinePolicy(p Policy) baseline.Policy {
	return baseline.Policy{MaxFileSize: p.BaselineFileSize, MaxSize: p.BaselineSize, Regenerable: p.Regenerable}
}

// Protect returns once the baseline is current, if a process beneath the mount could destroy what it
// lacks, and the mount shows what such a process has done. It reports its progress in bytes, if progress is set.
func (s *Store) Protect(progress func(done, total int64)) {
	const patience = 5 * time.Second
	s.recorder.Watcher.AwaitSurvey()
	if !s.Sharing.Occupied() {
		return
	}
	if err := s.Baseline.Secure(progress); err != nil && !errors.Is(err, ErrClosed) {
		slog.Warn(`the baseline is not current; "parallax status" says what it lacks`, "cause", err)
	}
	s.AwaitInvalidation(patience)
}

// CatchUp records the changes that have not passed the mount, for a caller that is about to read history.
func (s *Store) CatchUp() error { return s.recorder.CatchUp() }

// Collect applies a policy now, packs all that it can, and gives the deleted files that are left their digests.
func (s *Store) Collect(policy Policy, request Request) (Collected, error) {
	_ = s.Baseline.Refresh() // or history's blobs may pass for the baseline's; on a full disk, the room comes first
	done, err := s.GC.Collect(policy, request)
	if err != nil || request.DryRun {
		return done, err
	}
	err = s.digests.CatchUp()
	done.After = s.Size()
	return done, err
}

// Size is about how much room history takes on the disk.
func (s *Store) Size() int64 { return s.chronicle.Size() }

// Scratch returns a new file in the store, which vanishes when it is closed.
func (s *Store) Scratch() (*os.File, error) { return s.chronicle.Folder.Scratch() }

// Watch records in history what other processes do to the files directly, until Close, and keeps
// the baseline for that. Nobody can reach the files of a branch so.
func (s *Store) Watch(w Watch) {
	if !s.chronicle.Tree.HasBase() {
		s.recorder.Watch(w)
		s.Baseline.Start()
	}
}

// AwaitInvalidation waits, up to a limit, until the kernel has been told of the changes that they have made.
func (s *Store) AwaitInvalidation(limit time.Duration) { s.recorder.Watcher.AwaitInvalidation(limit) }

// Unwatched says why such a change may go unnoticed, if it may.
func (s *Store) Unwatched() error { return s.recorder.Watcher.Unwatched() }

// WatchFolder refuses changes from now on while a part of the store is gone.
func (s *Store) WatchFolder() error {
	return s.chronicle.Folder.Monitor.Start(s.chronicle.Journal, s.chronicle.Blobs)
}

// Gone returns a GoneError if WatchFolder finds a part missing.
func (s *Store) Gone() error { return s.chronicle.Folder.Monitor.Check(true) }
