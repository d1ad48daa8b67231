package gitmerge

import (
	"cmp"
	"errors"
	"fmt"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
)

// The merge of the files brings those of the tip's HEAD. So the ref that is checked out here follows
// where it can: git would refuse to merge a commit whose changes lie in the files already.

// checkedOut returns the branch that HEAD is on, or HEAD itself if it is detached.
func (m *merge) checkedOut() string { return cmp.Or(gitdir.Target(m.refs["HEAD"]), "HEAD") }

// advance takes the ref that is checked out to id, or to a merge with it. If it cannot, it says why.
func (m *merge) advance(name, id string) (why string) {
	present, next := m.refs[name], id
	if !m.graph.Reaches(m.tip.Refs().Head(""), id) {
		return "the files of " + m.name + " are of another commit"
	}
	if !m.graph.Reaches(id, present) {
		if next, why = m.join(present, id); why != "" {
			return why
		}
	}
	if why = m.checkOut(name, next); why == "" && next != id {
		m.note("both sides have committed on %s, so it gets the merge commit %s", gitdir.Title(name), gitdir.Short(next))
	}
	return why
}

// checkOut moves the ref that is checked out, and the index with it, or neither.
func (m *merge) checkOut(name, id string) (why string) {
	switch {
	case m.now.Operation("") != "":
		return "a " + m.now.Operation("") + " is under way here"
	case m.now.Has("index.lock") || m.now.Has("HEAD.lock"):
		return "git has locked it or the index"
	case !m.secure(id) || m.follow(m.refs[name], id) != nil:
		return "not all of its trees can be read"
	}
	m.refs[name] = id
	return ""
}

// join makes a merge commit, if that takes no guess.
func (m *merge) join(ours, theirs string) (id, why string) {
	const both = "both sides have committed on it"
	fork, who := m.graph.Fork(theirs, ours), identity(m.now)
	if fork == "" {
		return "", both + ", from no single starting point"
	} else if who == "" {
		return "", both + ", and git has no user.name and user.email for a merge commit"
	}
	base, errBase := m.graph.Top(fork)
	first, errFirst := m.graph.Top(ours)
	second, errSecond := m.graph.Top(theirs)
	tree, err := mergeTrees(m.graph, []gitgraph.Leaf{base, first, second}, 0)
	if errors.Join(errBase, errFirst, errSecond, err) != nil {
		return "", both + ", and the commits do not merge cleanly"
	}
	return m.graph.MakeMerge(m.graph.MakeTree(tree), ours, theirs, who, fmt.Sprintf("Merge parallax branch '%s'", m.name)), ""
}

// mergeHeads moves a detached HEAD, as that of a submodule is, and keeps the commits that only a HEAD of the tip has.
func (m *merge) mergeHeads() {
	was, is := m.agreed.refs, m.tip.Refs()
	if old, id := was.Head(""), is.Head(""); m.checkedOut() == "HEAD" && id != "" && id != old && id != m.refs["HEAD"] && m.arrives("HEAD", id) {
		m.moveDetached(old, id)
	}
	for _, checkout := range m.tip.Checkouts() {
		head := checkout + "HEAD"
		if id := is[head]; gitgraph.IsID(id) && id != was.Head(checkout) && !m.isKept(id, "") && m.arrives(head, id) {
			name := gitdir.Branches + "detached"
			if checkout != "" {
				name += "-" + gitdir.Short(id)
			}
			m.note("the detached %s in %s is here as %s", gitdir.Title(head), m.name, gitdir.Short(m.keep(name, id)))
		}
	}
}

// moveDetached leaves it to explainFiles to say that it could not.
func (m *merge) moveDetached(old, id string) {
	switch present := m.refs["HEAD"]; {
	case present == old && m.isKept(old, "HEAD"):
		m.checkOut("HEAD", id)
	case !m.graph.Reaches(present, id) && m.obstacle("HEAD", old, id) == "":
		m.advance("HEAD", id)
	}
}

// explainFiles gives the next step if the files get the changes of commits that HEAD lacks.
func (m *merge) explainFiles() {
	old, id, head := m.agreed.refs.Head(""), m.tip.Refs().Head(""), m.refs.Head("")
	if id == old || m.graph.Reaches(head, id) || !m.isKept(id, "") {
		return
	}
	home, branch := cmp.Or(m.homes[id], id), gitdir.Target(m.tip.Refs()["HEAD"])
	if m.refs[branch] == id {
		home = branch
	}
	const lacks = "the files have the changes of %s, which HEAD lacks, so git shows them as uncommitted; to take the commits, "
	isRewrite := head == old && branch == m.checkedOut()
	if isRewrite || m.graph.Reaches(id, head) {
		m.note(lacks+"run \"git reset %s\"", gitdir.Short(home), word(home))
	} else {
		m.note(lacks+"commit the files and run \"git merge -s ours %s%s\"", gitdir.Short(home), m.unrelated(head, id), word(home))
	}
}

// unrelated returns the flag without which git merges no histories that share no commit.
func (m *merge) unrelated(head, id string) string {
	for _, commit := range m.graph.Only([]string{id}, []string{head}) {
		if len(m.graph.Parents(commit)) == 0 {
			return "--allow-unrelated-histories "
		}
	}
	return ""
}
