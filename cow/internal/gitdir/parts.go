package gitdir

import (
	"path"
	"slices"
	"strings"
)

// A Part is the job of a file or a folder in a git directory.
type Part int

// The parts.
const (
	Ordinary  Part = iota // hooks, info/ and all that is not known: it means what its bytes say
	Ref                   // also packed-refs
	Reflog                // the stash too
	Staging               // the index
	Settings              // a config file
	Operation             // the state of a merge, a rebase or the like that is under way
	Stored                // objects, and what else any commit may rely on
	Scratch               // git makes it again, or does without
	Lock                  // of a file that is not ordinary
)

// partsByName has patterns for the first name of a path, in the git directory or in that of a worktree.
var partsByName = []struct {
	part     Part
	patterns []string
}{
	{Ref, []string{"HEAD", "refs", "packed-refs"}},
	{Reflog, []string{"logs"}},
	{Staging, []string{"index"}},
	{Settings, []string{"config", "config.worktree"}},
	{Operation, []string{
		"MERGE_*", "AUTO_MERGE", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer",
		"REBASE_HEAD", "rebase-merge", "rebase-apply", "BISECT_*", "NOTES_MERGE_*",
	}},
	{Stored, []string{"objects", "lfs"}},
	{Scratch, []string{
		"ORIG_HEAD", "FETCH_HEAD", "*_EDITMSG", "EDIT_DESCRIPTION", "gc.*", "gitk.cache", "rr-cache", "fsmonitor--daemon*",
		"packed-refs.new", "index.stash.*", "next-index-*", "sharedindex*", "shallow*",
	}},
}

// CheckoutOf splits a path into the checkout that it belongs to and the rest.
func CheckoutOf(name string) (checkout, rest string) {
	if parts := strings.SplitN(name, "/", 3); len(parts) == 3 && parts[0] == "worktrees" {
		return "worktrees/" + parts[1] + "/", parts[2]
	}
	return "", name
}

// PartOf takes a path in a git directory. That of a submodule is a git directory of its own.
func PartOf(name string) Part {
	_, name = CheckoutOf(name)
	if stem, locked := strings.CutSuffix(name, ".lock"); locked && PartOf(stem) != Ordinary {
		return Lock
	}
	if isCache(name) {
		return Scratch
	}
	first, _, _ := strings.Cut(name, "/")
	matches := func(pattern string) bool {
		match, _ := path.Match(pattern, first)
		return match
	}
	for _, kind := range partsByName {
		if slices.ContainsFunc(kind.patterns, matches) {
			return kind.part
		}
	}
	return Ordinary
}

// isCache reports what git derives from the refs and the objects, or is in the middle of writing.
func isCache(name string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	base := strings.TrimPrefix(path.Base(name), ".")
	temporary := starts("objects/") && (strings.HasPrefix(base, "tmp_") || strings.HasPrefix(base, "tmp-"))
	return temporary || slices.ContainsFunc([]string{
		"info/refs", "objects/info/packs", "objects/info/commit-graph", "objects/pack/multi-pack-index", "objects/maintenance", "objects/tmp_",
	}, starts)
}

// Operation names the merge, rebase or the like that is under way in a checkout, or is empty.
func (r *Repo) Operation(checkout string) string {
	for _, kind := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"REVERT_HEAD", "revert"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"sequencer", "cherry-pick"},
	} {
		if r.Has(checkout + kind[0]) {
			return kind[1]
		}
	}
	return ""
}

// Rebasing returns the branch that a rebase in a checkout will move when it ends, if there is one.
func (r *Repo) Rebasing(checkout string) string {
	return strings.TrimSpace(string(r.Text(checkout+"rebase-merge/head-name")) + string(r.Text(checkout+"rebase-apply/head-name")))
}
