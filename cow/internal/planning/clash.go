package planning

import (
	"bytes"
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
	file         *past.Node // that is wanted in its place
	found, after []byte     // the text as it was to be before the clash, and as that round left it
	before       []byte     // after, less the rounds so far
	tangled      bool       // others came between those rounds, in the same lines
	kept         []byte     // what is wanted if later work wins
	resolved     bool
}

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
			c := &clash{Conflict: u.blame(home, reasonChangedAgain, current.Node), found: present, after: made, before: was, kept: present}
			if ok {
				c.blameOverridden(u.overridden(home, pos, text))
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

func (c *clash) blameOverridden(culprit uint64) {
	if culprit != 0 {
		c.Snapshot = culprit
	}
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

// resolve adds an older round to the clash of a file, if it has one. If the rounds together
// merge with later work, it returns the result.
func (u *undoer) resolve(current, before, after past.State) (_ past.State, ok bool) {
	c := u.clashOf[current.Node]
	if c == nil {
		return current, false
	}
	texts, ok := u.texts(before, after)
	if !ok {
		c.tangled = true
		return current, false
	}
	c.keep(texts[0], texts[1])
	c.before, ok = merge.Text(texts[1], c.before, texts[0])
	c.tangled = c.tangled || !ok
	text, ok := merge.Text(c.after, c.found, c.before)
	if c.tangled || !ok {
		return current, false
	}
	c.resolved = true
	delete(u.clashOf, current.Node)
	result := u.WithText(current, text)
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
		switch {
		case c.resolved:
		case u.limits.Merge && u.generatedFolder(c.Path, false) == "" && u.mark(c):
			marked = append(marked, Problem{u.wantedPath(c.file.NamesIn(past.AsWanted)[0]), reasonMarked})
		default:
			conflicts = append(conflicts, c.Conflict)
		}
	}
	u.conflicts = append(conflicts, u.conflicts...)
	slices.SortFunc(marked, func(a, b Problem) int { return past.ComparePaths(a.Path, b.Path) })
	return marked
}

func (u *undoer) mark(c *clash) bool {
	texts, ok := u.texts(c.file.Wanted())
	if !ok || !c.file.Exists() {
		return false
	}
	kept, forced := c.kept, texts[0]
	if bytes.Equal(kept, forced) { // among repeated lines, where the merge would have been a guess
		kept = c.found
	}
	c.file.Want = u.WithText(c.file.Wanted(), merge.Mark(kept, forced)).Version
	return !bytes.Equal(kept, forced)
}
