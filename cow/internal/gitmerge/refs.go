package gitmerge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
)

// local has the beginnings of refs that a fetch makes again, or that belong to a command under way.
var local = []string{gitdir.Remotes, "refs/prefetch/", "refs/bisect/", "refs/rewritten/", "refs/worktree/"}

// mergeRefs takes those that the tip has changed.
func (m *merge) mergeRefs() {
	was, is := m.agreed.refs, m.tip.Refs()
	for _, name := range was.Changed(is) {
		isLocal := slices.ContainsFunc(local, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		switch id := is[name]; {
		case !strings.HasPrefix(name, "refs/") || name == gitdir.Stash || isLocal || gitdir.Target(id) != "" || !gitdir.IsValid(name):
		case m.refs[name] == id:
		case id == "":
			m.note("%s stays, though %s has deleted it", gitdir.Title(name), m.name)
		case m.arrives(name, id):
			m.mergeRef(name, was[name], id)
		}
	}
}

// arrives secures the objects of a ref, or says that it cannot.
func (m *merge) arrives(name, id string) bool {
	needsCommit := strings.HasPrefix(name, gitdir.Branches) || gitdir.IsHead(name)
	if (!needsCommit || m.graph.IsCommit(id) || m.borrows && gitgraph.IsID(id)) && m.secure(id) {
		return true
	}
	m.Problems = append(m.Problems, fmt.Sprintf("%s stays in %s, as some of its objects are missing or damaged", gitdir.Title(name), m.name))
	return false
}

func (m *merge) mergeRef(name, old, id string) {
	present := m.refs[name]
	if m.graph.Reaches(present, id) && !strings.HasPrefix(name, gitdir.Tags) {
		if !m.graph.Reaches(id, old) {
			m.note("%s stays, though %s has moved it back to %s", gitdir.Title(name), m.name, gitdir.Short(id))
		}
		return
	}
	why := m.obstacle(name, old, id)
	switch {
	case why != "":
	case name == m.checkedOut():
		why = m.advance(name, id)
	case m.graph.Reaches(id, present):
		m.refs[name], m.homes[id] = id, cmp.Or(m.homes[id], name)
	default:
		why = "both sides have moved it"
	}
	if why != "" {
		m.setAside(name, id, why)
	}
}

// obstacle says why a ref must not go on towards id, if it must not.
func (m *merge) obstacle(name, old, id string) string {
	switch present := m.refs[name]; {
	case strings.HasPrefix(name, "refs/replace/"):
		return "it would change what git shows for another object"
	case present == "" && old != "":
		return "the main tree has deleted it"
	case present == "" && m.refs.Obstacle(name) != "":
		return gitdir.Short(m.refs.Obstacle(name)) + " is in its way"
	case present != "" && (strings.HasPrefix(name, gitdir.Tags) || !gitgraph.IsID(present)):
		return m.name + " has it elsewhere"
	case !m.graph.Reaches(id, old):
		return m.name + " has rewritten it"
	case !m.graph.Reaches(present, old):
		return "the main tree has rewritten it"
	case m.now.Has(name+".lock") || !m.hasRoom(name):
		return "it is locked"
	}
	for _, checkout := range m.now.Checkouts() {
		holds := gitdir.Target(m.refs[checkout+"HEAD"]) == name
		if m.now.Rebasing(checkout) == name {
			return "it is being rebased"
		} else if holds && checkout != "" {
			return "another worktree has it checked out"
		}
	}
	return ""
}

// setAside gives the commits of a ref that stays a name of their own.
func (m *merge) setAside(name, id, why string) {
	home, verb := m.keep(name, id), "stays"
	if m.refs[name] == "" {
		verb = "does not arrive"
	}
	text := fmt.Sprintf("%s %s, as %s; that of %s is here as %s", gitdir.Title(name), verb, why, m.name, gitdir.Short(home))
	if strings.HasPrefix(name, gitdir.Branches) && id != m.tip.Refs().Head("") { // explainFiles has the next step for that one
		text += fmt.Sprintf(", which \"git merge %s\" takes", word(home))
	}
	m.Notes = append(m.Notes, text)
}

// keep returns the ref that it has given to id. That of an earlier merge moves on, if that loses nothing.
func (m *merge) keep(name, id string) (home string) {
	kind := "refs/"
	for _, prefix := range []string{gitdir.Branches, gitdir.Tags} {
		if strings.HasPrefix(name, prefix) {
			kind = prefix
		}
	}
	label := m.name
	if !gitdir.IsValid(label) {
		label = "branch"
	}
	for top, count := "parallax", 2; ; top, count = fmt.Sprintf("parallax-%d", count), count+1 {
		home = kind + top + "/" + label + "/" + strings.TrimPrefix(name, kind)
		if m.refs[home] == id || m.isFree(home, id) {
			m.refs[home], m.homes[id] = id, home
			return home
		}
	}
}

func (m *merge) isFree(name, id string) bool {
	inUse := slices.ContainsFunc(m.now.Checkouts(), func(checkout string) bool { return gitdir.Target(m.refs[checkout+"HEAD"]) == name })
	if present := m.refs[name]; present != "" {
		return !inUse && m.obstacle(name, "", id) == "" && m.graph.Reaches(id, present)
	}
	return !inUse && m.refs.Obstacle(name) == "" && !m.now.Has(name+".lock")
}

// word returns a ref's name as one word for a shell, as it may have any of its signs.
func word(ref string) string {
	name := gitdir.Short(ref)
	if strings.HasPrefix(name, "-") {
		name = ref
	}
	if strings.ContainsAny(name, "!\"#$&'();<>`{|}") {
		return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return name
}

// mergeStash puts the tip's entries beneath those of the main tree, which keep their numbers.
func (m *merge) mergeStash() {
	present := m.now.Stash()
	added := slices.DeleteFunc(m.tip.Stash().Without(m.base.Stash()), func(entry gitdir.Move) bool {
		isSame := func(other gitdir.Move) bool { return other.New == entry.New }
		return slices.ContainsFunc(present, isSame) || slices.ContainsFunc(m.agreed.stashed, isSame) || !m.arrives(gitdir.Stash, entry.New)
	})
	if len(added) == 0 {
		return
	}
	if log := gitdir.LogName(gitdir.Stash); m.hasRoom(log) && m.refs.Obstacle(gitdir.Stash) == "" && !m.now.Has(gitdir.Stash+".lock") {
		all := append(added, present...).Chained()
		m.refs[gitdir.Stash], m.Writes[log] = all[len(all)-1].New, all.Bytes()
		m.note("what %s has stashed is in the stash, from stash@{%d} on", m.name, len(present))
		return
	}
	for _, entry := range added {
		m.note("a stash of %s is here as %s", m.name, m.keep("refs/stash-"+gitdir.Short(entry.New), entry.New))
	}
}

// writeRefs writes each as a loose file, which hides any packed value.
func (m *merge) writeRefs() {
	was := m.now.Refs()
	for _, name := range was.Changed(m.refs) {
		m.Writes[name] = []byte(m.refs[name] + "\n")
		if strings.HasPrefix(name, gitdir.Branches) || name != gitdir.Stash && name != "HEAD" && m.now.Has(gitdir.LogName(name)) {
			m.log(name, was.Resolve(was[name]), m.refs[name])
		}
	}
	if old, id := was.Head(""), m.refs.Head(""); old != id {
		m.log("HEAD", old, id)
	}
}

func (m *merge) log(ref, old, id string) {
	name := gitdir.LogName(ref)
	if m.hasRoom(name) && m.now.Config("config").Value("core.logallrefupdates") != "false" {
		m.Writes[name] = append(m.now.Log(ref), gitdir.NewMove(old, id, "parallax: merge "+m.name)).Bytes()
	}
}
