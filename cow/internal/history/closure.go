package history

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

var errTooWide = errors.New("too much of history bears on those paths")

// Each round follows the renames one step further. A directory that was moved into its
// successor would give new names without end.
const maxRounds = 32

// A closure gathers the records that bear on some paths. Every name that a record gives to one of
// their files joins it, whenever that was, so it may have more records than it needs but never fewer.
type closure struct {
	journal *journal.Journal
	pin     *tree.Pin
	search  *index.Search
	budget  int // of names and records

	// Of a whole path, all records count, and those of the paths below it. Of a directory on
	// the way to one, only its own do.
	whole, way map[string]bool
	partners   map[string][]string // the other names that each directory has had
	unasked    []string            // of the index
	unlinked   []string            // whole paths that have not been searched for hard links

	records map[int64]*journal.Record
}

func (c *closure) covers(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if c.whole[name] {
			return true
		}
	}
	return false
}

func (c *closure) addWhole(name string) {
	switch {
	case name == ".":
		c.budget = -1
	case name != "" && !c.covers(name):
		c.whole[name], c.unasked, c.unlinked = true, append(c.unasked, name), append(c.unlinked, name)
		c.budget--
		c.addWay(path.Dir(name))
	}
}

func (c *closure) addWay(dir string) {
	if dir != "" && !journal.IsHeld(dir) && !c.way[dir] && !c.covers(dir) {
		c.way[dir], c.unasked = true, append(c.unasked, dir)
		c.budget--
		c.addWay(path.Dir(dir))
	}
}

// addChange takes a record whose own path matters, unless it is only that of a directory that stays.
func (c *closure) addChange(r *journal.Record) error {
	if r.Kind == journal.Attrs && r.Attrs.Type() == unix.S_IFDIR {
		c.addWay(r.Path)
	} else {
		c.addWhole(r.Path)
	}
	c.budget--
	return c.add(r)
}

// add takes a record, and the other names that it has.
func (c *closure) add(r *journal.Record) error {
	c.records[r.Pos] = r
	former, err := index.FormerName(c.journal, r)
	switch {
	case former != "":
		c.pair(r.Path, former)
	case r.Kind == journal.Exchange || r.Kind == journal.Rename && r.Mode == unix.S_IFDIR:
		c.pair(r.Path, r.Other)
	case r.Other+r.Heir+r.Origin.Held != "":
		for _, name := range []string{r.Path, r.Other, r.Heir, r.Origin.Held} {
			c.addWhole(name)
		}
	}
	return err
}

func (c *closure) pair(a, b string) {
	if a != b && !slices.Contains(c.partners[a], b) {
		c.partners[a], c.partners[b] = append(c.partners[a], b), append(c.partners[b], a)
	}
}

// followDirectories gives each name the others that it has had through a directory above it.
func (c *closure) followDirectories() {
	if len(c.partners) == 0 {
		return
	}
	for dir, partners := range c.partners {
		if c.covers(dir) {
			for _, partner := range partners {
				c.addWhole(partner)
			}
		}
	}
	follow := func(names map[string]bool, add func(string)) {
		for _, name := range slices.Collect(maps.Keys(names)) {
			for dir := name; dir != "." && dir != "/" && c.budget >= 0; dir = path.Dir(dir) {
				for _, partner := range c.partners[dir] {
					add(partner + strings.TrimPrefix(name, dir))
				}
			}
		}
	}
	follow(c.whole, c.addWhole)
	follow(c.way, c.addWay)
}

// complete goes on until no record and no hard link gives a new name.
func (c *closure) complete() error {
	for round := 0; round < maxRounds && c.budget >= 0; round++ {
		var err error
		switch {
		case len(c.unlinked) > 0 && (round == 0 || len(c.unasked) == 0):
			c.search.Close() // the tree has a lock
			err = c.followLinks()
		case len(c.unasked) > 0:
			err = c.ask()
		default:
			return nil
		}
		if err != nil {
			return err
		}
		c.followDirectories()
	}
	return errTooWide
}

