package agents

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// Scenarios 46 to 48, and 51.
func TestGitWithAndWithoutNamespaces(t *testing.T) {
	inEachMode(t, func(_ *testing.T, w sandboxed) {
		w.ShIn(w.Scratch, twoBranches+`git clone -q --bare . ../remote.git; git remote add origin "$PWD/../remote.git"
			echo /.worktrees >.git/info/exclude; git worktree add -q .worktrees/w1; mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
			git config gpg.format ssh; git config user.signingkey ~/.ssh/key; git config commit.gpgsign true`)
		o := w.inSession(shows + `git switch -q other; shows two; git commit -q --allow-empty -m signed; git cat-file commit HEAD | grep gpgsig
			fails cat $(git config user.signingkey); git fetch -q; fails git push -q origin other; fails git worktree add -q --detach ../x`)
		w.contains(o.Stderr, "--write "+w.Outside("remote.git"), "changing "+w.Outside("x"))
		if strings.Contains(o.Stderr, "parallax-run-") {
			w.t.Errorf("signing met a refusal: %v", o)
		}
		w.inSession("git push -q origin other; fails touch ../../code; fails chmod 0 ../../code", "-C", w.Path(".worktrees/w1"), "--write", w.Outside("remote.git"))
		w.Sh("test $(git -C ../remote.git rev-parse other) = $(git rev-parse other)")
	})
}

func TestSessionKeepsToItsWorktree(t *testing.T) {
	w := newRepository(t, "cd project; "+harness.Monorepo+`echo /.claude >>.git/info/exclude
		for tree in .worktrees/w1 .worktrees/w2 .claude/worktrees/own; do git worktree add -q $tree; done`)
	w.Mount()
	w.inSession(harness.EverydayGit+`cat ../../lib/code; fails touch ../../lib/new; fails touch ../w2/new
		fails git -C ../.. rm -q --cached lib/code; fails git -C ../w2 switch -q --detach`, "-C", w.Path(".worktrees/w1"))
	o := w.inSession(harness.EverydayGit + `cat .worktrees/w1/lib/code; fails touch .worktrees/w1/new; fails rm -r .worktrees/w2
		fails mv .worktrees away; fails ln .worktrees/w2/lib/code link; fails git worktree remove .worktrees/w2
		echo >.claude/worktrees/own/new; git worktree add -q .worktrees/made; echo >.worktrees/made/new`)
	w.contains(o.Stderr, "guard-other-worktree", ".worktrees/w1/new is part of another worktree, which --write")
	w.Sh(`cd .worktrees/w2; test -z "$(git status --porcelain)"; test $(git branch --show-current) = w2`)
	w.inSession("git -C .worktrees/made add new; git worktree remove -f .worktrees/made")
	w.inSession("cd .worktrees/w2; echo >new; git add new; git commit -qm new; fails touch ../w1/new", "--write", w.Path(".worktrees/w2"))
}

func TestWorktreesInsideTheirBareRepositoryAreApart(t *testing.T) {
	w := newRepository(t, "(cd plain; "+harness.Monorepo+"); git clone -q --bare plain project; cd project; git worktree add -q one; git worktree add -q two")
	w.inSession(harness.EverydayGit+staysOutOfGit+"fails touch ../two/new", "-C", w.Path("one"))
}

func TestRunMountsTheGitDirectoryThatMountOnlyLeftOut(t *testing.T) {
	for name, setup := range map[string]string{
		"linked worktree":        "cd plain; git init -q; git commit -q --allow-empty -m first; git worktree add -q ../project",
		"separate git directory": "git init -q --separate-git-dir plain project",
		"folder of a repository": "cd plain; git init -q; mkdir app",
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, setup)
			dir := w.Dir
			if strings.HasPrefix(name, "folder") {
				dir = w.Outside("plain/app")
			}
			w.ShIn(w.Scratch, "parallax mount --only "+dir)
			w.inSession(staysOutOfGit+`fails sh -c "echo .. >>$(git rev-parse --git-dir)/commondir"
				echo x >new; git add new; git commit -qm inside; git branch gone; git branch -D gone; fails touch ../new`, "-C", dir)
			w.ShIn(w.Scratch, "parallax unmount "+dir+"; git -C "+dir+" log --format=%s | grep inside")
			w.HasMounts("")
		})
	}
}

