package history

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// refreshIndex is what editors do in the background.
const refreshIndex = "touch -d 2001-01-01 b; git status --short"

func TestUndoOfACommitThatNobodyFollowedIsExact(t *testing.T) {
	w := harness.MountedWith(t, harness.OneCommit)
	const files = "find . -path ./.git/objects -prune -o -type f -print | sort | xargs cksum"
	before := w.Sh(files)
	first := w.Did("echo 6 >> a; git commit -qam second")
	commit := w.Sh("git rev-parse HEAD")
	w.Undo(w.Did("git branch other").String())
	w.Undo(first.String())
	if after := w.Sh(files); after != before {
		t.Errorf("the files were\n%sand are\n%s", before, after)
	}
	w.Sh("git cat-file -e " + commit) // objects stay
}

func TestARefreshedIndexAndNewObjectsAreNoObstacle(t *testing.T) {
	w := harness.MountedWith(t, harness.OneCommit)
	commit := w.Did("echo 6 >> a; git commit -qam second")
	index := w.Read(".git/index")
	w.Sh("git update-index --really-refresh --force-write-index --index-version 4")
	if w.Read(".git/index") == index {
		t.Fatal("the index was not rewritten")
	}
	tree := strings.TrimSpace(w.Sh("printf '100644 blob %s\\tcopy\\n' $(git rev-parse HEAD:a) | git mktree"))

	if got := w.Undo().Target; got != commit {
		t.Fatalf("undo took back %d, and not the commit %d", got, commit)
	}
	if got := w.Sh("git fsck --no-dangling; git log --format=%s; git status --short; git cat-file -p " + tree + ":copy | wc -l"); got != "first\n6\n" {
		t.Errorf("git says %q", got)
	}
}

func TestASessionThatOnlyRefreshedTheIndexLeavesGitAlone(t *testing.T) {
	w := harness.MountedWith(t, harness.OneCommit)
	w.InSession("agent", func() { w.Sh("echo scribble > notes; " + refreshIndex) })
	w.Sh("echo 6 >> a; git commit -qam second")
	w.Undo("--session", "agent")
	if got := w.Sh("git log --format=%s; git status --short"); got != "second\nfirst\n" {
		t.Errorf("git says %q", got)
	}
}

func TestUndoOfARepositoryThatCameOrWent(t *testing.T) {
	w := harness.MountedWith(t, "echo x > x")
	empty := w.Manifest()
	made := w.Did(harness.OneCommit)
	whole := w.Manifest()
	w.Undo(w.Did("rm -rf .git").String())
	w.Expect("after undoing the deletion", whole)
	w.Sh("echo loose | git hash-object -w --stdin")
	w.Undo(made.String())
	w.Expect("after undoing git init", empty)
}

func TestUndoRestoresFoldersAndModesInAGitDirectory(t *testing.T) {
	w := harness.MountedWith(t, harness.OneCommit+"; git gc -q; echo loose | git hash-object -w --stdin")
	before := w.Manifest().WithoutTimes()
	for _, damage := range []string{"find . -type d -empty -delete", "mv .git/hooks .git/hooks.off", "mv .git/objects objs", "chmod -R go-rwx .", "mv a .git/a"} {
		id := w.Did(damage)
		if got := w.Undo().Target; got != id {
			t.Fatalf("after %s, undo took back %d, and not %d", damage, got, id)
		}
		w.Same("after undoing "+damage, before, w.Manifest().WithoutTimes())
	}
	branch := w.Did("git branch other")
	w.Sh("chmod 600 .git/config; mv .git/info .git/info.off; touch .git/index.lock")
	w.Undo(branch.String())
	if got := w.Sh("git branch; stat -c %a .git/config; ls -d .git/info.off .git/index.lock"); got != "* main\n600\n.git/index.lock\n.git/info.off\n" {
		t.Errorf("after later work, git says %q", got)
	}
}

func TestATagMadeWhileUnmountedIsAConflictOnlyIfHistoryLacksIt(t *testing.T) {
	for recorded, want := range map[bool]string{true: "first\nsecond\n", false: "second\nsecond\n M a\n"} {
		w := harness.New(t)
		w.Sh(harness.OneCommit + "; git tag kept")
		if !recorded {
			w.CopyNothing()
		}
		w.Mount()
		commit := w.Did("echo 6 >> a; git commit -qam second").String()
		w.Unmount()
		w.Sh("sleep 0.05; git tag -f kept; sleep 0.05")
		w.Mount()
		if recorded {
			w.Undo(commit)
		} else {
			refused(t, w, []string{".git"}, commit)
			w.Undo(commit, "--force")
		}
		if got := w.Sh("git fsck --no-dangling; git log -1 --format=%s main; git log -1 --format=%s kept; git status --short"); got != want {
			t.Errorf("git says %q", got)
		}
	}
}

func TestUndoOfADatabaseIsWhole(t *testing.T) {
	// Killed, it leaves its rows in the WAL and the main file as it was.
	const insertAndDie = `sqlite3 db 'insert into t values (2)' '.shell kill -9 $PPID' || true`
	const rows = "sqlite3 db 'pragma integrity_check' 'select * from t'"
	w := harness.MountedWith(t, "sqlite3 db 'pragma journal_mode=wal' 'create table t(n)'")
	first := w.Did("sqlite3 db 'insert into t values (1)'")
	w.Sh(rows)
	second := w.Did(insertAndDie)
	if w.Stat("db-wal").Size == 0 {
		t.Fatal("the second row is not in the WAL")
	}
	refused(t, w, []string{"db"}, first.String())
	w.Undo(second.String())
	if got := w.Sh(rows); got != "ok\n1\n" {
		t.Errorf("after one undo, the database has %q", got)
	}
	w.Sh(insertAndDie)
	w.Undo(first.String(), "--force")
	if got := w.Sh(rows); got != "ok\n" {
		t.Errorf("after a forced undo, the database has %q", got)
	}
}
