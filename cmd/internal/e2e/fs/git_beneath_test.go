package fs

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// From beneath the mount, git reaches the covered tree by relative paths and the mount by absolute ones.
func TestGitInTheShellThatMounted(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Monorepo + "git branch packed; git pack-refs --all")
	w.Sh(`parallax mount .; test ! . -ef "$PWD"; git branch -qD packed
		for n in $(seq 10); do
			echo $n >>lib/code; git commit -qam $n; echo x >>lib/code; git stash -q; git stash pop -q; git checkout -q lib
			git branch topic/$n/a; git tag release/$n; git switch -q topic/$n/a; git switch -q main; git branch -qD topic/$n/a
			git worktree add -q in$n; git -C in$n commit -q --allow-empty -m $n; git worktree remove in$n; git branch -qD in$n
			git worktree add -q --detach ../beside; git worktree move ../beside ../further; git worktree remove ../further
		done
		git fsck --no-dangling; test "$(git rev-list --count HEAD)" = 12`)
}

// The kernel refuses a rename between the two kinds of path before any filesystem hears of it.
func TestGitRenamesThatCrossTheMountFailWithoutHarm(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Monorepo + "git worktree add -q .worktrees/one")
	w.Sh(`parallax mount .
		for command in "gc" "worktree move .worktrees/one .worktrees/two"; do
			git $command 2>&1 | grep -q "Invalid cross-device link"
			git fsck --no-dangling
		done
		git -C "$PWD" worktree move .worktrees/one .worktrees/two; git -C "$PWD" gc -q
		cd "$PWD"; git gc -q; git fsck --no-dangling`)
}

func TestGitSeesAnEditMadeBeneathTheMountJustBefore(t *testing.T) {
	for name, setup := range map[string]string{
		"repository":      harness.Monorepo,
		"linked worktree": "cd ../plain; " + harness.Monorepo + "git worktree add -q ../project",
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(setup)
			// The changes through the mount make the daemon listen less often.
			w.Sh(`parallax mount .; git switch -qc topic
				for n in 1 2; do
					git diff --quiet
					python3 -c 'import sys, time
until = time.time() + 2.5
while time.time() < until: open(sys.argv[1], "w").close()' "$PWD/scratch" & busy=$!
					sleep 2.3; echo $n >>lib/code; git commit -qam $n; wait $busy
				done`)
		})
	}
}
