package history

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

const linkedWorktree = "cd main; " + harness.Monorepo + "git worktree add -q ../project\n"

func TestCommitsOutsideTheWorkspaceCanBeTakenBack(t *testing.T) {
	const origin = "(cd plain; " + harness.Monorepo + ");"
	for name, setup := range map[string]string{
		"linked worktree":        linkedWorktree,
		"of a bare repository":   origin + "git clone -q --bare plain main; git -C main worktree add -q ../project",
		"separate git directory": origin + "rmdir main; git clone -q --separate-git-dir main plain project",
		"of a submodule": origin + `cd main; git init -q; git -c protocol.file.allow=always submodule -q add "$PWD/../plain" dep
			git -C dep worktree add -q ../../project`,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			main := w.Another("main")
			outside(w, setup)
			named := fmt.Sprintf(`"git_workspace":%q`, main.Dir)
			harness.Mentions(t, outside(w, "parallax mount --json project/app"), named)
			harness.Mentions(t, w.Run("status", "--json"), named)
			w.HasMounts("project main")
			harness.Mentions(t, outside(w, "parallax status"), "workspace   "+w.Dir)
			w.Sh(harness.EverydayGit + worktreeBeside)

			const state = "git status --short --branch; git for-each-ref; git reflog; git fsck --no-dangling"
			w.Sh("git branch kept $(git commit-tree -m kept HEAD^{tree})")
			before := w.Sh(state)
			for _, accident := range []string{
				"git reset -q --hard HEAD~2",
				"git branch -qD kept; git reflog expire --expire=now --all; git gc -q --prune=now",
				`find "$(git rev-parse --git-common-dir)" -mindepth 1 -delete`,
			} {
				files, commits := w.Mark(), main.Mark()
				w.Sh(accident)
				harness.Mentions(t, outside(w, "parallax -C project rollback "+files.String()), "parallax -C "+main.Dir+" log")
				main.Rollback(commits)
				if after := w.Sh(state); after != before {
					t.Errorf("%s was taken back to\n%s\nand not to\n%s", accident, after, before)
				}
			}
			w.Unmount()
			w.HasMounts("")
			harness.Mentions(t, outside(w, "parallax -C project undo --dry-run"), "parallax -C "+main.Dir+" log")
		})
	}
}

func TestTheMountForCommitsLastsAsLongAsItIsNeeded(t *testing.T) {
	w := harness.New(t)
	second := w.Another("second")
	main := w.Another("main")
	outside(w, linkedWorktree+"git worktree add -q ../second")

	w.Mount()
	second.Mount()
	w.Unmount()
	w.HasMounts("main second")
	second.Unmount()
	w.HasMounts("")

	for _, order := range []string{"project main", "main project"} {
		outside(w, "for dir in "+order+"; do parallax mount $dir; done; parallax unmount project")
		w.HasMounts("main")
		main.Unmount()
	}

	w.Mount()
	outside(w, "parallax unmount --all")
	w.HasMounts("")

	w.Mount()
	main.Unmount()
	harness.Mentions(t, w.Run("status"), `the commits, in `+main.Path(".git")+`, until "parallax mount `+main.Dir)
	outside(w, "parallax mount project")
	w.HasMounts("project main")
	w.Unmount()

	w.Mount()
	inside := main.Worker()
	harness.Mentions(t, outside(w, "parallax unmount project"), "stays mounted")
	inside.Stop()
	main.Unmount()

	outside(w, `parallax mount --foreground project >said & daemon=$!
		until grep -q 'its commits are protected' said; do kill -0 $daemon; sleep 0.02; done; kill $daemon; wait $daemon`)
	w.HasMounts("")
}

func TestTheMountForCommitsComesBackWithItsWorktrees(t *testing.T) {
	w := harness.New(t)
	second, main := w.Another("second"), w.Another("main")
	outside(w, linkedWorktree+"git worktree add -q ../second")
	w.Mount()
	second.Mount()
	second.Signal(unix.SIGTERM)
	w.Unmount()
	outside(w, "parallax resume")
	w.HasMounts("main second")

	for _, loggedOut := range []*harness.Workspace{second, main} {
		loggedOut.Follow()
		loggedOut.Signal(unix.SIGTERM)
	}
	outside(w, "parallax unmount second; parallax resume")
	w.HasMounts("")
}

func TestAGitFileAloneGetsNothingMounted(t *testing.T) {
	for _, target := range []string{"main/.git", "main/.git/worktrees/other", "main/app", "missing"} {
		t.Run(target, func(t *testing.T) {
			w := harness.New(t)
			w.Another("main").Sh(harness.Monorepo + "git worktree add -q ../other; echo 'gitdir: ../" + target + "' >../project/.git")
			harness.Mentions(t, outside(w, "parallax mount project"), "not protected: the commits")
			w.HasMounts("project")
		})
	}
}

// The kernel renames nothing from one mount to another, and neither moves nor removes a mount point.
func TestWorktreesAtTheBoundaryOfAMount(t *testing.T) {
	w := harness.New(t)
	main := w.Another("main")
	outside(w, linkedWorktree)
	w.Mount()

	main.Sh("git worktree add -q inner; echo work >inner/notes")
	harness.Mentions(t, main.Sh("! git worktree move inner ../moved 2>&1"), "Invalid cross-device link")
	main.Sh("mv inner ../moved; git worktree repair ../moved; mv ../moved back; git worktree repair back; git -C back add notes")

	harness.Mentions(t, main.Sh("! git worktree move ../project ../renamed 2>&1"), "busy")
	files, commits := w.Mark(), main.Mark()
	harness.Mentions(t, main.Sh("! git worktree remove ../project 2>&1"), "busy")
	w.Rollback(files)
	main.Rollback(commits)
	w.Sh("git diff --exit-code HEAD")

	w.Unmount()
	main.Sh("git worktree move ../project ../renamed; parallax -C ../renamed log; git worktree remove ../renamed; test ! -e ../renamed")
	w.Dir = main.Dir
}
