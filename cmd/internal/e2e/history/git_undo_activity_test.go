package history

import (
	"regexp"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestGitActivityIsToldInGitsTerms(t *testing.T) {
	w := harness.MountedWith(t, twoCommits+"; "+withOrigin)
	id := regexp.MustCompile(`\b[0-9a-f]{7}\b`)
	for _, c := range [][]string{
		{"git fetch -q", "fetched origin/main"},
		{"echo 6 >> a; echo c > c; git add .", "staged 2 files"},
		{"git reset -q c", "unstaged 1 file"},
		{"git commit -qm 'Add a line'", "committed ID on main (Add a line)"},
		{"git commit -q --amend -m Better; git push -q origin main", "amended ID to ID on main (Better)", "pushed ID to origin/main"},
		{"git switch -qc x HEAD~; git add c; git commit -qm c", "created branch x", "committed ID on x (c)", "switched to x"},
		{"git rebase -q main", "rebased x to ID"},
		{"git branch -m y", "renamed branch x to y"},
		{"git switch -q main; git merge -q y; git branch -qd y; git tag v1", "merged y into main", "deleted branch y", "tagged v1"},
		{"git reset -q --hard HEAD~; git pack-refs --all", "reset main to ID"},
		{"echo 7 >> a; git stash -qm aside", "stashed ID (On main: aside)"},
		{"git stash drop -q", "dropped a stash"},
		{"git config user.name secret; echo > .git/hooks/pre-commit", "changed the config: user.name", "changed hook pre-commit"},
		{"git switch -q --detach; git commit -q --allow-empty -m loose", "switched to ID", "committed ID on a detached HEAD (loose)"},
		{"for n in $(seq 18); do git tag t$n; done", "and 12 more"},
		{"rm -rf .git", "deleted the repository"},
		{"git init -q", "made a repository"},
	} {
		shown := w.Run("show", w.Did(c[0]).String())
		_, told, _ := strings.Cut(id.ReplaceAllString(shown, "ID"), ".git/")
		harness.Mentions(t, told, c[1:]...)
		if strings.Contains(told, "secret") {
			t.Errorf("a value of the config is shown: %s", told)
		}
	}
}
