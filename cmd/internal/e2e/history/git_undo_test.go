package history

import (
	"fmt"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

const (
	twoCommits = harness.OneCommit + "; echo more >> b; git commit -qam second"
	commitMine = "echo 6 >> a; echo new > mine; git add .; git commit -qm mine"
	// elsewhere is later work that bears on nothing, and rules out an undo of the directory as a whole.
	elsewhere = "git tag elsewhere $(git rev-list --max-parents=0 --all | tail -1)"

	// gitSummary has the refs by the subjects of their commits, the stash, and the status.
	gitSummary = `git for-each-ref --format='%(refname:short)=%(subject)' | grep -v '^elsewhere\|^stash\|^parallax' || true
		git symbolic-ref -q --short HEAD || git log -1 --format=at=%s
		git stash list --format=%gs; git status --short`

	// checkGit prints what is wrong: damage, a log that ends elsewhere than its ref, or stat data that hide a change.
	checkGit = `git fsck --no-dangling --no-progress 2>&1 | grep -v '^notice' || true
		cd "$(git rev-parse --git-dir)"
		for log in $(find logs -type f 2>/dev/null); do
			last=$(tail -1 $log | cut -d' ' -f2)
			test "$last" = "$(git rev-parse -q --verify ${log#logs/} || echo $last)" || test -z "$last" || echo "$log ends elsewhere"
		done
		cd "$OLDPWD"
		rm -f "$HOME/index"; git ls-files -s | GIT_INDEX_FILE="$HOME/index" git update-index --index-info
		status="git --no-optional-locks status --short"
		test "$($status)" = "$(GIT_INDEX_FILE="$HOME/index" $status)" || echo "the status is wrong: $($status)"`
)

func expectSoundGit(t *testing.T, w *harness.Workspace, when string) {
	t.Helper()
	if faults := w.Sh(checkGit); faults != "" {
		t.Fatalf("%s:\n%s", when, faults)
	}
}

// oneLine joins what a script prints with bars.
func oneLine(w *harness.Workspace, script string) string {
	return strings.ReplaceAll(strings.TrimSpace(w.Sh("export GIT_OPTIONAL_LOCKS=0; "+script)), "\n", "|")
}

// A gitCase is work, what others do after it, and what its undo must leave and say.
type gitCase struct {
	setUp, mine, theirs string
	ask                 string // besides the summary
	want, says          string
}

func (c gitCase) run(t *testing.T, flags ...string) {
	w := harness.MountedWith(t, strings.TrimSuffix(twoCommits+"; "+c.setUp, "; "))
	c.runIn(t, w, flags...)
}

func (c gitCase) runIn(t *testing.T, w *harness.Workspace, flags ...string) {
	w.InSession("agent", func() { w.Sh(c.mine) })
	w.Sh(c.theirs)
	ask := gitSummary + "\n" + c.ask
	before := oneLine(w, ask)

	undo := w.Undo(append([]string{"--session", "agent"}, flags...)...)
	expectSoundGit(t, w, "after the undo")
	if got := oneLine(w, ask); got != c.want {
		t.Errorf("git says\n%s\nand not\n%s", got, c.want)
	}
	var said []string
	for _, note := range undo.Notes {
		if strings.HasPrefix(note.Path, ".git") {
			said = append(said, note.Reason)
		}
	}
	if notes := fmt.Sprint(said); !strings.Contains(notes, c.says) || c.says == "" && len(said) > 0 {
		t.Errorf("the notes are %s, and should say %q", notes, c.says)
	}

	w.Sh("git config later.key value")
	w.Undo(undo.ID.String())
	expectSoundGit(t, w, "after undoing the undo")
	if got := oneLine(w, ask); got != before {
		t.Errorf("after undoing the undo, git says\n%s\nand not\n%s", got, before)
	}
}

func runGitCases(t *testing.T, cases map[string]gitCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.run(t) })
	}
}

const withOrigin = "git clone -q --bare . ../origin; git remote add origin ../origin"

// Scenario 37.
func TestALaterFetchAndBranchAreNoConflict(t *testing.T) {
	gitCase{
		setUp: withOrigin, mine: commitMine, theirs: "git fetch -q; git branch x HEAD~1",
		ask: "ls; wc -l < a", want: "main=second|x=second|origin/main=second|main|a|b|5",
	}.run(t)
}

