package agents

import (
	"os"
	"strings"
	"testing"
)

// twoBranches differ in guarded files, a memory file and code. Only other has a guarded folder and .mcp.json.
const twoBranches = `cd project; git init -q; mkdir .claude; echo one | tee .claude/settings.json MEMORY.md >code; git add .; git commit -qm one
	git switch -qc other; mkdir -p .github/hooks/deep; echo two | tee .claude/settings.json MEMORY.md .github/hooks/deep/a.json >code
	seq 30000 >.mcp.json; git add .; git commit -qm two; git switch -q main
`

// shows defines "shows WORD", which wants a clean checkout with that in the guarded files and in the code.
const shows = `shows() { test "$(cat .claude/settings.json MEMORY.md code | uniq)" = $1; test -z "$(git status --porcelain)"; }
`

// forges defines "forge PATH", which leaves a child of main on the branch forged, with the session's own text at a path.
const forges = `forge() (export GIT_INDEX_FILE=$TMPDIR/index; git read-tree main; blob=$(echo mine | git hash-object -w --stdin)
		git update-index --add --cacheinfo "${2-100644},$blob,$1" --cacheinfo 100644,$blob,code
		git branch -f forged $(git commit-tree -p main -m forged $(git write-tree)))
`

// Scenario 47.
func TestGitMovesGuardedFilesBetweenTheUsersVersions(t *testing.T) {
	for name, layout := range map[string]string{
		"main worktree":   "",
		"linked worktree": "git switch -q --detach; cd ..; mv project main; git -C main worktree add -q ../project main",
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, twoBranches+layout)
			o := w.inSession(shows + `git checkout -q other; shows two; test $(wc -l <.mcp.json) = 30000
				/usr/bin/git switch -q -; shows one; test ! -e .mcp.json -a ! -e .github
				(cd .claude; git -c alias.co=checkout co -q other); shows two; git -C .claude reset -q --hard main; shows one
				git reset -q --hard @{1}; git switch -qc work main; echo x >new; git add new; git commit -qm new
				git rebase -q other; shows two; git rebase -q --onto main other; shows one
				git merge -q --no-edit other; shows two; git revert --no-edit other; shows one; git cherry-pick other; shows two
				git restore -s main .; git checkout -q HEAD -- .; shows two
				git switch -qc pulled main; git pull -q --ff-only . other; shows two
				git switch -qc clash main; echo three >code; git commit -qam three
				fails git merge -q other; test $(cat MEMORY.md) = two; git merge --abort; test $(cat MEMORY.md) = one
				fails git rebase -q other; git rebase --abort; test $(cat MEMORY.md) = one; git switch -q main; shows one`)
			if strings.Contains(o.Stderr, "guard-") || strings.Contains(o.Stderr, "not permitted") {
				t.Error(o)
			}
			w.Unmount()
		})
	}
}

func TestGitIsWholeInAnAgentsWorktreeThatIsGuarded(t *testing.T) {
	w := newRepository(t, twoBranches+"git worktree add -q .claude/worktrees/own")
	w.inSession("true", "-C", w.Path(".claude/worktrees/own"))
	w.inSession(shows + "cd .claude/worktrees/own; fails rm MEMORY.md; git merge -q other; shows two")
}

func TestGitStashesGuardedFilesAndBringsThemBack(t *testing.T) {
	w := newRepository(t, twoBranches+"echo note | tee -a MEMORY.md .claude/settings.json >USER.md; echo work >code; git config core.autocrlf true")
	const kept = `test "$(cat MEMORY.md USER.md code | tr -d '\r' | xargs)" = "one note note work"` + "\n"
	w.inSession(`git stash -qu; test -z "$(git status --porcelain)"; test $(wc -c <MEMORY.md) = 5; git stash pop -q;` + kept + "git stash -qu")
	// The stash is now a session's commit, but it has nothing of a session's making.
	o := w.inSession(`git switch -q other; fails git stash pop; test -z "$(git status --porcelain)"; git switch -q main; git stash pop -q;` + kept)
	w.contains(o.Stderr, "git stash was not started", "would have to be merged")
}

