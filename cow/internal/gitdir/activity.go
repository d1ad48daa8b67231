package gitdir

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitgraph"
)

// An account is what happened between two moments of a repository.
type account struct {
	before, after *Repo
	phrases       []string
}

// Activity tells in git's terms what happened between two moments, in short phrases. They quote names
// and subjects as they are. What cannot be read is left out, and so is housekeeping.
func Activity(before, after *Repo) []string {
	switch was, is := before.Exists(), after.Exists(); {
	case !was && !is:
		return nil
	case !is:
		return []string{"deleted the repository"}
	case !was:
		return madeRepository(after)
	}
	a := &account{before: before, after: after}
	for _, tell := range []func(){a.refs, a.checkouts, a.stash, a.config, a.hooks, a.submodules} {
		told := len(a.phrases)
		tell()
		if before.Err != nil || after.Err != nil {
			a.phrases = a.phrases[:told]
			a.before, a.after = Open(before.Folder), Open(after.Folder)
			before, after = a.before, a.after
		}
	}
	return a.phrases
}

func madeRepository(r *Repo) []string {
	log := r.Log("HEAD")
	if len(log) > 0 && strings.HasPrefix(log[0].Message, "clone:") {
		return []string{"cloned a repository"}
	}
	a := &account{phrases: []string{"made a repository"}}
	refs := r.Refs()
	for _, name := range Refs(nil).Changed(refs) {
		if strings.HasPrefix(name, Branches) {
			a.moves(Short(name), r.Log(name))
		}
	}
	return a.phrases
}

func (a *account) say(format string, args ...any) {
	a.phrases = append(a.phrases, fmt.Sprintf(format, args...))
}

func (a *account) changed(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(a.before.Changed(a.after.Folder, name)) > 0 })
}

func (a *account) newMoves(ref string) Log { return a.after.Log(ref).Without(a.before.Log(ref)) }

// refs tells of branches first, which matter most.
func (a *account) refs() {
	if !a.changed("refs", PackedRefs) {
		return
	}
	was, is := a.before.Refs(), a.after.Refs()
	changed := was.Changed(is)
	renamed := a.renames(changed)
	for _, name := range changed {
		if strings.HasPrefix(name, Branches) && !renamed[name] {
			a.branch(name, was[name], is[name])
		}
	}
	for _, name := range changed {
		if strings.HasPrefix(name, "refs/") && !strings.HasPrefix(name, Branches) && name != Stash {
			a.otherRef(name, was[name], is[name])
		}
	}
}

// renames tells of the branches that got another name, and returns both names of each.
func (a *account) renames(changed []string) map[string]bool {
	renamed := map[string]bool{}
	for _, name := range changed {
		if !strings.HasPrefix(name, Branches) || a.before.Refs()[name] != "" {
			continue
		}
		log := a.after.Log(name)
		for _, m := range log {
			names, found := strings.CutPrefix(m.Message, "Branch: renamed ")
			old, _, _ := strings.Cut(names, " ")
			if found && !renamed[name] && a.before.Refs()[old] != "" && a.after.Refs()[old] == "" {
				renamed[old], renamed[name] = true, true
				a.say("renamed branch %s to %s", Short(old), Short(name))
				a.moves(Short(name), log.Without(a.before.Log(old)))
			}
		}
	}
	return renamed
}

func (a *account) branch(name, was, is string) {
	if is == "" {
		a.say("deleted branch %s", Short(name))
		return
	}
	log := a.newMoves(name)
	if was == "" && (len(log) == 0 || !strings.HasPrefix(log[0].Message, "commit (initial)")) {
		a.say("created branch %s", Short(name))
		a.moves(Short(name), log[min(1, len(log)):])
	} else if !a.moves(Short(name), log) {
		a.say("moved %s to %s", Short(name), Short(is))
	}
}

// moves tells of the lines of a branch's log, and reports whether any was worth it.
func (a *account) moves(branch string, log Log) (told bool) {
	for _, m := range log {
		if m.Old != m.New {
			a.say("%s", describe(branch, m))
			told = true
		}
	}
	return told
}

