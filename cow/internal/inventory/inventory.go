// Package inventory owns the list of pre-images that history needs, and why.
//
// It follows from the journal alone. Whatever else lies in the store may be erased.
package inventory

import (
	"cmp"
	"slices"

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
	Path        string // in the workspace, then
	Regenerable string // the folder that makes it so, if any
	Size        int64  // on the disk; a blob that is shared counts for its latest use

	Held   string     // of a file
	Stamp  tree.Stamp // what it should have; zero if unknown
	Copy   bool       // it is not the inode that was deleted
	Packed bool       // blobs have its contents
	Sum    blobs.Ref  // the blob of its digest, if it has one

	Record int64 // of a blob: the position of the record that names it
	Blob   blobs.Ref
	Length int64

	gone bool
}

// An Inventory is good for the records before End.
type Inventory struct {
	Items   []*Item  // by Since
	Dropped []string // held files that are to be gone
	Damage  []int64  // positions in the journal
	End     int64
}

type taker struct {
	Inventory
	time  int64
	held  map[string]*Item
	blobs map[int64]*Item
	origins
}

// Take reads the journal between two positions. It leaves the sizes of files to the caller.
func Take(j *journal.Journal, from, to int64, regenerable []string) (*Inventory, error) {
	t := &taker{origins: newOrigins(regenerable), held: map[string]*Item{}, blobs: map[int64]*Item{}}
	if err := j.Scan(from, to, t.add); err != nil {
		return nil, err
	}
	t.End = to
	t.Remove(func(item *Item) bool { return item.gone })
	slices.SortStableFunc(t.Items, func(a, b *Item) int { return cmp.Compare(a.Since, b.Since) })
	counted := map[int64]bool{}
	for _, item := range slices.Backward(t.Items) {
		if item.Held == "" && !counted[item.Blob.Pos] {
			item.Size, counted[item.Blob.Pos] = item.Blob.Span(item.Length).Len(), true
		}
	}
	return &t.Inventory, nil
}

func (t *taker) add(r *journal.Record) error {
	if t.time = max(t.time, r.Time); r.Voided {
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
		if r.Mode == unix.S_IFDIR {
			t.removeDir(r.Path)
		}
	case journal.Link:
		t.share(r.Other, r.Path)
	case journal.Rename:
		t.addFile(r, r.Other)
		t.move(r, r.Path, r.Other)
		file.drop() // it is back in the workspace
	case journal.Exchange:
		t.move(r, r.Path, r.Other)
		t.move(r, r.Other, r.Path)
	case journal.Attrs:
		if file != nil {
			file.Packed, file.Sum = file.Packed || r.Snapshot == 0, blobs.Ref{}
		}
		t.noteLinks(r.Path, r.Stamp.Links)
	case journal.Seal:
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
	item := &Item{Since: r.Pos, Time: t.time, Path: path, Regenerable: t.regenerable(path)}
	t.Items = append(t.Items, item)
	return item
}

func (t *taker) addFile(r *journal.Record, path string) {
	if journal.IsHeld(r.Heir) {
		item := t.newItem(r, path)
		item.Held, item.Stamp, t.held[r.Heir] = r.Heir, r.Stamp, item
		item.Copy = r.Stamp == tree.Stamp{} && cmp.Or(r.Victim, r.Mode) == unix.S_IFREG
	} else if r.Heir != "" {
		t.share(path, r.Heir)
	}
}

// addBlob counts the bytes of a held file as part of that file.
func (t *taker) addBlob(r *journal.Record, file *Item) {
	if r.Blob == (blobs.Ref{}) || file == nil && journal.IsHeld(r.Path) {
		return
	}
	item := t.newItem(r, r.Path)
	if file != nil {
		item.Since, item.Path, item.Regenerable = file.Since, file.Path, file.Regenerable
	} else if t.linked[r.Path] {
		item.Regenerable = ""
	}
	item.Record, item.Blob, item.Length, t.blobs[r.Pos] = r.Pos, r.Blob, r.Length, item
}

func (t *taker) move(r *journal.Record, from, to string) {
	inside := ""
	if r.Mode == unix.S_IFDIR || r.Kind == journal.Exchange {
		inside = "/x"
	}
	precious := t.holding[from] || r.Flags&journal.Fresh == 0 && t.regenerable(from+inside) == ""
	if file := t.held[from]; journal.IsHeld(from) {
		precious = file != nil && file.Regenerable == ""
	}
	if precious {
		t.arrive(to, inside)
	}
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
	return removed
}

// Unused returns the stretches of the blobs, up to position end, that no item needs.
func (v *Inventory) Unused(end int64) []spans.Span {
	var needed []spans.Span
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
