package cli

import (
	"fmt"
	"slices"
	"strings"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc/apijson"
)

// gitChanges are those that an undo or a rollback makes inside one git directory. They get one
// line, or they would crowd out the files that a person knows.
type gitChanges struct {
	dir   string
	count int64
	parts []string
}

// divideGit leaves hooks and info/ among the ordinary files, as an undo does.
func divideGit(all []apijson.Change) (ordinary []apijson.Change, inGit []gitChanges) {
	for _, change := range all {
		above, name, inside := strings.Cut("/"+string(change.Path), "/.git/")
		if !inside || strings.HasPrefix(name, "hooks/") || strings.HasPrefix(name, "info/") {
			ordinary = append(ordinary, change)
			continue
		}
		dir := (above + "/.git/")[1:]
		if len(inGit) == 0 || inGit[len(inGit)-1].dir != dir {
			inGit = append(inGit, gitChanges{dir: dir})
		}
		g := &inGit[len(inGit)-1]
		g.count += 1 + change.Entries
		if part := gitPart(name); part != "" && len(g.parts) <= mostGitParts && !slices.Contains(g.parts, part) {
			g.parts = append(g.parts, part)
		}
	}
	return ordinary, inGit
}

const mostGitParts = 12

// gitPart names a file of a git directory in git's terms, or returns "" for its housekeeping.
func gitPart(name string) string {
	for _, kind := range [][2]string{
		{"refs/heads/", "branch "}, {"refs/tags/", "tag "}, {"refs/remotes/", "remote-tracking branch "},
	} {
		if ref, found := strings.CutPrefix(name, kind[0]); found {
			return kind[1] + ref
		}
	}
	top, _, _ := strings.Cut(name, "/")
	if name == "refs/stash" || name == "logs/refs/stash" {
		return "the stash"
	}
	return map[string]string{
		"HEAD": "HEAD", "index": "the index", "config": "the config", "packed-refs": "packed refs", "refs": "other refs",
		"objects": "objects", "worktrees": "worktrees", "modules": "submodules",
	}[top]
}

func (g gitChanges) String() string {
	line := fmt.Sprintf("%-9s %s (%s)", "modified", apijson.Path(g.dir), console.Count(g.count, "entry", "entries"))
	parts := slices.Clone(g.parts)
	if len(parts) > mostGitParts {
		parts[mostGitParts] = "and more"
	}
	if len(parts) > 0 {
		line += ": " + printable.String(strings.Join(parts, ", "))
	}
	return line
}
