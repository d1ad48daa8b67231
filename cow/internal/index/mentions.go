package index

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/wire"
)

// Each path has a list of the records that mention it. These lists have the records that are
// about no path. No path has two slashes in a row.
const (
	Begins = "//begins"
	// Always has what bears on any path: doubts, and the dated records on both sides of
	// each time in which the store was not open.
	Always = "//always"

	damage   = "//damage"   // which may hide any record, and be mended later
	restores = "//restores" // the Begin of each rollback and undo
)

// Listings names the list of the attributes that a directory had before it gained or lost a name.
// They are many, and are kept apart from its other records, as if they were of a path below it.
func Listings(dir string) string { return dir + "//" }

// Fates names a list that has what became of the bytes of the record at pos, and of its neighbours.
func Fates(pos int64) string { return fmt.Sprintf("//fates/%x", pos>>16) }

func sessionList(session string) string { return clip("//session/" + session) }
func markList(message string) string    { return clip("//mark/" + message) }

// Names are cut to this length, as badger's keys have a limit. Those that are as long share lists.
const maxName = 512

func clip(name string) string { return name[:min(len(name), maxName)] }

// A Role says what a record means for the path that it mentions. The numbers are stored.
type Role uint8

// The roles.
const (
	Detail Role = 0
	Change Role = 1 // its author meant to change the path
	TwoWay Role = 2 // a rename, an exchange or a link, which has another path
)

// A Mention is an entry in a list.
type Mention struct {
	Pos  int64
	Ref  int64 // the record's snapshot; in Fates, the position of the earlier record
	Role Role
}

// ByPosition orders mentions.
func ByPosition(a, b Mention) int { return cmp.Compare(a.Pos, b.Pos) }

// A part of a list is stored as the differences between its numbers.
type part []Mention

func (p *part) Fields(c *wire.Codec) {
	var last Mention
	wire.List(c, (*[]Mention)(p), func(c *wire.Codec, m *Mention) {
		pos, ref := m.Pos-last.Pos, m.Ref-last.Ref
		wire.Int(c, &pos)
		wire.Int(c, &ref)
		wire.Uint(c, &m.Role)
		m.Pos, m.Ref = last.Pos+pos, last.Ref+ref
		last = *m
	})
}

// A lister makes the lists of a stretch of the journal.
type lister struct {
	journal *journal.Journal
	lists   map[string][]Mention
	dated   place // the last dated record so far
}

func (x *Index) newLister(dated place) *lister {
	return &lister{journal: x.journal, lists: map[string][]Mention{}, dated: dated}
}

func (l *lister) note(name string, m Mention) {
	if name != "" {
		name = clip(name)
		l.lists[name] = append(l.lists[name], m)
	}
}

// noteGap is called where the process that wrote the last dated record may have stopped.
func (l *lister) noteGap() {
	if l.dated.Frame != "" {
		l.note(Always, Mention{Pos: l.dated.Pos})
	}
}

func (l *lister) add(r *journal.Record) error {
	if r.Voided {
		return nil
	}
	m := Mention{Pos: r.Pos, Ref: int64(r.Snapshot)}
	switch r.Kind {
	case journal.Opened:
		l.noteGap()
		l.note(Always, m)
	case journal.Damage:
		l.note(damage, m)
	case journal.Doubt:
		l.note(Always, m)
	case journal.Begin, journal.Relabel:
		l.addCause(r, m)
	case journal.Lend:
		l.note(r.Path, m)
	}
	if r.Time != 0 {
		l.dated = place{r.Pos, string(r.Frame)}
	}
	if r.Kind < journal.Attrs {
		return nil
	}
	return l.addPaths(r, m)
}

func (l *lister) addCause(r *journal.Record, m Mention) {
	l.note(sessionList(r.Cause.Session), m)
	if r.Kind == journal.Begin {
		l.note(Begins, m)
	}
	if kind := Kind(r.Cause.Kind); kind == KindMark {
		l.note(markList(r.Cause.Message), m)
	} else if kind.Restores() {
		l.note(restores, m)
	}
}

func (l *lister) addPaths(r *journal.Record, m Mention) error {
	if r.Kind == journal.Cooled || r.Kind == journal.Dropped && r.Path == "" {
		l.note(Fates(r.Offset), Mention{Pos: r.Pos, Ref: r.Offset})
		return nil
	}
	former, err := FormerName(l.journal, r)
	for _, name := range []string{r.Heir, r.Origin.Held, former} {
		l.note(name, m)
	}
	name := cmp.Or(r.Path, Always)
	switch {
	case r.Other != "":
		m.Role = TwoWay
	case r.Touches():
		m.Role = Change
	case r.Kind == journal.Attrs && r.Attrs.Type() == unix.S_IFDIR:
		name = Listings(r.Path)
	}
	l.note(name, m)
	l.note(r.Other, m)
	return err
}

// FormerName returns the path at which a directory was removed, if r makes it again.
func FormerName(j *journal.Journal, r *journal.Record) (string, error) {
	if r.Origin.Removal <= 0 {
		return "", nil
	}
	removal, err := j.At(r.Origin.Removal)
	return removal.Path, err
}

// pairs returns the lists as they are stored, up to the last dated record.
func (l *lister) pairs() (all pairs) {
	const partLength = 512
	for _, name := range slices.Sorted(maps.Keys(l.lists)) {
		list := slices.DeleteFunc(l.lists[name], func(m Mention) bool { return m.Pos > l.dated.Pos })
		slices.SortFunc(list, ByPosition)
		for p := range slices.Chunk(part(list), partLength) {
			all = append(all, pair{listKey(name, p[len(p)-1].Pos), encode(&p)})
		}
	}
	return all
}
