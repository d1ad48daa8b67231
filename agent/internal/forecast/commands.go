package forecast

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/gitrepo"
)

// commands has those that write the files of commits. "git pull" and aliases start one of them.
// Those that only record files are here so that what they record is noted as known.
var commands = map[string]func(*forecast){
	"checkout": (*forecast).checkout, "switch": (*forecast).switchBranch, "restore": (*forecast).restore, "reset": (*forecast).reset,
	"merge": (*forecast).merge, "rebase": (*forecast).rebase, "cherry-pick": (*forecast).pick, "revert": (*forecast).pick,
	"stash": (*forecast).stash, "apply": (*forecast).applyPatches, "am": (*forecast).applyPatches,
	"rm": (*forecast).remove, "mv": (*forecast).rename,
	"add": func(*forecast) {}, "commit": func(*forecast) {},
}

// resolve returns the id of what a word names, or "".
func (f *forecast) resolve(word string) string {
	if word == "-" {
		word = "@{-1}"
	}
	if left, right, found := strings.Cut(word, "..."); found {
		return f.base(f.resolve(cmp.Or(left, "HEAD")), f.resolve(cmp.Or(right, "HEAD")))
	} else if word == "" || word[0] == '-' || strings.Contains(word, "..") {
		return ""
	}
	return f.line("rev-parse", "-q", "--verify", word)
}

func (f *forecast) base(a, b string) string { return f.line("merge-base", a, b) }

// branch also finds one that only a remote has.
func (f *forecast) branch(word string) string {
	if id := f.resolve(word); id != "" || strings.ContainsAny(word, "*?[") {
		return id
	}
	return f.line("for-each-ref", "--format=%(objectname)", "refs/remotes/*/"+word)
}

// move writes what differs between two states.
func (f *forecast) move(from, to state) {
	for _, path := range pathsOf(from, to) {
		if from[path] != to[path] {
			f.put(path, to[path])
		}
	}
}

// overwrite writes every tracked file, or those that the pathspecs match.
func (f *forecast) overwrite(to state, tree string, pathspecs []string) {
	for _, path := range f.matching(pathsOf(f.index(), to), tree, pathspecs) {
		f.put(path, to[path])
	}
}

// matching returns all the paths if there are no pathspecs.
func (f *forecast) matching(paths []string, tree string, pathspecs []string) []string {
	if len(pathspecs) > 0 && len(paths) > 0 {
		args := []string{"ls-files", "-z", "--full-name"}
		if tree != "" {
			args = append(args, "--with-tree="+tree)
		}
		matched := f.list(f.Dir, slices.Concat(args, []string{"--"}, pathspecs)...)
		paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(matched, path) })
	}
	return paths
}

func (f *forecast) hardReset(revision string) { f.overwrite(f.tree(revision), "", nil) }

// combine is a three-way merge, which must get by without looking into a file.
func (f *forecast) combine(base, ours, theirs state) state {
	result := maps.Clone(ours)
	for _, path := range pathsOf(base, theirs) {
		switch was, our, their := base[path], ours[path], theirs[path]; {
		case their == was || their == our:
		case our == was || our == version{}:
			result[path] = their
		case their != version{}:
			f.refusal = &Refusal{path, mixed}
		}
	}
	f.move(ours, result)
	return result
}

// carry is for uncommitted changes that are put aside, and merged into the result.
func (f *forecast) carry(result state) {
	head := f.tree("HEAD")
	for _, path := range pathsOf(head) {
		present := readFile(f.repo.Top, path)
		if result[path] != head[path] && !present.is(head[path]) && !present.is(result[path]) {
			f.refusal = &Refusal{path, mixed}
		}
	}
	f.hardReset("HEAD")
}

func (f *forecast) checkout() {
	target, paths := "", slices.Concat(f.Words, f.paths)
	if len(f.Words) > 0 {
		if target = f.branch(f.Words[0]); target != "" {
			paths = paths[1:]
		}
	}
	if len(paths) > 0 || f.Has("--pathspec-from-file") {
		f.copyOut(target, paths)
	} else {
		f.switchTo(f.tree(cmp.Or(target, "HEAD")))
	}
}