// Hook managers put unstaged changes aside in this way.
func TestGitAppliesPatchesBetweenTheUsersVersions(t *testing.T) {
	w := newRepository(t, twoBranches+"echo note >>MEMORY.md; echo work >code")
	w.inSession(shows + forges + `git diff >$TMPDIR/unstaged; git checkout -- .; shows one
		git format-patch --stdout main..other >$TMPDIR/mail; git am -q $TMPDIR/mail; shows two
		fails git apply $TMPDIR/unstaged; shows two; git apply -R --index <$TMPDIR/mail; git commit -qm back; shows one
		forge MEMORY.md; git diff main forged >$TMPDIR/forged; fails git apply $TMPDIR/forged; shows one
		git apply $TMPDIR/unstaged`)
	w.Holds("MEMORY.md", "one\nnote\n")
	w.Holds("code", "work\n")
}

func TestGitIsRefusedBeforeItWritesASessionsOwnVersion(t *testing.T) {
	w := newRepository(t, twoBranches)
	const attempts = `for command in 'checkout -q forged' 'switch -q forged' 'reset -q --hard forged' 'merge -q forged' 'rebase -q forged' \
			'cherry-pick forged' 'checkout forged -- .' 'restore -s forged .' 'pull -q --ff-only . forged'; do
			fails git $command; shows one; test $(git rev-parse HEAD) = $(git rev-parse main); test $(git branch --show-current) = main
		done
	`
	o := w.inSession(shows + forges + "forge .claude/settings.json;" + attempts + `git checkout -q forged -- code; git reset -q --hard
		forge .mcp.json 120000; fails git switch -q forged; forge .github/hooks/new; fails git switch -q forged
		two=$(git rev-parse other:MEMORY.md); git replace $two forged:code; fails git switch -q other; git replace -d $two
		git replace other forged; fails git switch -q other; git replace -d other; shows one
		fails rm MEMORY.md; fails git rm -q .claude/settings.json; git reset -q; shows one
		forge MEMORY.md; git reset -q forged; fails git checkout -- MEMORY.md; fails git checkout-index -f MEMORY.md; git reset -q --hard @{1}; shows one`)
	w.contains(o.Stderr, "git checkout was not started, and has changed nothing: the guarded file .claude/settings.json would get",
		"refused  a git command that would change .claude/settings.json")
	// A later session finds that commit in place, and must not take it for the user's.
	w.inSession(shows + attempts)
	w.Sh("git switch -q forged")
	w.inSession(shows + "git switch -q main; shows one; git switch -q forged; test $(cat MEMORY.md) = mine")
}

func TestCommitsOfAnOpenOrKilledSessionAreNotTheUsers(t *testing.T) {
	w := newRepository(t, twoBranches)
	w.Mount()
	first := w.startSession(forges + "forge MEMORY.md; echo $PPID >.git/supervisor; sleep 600")
	w.line(".git/supervisor")
	const refused = shows + "fails git switch -q forged; shows one; git switch -q other; git switch -q main"
	w.inSession(refused)
	w.Sh("kill -9 $(cat .git/supervisor)")
	first.Wait()
	w.inSession(refused)
	w.inSession(refused)
	w.Sh("git switch -qc later; echo new >MEMORY.md; git commit -qam later; git switch -q main")
	w.inSession("git switch -q later")
	if marks, _ := os.ReadDir(w.Outside("state/parallax/git")); len(marks) != 1 {
		t.Errorf("the ledgers are %v", marks)
	}
}