func (c *closure) ask() error {
	names := c.unasked
	c.unasked = nil
	lists, err := c.search.Find(names, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !c.whole[name] }))
	if err != nil {
		return err
	}
	var positions []int64
	for _, list := range lists {
		for _, m := range list {
			positions = append(positions, m.Pos)
		}
	}
	return c.read(positions)
}

// read adds the records at some positions.
func (c *closure) read(positions []int64) error {
	positions = slices.DeleteFunc(positions, func(pos int64) bool { return c.records[pos] != nil })
	slices.Sort(positions)
	positions = slices.Compact(positions)
	c.budget -= len(positions)
	if c.budget < 0 {
		return errTooWide
	}
	records, err := c.journal.Pick(positions)
	for i := 0; i < len(records) && err == nil; i++ {
		err = c.add(records[i])
	}
	return err
}

// followLinks adds the other names that the files have now. No record need tell of a link that is older than history.
func (c *closure) followLinks() error {
	names := c.unlinked
	c.unlinked = nil
	for _, name := range names {
		top, bases := c.pin.Split(name)
		if err := c.followLinksAt(top, bases[0], bases[1:]); err != nil {
			return err
		}
	}
	return nil
}

// followLinksAt goes down from a name in dir by the rest of a path, and then to all that is below.
func (c *closure) followLinksAt(dir *tree.Inode, base string, rest []string) error {
	var st unix.Stat_t
	n, err := c.pin.Lookup(tree.Name{Dir: dir, Base: base}, &st)
	if tree.IsGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer c.pin.Release(n)
	switch {
	case n.IsDir() && len(rest) > 0:
		return c.followLinksAt(n, rest[0], rest[1:])
	case n.IsDir():
		return c.followLinksIn(n)
	case len(rest) > 0 || c.pin.Links(&st) == 1:
		return nil
	}
	names, err := c.pin.AllNames(n, c.pin.Links(&st))
	for _, name := range names {
		c.addWhole(c.pin.PathOf(name))
	}
	return err
}

func (c *closure) followLinksIn(dir *tree.Inode) error {
	bases, err := c.pin.List(dir)
	c.budget -= len(bases)
	if c.budget < 0 {
		return errTooWide
	}
	for i := 0; i < len(bases) && err == nil; i++ {
		err = c.followLinksAt(dir, bases[i], nil)
	}
	return err
}

// addContext adds what a view needs to judge the records since from: the gaps, the fates of their
// bytes, the ends of their snapshots, the next look at each directory, and the end of each epoch.
func (c *closure) addContext(from int64) error {
	if err := c.addGapsAndFates(); err != nil {
		return err
	}
	var listings []string
	for dir := range c.way {
		listings = append(listings, index.Listings(dir))
	}
	for _, names := range [][]string{listings, {index.Begins}} { // a listing has an epoch too
		moments := append([]int64{from}, slices.Sorted(maps.Keys(c.records))...)
		next, err := c.search.Next(names, moments)
		if err != nil {
			return err
		}
		if err := c.read(next); err != nil {
			return err
		}
	}
	makers := map[uint64]bool{}
	for _, r := range c.records {
		if r.Kind == journal.Create || r.Kind == journal.Rename && journal.IsHeld(r.Path) {
			makers[r.Snapshot] = true
		}
	}
	ids := slices.Sorted(maps.Keys(makers))
	slices.Reverse(ids)
	ends, err := c.search.Ends(ids)
	if err != nil {
		return err
	}
	return c.read(append(ends, from))
}

func (c *closure) addGapsAndFates() error {
	names := map[string]bool{index.Always: true}
	for pos, r := range c.records {
		if r.Kind == journal.Blocks {
			names[index.Fates(pos)] = true
		}
	}
	lists, err := c.search.Find(slices.Collect(maps.Keys(names)), nil)
	if err != nil {
		return err
	}
	var positions []int64
	for name, list := range lists {
		for _, m := range list {
			if name == index.Always || c.records[m.Ref] != nil {
				positions = append(positions, m.Pos)
			}
		}
	}
	return c.read(positions)
}