// copyOut writes files of a tree, or else of the index.
func (f *forecast) copyOut(tree string, pathspecs []string) {
	if tree == "" {
		f.overwrite(f.index(), "", pathspecs)
	} else {
		f.overwrite(f.tree(tree), tree, pathspecs)
	}
}

func (f *forecast) switchBranch() {
	if f.Has("--orphan") {
		f.switchTo(state{})
	} else if target := f.branch(f.Word(0, "HEAD")); target != "" {
		f.switchTo(f.tree(target))
	}
}

func (f *forecast) switchTo(target state) {
	if f.Has("-f", "--force", "--discard-changes") {
		f.overwrite(target, "", nil)
		return
	}
	f.move(f.tree("HEAD"), target)
	if f.Has("-m", "--merge", "--conflict") {
		f.carry(target)
	}
}

func (f *forecast) restore() {
	source := cmp.Or(f.options["--source"], f.options["-s"])
	if f.Has("-S", "--staged") {
		if !f.Has("-W", "--worktree") {
			return
		}
		source = cmp.Or(source, "HEAD")
	}
	f.copyOut(f.resolve(source), slices.Concat(f.Words, f.paths))
}

func (f *forecast) reset() {
	if !f.Has("--hard", "--merge", "--keep") {
		return
	}
	if target := f.resolve(f.Word(0, "HEAD")); target != "" {
		f.hardReset(target)
	}
}

func (f *forecast) merge() {
	if f.resumes() {
		return
	}
	words, result := slices.Concat(f.Words, f.paths), f.tree("HEAD")
	if len(words) == 0 {
		words = []string{"@{upstream}"}
	}
	for _, word := range words {
		if other := f.resolve(word); other != "" && cmp.Or(f.options["-s"], f.options["--strategy"]) != "ours" {
			result = f.combine(f.tree(f.base("HEAD", other)), result, f.tree(other))
		}
	}
	f.carry(result)
}

func (f *forecast) rebase() {
	if f.resumes() {
		return
	}
	upstream, branch := f.resolve(f.Word(0, "@{upstream}")), f.resolve(f.Word(1, "HEAD"))
	commits := []string{"--cherry-pick", "--right-only", upstream + "..." + branch}
	if f.Has("--root") {
		upstream, branch = "", f.resolve(f.Word(0, "HEAD"))
		commits = []string{branch}
	} else if upstream == "" {
		return
	}
	onto := cmp.Or(f.resolve(f.options["--onto"]), upstream)
	if f.Has("--keep-base") {
		onto = f.base(upstream, branch)
	}
	result := f.tree(onto)
	f.move(f.tree("HEAD"), result)
	f.move(f.tree("HEAD"), f.tree(branch))
	for _, commit := range f.commits(append(commits, "--reverse", "--topo-order", "--no-merges", "--full-history", "--"), f.guarded) {
		result = f.apply(result, commit, false)
	}
	f.carry(result)
}

func (f *forecast) commits(args, more []string) []string {
	listed, _ := f.repo.Git(f.ctx, f.repo.Top, "", slices.Concat([]string{"--literal-pathspecs", "rev-list"}, args, more)...)
	return strings.Fields(listed)
}

// apply adds the changes of a commit to a state, or takes them out.
func (f *forecast) apply(to state, commit string, revert bool) state {
	before, after := f.tree(commit+"^"+cmp.Or(f.options["--mainline"], f.options["-m"])), f.tree(commit)
	if revert {
		before, after = after, before
	}
	return f.combine(before, to, after)
}

// pick is for cherry-pick and revert, which take a range oldest first and newest first.
func (f *forecast) pick() {
	if f.resumes() {
		return
	}
	words, revert := slices.Clone(f.Words), f.Name == "revert"
	if i := slices.Index(words, "-"); i >= 0 {
		words[i] = "@{-1}"
	}
	commits := f.commits([]string{"--no-walk=unsorted"}, append(words, "--"))
	if !revert && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "..") }) {
		slices.Reverse(commits)
	}
	result := f.index()
	for _, commit := range commits {
		result = f.apply(result, commit, revert)
	}
}

