// Package inventory owns the list of pre-images that history needs, and why.
//
// It follows from the journal alone. Whatever else lies in the store may be erased.
package inventory

import (
	"cmp"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// An Item is a deleted file that the store holds, or a blob.
type Item struct {
	Since       int64  // the position of the record that needs it
	Time        int64  // about when that was written
	Snapshot    uint64 // that saved it
	Path        string // in the workspace, then
	Regenerable string // the folder that makes it so, if any; see Classify
	Size        int64  // on the disk; a blob that is shared counts for its latest use

	Held   string     // of a file
	Stamp  tree.Stamp // what it should have; zero if unknown
	Copy   bool       // it is not the inode that was deleted
	Packed bool       // blobs have its contents
	Sum    blobs.Ref  // the blob of its digest, if it has one

	Record int64 // of a blob: the position of the record that names it
	Blob   blobs.Ref
	Offset int64
	Length int64

	version int64 // the position of the record that began its deletion or capture
	gone    bool
}

func (item *Item) blobSize() int64 { return item.Blob.Span(item.Length).Len() }

// An Inventory is good for the records before End.
type Inventory struct {
	Items   []*Item  // by Since
	Dropped []string // held files that are to be gone
	Damage  []int64  // positions in the journal
	End     int64
}

type taker struct {
	Inventory
	time     int64
	held     map[string]*Item
	blobs    map[int64]*Item
	captures map[string]int64 // the first blobs of those that are open
}

// Take reads the journal between two positions. It leaves the sizes of files to the caller.
func Take(j *journal.Journal, from, to int64) (*Inventory, error) {
	t := &taker{captures: map[string]int64{}, held: map[string]*Item{}, blobs: map[int64]*Item{}}
	if err := j.Scan(from, to, t.add); err != nil {
		return nil, err
	}
	t.End = to
	slices.SortStableFunc(t.Items, func(a, b *Item) int { return cmp.Compare(a.Since, b.Since) })
	t.Remove(func(item *Item) bool { return item.gone })
	return &t.Inventory, nil
}

// Recount sets the sizes of the blobs, and returns that of all items.
func (v *Inventory) Recount() (total int64) {
	counted := map[int64]bool{}
	for _, item := range slices.Backward(v.Items) {
		switch {
		case item.Held != "":
		case counted[item.Blob.Pos]:
			item.Size = 0
		default:
			item.Size, counted[item.Blob.Pos] = item.blobSize(), true
		}
		total += item.Size
	}
	return total
}

// Repack puts the blobs of Blocks records in the place of held files, as packing them would.
func (v *Inventory) Repack(files map[string][]journal.Record) {
	var items []*Item
	for _, file := range v.Items {
		items = append(items, file)
		for _, r := range files[file.Held] {
			part := *file
			part.Held, part.Blob, part.Offset, part.Length = "", r.Blob, r.Offset, r.Length
			file.Size = 0
			if r.Blob != (blobs.Ref{}) {
				items = append(items, &part)
			}
		}
	}
	v.Items = items
}

func (t *taker) add(r *journal.Record) error {
	t.time = max(t.time, r.Time)
	if r.Voided {
		return nil
	}
	file := t.held[r.Path]
	switch r.Kind {
	case journal.Damage:
		t.Damage = append(t.Damage, r.Pos)
	case journal.Blocks:
		t.addBlob(r, file)
	case journal.Remove:
		t.addFile(r, r.Path)
	case journal.Rename:
		t.addFile(r, r.Other)
		file.drop() // it is back in the workspace
	case journal.Attrs:
		if file != nil {
			file.Packed, file.Sum = file.Packed || r.Snapshot == 0, blobs.Ref{}
		}
		delete(t.captures, r.Path)
	case journal.Seal:
		delete(t.captures, r.Path)
		if file != nil {
			file.Stamp = r.Stamp
		}
	case journal.Summed:
		if file != nil {
			file.Sum = r.Blob
		}
	case journal.Unflushed:
		if file != nil {
			file.Stamp, file.Sum = tree.Stamp{}, blobs.Ref{}
		}
	case journal.Cooled:
		if item := t.blobs[r.Offset]; item != nil {
			item.Blob = r.Blob
		}
	case journal.Dropped:
		if r.Path == "" {
			t.blobs[r.Offset].drop()
		} else {
			file.drop()
			t.Dropped = append(t.Dropped, r.Path)
		}
	}
	return nil
}

func (item *Item) drop() {
	if item != nil {
		item.gone = true
	}
}

func (t *taker) newItem(r *journal.Record, path string) *Item {
	item := &Item{Since: r.Pos, Time: t.time, Snapshot: r.Snapshot, Path: path, version: r.Pos}
	t.Items = append(t.Items, item)
	return item
}

func (t *taker) addFile(r *journal.Record, path string) {
	if journal.IsHeld(r.Heir) {
		item := t.newItem(r, path)
		item.Held, item.Stamp, t.held[r.Heir] = r.Heir, r.Stamp, item
		item.Copy = r.Stamp == tree.Stamp{} && cmp.Or(r.Victim, r.Mode) == unix.S_IFREG
	}
}

// addBlob counts the bytes of a held file as part of that file.
func (t *taker) addBlob(r *journal.Record, file *Item) {
	if r.Blob == (blobs.Ref{}) || file == nil && journal.IsHeld(r.Path) {
		return
	}
	item := t.newItem(r, r.Path)
	if file != nil {
		item.Since, item.Snapshot, item.Path, item.version = file.Since, file.Snapshot, file.Path, file.version
	} else {
		item.version = cmp.Or(t.captures[r.Path], r.Pos)
		t.captures[r.Path] = item.version
	}
	item.Record, item.Blob, item.Offset, item.Length, t.blobs[r.Pos] = r.Pos, r.Blob, r.Offset, r.Length, item
}

// Remove takes items off the list, and returns them.
func (v *Inventory) Remove(unwanted func(*Item) bool) (removed []*Item) {
	v.Items = slices.DeleteFunc(v.Items, func(item *Item) bool {
		if !unwanted(item) {
			return false
		}
		removed = append(removed, item)
		return true
	})
	v.Recount()
	return removed
}

// Unused returns the stretches of the blobs, up to position end, that no item needs, and that are not needed otherwise.
func (v *Inventory) Unused(end int64, needed ...spans.Span) []spans.Span {
	for _, item := range v.Items {
		if item.Held == "" {
			needed = append(needed, item.Blob.Span(item.Length))
		} else if item.Sum != (blobs.Ref{}) {
			needed = append(needed, item.Sum.Span(blobs.SumSize))
		}
	}
	slices.SortFunc(needed, func(a, b spans.Span) int { return cmp.Compare(a.Start, b.Start) })
	var set spans.Set
	for _, span := range needed {
		set.Add(span)
	}
	return set.Missing(spans.Span{End: end})
}

// Altered reports whether a held file, which is as st says, is not as the journal does.
func (item *Item) Altered(st *syscall.Stat_t) bool {
	return item.Stamp != tree.Stamp{} && !item.Stamp.Loose().Matches(tree.Stamp{Size: st.Size, Mtime: st.Mtim.Nano(), Ino: st.Ino})
}
