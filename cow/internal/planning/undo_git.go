package planning

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitundo"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
	"parallax/internal/fspath"
)

// A git directory that only the work has changed goes back whole, which is exact. One that
// others have used since goes back by its meaning, which package gitundo works out.

// undoGit takes the turns from the first in which the work did something that matters.
func (u *undoer) undoGit(g *unit, turns []turn) {
	u.notePushes(g, turns)
	anyMember := func(string) bool { return true }
	used := u.othersChanged(g, turns, anyMember) || slices.ContainsFunc(u.unseenIn(g, turns[0].from), isNoObject)
	switch {
	case used && u.undoByMeaning(g, turns):
	case used && u.adopted(g, turns):
		u.leaveGit(g)
	default:
		u.undoWhole(g, turns)
	}
}

// spareGit keeps an undo of files alone from changing, moving or removing g.
func (u *undoer) spareGit(g *unit) {
	for _, e := range slices.Concat(g.git.Places, slices.Collect(maps.Keys(g.members))) {
		u.claimed[e], u.sparedDirs[e.Now] = true, true
	}
}

// lasted reports whether g has been one repository in one place, from before the work until now.
func (u *undoer) lasted(g *unit, pos int64) bool {
	counts := func(e past.Event) bool { return e.Pos >= pos || u.mine(e.Snapshot) }
	frame := append(slices.Clone(g.git.Places), u.Entry(g.git, "objects"), u.Entry(g.git, "refs"))
	return !slices.ContainsFunc(frame, func(e *past.Entry) bool { return slices.ContainsFunc(e.Events, counts) })
}

// spans joins the turns of the work between which others did only housekeeping.
func (u *undoer) spans(g *unit, turns []turn) (spans []gitundo.Span) {
	joins := false
	for _, t := range turns {
		switch {
		case !t.mine:
			_, matters := u.matters(g, t)
			joins = !matters
		case joins:
			spans[len(spans)-1].To = t.to
		default:
			spans = append(spans, gitundo.Span{From: t.from, To: t.to})
		}
	}
	return spans
}

func (u *undoer) notePushes(g *unit, turns []turn) {
	for _, note := range gitundo.Pushes(u.Folder(past.At(past.Now), g.git), u.spans(g, turns)) {
		u.notes = append(u.notes, Problem{u.pathOfUnit(g), note})
	}
}

// undoByMeaning reports whether it could. If not, it has changed nothing.
func (u *undoer) undoByMeaning(g *unit, turns []turn) bool {
	since := turns[0].from
	if !u.lasted(g, since) || len(u.unrecordedRefs(g)) > 0 {
		return false
	}
	result, err := gitundo.Plan(u.Folder(past.At(past.Now), g.git), u.spans(g, turns), len(u.unseenIn(g, since)) > 0 || u.HasGapAfter(since))
	if err != nil {
		return false
	}
	u.undoMembers(g, result)
	for _, name := range slices.Sorted(maps.Keys(result.Rewinds)) {
		pos := result.Rewinds[name]
		if was := u.Folder(past.At(pos), g.git).State(name).Node; was != nil {
			rewindMember(u.reach(g, name), was, pos)
		} else {
			u.wantedIn(g.git, name).Want = nil
		}
	}
	for name, state := range result.Objects {
		e := u.reach(g, name)
		e.Want, state.Node.Want = state.Node, state.Version
		state.Node.AddPlace(e)
	}
	u.writeMembers(g, result.Writes)
	u.report(g, result)
	return true
}

// undoMembers hands the ordinary files to the rounds, and takes back what the work did to the rest that has no meaning.
func (u *undoer) undoMembers(g *unit, result *gitundo.Result) {
	whole := append(slices.Collect(maps.Keys(result.Worktrees)), "worktrees")
	for e, member := range g.members {
		inWhole := slices.ContainsFunc(whole, func(dir string) bool { return member == dir || dir != "worktrees" && fspath.Within(member, dir) })
		switch part := gitdir.PartOf(member); {
		case part == gitdir.Ordinary && !inWhole:
			u.claimed[e] = g.spared[e]
		case part == gitdir.Lock && len(e.Events) > 0 && u.mine(e.Events[0].Snapshot):
			e.Want = nil // a killed git left it
		case e.Now.IsFile():
			u.undoMode(e.Now)
		}
	}
	for dir, stays := range result.Worktrees {
		if stays && u.Folder(past.At(past.Now), g.git).Has(dir) {
			u.keepLinkTo(dir)
		}
	}
}

