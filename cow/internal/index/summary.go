package index

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/wire"
)

const (
	maxPlaces = 6
	maxYoung  = 16
)

// A Summary says in a few numbers and names what a snapshot changed.
type Summary struct {
	Created, Modified, Deleted, Renamed int

	// Places has, for each top-level name, the longest path that covers all the
	// changes under it. A directory ends in a slash.
	Places []string
	More   bool // there are more places than those listed
}

// Fields implements wire.Value.
func (s *Summary) Fields(c *wire.Codec) {
	for _, count := range []*int{&s.Created, &s.Modified, &s.Deleted, &s.Renamed} {
		wire.Int(c, count)
	}
	wire.List(c, &s.Places, wire.String)
	wire.Bool(c, &s.More)
}

// Count adds a path that was there before the snapshot, or after it, or both.
func (s *Summary) Count(path string, folder, before, after bool) {
	switch {
	case !before:
		s.Created++
	case !after:
		s.Deleted++
	default:
		s.Modified++
	}
	s.place(path, typeOf(folder))
}

// CountMove adds a path that was renamed.
func (s *Summary) CountMove(from, to string, folder bool) {
	s.Renamed++
	s.place(from, typeOf(folder))
	s.place(to, typeOf(folder))
}

func typeOf(folder bool) uint32 {
	if folder {
		return unix.S_IFDIR
	}
	return unix.S_IFREG
}

// A tally builds the Summary of a command in constant memory. It reads no file, so it
// counts a write of the same bytes, and a file that is deleted and made again twice.
type tally struct {
	Summary
	young []string // new files, held back as they may turn out to be temporary

	// The last rename of a file, held back as it may be how an editor saves.
	asideFrom, asideTo string

	outside Outside
}

func (t *tally) count(r *journal.Record) {
	switch r.Kind {
	case journal.Attrs:
		if r.Flags&(journal.Fresh|journal.Counted) == 0 {
			t.Modified++
			t.place(r.Path, r.Attrs.Mode)
		}
	case journal.Outside:
		t.outside.Add(r)
	case journal.Create, journal.Link:
		t.create(r.Path, r.Mode)
	case journal.Remove:
		t.remove(r)
	case journal.Rename:
		t.rename(r)
	case journal.Exchange:
		t.Renamed += 2
		t.place(r.Path, 0)
		t.place(r.Other, 0)
	}
}

func (t *tally) create(path string, mode uint32) {
	t.Created++
	t.young = append(t.young, spell(path, mode))
	if len(t.young) > maxYoung {
		t.place(t.young[0], 0)
		t.young = t.young[1:]
	}
}

func (t *tally) remove(r *journal.Record) {
	if i := slices.Index(t.young, t.asideFrom); i >= 0 && r.Path == t.asideTo {
		t.Created, t.Renamed, t.Modified, t.asideTo = t.Created-1, t.Renamed-1, t.Modified+1, ""
		return
	}
	if r.Flags&journal.Fresh != 0 {
		t.Created--
		t.young = slices.DeleteFunc(t.young, func(path string) bool { return path == spell(r.Path, r.Mode) })
		return
	}
	if r.Flags&journal.Counted != 0 {
		t.Modified--
	}
	t.Deleted++
	t.place(r.Path, r.Mode)
}

func (t *tally) rename(r *journal.Record) {
	fresh, restored := r.Flags&journal.Fresh != 0, journal.IsHeld(r.Path)
	if r.Flags&journal.FreshVictim != 0 {
		t.Created--
	}
	replaces := r.Victim != 0 && r.Flags&journal.FreshVictim == 0
	if fresh {
		t.remove(r)
	}
	switch {
	case fresh && replaces: // how editors save
		t.Modified++
		t.place(r.Other, r.Mode)
	case fresh || restored:
		t.create(r.Other, r.Mode)
	default:
		t.Renamed++
		t.place(r.Path, r.Mode)
		t.place(t.asideTo, 0)
		t.asideFrom, t.asideTo = r.Path, spell(r.Other, r.Mode)
		if replaces {
			t.Deleted++
		}
	}
}

func spell(path string, mode uint32) string {
	if mode&unix.S_IFMT == unix.S_IFDIR {
		return path + "/"
	}
	return path
}

func (s *Summary) place(path string, mode uint32) {
	top, _, _ := strings.Cut(path, "/")
	if top == "" {
		return // a deleted file
	}
	path = spell(path, mode)
	for i, known := range s.Places {
		if knownTop, _, _ := strings.Cut(known, "/"); knownTop == top {
			s.Places[i] = commonPlace(known, path, top)
			return
		}
	}
	if len(s.Places) < maxPlaces {
		s.Places = append(s.Places, path)
	} else {
		s.More = true
	}
}

func commonPlace(a, b, top string) string {
	if a == b {
		return a
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if slash := strings.LastIndexByte(a[:same], '/'); slash >= 0 {
		return a[:slash+1]
	}
	return top
}

func (t *tally) summary() Summary {
	s := t.Summary
	s.Places = slices.Clone(s.Places)
	s.Created, s.Modified = max(s.Created, 0), max(s.Modified, 0)
	s.place(t.asideTo, 0)
	for _, path := range t.young {
		s.place(path, 0)
	}
	for _, c := range t.outside.Changes() {
		s.Count(c.Path, c.Folder, c.Before, c.After)
	}
	return s
}
