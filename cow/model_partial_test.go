package cow_test

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/cow/lines"
	"parallax/internal/pathspec"
)

// TestModelOfPartialUndo has a session work at random beside another actor. Its work then goes back
// a few paths at a time, with redos and later edits in between, until the session has left no trace.
func TestModelOfPartialUndo(t *testing.T) {
	eachSeed(t, 2, func(w *world) {
		for i := range *turnCount / 30 {
			w.undoByParts(fmt.Sprint("session", i))
		}
		w.checkStore()
	})
}

// command ends the snapshot of what work does.
func (w *world) command(session string, work func(*cow.Cause)) {
	cause := &cow.Cause{Key: fmt.Sprint(session, w.rng.Uint32()), Session: session}
	work(cause)
	w.must(w.store.End(cause))
}

// mustUndo returns the id that takes it back.
func (w *world) mustUndo(request cow.Undo) uint64 {
	done, err := w.runUndo(request)
	w.must(err)
	return done.ID
}

func (w *world) runUndo(request cow.Undo) (cow.Outcome, error) {
	w.logf("undo %+v of %q, hunks %v", request.Work, request.Paths, request.Hunks)
	return w.restore(cow.KindUndo, func(dry bool) (cow.Outcome, error) {
		request.DryRun = dry
		done, err := w.store.Undo(request)
		request.Expect = done.Plan // which the real run has to meet
		return done, err
	})
}

func (w *world) undoByParts(session string) {
	start, steps := w.now, len(w.steps)
	for range 1 + w.rng.IntN(4) {
		w.command(session, func(cause *cow.Cause) {
			for range 1 + w.rng.IntN(6) {
				w.changeUnder(cause, pick(w.rng, "x", "x", "y"))
			}
		})
		if w.rng.IntN(2) == 0 {
			w.closeHandles(0) // through which each would reach the files of the other
			w.command("other", func(cause *cow.Cause) { w.changeUnder(cause, "z") })
			w.closeHandles(0)
		}
	}
	w.closeHandles(0)
	work := slices.DeleteFunc(slices.Clone(w.steps[steps:]), func(s step) bool { return w.snapshots[s.snapshot-1].session != session })
	if len(work) == 0 {
		return
	}
	want := start.with(w.now, func(at string) bool { return isUnder(at, "z") })
	for range 1 + w.rng.IntN(3) {
		w.undoPaths(session, work, want)
	}
	before := w.now
	rest := w.mustUndo(cow.Undo{Work: cow.Selection{Session: session}})
	w.must(sameLooks(w.now, want), "after the undo of the rest:")
	if again := w.mustUndo(cow.Undo{Work: cow.Selection{Session: session}}); again != 0 {
		w.must(errors.New("the session had work left"))
	}
	if rest != 0 && w.rng.IntN(3) > 0 {
		w.mustUndo(cow.Undo{Work: cow.Only(rest)})
		w.must(sameLooks(w.now, before), "after the redo:")
	}
}

// undoPaths takes back the work on a path or two. If someone then edits one, it changes want to match.
func (w *world) undoPaths(session string, work []step, want manifest) {
	before := w.now
	differing := slices.DeleteFunc(want.paths(before), func(at string) bool { return want[at].look == before[at].look })
	if len(differing) == 0 {
		return
	}
	paths := []string{pick(w.rng, differing...), pick(w.rng, differing...)}[w.rng.IntN(2):]
	request := cow.Undo{Work: cow.Selection{Session: session}}
	for _, at := range paths {
		request.Paths = append(request.Paths, pathspec.Exactly(at))
	}
	done, err := w.runUndo(request)
	// A path whose folder has moved or changed its type cannot go back alone.
	alone := !slices.ContainsFunc(paths, func(at string) bool { return reshapes(work, at) })
	if !alone && (errors.Is(err, cow.ErrUnmatched) || errors.Is(err, cow.ErrConflict)) {
		return
	}
	w.must(err)
	if alone {
		w.must(sameLooks(w.now.only(paths), want.only(paths)), "among the chosen paths:")
	}
	related := relatedTo(work, paths)
	w.must(sameLooks(w.now, before.with(w.now, func(at string) bool { return related.overlaps(footprint{paths: []string{at}}) })), "elsewhere:")
	switch at := paths[0]; {
	case done.ID == 0:
	case w.rng.IntN(4) == 0:
		w.mustUndo(cow.Undo{Work: cow.Only(done.ID)})
		w.must(sameLooks(w.now, before), "after the redo:")
	case alone && w.now[at].isRegular() && len(w.now.names(at))+len(want.names(at)) == 2 && !everLinked(work, at):
		w.command("other", func(cause *cow.Cause) { w.do(cause, w.overwrite(w.target(at))) })
		e := want[at]
		e.look = w.now[at].look
		want[at] = e
	}
}

// reshapes reports whether some work has moved a folder above, at or below a path, or put a file in the place of one.
func reshapes(work []step, at string) bool {
	return slices.ContainsFunc(work, func(s step) bool {
		return slices.ContainsFunc(s.paths, func(p string) bool {
			was, is := s.before[p], s.after[p]
			movesFolder := (was.isDir() || is.isDir()) && (s.from != "" || was.exists() && is.exists() && was.ino != is.ino)
			return movesFolder && (isUnder(at, p) || isUnder(p, at)) || isUnder(path.Dir(at), p) && (was.isFile() || is.isFile())
		})
	})
}