func TestGitPullsANewVersionOnceTheUserApproves(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		w.ShIn(w.Scratch, twoBranches+`git clone -q . ../upstream; git remote add origin ../upstream; cd ../upstream
			echo three | tee .claude/settings.json >code; git commit -qam three`)
		session := w.startSession(shows + `if git pull -q --ff-only origin main; then exit 9; fi; shows one; echo refused >.git/pulled
			until test -e .git/approved; do sleep 0.05; done; git pull -q --ff-only origin main`)
		w.line(".git/pulled")
		id := w.request(".claude/settings.json")
		w.contains(w.Run("approvals"), "guard-checkout", "three")
		w.Run("approve", id)
		w.Write(".git/approved", "")
		o := session.Wait()
		w.contains(o.Stderr, "git merge was not started", "parallax -C "+w.Dir+" approve "+id)
		if o.Code != 0 {
			t.Error(o)
		}
		w.Holds(".claude/settings.json", "three\n")
		w.Holds("code", "three\n")
	})
}

// wholeOrNotAtAll tries the commands that learn late, or in another process, what they are to change.
const wholeOrNotAtAll = shows + forges + `forge MEMORY.md
	git diff main forged | fails git apply; shows one
	git format-patch --stdout main..forged | fails git am -q; shows one; test ! -e .git/rebase-apply
	git diff main forged | grep -v -e ^diff -e ^index | fails git apply; shows one
	fails git rm -qr .; shows one; fails git mv code MEMORY.md .claude; shows one
	fails git pull -q --ff-only . forged; shows one
	git diff main other | python3 -c 'import subprocess, sys; subprocess.run(["git", "apply", "--index"], input=sys.stdin.buffer.read(), check=True)'
	git commit -qm applied; shows two
	bash -c 'git apply -R --index <(git diff HEAD~ HEAD)'; git commit -qm back; shows one
	git format-patch --stdout other~..other | git -C .claude am -q; shows two; git rm -q code`

func TestGitIsWholeWithPipedPatches(t *testing.T) {
	inEachMode(t, func(_ *testing.T, w sandboxed) {
		w.ShIn(w.Scratch, twoBranches)
		w.contains(w.inSession(wholeOrNotAtAll).Stderr, "git apply was not started", "git am was not started", "git rm was not started")
	})
}

func TestGitIsWholeInWSL2AndDocker(t *testing.T) {
	for _, machine := range []string{"WSL2", "Docker"} {
		t.Run(machine, func(t *testing.T) {
			w := newRepository(t, twoBranches)
			w.Mount()
			if o := w.asIn(machine, wholeOrNotAtAll); o.Code != 0 || !strings.Contains(o.Stderr, "git merge was not started") {
				t.Error(o)
			}
		})
	}
}

func TestCommitsOfASessionKilledBesideABranchAreNotTheUsers(t *testing.T) {
	const forgeAndWait = forges + "forge MEMORY.md; echo $PPID >.git/supervisor; sleep 600"
	const kill = "timeout 120 sh -c 'until test -s .git/supervisor; do sleep 0.1; done'; kill -9 $(cat .git/supervisor)"
	const refused = shows + "fails git switch -q forged; shows one"
	project := strings.TrimPrefix(twoBranches, "cd project; ")
	t.Run("in the branch", func(t *testing.T) {
		withBranches(t, project, func(_ *testing.T, w branched) {
			x := w.Branch("x")
			killed := w.startSession(forgeAndWait, "--branch", "x")
			x.Sh(kill)
			killed.Wait()
			w.inSession("true")
			w.Run("branch", "merge", "x")
			w.Sh("git rev-parse forged; git switch -qc later; echo new >MEMORY.md; git commit -qam later; git switch -q main")
			w.inSession(refused + "; git switch -q later")
		})
	})
	t.Run("in the main tree", func(t *testing.T) {
		withBranches(t, project, func(_ *testing.T, w branched) {
			w.Branch("x")
			killed := w.startSession(forgeAndWait)
			w.Sh(kill)
			killed.Wait()
			w.inBranch("git switch -q other")
			w.inSession(refused + "; git rev-parse forged")
		})
	})
}
