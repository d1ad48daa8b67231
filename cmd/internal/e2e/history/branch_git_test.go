package history

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

const (
	commitNew = "for f in %s; do echo $f > $f; git add $f; git commit -qm $f; done"
	mainLog   = "git log --format=%s main | sort"
)

func commits(names string) string { return fmt.Sprintf(commitNew, names) }

// mergeBranch returns the report of a merge, and what it says about git.
func mergeBranch(t *testing.T, w *harness.Workspace, args ...string) (report harness.Undone, said string) {
	t.Helper()
	o := w.Try(append([]string{"branch", "merge", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(o.Stdout), &report); err != nil {
		t.Fatal(o)
	}
	report.Code = o.Code
	for _, remark := range append(report.Notes, report.Problems...) {
		said += remark.Path + ": " + remark.Reason + "\n"
	}
	return report, said
}

func expectGit(t *testing.T, w *harness.Workspace, script, want string) {
	t.Helper()
	if got := oneLine(w, script); got != want {
		t.Errorf("git says\n%s\nand not\n%s", got, want)
	}
}

// A mergeCase is work in a branch and in the main tree, and what their merge must leave and say.
type mergeCase struct {
	setUp, branch, main string
	merged              string // work in the branch that an earlier merge has brought
	args                []string
	ask                 string // besides the summary
	want                string
	says                []string
	code                int
	next, then          string // the step that the notes give, and the status and the subjects after it
}

func (c mergeCase) run(t *testing.T) {
	w := harness.MountedWith(t, strings.TrimSuffix(twoCommits+"; "+c.setUp, "; "))
	branch := w.Branch("x")
	if c.merged != "" {
		branch.Sh(c.merged)
		w.Run("branch", "merge", "x")
	}
	branch.Sh(c.branch)
	w.Sh(c.main)
	ask := gitSummary + "\ngit for-each-ref --format='%(refname:short)=%(subject)' refs/*/parallax*/*/*\n" + c.ask
	before := oneLine(w, gitSummary)

	report, said := mergeBranch(t, w, append([]string{"x"}, c.args...)...)
	if report.Code != c.code || len(c.says) == 0 && said != "" {
		t.Fatalf("the merge gives %+v", report)
	}
	for _, words := range append(c.says, c.next) {
		if !strings.Contains(said, words) {
			t.Errorf("the notes are\n%sand should say %q", said, words)
		}
	}
	expectSoundGit(t, w, "after the merge")
	expectGit(t, w, ask, c.want)
	if c.next != "" {
		w.Sh(`case "` + c.next + `" in *ours*) git add -A; git commit -qm files; esac; ` + c.next)
		expectGit(t, w, "git status --short; git log --format=%s | grep -v ^Merge | sort", c.then)
		return
	}
	w.Undo(report.ID.String())
	expectSoundGit(t, w, "after undoing the merge")
	expectGit(t, w, gitSummary, before)
}

func runMergeCases(t *testing.T, cases map[string]mergeCase) {
	for name, c := range cases {
		t.Run(name, c.run)
	}
}

func TestAgentsThatCommitOnMainAreMergedOneAfterAnother(t *testing.T) {
	w := harness.MountedWith(t, "git init -q; seq 40 > a; git add a; git commit -qm first; git gc -q; git config user.name 'O \"Wner\"'; git config user.email o@example.com")
	one, two := w.Branch("one"), w.Branch("two")
	one.Sh("sed -i s/^1$/one/ a; mkdir -p d/e; echo 1 > d/e/one; git add .; git commit -qm one; echo x > loose")
	two.Sh("sed -i s/^10$/two/ a; mkdir d; echo 2 > d/two; git add .; git commit -qm two; git gc -q")
	w.Sh("sed -i s/^20$/owner/ a; git commit -qam owner; sed -i s/^30$/staged/ a; git add a; sed -i s/^40$/unstaged/ a")
	const status = "git status --short; git diff --cached -U0 | grep '^+[a-z]'; git diff -U0 | grep '^+[a-z]'"
	for _, name := range []string{"one", "two"} {
		if report, said := mergeBranch(t, w, name); report.Code != 0 || !strings.Contains(said, "gets the merge commit") {
			t.Fatalf("merging %s: %+v", name, report)
		}
		expectSoundGit(t, w, "after merging "+name)
		expectGit(t, w, status, "MM a|?? loose|+staged|+unstaged")
	}
	expectGit(t, w, "git log -1 --format='%an %ce'; git branch --format='%(refname:short)'; git fsck --strict --no-progress --no-dangling 2>&1", `O "Wner" o@example.com|main`)
	expectGit(t, w, "git merge-tree --write-tree HEAD^1 HEAD^2", oneLine(w, "git rev-parse HEAD^{tree}"))

	head := oneLine(w, "git rev-parse HEAD")
	mergeBranch(t, w, "two")
	expectGit(t, w, "git rev-parse HEAD", head)
	one.Sh(commits("again"))
	mergeBranch(t, w, "one")
	expectSoundGit(t, w, "after merging a branch again")
	expectGit(t, w, status+"; git log --no-merges --format=%s | sort", "MM a|?? loose|+staged|+unstaged|again|first|one|owner|two")
}

func TestAMergeBringsCommitsAndLosesNoRef(t *testing.T) {
	runMergeCases(t, map[string]mergeCase{
		"forward, beside what is staged": {
			branch: "git rm -q b; mkdir b; echo in > b/in; " + commitMine + "; git tag -am v1 v1; git branch side; echo s > staged; git add staged; git gc -q",
			main:   "echo own > own; git add own", ask: "git reflog -1 --format=%gs",
			want: "main=mine|side=mine|v1=v1|main|A  own|?? staged|parallax: merge x",
		},
		"deleted, moved on both sides, and stashed": {
			setUp:  "git branch gone; git branch side; git tag v1; git pack-refs --all",
			branch: "git branch -qD gone; git switch -q side; " + commits("theirs") + "; git tag -f v1; git switch -q main; echo 1 >> a; git stash -qm branch",
			main:   "git switch -q side; " + commits("ours") + "; git switch -q main; echo 2 >> a; git stash -qm owner",
			want:   "gone=second|main=second|side=ours|v1=second|main|On main: owner|On main: branch|parallax/x/side=theirs|parallax/x/v1=theirs",
			says:   []string{"branch gone stays", `"git merge parallax/x/side"`, "tag v1 stays", "stash@{1}"},
		},
		"on commits that were pruned here": {
			setUp:  "git switch -qc old; " + commits("old") + "; git switch -q main",
			branch: "git switch -qc new old; " + commits("new") + "; git switch -q main",
			main:   "git branch -qD old; git reflog expire --expire=now --all; git gc -q --prune=now",
			ask:    "git show new:old", want: "main=second|new=new|main|old",
		},
		"rewritten": {
			branch: "echo 1 >> b; git commit -qa --amend -m amended", want: "main=second|main| M b|parallax/x/main=amended",
			says: []string{"x has rewritten it"}, next: "git reset parallax/x/main", then: "amended|first",
		},
		"on a detached HEAD": {
			branch: "git switch -q --detach; " + commits("loose"), main: commits("ours"), want: "main=ours|main|?? loose|parallax/x/detached=loose",
			says: []string{"detached HEAD"}, next: "git merge -s ours parallax/x/detached", then: "files|first|loose|ours|second",
		},
		"with commits that clash": {
			branch: "echo theirs > b; git commit -qam theirs", main: "echo ours > b; git commit -qam ours", args: []string{"--force"},
			want: "main=ours|main| M b|parallax/x/main=theirs",
			says: []string{"do not merge cleanly"}, next: "git merge -s ours parallax/x/main", then: "files|first|ours|second|theirs",
		},
		"in a repository that was moved": {
			setUp:  "git init -q lib; (cd lib; " + commits("lib") + "); echo 'lib*' > .git/info/exclude",
			branch: "mv lib lib2; cd lib2; " + commits("moved") + "; mkdir -p ../.git/lfs/objects/aa/aa; echo large > ../.git/lfs/objects/aa/aa/" + strings.Repeat("a", 64),
			main:   "cd lib; git commit -q --allow-empty -m stayed",
			ask:    "for d in lib lib2; do git -C $d fsck 2>&1; git -C $d log -1 --format=%s; done; cat .git/lfs/objects/*/*/*; find lib* -type f -links +1",
			want:   "main=second|main|stayed|moved|large", says: []string{"lib/.git: it stays"},
		},
		"while git holds the index": {
			branch: commits("theirs"), main: "touch .git/index.lock", want: "main=second|main|?? theirs|parallax/x/main=theirs", says: []string{"locked"},
		},
	})
}

func TestASecondMergeGoesOnFromTheFirst(t *testing.T) {
	const stash, amend = "echo 1 >> a; git stash -qm old", "git rm -q slip; git commit -q --amend -m amended"
	const slip = "echo 1 > kept; echo 2 > slip; git add .; git commit -qm slip"
	runMergeCases(t, map[string]mergeCase{
		"a stash that was dropped": {
			merged: stash, main: "git stash drop -q", branch: "echo 2 >> a; git stash -qm new",
			want: "main=second|main|On main: new", says: []string{"stash@{0}"},
		},
		"a git branch and a tag that were deleted": {
			merged: "git branch side; git tag v1", main: "git branch -qD side; git tag -d v1", branch: commits("new"), want: "main=new|main",
		},
		"a commit that was amended": {
			merged: slip, branch: amend, want: "main=slip|main| D slip|parallax/x/main=amended",
			says: []string{"x has rewritten it"}, next: "git reset parallax/x/main", then: "amended|first|second",
		},
		"a commit that was amended here": {
			merged: slip, main: amend, branch: "git tag v1 HEAD^", want: "main=amended|v1=second|main",
		},
		"a merge commit that was amended": {
			merged: "git switch -qc side; " + commits("side") + "; git switch -q main; git merge -q --no-ff -m joined side",
			branch: "git commit -q --amend -m amended", want: "main=joined|side=side|main|parallax/x/main=amended",
			says: []string{"x has rewritten it"}, next: "git reset parallax/x/main", then: "amended|first|second|side",
		},
		"a commit that was reset here, and not its files": {
			merged: commits("new"), main: "git reset -q HEAD^", want: "main=new|main",
		},
		"a commit that was reset here, before another": {
			merged: "echo 1 >> b; git commit -qam again", main: "git reset -q --hard HEAD^; " + commits("ours"),
			want: "main=Merge parallax branch 'x'|main", says: []string{"gets the merge commit"},
		},
		"a commit that was reset here": {
			merged: "echo 1 >> b; git commit -qam again", main: "git reset -q --hard HEAD^", want: "main=again|main",
		},
	})
}

func TestMergesGoOnOnceAnAmendedCommitIsTaken(t *testing.T) {
	w := harness.MountedWith(t, twoCommits)
	branch := w.Branch("x")
	for _, work := range []string{commits("one"), "git commit -q --amend -m amended"} {
		branch.Sh(work)
		w.Run("branch", "merge", "x")
	}
	w.Sh("git reset -q parallax/x/main")
	branch.Sh(commits("two"))
	w.Run("branch", "merge", "x")
	expectGit(t, w, "git status --short; git log -2 --format=%s", "two|amended")
}

func TestAMergePlantsNothingThatRuns(t *testing.T) {
	const plant = "echo true > .git/hooks/pre-commit; git config core.fsmonitor false; touch .git/refs/heads/z.lock; "
	runMergeCases(t, map[string]mergeCase{
		"in the repository": {
			branch: commits("new") + "; git worktree add -q --detach tree; " + plant + "mkdir .claude hooks; echo {} > .claude/settings.json; echo true > hooks/pre-push",
			main:   "git config core.hooksPath hooks",
			ask:    "git config core.fsmonitor || ls -d .git/hooks/pre-commit .git/worktrees .git/refs/heads/z.lock tree/.git .claude/* hooks/* 2>/dev/null || true",
			want:   "main=new|main|?? tree/",
			says:   []string{"core.fsmonitor, hooks/pre-commit", "tree/.git: it does not arrive", ".claude/settings.json: it is guarded", "hooks/pre-push: it is guarded"},
		},
		"in what was moved to a guarded place": {
			setUp:  "mkdir scripts; echo 1 > draft; echo 1 > scripts/post-merge; echo 1 > scripts/pre-push",
			branch: "echo 2 >> draft; echo 2 > scripts/pre-commit; echo 2 >> scripts/post-merge; rm scripts/pre-push; echo 2 > plain",
			main:   "mv draft .mcp.json; mv scripts hooks; git config core.hooksPath hooks",
			ask:    "grep -r . .mcp.json hooks plain | sort",
			want:   "main=second|main|?? .mcp.json|?? hooks/|?? plain|.mcp.json:1|hooks/post-merge:1|hooks/pre-push:1|plain:2",
			says:   []string{"draft: it would change .mcp.json", "scripts/pre-commit: it would change hooks/pre-commit"},
		},
		"in what was linked to a guarded place": {
			setUp: "echo 1 > draft", branch: "echo 2 >> draft; touch plain", main: "ln draft .mcp.json",
			ask: "cat .mcp.json", want: "main=second|main|?? .mcp.json|?? draft|?? plain|1", says: []string{"draft: it would change .mcp.json"},
		},
		"in a folder that was moved to a guarded place": {
			setUp: "mkdir -m 755 scripts", branch: "chmod 777 scripts; mkdir scripts/pre-push; touch plain", args: []string{"--force"},
			main: "mv scripts hooks; git config core.hooksPath hooks; echo 1 > hooks/pre-push",
			ask:  "stat -c %a hooks; cat hooks/pre-push", want: "main=second|main|?? hooks/|?? plain|755|1",
			says: []string{"scripts: it would change hooks", "scripts/pre-push: it would change hooks/pre-push"},
		},
		"where the symlinks of hooks lead": {
			setUp: "mkdir -p .git/hooks; echo 1 > near; echo 1 > far", branch: "echo 2 >> near; echo 2 >> far; touch plain",
			main: `ln -s ../../near .git/hooks/pre-push; ln -s "$PWD/step" .git/hooks/pre-rebase; ln -s far step`,
			ask:  "cat near far", want: "main=second|main|?? far|?? near|?? plain|?? step|1|1",
			says: []string{"near: it is guarded", "far: it is guarded"},
		},
		"unless what was moved is named": {
			setUp: "echo 1 > draft", branch: "echo 2 >> draft", main: "mv draft .mcp.json", args: []string{"draft"},
			ask: "cat .mcp.json", want: "main=second|main|?? .mcp.json|1|2",
		},
		"unless it is named": {
			branch: "mkdir .claude; echo {} > .claude/settings.json", args: []string{".claude/settings.json"}, want: "main=second|main|?? .claude/",
		},
		"in a new repository": {
			branch: "git init -q new; cd new; " + commits("inner") + "; git remote add origin ../o; git remote add run 'ext::true'; " + plant,
			ask:    "cd new; git fsck 2>&1; git status --short; git log --format=%s; git config --local --get-regexp 'url|fsmon'; find .git -name '*.lock' -o -name pre-commit",
			want:   "main=second|main|?? new/|inner|remote.origin.url ../o", says: []string{"hooks/pre-commit, core.fsmonitor, remote.run.url"},
		},
	})
}

func TestSubmodulesMergeByTheSameRules(t *testing.T) {
	const add = "git -c protocol.file.allow=always submodule -q add \"$HOME/lib\" "
	mergeCase{
		setUp:  "git init -q \"$HOME/lib\"; (cd \"$HOME/lib\"; " + commits("lib") + "); " + add + "old; git commit -qm old; git -C old switch -q --detach",
		branch: "(cd old; " + commits("inner") + "); " + add + "deps/new; git commit -qam both",
		ask:    "for d in old deps/new; do git -C $d fsck 2>&1; git -C $d status --short; git -C $d log -1 --format=%s; done",
		want:   "main=both|main|inner|lib", says: []string{"submodule.deps/new.url"},
	}.run(t)
}

func TestARepositoryThatCannotBeMergedKeepsItsCommitsInTheBranch(t *testing.T) {
	w := harness.MountedWith(t, twoCommits)
	branch := w.Branch("x")
	branch.Sh(commits("new"))
	for _, c := range [][2]string{{"mkdir .git/reftable", "reftable"}, {"rm -rf .git", "no repository there any more"}} {
		w.Sh(c[0])
		const list = "find . -path './.git/*' -type f | sort; cat .git/refs/heads/main 2>/dev/null || true"
		before := oneLine(w, list)
		if report, said := mergeBranch(t, w, "x"); report.Code == 0 || !strings.Contains(said, c[1]) {
			t.Errorf("after %q the merge gives %+v", c[0], report)
		}
		expectGit(t, w, list, before)
	}
	expectGit(t, w, "cat new", "new")
	expectGit(t, branch, "git log -1 --format=%s", "new")
}
