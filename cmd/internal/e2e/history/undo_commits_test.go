package history

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

const commitTheirs = "echo c > c; git add c; git commit -qm theirs"

func TestAnUndoKeepsTheCommitsOfOthers(t *testing.T) {
	for name, theirs := range map[string]string{
		"on top":          commitTheirs,
		"on a branch":     "git checkout -qb other; " + commitTheirs + "; git checkout -q main",
		"detached":        "git checkout -q --detach; " + commitTheirs,
		"only in the log": commitTheirs + "; git reset -q --hard HEAD^",
		"packed":          commitTheirs + "; git gc -q",
		"stashed":         "echo c > c; git stash -qum theirs",
		"in a worktree":   "git worktree add -q tree; cd tree; " + commitTheirs,
	} {
		for _, how := range []string{"through the mount", "beneath it", "while unmounted"} {
			if how == "beneath it" && (name == "packed" || name == "in a worktree") {
				continue // git mixes full and relative paths for these, which then lead to two filesystems
			}
			t.Run(name+", "+how, func(t *testing.T) {
				w := harness.New(t)
				w.Sh(harness.OneCommit)
				beneath := w.MountOver()
				w.InSession("agent", func() { w.Sh("echo mine > mine; git add mine; git commit -qm mine; echo loose > loose") })
				switch how {
				case "through the mount":
					w.Sh(theirs)
				case "beneath it":
					beneath.Sh(theirs)
				default:
					w.Unmount()
					w.Sh(theirs)
				}
				const commits = "git fsck --no-dangling; git log --all --reflog --format='%H %s' | sort"
				if !harness.Soon(func() bool { return strings.Contains(w.Start(w.Dir, "sh", "-c", commits).Wait().Stdout, "theirs") }) {
					t.Fatal("their commit does not show")
				}
				before := w.Sh(commits)

				o := w.Try("undo", "--session", "agent", "--force")
				if o.Code != 0 || name == "on top" && !strings.Contains(o.Stdout+o.Stderr, "others have committed") || strings.Contains(o.Stdout, "overrode") {
					t.Errorf("the undo fails, or does not say that the branch stays: %v", o)
				}
				if after := w.Sh(commits + "; test ! -e loose"); after != before {
					t.Errorf("git had\n%sand now has\n%s", before, after)
				}
			})
		}
	}
}

func TestAForcedUndoKeepsARepositoryThatOthersHaveCommittedIn(t *testing.T) {
	const start = "git init -q; "
	for name, work := range map[string]struct{ mine, theirs string }{
		"made":     {"mkdir new; cd new; " + start, "cd new; "},
		"moved":    {"mv old aside", "mkdir old; cd old; " + start},
		"replaced": {"cd old; rm -rf .git; " + start, "cd old; "},
		"deleted":  {"rm -rf old", "mkdir old; cd old; " + start},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.MountedWith(t, "mkdir old; cd old; "+harness.OneCommit)
			mine := w.Did(work.mine)
			w.Sh(work.theirs + commitTheirs)
			if o := w.Try("undo", mine.String(), "--force"); o.Code != 1 {
				t.Errorf("want exit 1, as a part is not undone, got %v", o)
			}
			if got := w.Sh("cd new || cd old; git fsck --no-dangling; git log --format=%s"); got != "theirs\n" {
				t.Errorf("git says %q", got)
			}
		})
	}
}
