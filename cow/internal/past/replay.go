package past

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
	"parallax/internal/fspath"
)

// Why contents are no longer in the store.
var (
	ErrEvicted   = errors.New("it is in a regenerable folder, and its old contents were dropped to make room")
	ErrDropped   = errors.New("its old contents were dropped from history to make room")
	ErrForgotten = errors.New("its old contents were forgotten")
	errUnwritten = errors.New("a power cut has taken its old contents from the store")
	ErrLost      = errors.New("it is gone from the store, or was removed while parallax was not watching")
	ErrUnproven  = errors.New("it was changed while parallax was not watching, so its old contents are not known")
)

// fates has what later records say of the pre-images in earlier ones.
type fates struct {
	cooled    map[int64]blobs.Ref // by the position of a record
	dropped   map[int64]error
	droppedAt map[string]error      // by the path of a held file
	sums      map[string]*blobs.Ref // likewise
	Forgotten []string
}

func newFates() fates {
	return fates{cooled: map[int64]blobs.Ref{}, dropped: map[int64]error{}, droppedAt: map[string]error{}, sums: map[string]*blobs.Ref{}}
}

func (f *fates) note(r *journal.Record) {
	why := ErrEvicted
	switch {
	case r.Flags&journal.Forgotten != 0:
		why = ErrForgotten
	case r.Flags&journal.Unwritten != 0:
		why = errUnwritten
	case r.Flags&journal.Bulky != 0:
		why = ErrDropped
	}
	switch {
	case r.Kind == journal.Forgot:
		f.Forgotten = append(f.Forgotten, r.Path)
	case r.Kind == journal.Cooled:
		f.cooled[r.Offset] = r.Blob
	case r.Path != "":
		f.droppedAt[r.Path] = why
	default:
		f.dropped[r.Offset] = why
	}
}

// Replay takes the next record, going back in time.
func (v *View) Replay(r *journal.Record) error {
	v.Earliest = r.Pos
	if r.Voided && r.Kind == journal.Rename && journal.IsHeld(r.Heir) {
		r = excuseFor(r)
	}
	if r.Voided || v.interrupted() {
		return v.Err
	}
	if v.impossible(r) {
		v.Damaged = true
		return nil
	}
	if r.Kind == journal.Attrs || r.Kind.ChangesNames() {
		v.stretches[r.Snapshot] = stretch{r.Pos, max(r.Pos+1, v.stretches[r.Snapshot].end)}
	}
	switch r.Kind {
	case journal.Damage:
		v.Damaged = true
	case journal.Forgot, journal.Cooled, journal.Dropped:
		v.note(r)
	case journal.Summed:
		v.noteSum(r.Path, new(r.Blob))
	case journal.Doubt:
		v.replayDoubt(r)
	case journal.Unflushed:
		v.replayUnflushed(r)
	case journal.Attrs:
		v.noteSum(r.Path, nil)
		v.replayAttrs(r)
	case journal.Blocks:
		v.replayBlocks(r)
	case journal.Create, journal.Link:
		e := v.Find(r.Path, oldest)
		if r.Kind == journal.Create {
			v.filled(r, e)
		}
		if e.oldest != nil && r.Kind == journal.Create {
			v.replayBirth(r, e.oldest)
		}
		e.rewind(r.Pos, r.Snapshot, nil)
		if r.Kind == journal.Link {
			v.Find(r.Other, oldest) // so that its other name is known
		}
	case journal.Remove:
		e := v.reach(r, r.Path)
		v.vacated(r, e)
		e.rewind(r.Pos, r.Snapshot, v.revive(r, e, r.Mode))
		e.oldest.left(r)
	case journal.Rename:
		v.replayRename(r)
	case journal.Exchange:
		a, b := v.reach(r, r.Path), v.reach(r, r.Other)
		atA, atB := a.oldest, b.oldest
		a.rewind(r.Pos, r.Snapshot, atB.move())
		b.rewind(r.Pos, r.Snapshot, atA.move())
	default:
		v.replayStamp(r)
	}
	return v.Err
}

