package planning

import (
	"bytes"
	"cmp"
	"slices"

	"parallax/cow/internal/merge"
	"parallax/cow/internal/past"
)

const (
	reasonChangedAgain = "was changed again"
	reasonMarked       = "has conflict markers where later work changed the same lines"
)

// A clash is a text in which later work has changed the same lines as a round. An older round
// may yet show that the work as a whole left those lines as they were.
type clash struct {
	Conflict
	file     *past.Node // that is wanted in its place, unless that is no text
	found    []byte     // the text that was wanted before the clash
	kept     []byte     // what is wanted if later work wins
	merges   []pending  // the newest round first
	before   []byte     // the text as the last of those would be without the rounds so far
	resolved bool
}

// A pending merge is to take out of ours the change from some older text to base.
type pending struct{ base, ours []byte }

// texts returns the contents of some files, if all of them can be merged.
func (u *undoer) texts(states ...past.State) (texts [][]byte, ok bool) {
	for _, s := range states {
		text, ok := u.Text(s, merge.MaxSize)
		if !ok || !merge.IsText(text) {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}

// revertLines is revert for contents that have to be merged. It overrides later work where it must.
func (u *undoer) revertLines(home *past.Entry, before, after past.State, pos int64) past.State {
	current := home.Want.Wanted()
	texts, ok := u.texts(before, after, current)
	if !ok {
		u.conflict(home, reasonChangedAgain, current.Node)
		return before
	}
	was, made, present := texts[0], texts[1], texts[2]
	text, ok := merge.Text(made, present, was)
	if !ok {
		text, ok = merge.Override(made, present, was)
		if u.clashOf[current.Node] == nil {
			c := &clash{Conflict: u.blame(home, reasonChangedAgain, current.Node), found: present, kept: present}
			c.merges, c.before = []pending{{made, present}}, was
			if ok {
				c.Snapshot = cmp.Or(u.overridden(home, pos, text), c.Snapshot)
			}
			c.keep(was, made)
			u.clashOf[current.Node], u.clashes = c, append(u.clashes, c)
		}
	}
	if !ok {
		return before
	}
	result := u.WithText(current, text)
	result.Doubtful = before.Doubtful || after.Doubtful
	return result
}

// keep takes a round out of the text in which later work wins.
func (c *clash) keep(before, after []byte) {
	text, ok := merge.Text(after, c.kept, before)
	if !ok {
		text, ok = merge.Override(after, before, c.kept)
	}
	if ok {
		c.kept = text
	}
}

// add takes an older round, and reports whether the rounds together merge with all other work.
// The result is then in c.before.
func (c *clash) add(before, after []byte) bool {
	c.keep(before, after)
	c.merges, c.before = append(c.merges, pending{after, c.before}), before
	for len(c.merges) > 0 {
		last := c.merges[len(c.merges)-1]
		text, ok := merge.Text(last.base, last.ours, c.before)
		if !ok {
			return false
		}
		c.merges, c.before = c.merges[:len(c.merges)-1], text
	}
	return true
}

// resolve adds an older round to the clash of a file, if it has one, and returns the result if that ends it.
func (u *undoer) resolve(current, before, after past.State) (_ past.State, ok bool) {
	c := u.clashOf[current.Node]
	if c == nil {
		return current, false
	}
	texts, ok := u.texts(before, after)
	if !ok {
		delete(u.clashOf, current.Node)
		c.file = nil
		return current, false
	}
	if !c.add(texts[0], texts[1]) {
		return current, false
	}
	c.resolved = true
	delete(u.clashOf, current.Node)
	result := u.WithText(current, c.before)
	result.Doubtful = result.Doubtful || before.Doubtful || after.Doubtful
	return result, true
}

// passOnClash notes which file is wanted in the place of one that may have a clash.
func (u *undoer) passOnClash(from, to *past.Node) {
	if c := u.clashOf[from]; c != nil {
		delete(u.clashOf, from)
		u.clashOf[to], c.file = c, to
	}
}

// settleClashes makes a conflict of each, or else wants markers in its file.
func (u *undoer) settleClashes() (marked []Problem) {
	var conflicts []Conflict
	for _, c := range u.clashes {
		if c.resolved {
			continue
		}
		texts, isText := u.texts(c.file.Wanted())
		c.Markable = isText && c.file.Exists() && u.generatedFolder(c.Path, false) == ""
		if c.Markable && u.limits.Merge && u.mark(c, texts[0]) {
			marked = append(marked, Problem{u.wantedPath(c.file.NamesIn(past.AsWanted)[0]), reasonMarked})
		} else {
			conflicts = append(conflicts, c.Conflict)
		}
	}
	u.conflicts = append(conflicts, u.conflicts...)
	slices.SortFunc(marked, func(a, b Problem) int { return past.ComparePaths(a.Path, b.Path) })
	return marked
}

// mark takes the text in which the undo wins, and reports whether there was anything to mark.
func (u *undoer) mark(c *clash, forced []byte) bool {
	kept := c.kept
	if bytes.Equal(kept, forced) { // among repeated lines, where the merge would have been a guess
		kept = c.found
	}
	c.file.Want = u.WithText(c.file.Wanted(), merge.Mark(kept, forced, u.sides)).Version
	return !bytes.Equal(kept, forced)
}
