package cow_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"parallax/cow"
)

// A tap is a writer that tells of each write before it takes the bytes.
type tap struct {
	got    strings.Builder
	notify func()
}

func (t *tap) Write(data []byte) (int, error) {
	t.notify()
	return t.got.Write(data)
}

func nothing() {}

// checkCat calls meanwhile whenever Cat writes.
func checkCat(store *cow.Store, h history, id uint64, path string, meanwhile func()) error {
	out, want := tap{notify: meanwhile}, h.began(id)[path]
	err := store.History.Cat(&out, id, path)
	got := out.got.String()
	switch {
	case !strings.HasPrefix(want.contents, got), err == nil && (!want.isFile() || got != want.contents):
		return fmt.Errorf("cat %d %s gave %s (%v), and it was %v", id, path, abridge(got), fmt.Sprint(err), want.look)
	case err == nil, want.isDir() && errors.Is(err, cow.ErrNotAFile), !want.exists() && errors.Is(err, cow.ErrAbsent):
		return nil
	}
	return fmt.Errorf("cat %d %s, which was %v: %w", id, path, want.look, err)
}

// A difference is a cow.Difference with both of its sides read.
type difference struct {
	from, path    string
	before, after look
	edited        bool
}

// compare calls meanwhile before it reads each difference, and as each piece of a file arrives.
func compare(store *cow.Store, c cow.Comparison, meanwhile func(path string)) (all []difference, err error) {
	err = store.History.Compare(c, func(d cow.Difference) error {
		notify := func() { meanwhile(d.Path) }
		notify()
		before, beforeErr := lookOf(d.Before, notify)
		after, afterErr := lookOf(d.After, notify)
		all = append(all, difference{cmp.Or(d.From, d.Path), d.Path, before, after, d.Edited})
		if err := cmp.Or(d.Unknown, beforeErr, afterErr); err != nil {
			return fmt.Errorf("%s, from %v to %v: %w", d.Path, before, after, err)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("compare %d with %d under %q: %w", c.From, c.To, c.Paths, err)
	}
	return all, nil
}

func lookOf(f *cow.File, notify func()) (l look, err error) {
	if f == nil {
		return l, nil
	}
	attrs := f.Attrs()
	l.mode = attrs.Mode
	for i, name := range xattrNames {
		l.xattrs[i] = attrs.Xattr(name).Value
	}
	if f.IsDir() {
		return l, nil
	}
	out := tap{notify: notify}
	err = f.Send(&out)
	l.contents = out.got.String()
	if err == nil && l.isRegular() && attrs.Size != int64(len(l.contents)) {
		err = fmt.Errorf("a file of %d bytes gave %d", attrs.Size, len(l.contents))
	}
	return l, err
}

// explain checks that differences are true, that none is idle, and that they lead from one tree to the other.
func explain(differences []difference, before, after manifest) error {
	result := before.with(nil, func(path string) bool {
		return slices.ContainsFunc(differences, func(d difference) bool { return d.from == path && d.before.exists() })
	})
	for i, d := range differences {
		switch {
		case d.before.exists() && d.before != before[d.from].look:
			return fmt.Errorf("%s is said to have been %v, and was %v", d.from, d.before, before[d.from].look)
		case d.from == d.path && d.before == d.after:
			return fmt.Errorf("%s is listed, and has not changed", d.path)
		case d.after.exists() && result[d.path].exists():
			return fmt.Errorf("%s is said to be new, and is not", d.path)
		case d.before.isFile() && d.after.isFile() && d.before.isRegular() == d.after.isRegular() && d.edited != (d.before.contents != d.after.contents):
			return fmt.Errorf("%s went from %v to %v, and Edited is %t", d.path, d.before, d.after, d.edited)
		case i > 0 && slices.Compare(strings.Split(differences[i-1].path, "/"), strings.Split(d.path, "/")) > 0:
			return fmt.Errorf("%s is listed after %s", d.path, differences[i-1].path)
		case d.after.exists():
			result[d.path] = entry{look: d.after}
		}
	}
	if err := sameLooks(result, after); err != nil {
		return fmt.Errorf("by the differences, %w", err)
	}
	return nil
}

// checkDiff compares the beginnings of two snapshots, under some paths or all.
func checkDiff(store *cow.Store, h history, c cow.Comparison, meanwhile func(path string)) error {
	before, after := h.began(c.From), h.now
	if c.To != cow.Now {
		after = h.began(c.To)
	}
	if len(c.Paths) > 0 {
		before, after = before.only(c.Paths), after.only(c.Paths)
	}
	differences, err := compare(store, c, meanwhile)
	if errors.Is(err, cow.ErrNoSuchPath) && len(before)+len(after) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	if err := explain(differences, before, after); err != nil {
		return fmt.Errorf("diff %d %d under %q: %w", c.From, c.To, c.Paths, err)
	}
	return nil
}

func checkShow(store *cow.Store, h history, id uint64, meanwhile func(path string)) error {
	return checkWork(store, h, cow.Only(id), meanwhile)
}

// checkWork wants exactly what some snapshots did. Where others touched the same things meanwhile,
// it wants only that each file shown is one that there was, or before the work a merge of such.
func checkWork(store *cow.Store, h history, work cow.Selection, meanwhile func(path string)) error {
	differences, err := compare(store, cow.Comparison{Work: work}, meanwhile)
	if err != nil {
		return err
	}
	var ids []uint64
	for _, s := range h.snapshots {
		if work.Has(cow.Snapshot{ID: s.id, Session: s.session}) {
			ids = append(ids, s.id)
		}
	}
	during, _ := h.span(ids...)
	if len(during) == 0 {
		err = explain(differences, h.now, h.now)
	} else if before, ok := without(during, ids...); ok {
		err = explain(differences, before, during[len(during)-1].after)
	} else {
		err = allHaveBeen(differences, during)
	}
	if err != nil {
		return fmt.Errorf("show %+v: %w", work, err)
	}
	return nil
}

func allHaveBeen(differences []difference, steps []step) error {
	seen, seenLines := map[string]bool{"": true}, map[string]bool{}
	for _, s := range steps {
		for _, path := range s.paths {
			seen[s.before[path].contents], seen[s.after[path].contents] = true, true
		}
		if len(s.paths) == 0 || s.raced { // no manifest has the bytes of a deleted file, or those on the way
			return nil
		}
	}
	for contents := range seen {
		for line := range strings.Lines(contents) {
			seenLines[line] = true
		}
	}
	for _, d := range differences {
		carried := d.from != d.path && d.before == d.after // and so not in the footprint
		merged := d.after.exists() && !slices.ContainsFunc(slices.Collect(strings.Lines(d.before.contents)), func(line string) bool { return !seenLines[line] })
		if !carried && (!seen[d.before.contents] && !merged || !seen[d.after.contents]) {
			return fmt.Errorf("%s never went from %v to %v", d.path, d.before, d.after)
		}
	}
	return nil
}

// checkList wants every snapshot that is kept, each with its kind and its session.
func checkList(store *cow.Store, h history) error {
	listed, err := store.Index.Snapshots(h.lastID(), len(h.snapshots))
	if err != nil {
		return err
	}
	store.Counts.Net(listed)
	for i, got := range listed {
		want := h.snapshots[len(h.snapshots)-1-i]
		if got.ID != want.id || got.Kind != want.kind || got.Session != want.session {
			return fmt.Errorf("the list has %+v in the place of %s %d of %q", got, want.kind, want.id, want.session)
		}
	}
	if missing := h.lastID() - uint64(len(listed)); missing >= store.Index.FirstID() {
		return fmt.Errorf("the list lacks %d", missing)
	}
	return nil
}

// checkSession wants a session known just as long as one of its snapshots is kept.
func checkSession(store *cow.Store, h history, session string) error {
	known, err := store.Index.HasSession(session)
	kept := slices.ContainsFunc(h.snapshots[store.Index.FirstID()-1:], func(s snapshot) bool { return s.session == session })
	if err == nil && known != kept {
		err = fmt.Errorf("HasSession(%q) is %t", session, known)
	}
	return err
}

// checkTouching takes the history from before the call, and a function for the one after it.
func checkTouching(store *cow.Store, h history, path string, later func() history) error {
	ids, err := store.History.Touching(path)
	if err != nil && (!errors.Is(err, cow.ErrNeverSeen) || h.now[path].exists() && len(later().steps) == len(h.steps)) {
		return fmt.Errorf("log %s: %w", path, err)
	}
	first, end := store.Index.FirstID(), later()
	for _, id := range h.mustTouch(path) {
		// A rename meanwhile may have put another file at the path, with other earlier names.
		if id >= first && !ids[id] && slices.Contains(end.mustTouch(path), id) {
			return fmt.Errorf("log %s lacks %d: %v (%v)", path, id, ids, fmt.Sprint(err))
		}
	}
	related := end.mayTouch(path)
	for id := range ids {
		if id >= first && !slices.Contains(related, id) {
			return fmt.Errorf("log %s has %d, which has nothing to do with it", path, id)
		}
	}
	return nil
}

// checkChanges wants the report of a rollback or an undo to cover all that differs between two trees.
func checkChanges(changes []cow.Change, now, then manifest) error {
	for _, c := range changes {
		if c.Effect != cow.Restored && !now[c.Path].exists() || c.Effect != cow.Removed && !then[c.Path].exists() {
			return fmt.Errorf("%+v is reported of a path that goes from %v to %v", c, now[c.Path].look, then[c.Path].look)
		}
	}
	for _, path := range now.paths(then) {
		covers := func(c cow.Change) bool {
			onTheWay := !now[path].exists() && isUnder(c.Path, path) // a directory that is made for a chosen path
			return c.Path == path || c.Effect != cow.Modified && isUnder(path, c.Path) || onTheWay
		}
		if now[path].look != then[path].look && !slices.ContainsFunc(changes, covers) {
			return fmt.Errorf("%s goes from %v to %v, and is not among %+v", path, now[path].look, then[path].look, changes)
		}
	}
	return nil
}