// excuseFor stands for a rename that failed. Its victim may have been to the store and back, which moves its ctime.
func excuseFor(r *journal.Record) *journal.Record {
	if r.Stamp.Ino == 0 { // only a regular file has one
		return &journal.Record{Pos: r.Pos, Kind: journal.Lend, Path: r.Other}
	}
	return &journal.Record{Pos: r.Pos, Kind: journal.Seen, Flags: journal.Vouched, Path: r.Other, Stamp: r.Stamp}
}

// impossible reports a record that parallax never writes, and that would leave no tree.
func (v *View) impossible(r *journal.Record) bool {
	hidden := func(path string) bool {
		top, _, _ := strings.Cut(path, "/")
		return v.Tree.Hidden(tree.Name{Dir: v.Tree.Root, Base: top})
	}
	named := func(path string) bool { return path != "" && path != "." && !journal.IsHeld(path) && !hidden(path) }
	file := func(mode uint32) bool {
		return named(r.Path) || mode != unix.S_IFDIR && strings.Count(r.Path, "/") == 2 && journal.IsHeld(r.Path)
	}
	switch nested := fspath.Within(r.Path, r.Other) || fspath.Within(r.Other, r.Path); r.Kind {
	case journal.Rename:
		return !file(r.Mode) || !named(r.Other) || nested
	case journal.Exchange:
		return !named(r.Path) || !named(r.Other) || nested
	case journal.Create, journal.Link, journal.Remove:
		return !named(r.Path)
	case journal.Blocks:
		return !file(unix.S_IFREG)
	case journal.Attrs:
		return !file(r.Attrs.Type()) && (r.Path != "." || r.Attrs.Type() != unix.S_IFDIR)
	}
	return false
}

func (v *View) replayBirth(r *journal.Record, n *Node) {
	switch {
	case r.Origin.Removal != 0 && n.IsDir():
		v.remade[r.Origin.Removal], n.awaited, n.Moved = n, true, false
	case journal.IsHeld(r.Origin.Held) && n.Kind == unix.S_IFREG:
		// Its packing, which has all of its bytes, is the next capture back.
		n.stamp, n.broken = tree.Stamp{}, true
		v.reach(r, r.Origin.Held).rewind(r.Pos, r.Snapshot, n)
	default:
		n.MadeBy, n.madeAt = r.Snapshot, r.Pos
		if n.IsDir() && r.Flags&journal.Regenerable != 0 {
			n.Opaque = true
		}
	}
}

// rewind notes that e led to n before the record at pos.
func (e *Entry) rewind(pos int64, snapshot uint64, n *Node) {
	for _, touched := range []*Node{n, e.oldest} {
		if touched != nil {
			touched.excuse(pos)
		}
	}
	e.happen(pos, snapshot, n)
}

// happen is rewind for a change that no record explains, and that so excuses nothing.
func (e *Entry) happen(pos int64, snapshot uint64, n *Node) {
	e.Events = append(e.Events, Event{pos, snapshot, n, e.oldest})
	e.oldest = n
	n.AddPlace(e)
}

func (n *Node) move() *Node {
	if n.IsDir() {
		n.Moved = true
	}
	return n
}

// insist returns what was at e just after r, which says of what kind it was. If it
// is not there, it went without a record, and a node is made up for it.
func (v *View) insist(r *journal.Record, e *Entry, kind uint32) *Node {
	if e.oldest == nil || e.oldest.Kind != kind {
		pos, _ := v.unseenSince(r, e)
		e.happen(pos, 0, v.NewNode(kind))
		e.oldest.MadeUp = true
		v.clock.surprised = v.clock.surprised || e.InWorkspace() // a packed file leaves the store without a record
	}
	return e.oldest
}

// reach is find for a path whose directories r shows to have existed.
func (v *View) reach(r *journal.Record, path string) *Entry {
	return v.Find(path, func(e *Entry) *Node { return v.insist(r, e, unix.S_IFDIR) })
}

// loadNames is for a change to a file, which is one to all of its names. A plan must come by each.
func (v *View) loadNames(n *Node) {
	if n.Inode != nil && !n.IsDir() && n.Present().Links > 1 {
		for _, name := range v.Names(n) {
			v.Find(v.Tree.PathOf(name), AsNow)
		}
	}
}

