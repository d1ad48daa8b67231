package past

import (
	"cmp"
	"slices"
	"strings"

	"parallax/cow/internal/merge"
)

// common is what a branch and the workspace last agreed on: its base, with what merges have brought.
// Where history cannot tell that from the workspace's own work, it stays the base.
type common struct {
	*View
	base   Moment
	tip    Moment
	names  map[*Entry]*Node
	states map[*Node]State
	made   map[*Node]bool // directories, in which only what merges put there counts
}

// A Merged is a merge in history.
type Merged struct {
	Start, End int64 // the positions just before and just after it
	HasFiles   bool  // it brought files, which have not all been taken back
}

// Common returns the moment from which a branch has yet to be merged. Its merges come
// oldest first, and it sets their HasFiles.
func (v *View) Common(base, tip Moment, merges []Merged) Moment {
	c := &common{v, base, tip, map[*Entry]*Node{}, map[*Node]State{}, map[*Node]bool{}}
	for i, m := range merges {
		merges[i].HasFiles = c.advance(m)
	}
	return Moment{name: c.name, file: c.file, pos: base.pos}
}

func (c *common) name(e *Entry) *Node {
	if n, own := c.names[e]; own || c.made[e.Dir] {
		return n
	}
	return c.base.name(e)
}

func (c *common) file(n *Node) State {
	if s, own := c.states[n]; own {
		return s
	}
	return c.base.file(n)
}

// advance changes nothing until it has judged every name, as the merge may have moved files between them.
func (c *common) advance(m Merged) (hasFiles bool) {
	brought := map[*Entry]State{}
	for _, dir := range c.Nodes {
		for _, e := range dir.Entries {
			was, is := e.At(m.Start), e.At(m.End)
			touched := was != is || is.IsFile() && is.CapturesFrom(m.Start) != is.CapturesFrom(m.End)
			if !touched || !e.InWorkspace() || slices.Contains(strings.Split(e.path(), "/"), ".git") {
				continue
			}
			if s, known := c.broughtTo(e, m); known {
				brought[e] = s
			}
		}
	}
	if c.isTakenBack(m, brought) {
		return false
	}
	for e, s := range brought {
		if c.names[e] = s.Node; s.Node != nil {
			c.states[s.Node], c.made[s.Node] = s, s.Node.IsDir()
		}
	}
	for e, s := range brought {
		if s.Node != nil {
			c.adopt(e.Dir, m.End)
		}
	}
	return true
}

// isTakenBack reports a merge that was reverted as "git reset --hard" does it, which leaves untracked
// files: each file that it replaced is back or, if it only made files, they are all gone.
func (c *common) isTakenBack(m Merged, brought map[*Entry]State) bool {
	replaced, left := false, false
	for e, s := range brought {
		before := e.At(m.Start).At(m.Start)
		if !before.Node.IsFile() {
			left = left || s.Node.IsFile() && e.Now != nil
		} else if replaced = true; !c.Same(before, e.Now.At(Now)) {
			return false
		}
	}
	return replaced || !left
}

// adopt takes in a directory that both sides have made. The workspace's attributes are no change of the branch's.
func (c *common) adopt(dir *Node, pos int64) {
	homes := dir.NamesIn(At(pos).name)
	if len(homes) == 0 || c.name(homes[0]) != nil || len(dir.NamesIn(c.name)) > 0 {
		return
	}
	s := dir.At(pos)
	if at, named := c.pathAt(dir, pos); named && c.Peek(c.tip, at).Node.IsDir() {
		s.Attrs = c.AttrsOf(c.Peek(c.tip, at))
	}
	c.names[homes[0]], c.states[dir], c.made[dir] = dir, s, true
	c.adopt(homes[0].Dir, pos)
}

// broughtTo returns what the branch had at a name that a merge has changed.
func (c *common) broughtTo(e *Entry, m Merged) (_ State, known bool) {
	after := e.At(m.End).At(m.End)
	if after.Node.IsFile() && e.At(m.Start) != after.Node {
		e = cmp.Or(append(after.Node.NamesIn(At(m.Start).name), e)...) // that it was moved from
	}
	before, agreed := e.At(m.Start).At(m.Start), c.file(c.name(e))
	switch bothFiles := before.Node.IsFile() && agreed.Node.IsFile(); {
	case !after.Node.IsFile():
		return after, bothFiles || before.Node == agreed.Node
	case after.Doubtful || c.Fault(after) != nil:
		return State{}, false
	case !bothFiles:
		return after, before.Node == nil || before.Node == agreed.Node
	case c.Same(before, agreed):
		return after, true
	case c.SameContents(before, after):
		return agreed, true
	}
	return c.withoutOwnEdits(agreed, before, after)
}

// withoutOwnEdits takes out of a merged text what the workspace had changed since it was agreed on.
func (c *common) withoutOwnEdits(agreed, before, after State) (_ State, ok bool) {
	var texts [][]byte
	for _, s := range []State{before, agreed, after} {
		text, ok := c.Text(s, merge.MaxSize)
		if !ok || s.unseen {
			return State{}, false
		}
		texts = append(texts, text)
	}
	text, ok := merge.Text(texts[0], texts[1], texts[2])
	return c.WithText(agreed, text), ok
}
