package cow

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/inventory"
	"parallax/cow/internal/ledger"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// Findings are what Check has found.
type Findings struct {
	Snapshots []Snapshot // the closed ones, as the journal has them
	First     uint64     // the oldest that has not been pruned
	Last      uint64     // up to which Snapshots should have them all
	PreImages int
	Faults    []string
	Mended    []string
}

// Check reads all of the journal, the blobs and each held file, and builds the
// index anew.
func (s *Store) Check() (f Findings, err error) {
	s.reserve.releaseIfFull()
	s.tending.Lock()
	defer s.tending.Unlock()
	f, s.found = s.found, Findings{}
	began := time.Now().Add(-past.ClockTick)
	err = s.exclusively(func() error {
		f.Last = s.LastID()
		return s.endAll()
	})
	if err != nil {
		return f, err
	}
	k, err := s.takeStock(false)
	if err != nil {
		return f, err
	}
	if s.folder.marred {
		f.Faults = append(f.Faults, fmt.Sprintf("%s was damaged, and has been written again", formatFile))
		if err := s.folder.SetID(s.folder.ID); err != nil {
			return f, err
		}
	}
	if k.floor.damaged {
		f.Faults = append(f.Faults, fmt.Sprintf("%s does not say where the journal begins", floorFile))
	}
	for _, pos := range k.Damage {
		f.Faults = append(f.Faults, fmt.Sprintf("the journal is damaged at position %d", pos))
	}
	missing, err := s.checkItems(k, began, &f)
	if err != nil {
		return f, err
	}
	if len(missing) > 0 { // unless a rollback has fetched them meanwhile
		later, err := s.takeStock(false)
		if err != nil {
			return f, err
		}
		for _, item := range later.Items {
			if missing[item.Held] {
				f.Faults = append(f.Faults, fmt.Sprintf("the deleted file %q is missing from the store", item.Path))
			}
		}
	}
	return f, s.checkIndex(k, &f)
}

func (s *Store) checkItems(k *stock, began time.Time, f *Findings) (missing map[string]bool, err error) {
	missing, f.PreImages = map[string]bool{}, len(k.Items)
	for _, item := range k.Items {
		switch st := k.files[item.Held]; {
		case s.stopping():
			return nil, ErrClosed
		case item.Held == "":
			if err := s.checkBlob(item, f); err != nil {
				return nil, err
			}
		case st == nil && !item.Packed:
			missing[item.Held] = true
		case st == nil:
		case st.Ctim.Nano() < began.UnixNano() && altered(item, st): // a later change may be through a descriptor
			f.Faults = append(f.Faults, fmt.Sprintf("the deleted file %q has been written to in the store", item.Path))
		default:
			if err := s.checkHeld(item.Held, item.Sum); errors.Is(err, blobs.ErrDamaged) {
				f.Faults = append(f.Faults, fmt.Sprintf("the deleted file %q is damaged in the store", item.Path))
			} else if err != nil {
				return nil, fmt.Errorf("read the deleted file %q: %w", item.Path, err)
			}
		}
	}
	return missing, nil
}

// altered reports whether a held file is not as the journal says.
func altered(item *inventory.Item, st *syscall.Stat_t) bool {
	return item.Stamp != tree.Stamp{} && !item.Stamp.Loose().Matches(tree.Stamp{Size: st.Size, Mtime: st.Mtim.Nano(), Ino: st.Ino})
}

func (s *Store) checkBlob(item *inventory.Item, f *Findings) error {
	_, err := s.blobs.Get(item.Blob, item.Length)
	if errors.Is(err, blobs.ErrDamaged) {
		f.Faults = append(f.Faults, fmt.Sprintf("saved contents of %q are damaged", item.Path))
		return nil
	}
	return err
}

func (s *Store) checkIndex(k *stock, f *Findings) error {
	closed, err := ledger.Read(s.journal, k.floor.Pos, k.End)
	if err != nil {
		return err
	}
	f.Snapshots, f.First = exportSnapshots(closed), k.floor.First
	if err := s.Settle(); err != nil {
		return err
	}
	s.settling.Lock()
	defer s.settling.Unlock()
	wrong, err := s.ledger.Rebuild(closed)
	if wrong != nil {
		f.Mended = append(f.Mended, wrong.Error())
	}
	return err
}
