package inventory

import (
	"path"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
)

// A Judge returns the regenerable folder that a path lay in when a snapshot began, or "".
type Judge func(snapshot uint64, name string, isDir bool) string

// origins tells what a tool can make again from what only lies in such a tool's folder.
// In doubt, a file is precious.
type origins struct {
	judge    Judge
	imported map[string]bool // something precious was moved or linked there
	holding  map[string]bool // directories with such a path below them
	carried  map[string]bool // such directories after a move, whose precious paths are no longer known
	linked   map[string]bool // files with further names, which may be anywhere

	folders map[int64]string  // the verdicts, by the position of a record
	held    map[string]string // and by held file
}

// Classify reads the journal from a position on, and says of each item whether it is regenerable.
func (v *Inventory) Classify(j *journal.Journal, from int64, judge Judge) error {
	o := &origins{
		judge: judge, imported: map[string]bool{}, holding: map[string]bool{}, carried: map[string]bool{}, linked: map[string]bool{},
		folders: map[int64]string{}, held: map[string]string{},
	}
	if err := j.Scan(from, v.End, o.add); err != nil {
		return err
	}
	for _, item := range v.Items {
		item.Regenerable = o.folders[item.Since]
	}
	return nil
}

func (o *origins) add(r *journal.Record) error {
	if r.Voided {
		return nil
	}
	switch r.Kind {
	case journal.Attrs:
		delete(o.linked, r.Path)
		if r.Stamp.Links > 1 {
			o.linked[r.Path] = true
		}
	case journal.Blocks:
		if !journal.IsHeld(r.Path) && !o.linked[r.Path] {
			o.note(r, r.Path)
		}
	case journal.Remove:
		o.retire(r, r.Path)
	case journal.Link:
		o.share(r, r.Other, r.Path)
	case journal.Rename:
		o.retire(r, r.Other)
		o.move(r, r.Path, r.Other)
	case journal.Exchange:
		o.move(r, r.Path, r.Other)
		o.move(r, r.Other, r.Path)
	}
	return nil
}

// regenerable is the judge's verdict, unless the path may have come from elsewhere.
func (o *origins) regenerable(r *journal.Record, name string, isDir bool) string {
	folder := o.judge(r.Snapshot, name, isDir)
	for dir := name; folder != "" && dir != "."; dir = path.Dir(dir) {
		if o.carried[dir] || o.imported[dir] && len(dir) >= len(folder) {
			return ""
		}
	}
	return folder
}

func (o *origins) note(r *journal.Record, name string) {
	if folder := o.regenerable(r, name, false); folder != "" {
		o.folders[r.Pos], o.held[r.Heir] = folder, folder
	}
}

// retire is for what loses its name to r.
func (o *origins) retire(r *journal.Record, name string) {
	switch {
	case journal.IsHeld(r.Heir):
		o.note(r, name)
	case r.Heir != "":
		o.share(r, name, r.Heir)
	case r.Kind == journal.Remove && r.Mode == unix.S_IFDIR:
		delete(o.imported, name)
		delete(o.holding, name)
		delete(o.carried, name)
	}
}

func (o *origins) move(r *journal.Record, from, to string) {
	switch {
	case journal.IsHeld(from):
		if o.held[from] == "" {
			o.arrive(to)
		}
	case o.holding[from] || o.carried[from]:
		o.carried[to] = true
		o.arrive(to)
	case r.Flags&journal.Fresh == 0 && o.regenerable(r, from, r.Mode == unix.S_IFDIR) == "":
		o.arrive(to)
	}
}

// share notes that two names lead to one file.
func (o *origins) share(r *journal.Record, name, other string) {
	if o.regenerable(r, name, false) == "" {
		o.arrive(other)
	}
}

// arrive notes that something precious is now at name.
func (o *origins) arrive(name string) {
	o.imported[name] = true
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		o.holding[dir] = true
	}
}