func describe(branch string, m Move) string {
	action, subject, _ := strings.Cut(m.Message, ": ")
	verb, what, _ := strings.Cut(action, " ")
	id := Short(m.New)
	switch {
	case action == "commit (amend)":
		return fmt.Sprintf("amended %s to %s on %s%s", Short(m.Old), id, branch, quote(subject))
	case verb == "commit" || verb == "cherry-pick" || verb == "revert" || verb == "am":
		return fmt.Sprintf("committed %s on %s%s", id, branch, quote(subject))
	case verb == "rebase" || strings.HasSuffix(action, "(finish)"):
		return fmt.Sprintf("rebased %s to %s", branch, id)
	case verb == "merge":
		return fmt.Sprintf("merged %s into %s", Short(what), branch)
	case verb == "pull": // its arguments may be a URL with a password
		return fmt.Sprintf("pulled %s into %s", id, branch)
	case verb == "reset" || strings.HasPrefix(subject, "Reset to"):
		return fmt.Sprintf("reset %s to %s", branch, id)
	}
	return fmt.Sprintf("moved %s to %s", branch, id)
}

func quote(subject string) string {
	const longest = 50
	if runes := []rune(subject); len(runes) > longest {
		subject = string(runes[:longest-1]) + "…"
	}
	if subject == "" {
		return ""
	}
	return " (" + subject + ")"
}

// Pushed reports whether one of the moves of a remote-tracking branch was a push.
func (l Log) Pushed() bool {
	return slices.ContainsFunc(l, func(m Move) bool { return m.Message == "update by push" })
}

func (a *account) otherRef(name, was, is string) {
	short, tag := Short(name), strings.HasPrefix(name, Tags)
	switch {
	case Target(was)+Target(is) != "" && strings.HasPrefix(name, Remotes): // origin/HEAD comes and goes with the rest
	case tag && is == "":
		a.say("deleted tag %s", short)
	case tag && was == "":
		a.say("tagged %s", short)
	case tag:
		a.say("moved tag %s", short)
	case is == "":
		a.say("deleted %s", short)
	case !strings.HasPrefix(name, Remotes):
		a.say("set %s to %s", short, Short(cmp.Or(Target(is), is)))
	case a.newMoves(name).Pushed():
		a.say("pushed %s to %s", Short(is), short)
	case was != "" && slices.ContainsFunc(a.newMoves(name), func(m Move) bool { return m.Message == UndoMessage }):
		a.say("moved %s to %s", short, Short(is))
	default:
		a.say("fetched %s", short)
	}
}

func (a *account) checkouts() {
	was, is := a.before.Checkouts(), a.after.Checkouts()
	for _, checkout := range was {
		if !slices.Contains(is, checkout) {
			a.say("removed worktree %s", path.Base(checkout))
		}
	}
	for _, checkout := range is {
		if !slices.Contains(was, checkout) {
			a.say("added worktree %s", path.Base(checkout))
			continue
		}
		told := len(a.phrases)
		if !a.operation(checkout) {
			a.head(checkout + "HEAD")
			a.staging(checkout)
		}
		for i := told; i < len(a.phrases) && checkout != ""; i++ {
			a.phrases[i] += " in worktree " + path.Base(checkout)
		}
	}
}

// operation reports whether one began or ended, which explains what became of HEAD and the index.
func (a *account) operation(checkout string) bool {
	was, is := a.before.Operation(checkout), a.after.Operation(checkout)
	if was != is && was != "" {
		a.say("ended a %s", was)
	}
	if was != is && is != "" {
		a.say("began a %s", is)
	}
	return was != is
}