// Scenario 38.
func TestACommitOnTopKeepsTheBranch(t *testing.T) {
	onTop := gitCase{
		mine: commitMine, theirs: commitTheirs, ask: "git log --format=%s; wc -l < a",
		want: "main=theirs|main| M a| D mine|theirs|mine|second|first|5", says: "branch main stays, as others have committed",
	}
	t.Run("plain", func(t *testing.T) { onTop.run(t) })
	t.Run("forced", func(t *testing.T) { onTop.run(t, "--force") })
}

func TestARepositoryThatTheWorkMadeStaysWithTheCommitsOfOthers(t *testing.T) {
	gitCase{
		mine: harness.OneCommit, theirs: commitTheirs, want: "main=theirs|main| D a| D b", says: "others have committed",
	}.runIn(t, harness.MountedWith(t, "true"))
}

func TestRefsAreUndoneOneByOne(t *testing.T) {
	runGitCases(t, map[string]gitCase{
		"checked out since": {
			setUp: "git branch side", mine: "git checkout -q side; " + commitMine + "; git checkout -q main; echo x > loose", theirs: "git checkout -q side",
			want: "main=second|side=mine|side", says: "branch side stays, as others have checked it out",
		},
		"checked out since, with files that go back": {
			mine: commitMine + "; git checkout -qb side", theirs: "git checkout -q main", want: "main=second|main",
		},
		"packed since": {
			mine: commitMine + "; git branch new; git tag -am note v1", theirs: "git gc -q", want: "main=second|main",
		},
		"deleted and renamed": {
			setUp: "git branch old HEAD~; git branch deep/er; git tag v1; git pack-refs --all",
			mine:  "git branch -qD old; git branch -m deep/er deep; git tag -d v1", theirs: elsewhere,
			ask: "git reflog deep/er | wc -l", want: "deep/er=second|main=second|old=first|v1=second|main|1",
		},
		"a new branch": {
			mine: "git switch -qc x; " + commitMine, theirs: elsewhere, want: "main=second|main",
		},
		"a new branch that others commit on": {
			mine: "git switch -qc x; git branch -qu main; " + commitMine, theirs: commitTheirs, ask: "git config branch.x.merge",
			want: "main=second|x=theirs|x| M a| D mine|refs/heads/main", says: "HEAD stays",
		},
		"others branch off": {
			mine: commitMine, theirs: "git switch -qc x; " + commitTheirs,
			want: "main=second|x=theirs|x| M a| D mine", says: "branch x keeps commit",
		},
		"detached": {
			mine: "git switch -q --detach; " + commitMine, theirs: commitTheirs,
			want: "main=second|at=theirs| M a| D mine", says: "HEAD stays",
		},
		"the old branch has moved": {
			mine: "git switch -qc x; " + commitMine, theirs: "git branch -f main main~",
			want: "main=first|x=mine|x| M a| D mine", says: "main has moved since",
		},
		"a name in the way": {
			setUp: "git branch x", mine: "git branch -qD x; echo 6 >> a", theirs: "git branch x/y",
			want: "main=second|x/y=second|main", says: "branch x does not come back, as x/y is in its way",
		},
		"a first commit": {
			setUp: "git switch -q --orphan x; touch a", mine: commitMine, theirs: elsewhere, want: "main=second|x|?? a",
		},
		"a symbolic ref": {
			setUp: "git branch x HEAD~; git symbolic-ref refs/heads/alias refs/heads/x",
			mine:  "git symbolic-ref refs/heads/alias refs/heads/main", theirs: elsewhere, want: "alias=first|main=second|x=first|main",
		},
		"merged, and their branch is gone": {
			setUp: "git switch -qc x; " + commitTheirs + "; git switch -q main", mine: "git merge -q x", theirs: "git branch -qd x",
			ask: "git for-each-ref --format='%(subject)' refs/parallax", want: "main=second|main|theirs", says: "is kept as refs/parallax/kept/",
		},
		"pushed": {
			setUp: withOrigin + "; git fetch -q", mine: commitMine + "; git push -q origin main", theirs: elsewhere,
			want: "main=second|origin/main=second|main", says: "the remote keeps what was pushed to origin/main",
		},
		"scratch files and locks": {
			mine: commitMine + "; touch .git/HEAD.lock", theirs: "echo > .git/COMMIT_EDITMSG; git commit-graph write --reachable; touch .git/packed-refs.lock",
			ask: "ls .git/packed-refs.lock", want: "main=second|main|.git/packed-refs.lock",
		},
	})
}

