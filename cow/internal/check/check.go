// Package check owns the search for damage in a store.
package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"parallax/cow/internal/baseline"
	"parallax/cow/internal/blobs"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/gc"
	"parallax/cow/internal/index"
	"parallax/cow/internal/inventory"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// Findings are what Check has found.
type Findings struct {
	Snapshots []index.Snapshot // the closed ones, as the journal has them
	First     uint64           // the oldest that has not been pruned
	Last      uint64           // up to which Snapshots should have them all
	PreImages int
	Faults    []string
	Mended    []string
}

// A Checker is safe for concurrent use.
type Checker struct {
	*chronicle.Chronicle
	rec         *capture.Recorder
	checkpoints *capture.Checkpointer
	gc          *gc.Collector
	baseline    *baseline.Baseline

	found Findings // at the start, for the next Check; gc's lock guards it
}

// New takes what the start of the store has found.
func New(rec *capture.Recorder, checkpoints *capture.Checkpointer, collector *gc.Collector, base *baseline.Baseline, start index.Start, crashed bool) *Checker {
	c := &Checker{Chronicle: rec.Chronicle, rec: rec, checkpoints: checkpoints, gc: collector, baseline: base}
	if start.Cut {
		c.found.Faults = []string{"the journal had lost the end that it was closed with"}
	}
	if start.Unreadable && !crashed {
		c.found.Mended = []string{index.ErrDamaged.Error()}
	}
	return c
}

// Check reads all of the journal, the blobs and each held file, and builds the
// index anew.
func (c *Checker) Check() (f Findings, err error) {
	err = c.gc.Paused(func() error {
		f, err = c.check()
		return err
	})
	return f, err
}

func (c *Checker) check() (f Findings, err error) {
	f, c.found = c.found, Findings{}
	began := time.Now().Add(-past.ClockTick)
	err = c.rec.EndAll(func() error {
		f.Last = c.Index.LastID()
		return nil
	})
	if err != nil {
		return f, err
	}
	k, err := c.gc.TakeSurvey(false)
	if err != nil {
		return f, err
	}
	if c.Folder.Marred {
		f.Faults = append(f.Faults, fmt.Sprintf("%s was damaged, and has been written again", folder.FormatFile))
		if err := c.Folder.SetID(c.Folder.ID); err != nil {
			return f, err
		}
	}
	if k.Floor.Damaged {
		f.Faults = append(f.Faults, fmt.Sprintf("%s does not say where the journal begins", folder.FloorFile))
	}
	for _, pos := range k.Damage {
		f.Faults = append(f.Faults, fmt.Sprintf("the journal is damaged at position %d", pos))
	}
	missing, err := c.checkItems(k, began, &f)
	if err != nil {
		return f, err
	}
	if len(missing) > 0 { // unless a rollback has fetched them meanwhile
		later, err := c.gc.TakeSurvey(false)
		if err != nil {
			return f, err
		}
		for _, item := range later.Items {
			if missing[item.Held] {
				f.Faults = append(f.Faults, fmt.Sprintf("the deleted file %q is missing from the store", item.Path))
			}
		}
	}
	faults, err := c.baseline.Check()
	if err != nil {
		return f, err
	}
	f.Faults = slices.Concat(f.Faults, faults, c.checkBranches(k))
	return f, c.checkIndex(k, &f)
}

func (c *Checker) checkItems(k *gc.Survey, began time.Time, f *Findings) (missing map[string]bool, err error) {
	missing, f.PreImages = map[string]bool{}, len(k.Items)
	for _, item := range k.Items {
		switch st := k.Files[item.Held]; {
		case c.Tasks.Stopping():
			return nil, tree.ErrClosed
		case item.Held == "":
			if err := c.checkBlob(item, f); err != nil {
				return nil, err
			}
		case st == nil && !item.Packed:
			missing[item.Held] = true
		case st == nil:
		case st.Ctim.Nano() < began.UnixNano() && item.Altered(st): // a later change may be through a descriptor
			f.Faults = append(f.Faults, fmt.Sprintf("the deleted file %q has been written to in the store", item.Path))
		default:
			if err := c.Held.Check(item.Held, item.Sum); errors.Is(err, blobs.ErrDamaged) {
				f.Faults = append(f.Faults, fmt.Sprintf("the deleted file %q is damaged in the store", item.Path))
			} else if err != nil {
				return nil, fmt.Errorf("read the deleted file %q: %w", item.Path, err)
			}
		}
	}
	return missing, nil
}

func (c *Checker) checkBlob(item *inventory.Item, f *Findings) error {
	_, err := c.Blobs.Get(item.Blob, item.Length)
	if errors.Is(err, blobs.ErrDamaged) {
		f.Faults = append(f.Faults, fmt.Sprintf("saved contents of %q are damaged", item.Path))
		return nil
	}
	return err
}

func (c *Checker) checkIndex(k *gc.Survey, f *Findings) error {
	closed, err := index.Read(c.Journal, k.Floor.Pos, k.End)
	if err != nil {
		return err
	}
	f.Snapshots, f.First = closed, k.Floor.First
	if err := c.checkpoints.Checkpoint(); err != nil {
		return err
	}
	wrong, err := c.Index.Rebuild(closed)
	if wrong != nil {
		f.Mended = append(f.Mended, wrong.Error())
	}
	return err
}
