package index

import (
	"slices"

	"parallax/cow/internal/journal"
)

// An OutsideChange is the net change to a path beneath the mount.
type OutsideChange struct {
	Path          string
	Before, After bool // whether it was there
	Folder        bool
}

// Outside adds up the Outside records of one snapshot. The zero value is ready.
type Outside struct {
	changes []OutsideChange
	index   map[string]int
}

// Add takes the next record.
func (o *Outside) Add(r *journal.Record) {
	i, known := o.index[r.Path]
	if !known {
		if o.index == nil {
			o.index = map[string]int{}
		}
		i = len(o.changes)
		o.index[r.Path] = i
		o.changes = append(o.changes, OutsideChange{Path: r.Path, Before: r.Flags&journal.Appeared == 0})
	}
	o.changes[i].After, o.changes[i].Folder = r.Flags&journal.Vanished == 0, r.Flags&journal.Folder != 0
}

// Changes leaves out what came and went. They are in the order of their first records.
func (o *Outside) Changes() []OutsideChange {
	return slices.DeleteFunc(slices.Clone(o.changes), func(c OutsideChange) bool { return !c.Before && !c.After })
}