// resumes handles the options for an operation that has stopped on the way, and reports whether one was given.
func (f *forecast) resumes() bool {
	kept := func(name string) string { return strings.TrimSpace(gitrepo.ReadStart(filepath.Join(f.repo.Dir, name))) }
	switch {
	case f.Has("--abort"):
		f.hardReset(f.resolve(cmp.Or(kept("rebase-merge/orig-head"), kept("rebase-apply/orig-head"), kept("sequencer/head"), f.beforeMails(), "HEAD")))
	case f.Has("--continue", "--skip"):
		result := f.index()
		if f.Has("--skip") {
			f.hardReset("HEAD")
			result = f.tree("HEAD")
		}
		_, picks, _ := strings.Cut(kept("sequencer/todo"), "\n") // the first is the one that stopped
		for line := range strings.Lines(cmp.Or(kept("rebase-merge/git-rebase-todo"), picks)) {
			if words := strings.Fields(line); len(words) > 1 && slices.Contains(applying, words[0]) {
				result = f.apply(result, f.resolve(words[1]), words[0] == "revert")
			}
		}
	default:
		return f.Has("--quit", "--edit-todo", "--show-current-patch")
	}
	return true
}

// beforeMails names the commit that "git am --abort" goes back to.
func (f *forecast) beforeMails() string {
	if f.Name == "am" {
		return "ORIG_HEAD"
	}
	return ""
}

// applying are the steps of a to-do list that apply a commit.
var applying = strings.Fields("pick p reword r edit e squash s fixup f revert")

func (f *forecast) stash() {
	switch action := f.Word(0, "push"); action {
	case "push":
		f.putAside(slices.Concat(f.Words[min(1, len(f.Words)):], f.paths))
	case "save":
		f.putAside(nil)
	case "pop", "apply":
		if entry := f.stashEntry(1); entry != "" {
			f.combine(f.tree(entry+"^"), f.index(), f.tree(entry))
			f.move(state{}, f.tree(entry+"^3"))
		}
	case "branch":
		if entry := f.stashEntry(2); entry != "" {
			f.move(f.tree("HEAD"), f.tree(entry+"^"))
			f.move(f.tree(entry+"^"), f.tree(entry))
			f.move(state{}, f.tree(entry+"^3"))
		}
	}
}

func (f *forecast) stashEntry(n int) string {
	word := f.Word(n, "0")
	if strings.Trim(word, "0123456789") == "" {
		word = "refs/stash@{" + word + "}"
	}
	return f.resolve(word)
}

func (f *forecast) putAside(pathspecs []string) {
	f.copyOut("HEAD", pathspecs)
	if f.Has("-k", "--keep-index") {
		f.copyOut("", pathspecs)
	}
	var untracked []string
	if f.Has("-a", "--all") {
		untracked = f.listGuarded("ls-files", "-z", "--others")
	} else if f.Has("-u", "--include-untracked") {
		untracked = f.listGuarded("ls-files", "-z", "--others", "--exclude-standard")
	}
	for _, path := range untracked {
		f.put(path, version{})
	}
}

// remove needs the user's consent, unlike a checkout of a commit that lacks the file: it is aimed at the file.
func (f *forecast) remove() {
	pathspecs := slices.Concat(f.Words, f.paths)
	if f.Has("--cached", "-n", "--dry-run") || len(pathspecs) == 0 && !f.Has("--pathspec-from-file") {
		return
	}
	for _, path := range f.matching(pathsOf(f.index()), "", pathspecs) {
		if readFile(f.repo.Top, path).exists {
			f.put(path, version{})
			f.foreign = append(f.foreign, Change{Path: path, Removes: true})
		}
	}
}

func (f *forecast) rename() {
	names := slices.Concat(f.Words, f.paths)
	if len(names) < 2 || f.Has("-n", "--dry-run") {
		return
	}
	for _, path := range f.matching(pathsOf(f.index()), "", names[:len(names)-1]) {
		f.refusal = &Refusal{path, moved}
	}
}