func TestGitReadsWhatItsRepositoryBorrows(t *testing.T) {
	w := newRepository(t, "(cd plain; "+harness.Monorepo+`); git clone -q --shared plain middle; git clone -q --shared middle project
		mkdir team; printf '[team]\nname = ours\n[core]\nexcludesFile = %s/team/ignored\n' $PWD >team/config; echo junk >team/ignored; echo >team/unread
		printf '[team]\nplace = here\n' >team/global; git config --global "includeIf.gitdir:$PWD/project/.path" $PWD/team/global
		cd project; git config include.path ../../team/config; git config --add include.path ../shared.gitconfig`)
	o := w.inSession(`echo >junk; test $(git config team.name) = ours; test $(git config team.place) = here; git fetch -q;` + harness.EverydayGit +
		`fails cat ../team/unread; fails cat ../plain/lib/code; fails touch ../plain/.git/objects/new; fails touch shared.gitconfig`)
	if strings.Contains(o.Stderr, "fatal") || strings.Contains(o.Stderr, "warning") {
		t.Error(o)
	}
}

func TestWhatASessionAddsToItsRepositoryOpensNothing(t *testing.T) {
	w := newRepository(t, "(cd plain; "+harness.Monorepo+"); echo >home/private; cd project; "+harness.Monorepo)
	w.inSession(`git remote add theirs ../plain; echo "$PWD/../plain/.git/objects" >.git/objects/info/alternates; git config commit.template "$PWD/../home/private"`)
	w.inSession("fails git fetch -q theirs; fails cat ../plain/.git/HEAD; fails ls ../plain/.git/objects; fails cat ../home/private")
}

// Scenario 48.
func TestALocalRemote(t *testing.T) {
	w := newRepository(t, "(cd plain; "+harness.Monorepo+`); git clone -q --bare plain remote.git; git clone -q remote.git project
		git -C plain commit -q --allow-empty -m third; git -C plain push -q ../remote.git main; git -C project remote add plain "file://$PWD/plain"
		printf '#!/bin/sh\necho checked; ! grep -q unwanted' >remote.git/hooks/pre-receive; chmod +x remote.git/hooks/pre-receive`)
	remote := w.Outside("remote.git")
	o := w.inSession(`git pull -q; git fetch -q plain; git log -1 | grep third; fails cat ../plain/lib/code
		git commit -q --allow-empty -m fourth; fails git push -q; git init -q --bare $TMPDIR/own; git push -q $TMPDIR/own main`)
	w.contains(o.Stderr, "the session cannot push to "+remote, "--write "+remote)
	w.setPolicy("allow: {command: \"git push -q origin :topic\"}")
	o = w.inSession(`git push -q; git push -q; git push -q ../remote.git main:topic; git push -q origin :topic; fails git push -q origin main:unwanted
		fails touch ../remote.git/hooks/post-receive; fails git -C ../remote.git config core.fsmonitor x`, "--write", remote)
	w.contains(o.Stderr, "remote: checked")
	if got := w.ShIn(remote, "git fsck --no-dangling; git for-each-ref --format='%(refname) %(subject)'"); got != "refs/heads/main fourth\n" {
		t.Errorf("the remote has %q", got)
	}
}

func TestHooksAreGuardedWhereverTheyLie(t *testing.T) {
	const script = `mkdir -p tools/hooks; printf '#!/bin/sh\necho old >>.git/ran' >tools/hooks/pre-commit; chmod +x tools/hooks/pre-commit
		git add .; git commit -qm old; git switch -qc new; sed -i s/old/new/ tools/hooks/pre-commit; git commit -qam new; git switch -q main;`
	for name, install := range map[string]string{
		"core.hooksPath": "git config core.hooksPath tools/hooks",
		"linked folder":  "rm -r .git/hooks; ln -s ../tools/hooks .git/hooks",
		"linked file":    "ln -s ../../tools/hooks/pre-commit .git/hooks",
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, "cd project; git init -q;"+script+install)
			w.inSession(`hooks=$(git rev-parse --git-path hooks)
				fails sh -c "echo >>$hooks/pre-commit"; fails touch $hooks/post-commit; fails rm $hooks/pre-commit; fails mv tools away
				echo >tools/hooks/README; git commit -q --allow-empty -m one; git switch -q new; git commit -q --allow-empty -m two`)
			w.Holds(".git/ran", "old\nnew\n")
		})
	}
	t.Run("outside", func(t *testing.T) {
		w := newRepository(t, "cd plain; git init -q;"+script+"git config --global core.hooksPath $PWD/tools/hooks; git init -q ../project")
		w.inSession("git commit -q --allow-empty -m one; fails touch ../plain/tools/hooks/post-commit")
		w.Holds(".git/ran", "old\n")
	})
}
