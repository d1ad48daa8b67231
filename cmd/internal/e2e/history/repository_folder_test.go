package history

import (
	"fmt"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// outside runs a script beside the project, and returns all that it said.
func outside(w *harness.Workspace, script string) string {
	return w.ShIn(w.Scratch, "exec 2>&1\n"+script)
}

const worktreeBeside = `git worktree add -q "$TMPDIR/beside"; git -C "$TMPDIR/beside" commit -q --allow-empty -m beside
	git worktree move "$TMPDIR/beside" "$TMPDIR/further"; git worktree remove "$TMPDIR/further"`

func TestGitWorksInAMountedFolderOfARepository(t *testing.T) {
	for name, shape := range map[string]struct{ folder, setup string }{
		"folder":          {"app", ""},
		"deep folder":     {"app/src", ""},
		"new folder":      {"app/new", "mkdir app/new"},
		"worktree inside": {".worktrees/one", "git worktree add -q .worktrees/one"},
		"submodule":       {"vendor/dep/lib", "(cd ../plain; " + harness.Monorepo + "); git -c protocol.file.allow=always submodule -q add \"file://$PWD/../plain\" vendor/dep"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(harness.Monorepo + shape.setup)
			before, folder := w.Manifest(), w.Path(shape.folder)
			harness.Mentions(t, outside(w, "parallax mount "+folder), "mounted "+w.Dir+"\n", "more than the folder "+shape.folder)
			w.HasMounts("project")

			mark := w.Mark()
			w.ShIn(folder, harness.EverydayGit+worktreeBeside)
			w.ShIn(folder, `git reset -q --hard HEAD~3; rm -rf "$(git rev-parse --git-common-dir)"; parallax rollback `+mark.String())
			w.Same("after the rollback", before.WithoutTimes(), w.Manifest().WithoutTimes())

			outside(w, "parallax unmount "+folder)
			w.HasMounts("")
			harness.Mentions(t, w.ShIn(folder, "parallax log"), "git reset")
		})
	}
}

func TestFoldersOfARepositoryShareItsMount(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Monorepo)
	said := outside(w, `parallax mount --json project/app & first=$!; parallax mount --json project/lib; wait $first`)
	if strings.Count(said, fmt.Sprintf(`"workspace":%q`, w.Dir)) != 2 {
		t.Error(said)
	}
	w.HasMounts("project")
	w.Refuses(1, "is already mounted", "mount", "app")
	w.Refuses(1, "is inside the workspace", "mount", "app/src")
	w.Refuses(1, "is already mounted", "mount")

	w.Unmount()
	w.Mount()
	w.Kill()
	harness.Mentions(t, outside(w, "parallax mount project/app"), "cleared a dead mount", "mounted "+w.Dir+"\n")
}

func TestAFolderIsMountedAloneIfTheRepositoryIsNotItsOwn(t *testing.T) {
	for name, c := range map[string]struct{ folder, setup, variable string }{
		"ignored":             {folder: "scratch/try"},
		"ignored by the user": {folder: "mine", setup: "mkdir -p ~/.config/git; echo mine >~/.config/git/ignore"},
		"own repository":      {folder: "app/clone", setup: "git init -q app/clone"},
		"home":                {folder: "app", variable: "HOME"},
		"ceiling":             {folder: "app", variable: "GIT_CEILING_DIRECTORIES"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(harness.Monorepo + c.setup)
			if c.variable != "" {
				w.Env = append(w.Env, c.variable+"="+w.Dir)
			}
			w.Another("project/" + c.folder).Mount()
			w.HasMounts("project/" + c.folder)
		})
	}
}

func TestMountRunsNoProgramThatTheRepositoryNames(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Monorepo + `git config core.fsmonitor "touch $TMPDIR/ran; false"`)
	outside(w, `parallax mount project/app; test ! -e "$TMPDIR/ran"; git -C project status; test -e "$TMPDIR/ran"`)
}

func TestAStoreInAFolderOfARepositoryKeepsItsHistory(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Monorepo)
	app := w.Another("project/app")
	app.Mount("--only")
	w.HasMounts("project/app")
	harness.Mentions(t, app.Run("status"), "the commits, in "+w.Path(".git"))
	deleted := app.Did("rm -r src")
	app.Unmount()

	harness.Mentions(t, outside(w, "parallax mount project/app"), "mounted "+app.Dir+"\n", "GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	w.HasMounts("project/app project/.git")
	app.Undo(deleted.String())
	app.Sh("grep -q two src/main; GIT_DISCOVERY_ACROSS_FILESYSTEM=1 git reset -q --soft HEAD~1")
	harness.Mentions(t, outside(w, "parallax -C project/.git undo; git -C project log -1"), "second")

	// The way that the note names.
	outside(w, "parallax unmount project/app; parallax mount project")
	w.HasMounts("project")
	app.Sh("git status")
	w.Unmount()
	harness.Mentions(t, app.Run("log"), "rm -r src")
}