func TestTheIndexStashAndConfigAreUndoneEntryByEntry(t *testing.T) {
	runGitCases(t, map[string]gitCase{
		"others stage more": {
			mine: commitMine, theirs: "echo c > c; echo x >> b; git add b c", want: "main=second|main|M  b|A  c",
		},
		"what was staged before": {
			setUp: "echo x >> b; git add b", mine: commitMine, theirs: elsewhere, want: "main=second|main|M  b",
		},
		"others commit what the work staged": {
			mine: "echo 6 >> a; git add a", theirs: "git commit -qm theirs", want: "main=theirs|main| M a",
		},
		"a split index of version 4": {
			setUp: "git update-index --index-version 4 --split-index; git update-index --skip-worktree b", mine: commitMine,
			theirs: "echo c > c; git add c", ask: "git ls-files -t", want: "main=second|main|A  c|H a|S b|H c",
		},
		"stashes": {
			setUp: "for n in 1 2 3; do echo $n >> b; git stash -qm old$n; done",
			mine:  "git stash drop -q stash@{1}; echo 6 >> a; git stash -qm mine", theirs: "echo x >> b; git stash -qm theirs",
			want: "main=second|main|On main: theirs|On main: old3|On main: old2|On main: old1",
		},
		"a cleared stash": {
			setUp: "echo x >> b; git stash -qm old", mine: "git stash clear", theirs: "git gc -q --prune=now",
			ask: "git stash show --name-only || true", want: "main=second|main|On main: old|b",
		},
		"settings": {
			setUp:  "git config user.name old; git config --add a.many 1; git config gone.key 1",
			mine:   "git config user.name mine; git config --add a.many 2; git config --remove-section gone; git config new.mine 1",
			theirs: "git config --add a.many 3; git config new.theirs 1", ask: "git config --local -l | grep -v '^core\\|^later' | sort",
			want: "main=second|main|a.many=1|a.many=3|gone.key=1|new.theirs=1|user.name=old",
		},
		"hooks": {
			setUp: "seq 9 > .git/info/exclude", mine: "echo true > .git/hooks/pre-push; sed -i 1d .git/info/exclude; chmod 600 .git/HEAD",
			theirs: "echo 10 >> .git/info/exclude; " + elsewhere, ask: "ls .git/hooks | grep -v sample || true; wc -l < .git/info/exclude; stat -c %a .git/HEAD",
			want: "main=second|main|10|644",
		},
	})
}

func TestASettingThatOthersChangedAgainIsAConflict(t *testing.T) {
	w := harness.MountedWith(t, twoCommits+"; git config user.name old")
	mine := w.Did("git config user.name mine").String()
	w.Sh("git config user.name theirs; git config user.email theirs")
	refused(t, w, []string{".git/config"}, mine)
	w.Undo(mine, "--force")
	if got := oneLine(w, "git config user.name; git config user.email"); got != "old|theirs" {
		t.Errorf("git says %q", got)
	}
}

func TestALockThatTheWorkLeftGoes(t *testing.T) {
	w := harness.MountedWith(t, twoCommits)
	mine := w.Did(commitMine + "; touch .git/index.lock").String()
	w.Sh(elsewhere)
	w.Undo(mine)
	w.Sh(commitTheirs)
}

func TestFilesOnlyLeavesGitAlone(t *testing.T) {
	w := harness.MountedWith(t, twoCommits)
	w.InSession("agent", func() { w.Sh(commitMine + "; chmod 700 .git/refs; echo > .git/hooks/pre-push; git init -q new") })
	git, made := w.ManifestOf(w.Path(".git")), w.ManifestOf(w.Path("new/.git"))
	w.Undo("--session", "agent", "--files-only")
	w.Same("in the git directory", git, w.ManifestOf(w.Path(".git")))
	w.Same("in the new one", made, w.ManifestOf(w.Path("new/.git")))
	if got := oneLine(w, "rm -r new; "+gitSummary); got != "main=mine|main| M a| D mine" {
		t.Errorf("git says %q", got)
	}
}

