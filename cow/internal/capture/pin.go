package capture

import (
	"slices"

	"parallax/cow/internal/tree"
)

// A Pin is the workspace and its journal at one moment, which later changes leave as it is.
// Its user holds Erasing, or else gc's lock.
type Pin struct {
	Tree   *tree.Pin
	End    int64 // of the journal
	LastID uint64

	Writing    bool // this process has written to the journal
	Incomplete bool // a change beneath the mount may have left no record
}

// Pin holds up changes only for a moment.
func (r *Recorder) Pin() (pin Pin, err error) {
	r.Reserve.ReleaseIfFull()
	if err := r.sealInBatches(everyCapture); err != nil {
		return pin, err
	}
	err = r.Paused(func() (err error) {
		if err := r.NoticeOutside(); err != nil {
			return err
		}
		pin, err = r.PinPaused()
		return err
	})
	return pin, err
}

// PinPaused is Pin for a caller that holds the write lock.
//
// It seals the open captures, or a reader would take their latest writes for someone else's.
// It also begins an epoch, so that all that the pin needs is saved before it changes.
func (r *Recorder) PinPaused() (pin Pin, err error) {
	err = r.Tree.Locked(func() error {
		if err := r.captures.sealIf(everyCapture); err != nil {
			return err
		}
		if pin.End, err = r.Log.End(); err != nil {
			return err
		}
		r.captures.epoch++
		pin.Tree, pin.LastID, pin.Writing, pin.Incomplete = r.Tree.Pin(), r.Index.LastID(), r.Log.began, r.Watcher.Incomplete()
		return nil
	})
	return pin, err
}

// sealInBatches lets changes pass in between, and leaves at most a batch for the caller to
// seal. Only writers that outrun it leave more.
func (r *Recorder) sealInBatches(due func(*capture) bool) error {
	const batchSize, rounds = 256, 8
	for range rounds {
		var inodes []*tree.Inode
		err := r.Tree.Locked(func() error {
			for n, c := range r.captures.unsealed {
				if due(c) {
					inodes = append(inodes, n)
				}
			}
			return nil
		})
		if err != nil || len(inodes) <= batchSize {
			return err
		}
		for batch := range slices.Chunk(inodes, batchSize) {
			err := r.Exclusive(func() (err error) {
				for i := 0; i < len(batch) && err == nil; i++ {
					err = r.captures.seal(batch[i], tolerably)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
