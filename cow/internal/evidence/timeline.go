package evidence

import (
	"math"
	"path"
	"sort"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
)

// A moment is the beginning of a snapshot: its position in the journal, and its time.
type moment struct{ pos, time int64 }

var present = moment{math.MaxInt64, math.MaxInt64}

type changeKind int

const (
	arrived     changeKind = iota // the path was free until then
	left                          // what was there went to another path, or for good
	examined                      // it had this size and mtime
	overwritten                   // it had these bytes
	sealed                        // it was left with this mtime
)

type change struct {
	pos         int64
	kind        changeKind
	to          string
	size, mtime int64
	span        spans.Span
	blob        blobs.Ref
}

// A Timeline has what became of the few files that can be evidence. Unlike a
// past.View, it needs no lock on the tree, so changes go on while it is read.
type Timeline struct {
	changes map[string][]*change // oldest first; a path that is here is followed
	patches map[int64]*change    // by position
	begins  map[uint64]moment
}

// NewTimeline returns one that has seen no record.
func NewTimeline() *Timeline {
	return &Timeline{map[string][]*change{}, map[int64]*change{}, map[uint64]moment{}}
}

// Add takes the next record, going forward in time.
func (t *Timeline) Add(r *journal.Record) error {
	if r.Voided {
		return nil
	}
	switch r.Kind {
	case journal.Damage, journal.Doubt:
		clear(t.begins) // what follows them has a gap
	case journal.Begin:
		t.begins[r.Snapshot] = moment{r.Pos, r.Time}
	case journal.Create, journal.Link:
		t.note(r.Path, change{pos: r.Pos, kind: arrived})
	case journal.Remove:
		if r.Mode != unix.S_IFDIR {
			t.note(r.Path, change{pos: r.Pos, kind: left, to: r.Heir})
		}
	case journal.Rename, journal.Exchange:
		t.addMove(r)
	case journal.Attrs:
		if r.Attrs.Type() == unix.S_IFREG {
			t.note(r.Path, change{pos: r.Pos, kind: examined, size: r.Attrs.Size, mtime: r.Attrs.Mtime.Nano()})
		}
	case journal.Seal:
		t.note(r.Path, change{pos: r.Pos, kind: sealed, mtime: r.Stamp.Mtime})
	case journal.Blocks:
		span := spans.Span{Start: r.Offset, End: r.Offset + r.Length}
		if c := t.note(r.Path, change{pos: r.Pos, kind: overwritten, span: span, blob: r.Blob}); c != nil {
			t.patches[r.Pos] = c
		}
	case journal.Cooled, journal.Dropped:
		if c := t.patches[r.Offset]; c != nil && r.Path == "" {
			c.blob = r.Blob
		}
	}
	return nil
}

func (t *Timeline) addMove(r *journal.Record) {
	if r.Mode == unix.S_IFDIR || r.Kind == journal.Exchange { // any directory may hold evidence
		t.follow(r.Path)
		t.follow(r.Other)
	}
	there := change{pos: r.Pos, kind: arrived}
	if r.Kind == journal.Exchange {
		there.kind, there.to = left, r.Path
	} else if r.Victim != 0 && r.Victim != unix.S_IFDIR {
		there.kind, there.to = left, r.Heir
	}
	t.note(r.Other, there)
	t.note(r.Path, change{pos: r.Pos, kind: left, to: r.Other})
}

func (t *Timeline) follow(name string) {
	if _, followed := t.changes[name]; !followed && name != "" {
		t.changes[name] = nil
	}
}

// note returns nil for a path that is of no interest.
func (t *Timeline) note(name string, c change) *change {
	changes, followed := t.changes[name]
	if !followed && !MayBeEvidence(path.Base(name)) {
		return nil
	}
	kept := new(c)
	t.changes[name] = append(changes, kept)
	t.follow(c.to)
	return kept
}

// next returns the first change from pos on to name or to a directory above it, and which that is.
func (t *Timeline) next(name string, pos int64) (first *change, at string) {
	for dir := name; dir != "." && dir != "/"; dir = path.Dir(dir) {
		changes := t.changes[dir]
		i := sort.Search(len(changes), func(i int) bool { return changes[i].pos >= pos })
		if i < len(changes) && (first == nil || changes[i].pos < first.pos) {
			first, at = changes[i], dir
		}
	}
	return first, at
}

// A trail is what became of a file since a moment.
type trail struct {
	first   *change   // of the file itself; nil if no record shows that it was there
	attrs   *change   // its size and mtime, unless they are as now
	patches []*change // oldest first
	rest    string    // where its other bytes are now, if anywhere
	mtime   int64     // that they should have there; 0 is any
}

func (t *Timeline) trace(name string, pos int64) (f trail) {
	for {
		c, at := t.next(name, pos)
		switch {
		case c == nil:
			f.rest = name
			return f
		case c.kind == arrived || at != name && c.kind != left:
			return f
		case at == name && f.first == nil:
			f.first = c
		}
		if c.kind == left {
			name = c.to + name[len(at):]
		}
		if c.kind == left && c.to == "" || !f.take(c) {
			return f
		}
		pos = c.pos + 1
	}
}

// take reports whether the trail goes on. It ends at a write that has no record.
func (f *trail) take(c *change) bool {
	switch c.kind {
	case examined:
		if f.mtime != 0 && f.mtime != c.mtime {
			return false
		}
		if f.attrs == nil {
			f.attrs = c
		}
		f.mtime = 0
	case sealed:
		f.mtime = c.mtime
	case overwritten:
		f.patches = append(f.patches, c)
	}
	return true
}