func TestAPathTakesBackOneHookOrAllOfGit(t *testing.T) {
	w := harness.MountedWith(t, twoCommits)
	mine := w.Did(commitMine + "; echo > .git/hooks/one; echo > .git/hooks/two").String()
	for _, c := range [][2]string{{".git/hooks/one", "main=mine|main|two"}, {".git", "main=second|main| M a|?? mine"}} {
		w.Undo(mine, c[0])
		if got := oneLine(w, gitSummary+"; ls .git/hooks | grep -v sample || true"); got != c[1] {
			t.Errorf("after an undo of %s, git says %q", c[0], got)
		}
	}
}

func TestAWorkspaceThatIsAGitDirectoryIsUndoneByMeaning(t *testing.T) {
	w := harness.MountedWith(t, "(mkdir ../source; cd ../source; "+twoCommits+"); git clone -q --bare ../source .")
	mine := w.Did("git branch -f main main~; git branch x").String()
	w.Sh("git branch theirs; git gc -q")
	w.Undo(mine)
	if got := oneLine(w, "git fsck; git for-each-ref --format='%(refname:short)=%(subject)'"); got != "main=second|theirs=first" {
		t.Errorf("git says %q", got)
	}
}

func TestMergesAndRebasesUnderWay(t *testing.T) {
	const rival = "git switch -qc x HEAD~; echo rival >> b; git commit -qam rival; git switch -q main"
	const state = "ls .git | grep '^MERGE_HEAD\\|^rebase-' || true"
	runGitCases(t, map[string]gitCase{
		"a merge that the work began": {
			setUp: rival, mine: "git merge -q x || true", theirs: elsewhere, ask: state, want: "main=second|x=rival|main",
		},
		"a rebase that the work began": {
			setUp: rival, mine: "git rebase -q x || true", theirs: elsewhere, ask: state, want: "main=second|x=rival|main",
		},
		"a rebase that the work ended": {
			setUp: rival + "; git rebase -q x || true", mine: "echo both > b; git add b; GIT_EDITOR=true git rebase --continue", theirs: elsewhere,
			ask: state, want: "main=second|x=rival|at=rival|UU b|rebase-merge",
		},
		"a merge that others began": {
			setUp: rival, mine: commitMine, theirs: "git merge -q x || true", ask: state,
			want: "main=mine|x=rival|main| M a|UU b| D mine|MERGE_HEAD", says: "others are in the middle of a merge",
		},
	})
}

func TestObjectsComeBackAsTheyAreNeeded(t *testing.T) {
	const side = "git switch -qc x; echo x > x; git add x; git commit -qm side; git switch -q main"
	const prune = "git reflog expire --expire=now --all; git gc -q --prune=now"
	runGitCases(t, map[string]gitCase{
		"pruned by the work": {
			setUp: side + "; echo dangling | git hash-object -w --stdin > .git/dangling", mine: "git branch -qD x; " + prune, theirs: commitTheirs,
			ask: "git cat-file -e $(cat .git/dangling) || true", want: "main=theirs|x=side|main",
		},
		"pruned by others, out of a pack": {
			setUp: side + "; git gc -q", mine: "git branch -qD x", theirs: prune, want: "main=second|x=side|main",
		},
		"amended, and pruned by others": {
			mine: "echo 6 >> b; git commit -qa --amend -m mine", theirs: prune, want: "main=second|main",
		},
	})
}

func TestARefNeverGoesBackToObjectsThatAreGone(t *testing.T) {
	w := harness.New(t)
	w.Sh(twoCommits + "; git switch -qc x; " + commitTheirs + "; git switch -q main")
	w.CopyNothing()
	w.Mount()
	mine := w.Did("git branch -qD x; echo 6 >> a").String()
	w.Unmount()
	w.Sh("git reflog expire --expire=now --all; git prune")
	w.Mount()
	w.TryUndo(mine, "--force")
	expectSoundGit(t, w, "after the undo")
	w.Holds("a", "1\n2\n3\n4\n5\n")
}