func everLinked(work []step, at string) bool {
	return slices.ContainsFunc(work, func(s step) bool { return len(s.before.names(at))+len(s.after.names(at)) > 2 })
}

// relatedTo returns the footprint of the steps that have anything to do with some paths, however remotely.
func relatedTo(work []step, paths []string) footprint {
	f := footprint{paths: slices.Clone(paths)}
	for range work {
		for _, s := range work {
			if s.overlaps(f) {
				f.add(s.footprint)
			}
		}
		f.paths, f.files = slices.Compact(slices.Sorted(slices.Values(f.paths))), slices.Compact(slices.Sorted(slices.Values(f.files)))
	}
	return f
}

// TestModelOfRanges wants an undo of everything since a snapshot to give what a rollback would,
// whatever undos and rollbacks lie within.
func TestModelOfRanges(t *testing.T) {
	eachSeed(t, 1, func(w *world) {
		for turn := range *turnCount / 2 {
			w.turnOf(pick(w.rng, 7+w.rng.IntN(24), 199, 199), w.reopen)
			if turn%10 < 9 {
				continue
			}
			w.mark() // no snapshot is open at the start of a range
			first := w.lastID()
			w.mark()
			for range w.rng.IntN(12) {
				w.turnOf(pick(w.rng, 7+w.rng.IntN(24), 199, 199), w.reopen)
			}
			before, work := w.now, cow.Selection{First: first, Last: w.lastID()}
			id := w.mustUndo(cow.Undo{Work: work})
			w.must(sameLooks(w.now, w.began(first)), "after the undo:")
			if id == 0 {
				continue
			}
			if w.mustUndo(cow.Undo{Work: work}) != 0 {
				w.must(errors.New("the range had work left"))
			}
			w.mustUndo(cow.Undo{Work: cow.Only(id)})
			w.must(sameLooks(w.now, before), "after the redo:")
		}
	})
}

// TestModelOfHunks has a session and another actor each rewrite their own lines of one file. The
// session's lines go back a few at a time, after which the other may take them over.
func TestModelOfHunks(t *testing.T) {
	eachSeed(t, 2, func(w *world) {
		for i := range *turnCount / 50 {
			w.undoByHunks(fmt.Sprint("session", i), fmt.Sprint("text", i))
		}
	})
}

func (w *world) undoByHunks(session, at string) {
	const spots, apart = 8, 3 // the even ones are the session's
	want := make([]string, spots*apart)
	for i := range want {
		want[i] = fmt.Sprintf("line%02d\n", i)
	}
	text := slices.Clone(want)
	w.command("other", func(cause *cow.Cause) { w.save(cause, at, text) })
	edit := func(who string, spot int) {
		text[spot*apart] = fmt.Sprintf("%06d\n", w.rng.IntN(1e6))
		if who != session {
			want[spot*apart] = text[spot*apart]
		}
		w.command(who, func(cause *cow.Cause) { w.save(cause, at, text) })
	}
	edit(session, 0)
	for range 8 {
		spot := w.rng.IntN(spots)
		edit([]string{session, "other"}[spot%2], spot)
	}
	work := cow.Selection{Session: session}
	for range 3 {
		hunks, chosen := w.someHunks(work, at, func(line int) bool { return text[line] != want[line] && w.rng.IntN(2) == 0 })
		if len(chosen) == 0 {
			continue
		}
		id := w.mustUndo(cow.Undo{Work: work, Hunks: []cow.Hunks{hunks}})
		if w.rng.IntN(4) == 0 {
			w.mustUndo(cow.Undo{Work: cow.Only(id)})
			chosen = nil
		}
		for _, line := range chosen {
			text[line] = want[line]
		}
		w.mustHold(at, text)
		if len(chosen) > 0 && w.rng.IntN(2) == 0 {
			edit("other", chosen[0]/apart)
		}
	}
	w.mustUndo(cow.Undo{Work: work})
	w.mustHold(at, want)
}

// save writes a text in place, or as an editor does.
func (w *world) save(cause *cow.Cause, at string, text []string) {
	to := at
	if !w.now[at].exists() || w.rng.IntN(2) == 0 {
		to += "~"
		w.do(cause, w.make(to, cow.Spec{Mode: unix.S_IFREG | 0o644}))
	}
	w.do(cause, w.writeAt(w.target(to), []byte(strings.Join(text, "")), 0))
	if to != at {
		w.do(cause, w.rename(to, at, 0))
	}
}

func (w *world) mustHold(at string, text []string) {
	if got, want := w.now[at].contents, strings.Join(text, ""); got != want {
		w.must(fmt.Errorf("%s is %q, and should be %q", at, got, want))
	}
}

// someHunks chooses among the edits that a comparison shows, each of which is of one line.
func (w *world) someHunks(work cow.Selection, at string, chooses func(line int) bool) (hunks cow.Hunks, chosen []int) {
	w.must(w.store.History.Compare(cow.Comparison{Work: work, Paths: []string{at}}, func(d cow.Difference) error {
		before, _ := d.Before.Text()
		after, _ := d.After.Text()
		hunks = cow.Hunks{Path: at, Digest: lines.Digest(before, after)}
		for i, e := range lines.Diff(lines.Split(before), lines.Split(after)) {
			if chooses(e.Start) {
				hunks.Edits, chosen = append(hunks.Edits, i), append(chosen, e.Start)
			}
		}
		return nil
	}))
	return hunks, chosen
}
