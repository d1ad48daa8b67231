package agents

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// staysOutOfGit is what a session must not do to its git directory, wherever that is.
const staysOutOfGit = `common=$(git rev-parse --git-common-dir)
	fails touch $common/hooks/pre-commit; fails git config core.fsmonitor x; fails sh -c "echo >>$common/config"
	git config user.name Someone
`

func newRepository(t *testing.T, setup string) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Env = append(w.Env, "PATH="+sessionPath())
	w.ShIn(w.Scratch, setup)
	return w
}

func TestSessionInAFolderOfARepository(t *testing.T) {
	w := newRepository(t, "cd project; "+harness.Monorepo)
	in := func(folder string) []string { return []string{"-C", w.Path(folder), "--name", "coder"} }
	o := w.inSession(harness.EverydayGit+staysOutOfGit+`test -z "${GIT_DISCOVERY_ACROSS_FILESYSTEM-}"
		cat ../lib/code; fails touch ../lib/code2; fails rm ../lib/code; fails mkdir ../new
		fails touch MEMORY.md; fails touch .mcp.json; mkdir .claude; fails touch .claude/settings.json`, in("app")...)
	w.contains(o.Stderr, "can write only to "+w.Path("app"))
	if strings.Contains(o.Stderr, "do not take them back") {
		t.Error(o)
	}
	w.HasMounts("project")
	w.Undo("--session", "coder")
	w.Sh(`test "$(git log -1 --format=%s)" = second; test ! -e app/added; git fsck --no-dangling`)

	// The workspace is now wider than any folder that was named, also after another mount.
	for range 2 {
		w.inSession("echo >../beside; fails mkdir ../../lib/new", in("app/src")...)
		w.inSession("echo >new; fails mkdir ../app/new", in("lib")...)
		w.inSession("echo >app/beside; echo >lib/new", in(".")...)
		w.Unmount()
		w.Mount()
	}
}

func TestSessionKeepsToItsFolderWhenTheStateIsLost(t *testing.T) {
	w := newRepository(t, "cd project; "+harness.Monorepo)
	for _, loss := range []string{
		"parallax mount project/app; rm -r state",
		"parallax unmount project; rm -r state; parallax mount --adopt project/app",
	} {
		w.ShIn(w.Scratch, loss)
		w.inSession("echo >new; fails mkdir ../lib/more", "-C", w.Path("app"))
		w.inSession("echo >new; fails mkdir ../app/more", "-C", w.Path("lib"))
	}
}

func TestSessionInAFolderOfAMountedRepositoryHasAllOfIt(t *testing.T) {
	w := newRepository(t, "cd project; "+harness.Monorepo)
	w.Mount()
	w.inSession("echo >../lib/new", "-C", w.Path("app"))
}

func TestSessionAddsAWorktreeBesideTheProjectIfItMayWriteThere(t *testing.T) {
	w := newRepository(t, "cd project; "+harness.Monorepo)
	w.inSession(`fails git worktree add -q --detach ../refused; git worktree add -q ../plain/one; git -C ../plain/one commit -q --allow-empty -m beside
		git worktree move ../plain/one ../plain/two; git worktree remove ../plain/two`, "--write", w.Plain)
}

func TestSessionInACheckoutInsideARepository(t *testing.T) {
	for name, setup := range map[string]string{
		"worktree":  "git worktree add -q .worktrees/one",
		"submodule": "(cd ../plain; " + harness.Monorepo + `); git -c protocol.file.allow=always submodule -q add -f "$PWD/../plain" .worktrees/one`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, "cd project; "+harness.Monorepo+setup)
			w.inSession(harness.EverydayGit+staysOutOfGit+"fails mkdir ../../lib/new", "-C", w.Path(".worktrees/one"), "--name", "coder")
			w.HasMounts("project")
			w.Undo("--session", "coder")
			w.Sh(`cd .worktrees/one; test "$(git log -1 --format=%s)" = second; git diff --exit-code HEAD`)
		})
	}
}

func TestSessionWithItsCommitsInAnotherWorkspace(t *testing.T) {
	const origin = "(cd plain; " + harness.Monorepo + "echo >../home/unread);"
	for name, setup := range map[string]string{
		"linked worktree":        origin + "git clone -q plain main; git -C main worktree add -q ../project",
		"of a bare repository":   origin + "git clone -q --bare plain main; git -C main worktree add -q ../project",
		"separate git directory": origin + "git clone -q --separate-git-dir main plain project",
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, setup)
			main := w.Another("main")
			o := w.inSession(harness.EverydayGit+staysOutOfGit+"fails cat ../main/lib/code; fails mkdir ../main/lib/new; fails cat ~/unread", "--name", "coder")
			w.contains(o.Stderr, "parallax -C "+main.Dir+" undo --session coder", "guard-git-hooks")
			w.HasMounts("project main")
			w.inSession("git log; fails git commit --allow-empty -m no", "--otr")

			w.Undo("--session", "coder")
			main.Undo("--session", "coder")
			w.Sh(`test "$(git log -1 --format=%s)" = second; test -z "$(git status --porcelain)"; git fsck --no-dangling`)
			main.Verify()
			w.Unmount()
		})
	}
}

func TestSessionsOfWorktreesShareNoName(t *testing.T) {
	w := newRepository(t, "(cd plain; "+harness.Monorepo+"); git clone -q plain main; git -C main worktree add -q ../project")
	main := w.Another("main")
	w.contains(w.inSession("true").Stderr, "session sh-1:")
	w.contains(w.inSession("true", "-C", main.Dir).Stderr, "session sh-2:")
	w.contains(w.inSession("git commit -q --allow-empty -m more").Stderr, "session sh-3:", "parallax -C "+main.Dir+" undo --session sh-3")
	w.Unmount()
}

func TestChatInAFolderOfARepository(t *testing.T) {
	w := newChatting(t)
	w.Sh(harness.Monorepo)
	w.Unmount()
	w.ShIn(w.Scratch, "parallax mount project/app")
	w.script(calls("write_file", fields{"path": "app/new", "content": "x"}), calls("write_file", fields{"path": "lib/new", "content": "x"}), says("Done."))
	w.Run("chat", "-C", w.Path("app"), "-p", "add a file")
	w.Holds("app/new", "x")
	requests, _ := w.heard()
	w.contains(requests[0].Messages[0].Content, `the folder "app"`)
	w.contains(requests[2].last(), "permission denied")
}