func TestWorktreesAndSubmodulesAreUndoneByMeaning(t *testing.T) {
	const tree = "echo /tree > .git/info/exclude; git worktree add -q tree"
	const module = "git clone -q . ../sub; git -c protocol.file.allow=always submodule -q add ../sub sub; git commit -qm module"
	const trees = "git worktree list --porcelain | grep -c ^worktree"
	runGitCases(t, map[string]gitCase{
		"a commit in a worktree": {
			setUp: tree, mine: "cd tree; git update-ref refs/worktree/mark HEAD; " + commitMine, theirs: commitTheirs,
			ask: "git -C tree status --short; git -C tree for-each-ref refs/worktree", want: "main=theirs|tree=second|main",
		},
		"a new worktree": {
			mine: tree + "; cd tree; " + commitMine, theirs: elsewhere, ask: trees, want: "main=second|main|1",
		},
		"a new worktree that others commit in": {
			setUp: "echo /tree > .git/info/exclude", mine: "git worktree add -q --detach tree", theirs: "cd tree; " + commitTheirs,
			ask: "git -C tree log -1 --format=%s", want: "main=second|main|theirs", says: "worktree tree stays",
		},
		"a removed worktree": {
			setUp: tree + "; (cd tree; echo c > c; git add c)", mine: "git worktree remove -f tree; git branch -qD tree", theirs: elsewhere,
			ask: "test ! -e tree || git -C tree status --short", want: "main=second|tree=second|main|A  c",
		},
		"a new submodule": {
			mine: module, theirs: elsewhere, ask: "find .git/modules sub -maxdepth 0 2>/dev/null || true; grep -c submodule .git/config || true", want: "main=second|main|0",
		},
		"a removed submodule": {
			setUp: module, mine: "git rm -q sub; rm -rf .git/modules; git commit -qm mine", theirs: elsewhere,
			ask: "test ! -e sub || git -C sub log -1 --format=%s", want: "main=module|main|second",
		},
		"a commit in a submodule": {
			setUp: module, mine: "cd sub; " + commitMine + "; cd ..; git commit -qam mine", theirs: "git -C sub branch x HEAD~2",
			ask: "cd sub; git fsck --no-dangling; git log -1 --format=%s; git log -1 --format=%s x", want: "main=module|main|second|first",
		},
	})
}

func TestSHA256IsUndoneByMeaning(t *testing.T) {
	w := harness.MountedWith(t, "export GIT_DEFAULT_HASH=sha256; "+twoCommits+"; git branch old HEAD~; git gc -q")
	gitCase{
		mine: commitMine + "; git branch -qD old", theirs: "echo c > c; git add c; git gc -q", want: "main=second|old=first|main|A  c",
	}.runIn(t, w)
}

func TestAGitDirectoryThatCannotBeReadGoesBackWholeOrNotAtAll(t *testing.T) {
	w := harness.MountedWith(t, twoCommits+"; mkdir .git/reftable")
	mine := w.Did(commitMine).String()
	w.Sh("echo > .git/FETCH_HEAD")
	later := w.Did("echo table > .git/reftable/tables.list").String()
	refused(t, w, []string{".git"}, mine)
	w.Undo(later)
	w.Undo(mine)
	if got := oneLine(w, gitSummary); got != "main=second|main" {
		t.Errorf("git says %q", got)
	}
}

func TestAnUnrecordedCommitAmidTheWorkStays(t *testing.T) {
	w := harness.New(t)
	w.Sh(twoCommits)
	w.CopyNothing()
	w.Mount()
	w.InSession("agent", func() { w.Sh(commitMine) })
	w.Unmount()
	w.Sh(commitTheirs)
	w.Mount()
	w.InSession("agent", func() { w.Sh("echo 7 >> a; git commit -qam more") })
	w.TryUndo("--session", "agent", "--force")
	expectSoundGit(t, w, "after the undo")
	harness.Mentions(t, w.Sh("git log --format=%s"), "theirs")
}

func TestAnUndoHidesNoEditOfTheSameSecondFromGit(t *testing.T) {
	// Git can tell this edit only because the entry is no older than the index.
	const racy = `git config core.trustctime false; touch -d 2001-01-01 b; git add b
		seq 7 | tr 1 x | head -c $(wc -c < b) > b.new; cat b.new > b; rm b.new; touch -d 2001-01-01 b .git/index`
	w := harness.MountedWith(t, twoCommits+"; "+racy)
	w.Undo(w.Did("echo c > c; git add c").String())
	if got := oneLine(w, "git status --short"); got != "M b" {
		t.Errorf("git says %q", got)
	}
}