func (v *View) replayAttrs(r *journal.Record) {
	n := v.insist(r, v.reach(r, r.Path), r.Attrs.Mode&unix.S_IFMT)
	if len(n.Captures) == 0 {
		v.loadNames(n)
	}
	if len(n.Captures) == 0 && n.Inode == nil && r.Snapshot == 0 && journal.IsHeld(r.Path) {
		n.edit().Origin.Held = r.Path
	}
	attrs := r.Attrs
	n.editContents()
	n.Captures = append(n.Captures, Capture{
		Pos: r.Pos, Snapshot: r.Snapshot, Attrs: &attrs, patches: len(n.patches),
		sealed: n.sealed, broken: n.broken, Deleted: journal.IsHeld(r.Path),
	})
	n.observeAttrs(r.Pos, &attrs, r.Stamp)
	n.stamp, n.sealed, n.broken = r.Stamp, false, false
}

func (v *View) replayBlocks(r *journal.Record) {
	n := v.insist(r, v.reach(r, r.Path), unix.S_IFREG)
	span := spans.Span{Start: r.Offset, End: r.Offset + r.Length}
	patch := Patch{span, &source{whole: span, blob: r.Blob, record: r.Pos, erased: v.dropped[r.Pos]}}
	if ref, cooled := v.cooled[r.Pos]; cooled {
		patch.blob = ref
	}
	n.editContents()
	n.patches = append(n.patches, patch)
}

// revive returns the inode that r took from e.
func (v *View) revive(r *journal.Record, e *Entry, kind uint32) *Node {
	if kind == unix.S_IFDIR {
		return v.reviveDir(e, r.Pos)
	}
	var n *Node
	if r.Heir != "" {
		from := v.Find(r.Heir, oldest)
		n = from.oldest
		if journal.IsHeld(r.Heir) {
			if n != nil && n == from.Now {
				n.sum = v.sums[r.Heir]
			}
			delete(v.sums, r.Heir)
			v.leaveStore(r, from)
		}
	}
	erased := v.droppedAt[r.Heir]
	if n == nil || n.Kind != kind || erased != nil && n.Inode != nil { // a crash may have kept what was dropped
		n = v.NewNode(kind)
	}
	if erased != nil && n.Erased == nil {
		n.edit().Erased = erased
	}
	if !n.confirm(r.Stamp.Loose()) {
		n.Altered = true
	}
	return n
}

// leaveStore goes back past the record that gave a file its name in the store. No older record
// has that name. So if the file has lain there ever since, only a search for its traces needs it.
func (v *View) leaveStore(r *journal.Record, e *Entry) {
	n := e.oldest
	if v.tracing || !n.IsFile() || len(e.Events) > 0 {
		e.rewind(r.Pos, r.Snapshot, nil)
		return
	}
	n.excuse(r.Pos)
	n.Places = slices.DeleteFunc(n.Places, func(place *Entry) bool { return place == e })
	delete(e.Dir.Entries, e.Base)
}

// reviveDir takes a directory that was removed and made again for one and the same,
// so that what was in it and what is in it since can be told apart by name.
func (v *View) reviveDir(e *Entry, pos int64) *Node {
	if n := v.remade[pos]; n != nil {
		n.awaited = false
		return n
	}
	next := e.oldest
	for i := len(e.Events) - 1; i >= 0 && !next.IsDir(); i-- {
		next = e.Events[i].After
	}
	// It must not be in two places at once.
	if !next.IsDir() || next.Moved || next.awaited || next != e.oldest && len(next.NamesIn(oldest)) > 0 {
		next = v.NewNode(unix.S_IFDIR)
		next.Origin.Removal = pos
	}
	return next
}

func (v *View) replayRename(r *journal.Record) {
	from, to := v.reach(r, r.Path), v.reach(r, r.Other)
	if to.oldest == nil && from.oldest != nil {
		v.clock.surprised = true
		return // lost in a power cut, or moved back behind our back
	}
	v.vacated(r, from)
	to.oldest.broughtBack(r)
	from.rewind(r.Pos, r.Snapshot, v.insist(r, to, r.Mode).move())
	var victim *Node
	if r.Victim != 0 {
		victim = v.revive(r, to, r.Victim)
	}
	to.rewind(r.Pos, r.Snapshot, victim)
	victim.left(r)
}