func (a *account) head(name string) {
	if !a.changed(name) {
		return
	}
	was, is := a.before.Refs()[name], a.after.Refs()[name]
	if branch := Target(is); branch != "" {
		if old := Target(was); old == "" || a.after.Refs()[old] != "" || a.before.Refs()[old] != a.after.Refs()[branch] {
			a.say("switched to %s", Short(branch)) // and did not just rename it
		}
		return
	}
	log := a.newMoves(name)
	start := was
	for i, m := range slices.Backward(log) {
		if strings.HasPrefix(m.Message, "checkout:") {
			start, log = m.New, log[i+1:]
			break
		}
	}
	if start != was || Target(was) != "" || len(log) == 0 {
		a.say("switched to %s", Short(cmp.Or(Refs(nil).Resolve(start), is)))
	}
	a.moves("a detached HEAD", log)
}

// staging leaves out the entries that only followed HEAD.
func (a *account) staging(checkout string) {
	if !a.changed(checkout + "index") {
		return
	}
	index := a.after.Index(checkout)
	graph := gitgraph.New(a.after.Objects())
	oldHead, head := a.before.Refs().Head(checkout), a.after.Refs().Head(checkout)
	staged, unstaged := 0, 0
	for _, name := range a.before.Index(checkout).Changed(index) {
		leaf, err := graph.Lookup(head, name)
		entry := index.At(name)
		switch {
		case err != nil && oldHead != head:
		case err != nil || !entry.Equal(entry.Holding(name, leaf.Mode, leaf.ID)):
			staged++
		case oldHead == head:
			unstaged++
		}
	}
	a.count("staged", staged, "1 file", "files")
	a.count("unstaged", unstaged, "1 file", "files")
}

func (a *account) count(verb string, n int, one, many string) {
	if n == 1 {
		a.say("%s %s", verb, one)
	} else if n > 1 {
		a.say("%s %d %s", verb, n, many)
	}
}

func (a *account) stash() {
	if !a.changed(Stash, LogName(Stash)) {
		return
	}
	was, is := a.before.Stash(), a.after.Stash()
	for _, m := range is.Without(was) {
		a.say("stashed %s%s", Short(m.New), quote(m.Message))
	}
	a.count("dropped", len(was.Without(is)), "a stash", "stashes")
}

func (a *account) config() {
	const mostKeys = 4
	var keys []string
	for _, name := range []string{"config", "config.worktree"} {
		if a.changed(name) {
			keys = append(keys, a.before.Config(name).Changed(a.after.Config(name))...)
		}
	}
	for i, key := range keys {
		keys[i] = ShowKey(key)
	}
	if len(keys) > mostKeys {
		keys = append(keys[:mostKeys], fmt.Sprintf("%d more", len(keys)-mostKeys))
	}
	if len(keys) > 0 {
		a.say("changed the config: %s", strings.Join(keys, ", "))
	}
}

func (a *account) hooks() {
	for _, name := range a.before.Changed(a.after.Folder, "hooks") {
		switch {
		case strings.HasSuffix(name, ".sample"):
		case a.after.Has(name):
			a.say("changed hook %s", strings.TrimPrefix(name, "hooks/"))
		default:
			a.say("deleted hook %s", strings.TrimPrefix(name, "hooks/"))
		}
	}
	for _, name := range a.before.Changed(a.after.Folder, "info") {
		if PartOf(name) == Ordinary {
			a.say("changed %s", name)
		}
	}
}

func (a *account) submodules() { a.submodulesIn("modules") }

// submodulesIn goes down through the folders that a submodule's name may have.
func (a *account) submodulesIn(dir string) {
	const maxDepth = 32
	for _, base := range slices.Compact(slices.Sorted(slices.Values(append(a.before.List(dir), a.after.List(dir)...)))) {
		name := dir + "/" + base
		before, after := Open(a.before.Sub(name)), Open(a.after.Sub(name))
		if !before.Exists() && !after.Exists() && strings.Count(name, "/") < maxDepth {
			a.submodulesIn(name)
		}
		for _, phrase := range Activity(before, after) {
			a.say("%s in submodule %s", phrase, strings.TrimPrefix(name, "modules/"))
		}
	}
}