// undoMode takes back the work's changes to the mode of a file that keeps its contents.
func (u *undoer) undoMode(n *past.Node) {
	if len(n.Captures) == 0 {
		return
	}
	attrs := *u.AttrsOf(past.State{Node: n})
	present, after := attrs.Mode, attrs.Mode
	for _, c := range n.Captures {
		if u.mine(c.Snapshot) && attrs.Mode == after {
			attrs.Mode = c.Attrs.Mode
		}
		after = c.Attrs.Mode
	}
	if attrs.Mode != present {
		n.Want.Attrs = &attrs
	}
}

// keepLinkTo spares the .git file of a worktree that stays, without which git would prune it.
func (u *undoer) keepLinkTo(dir string) {
	for _, n := range u.Nodes {
		if e := n.Entries[".git"]; e != nil {
			text, _ := u.Text(e.Now.At(past.Now), unix.PathMax)
			u.claimed[e] = u.claimed[e] || bytes.HasSuffix(bytes.TrimSpace(text), []byte("/"+dir))
		}
	}
}

// reach returns a name in g, and wants the folders above it.
func (u *undoer) reach(g *unit, name string) *past.Entry {
	dir := g.git
	if parent := path.Dir(name); parent != "." {
		e := u.reach(g, parent)
		if !e.Want.IsDir() {
			e.Want = u.NewNode(unix.S_IFDIR)
			e.Want.AddPlace(e)
			e.Want.Want.Attrs = u.attrsLike(e.Dir.Wanted())
		}
		dir = e.Want
	}
	return u.Entry(dir, path.Base(name))
}

// attrsLike returns those of s, for something new.
func (u *undoer) attrsLike(s past.State) *tree.Attrs {
	attrs := *u.AttrsOf(s)
	attrs.Mtime = fresh
	return &attrs
}

// rewindMember wants n at e, and all below it, as it was at pos.
func rewindMember(e *past.Entry, n *past.Node, pos int64) {
	e.Want = n
	if n == nil {
		return
	}
	n.AddPlace(e)
	n.Want = n.At(pos).Version
	for _, child := range n.Entries {
		rewindMember(child, child.At(pos), pos)
	}
}

// writeMembers removes before it writes, as a ref may take the name of another's folder.
func (u *undoer) writeMembers(g *unit, writes map[string][]byte) {
	head := u.Entry(g.git, "HEAD").Now
	for name, text := range writes {
		if e := u.wantedIn(g.git, name); text == nil && e.Want.IsFile() {
			e.Want = nil
		}
	}
	for name, text := range writes {
		if text != nil {
			u.writeMember(u.reach(g, name), text, u.attrsLike(head.Wanted()))
		}
	}
}

// writeMember wants a new inode, as git would make, so that a reader who has the old one mapped is safe.
// It gets attrs unless it replaces a file.
func (u *undoer) writeMember(e *past.Entry, text []byte, attrs *tree.Attrs) {
	if old := e.Want; old != nil && old.Kind == unix.S_IFREG {
		attrs = u.AttrsOf(old.Wanted())
	}
	n := u.NewNode(unix.S_IFREG)
	n.Want = u.WithText(past.State{Node: n, Version: past.Version{Attrs: attrs}}, text).Version
	n.AddPlace(e)
	e.Want = n
}

func (u *undoer) wantedIn(dir *past.Node, name string) *past.Entry {
	e := &past.Entry{Want: dir}
	for base := range strings.SplitSeq(name, "/") {
		e = u.Entry(e.Want, base)
	}
	return e
}

func (u *undoer) report(g *unit, result *gitundo.Result) {
	at := u.pathOfUnit(g)
	for _, reason := range result.Left {
		u.leftGit = append(u.leftGit, Problem{at, reason})
	}
	for _, note := range result.Notes {
		u.notes = append(u.notes, Problem{at, note})
	}
	for name, reason := range result.Conflicts {
		e := u.wantedIn(g.git, name)
		u.conflict(e, reason, e.Now)
	}
}

// isGitIndex reports the index of a git directory. It must never get a fresh mtime: git trusts
// the stat data of an entry that is older than the index, and would miss an edit of the same second.
func (v view) isGitIndex(n *past.Node) bool {
	return slices.ContainsFunc(n.NamesIn(past.AsWanted), func(e *past.Entry) bool {
		return e.Base == "index" && v.Entry(e.Dir, "HEAD").Want != nil
	})
}
