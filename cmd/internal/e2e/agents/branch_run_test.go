package agents

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// branched is a project whose sessions run in its branch x.
type branched struct {
	sandboxed
	covers bool // they see it at the project's path
}

// withBranches runs a test where a branch can lie over its project, and where it cannot.
func withBranches(t *testing.T, project string, test func(t *testing.T, w branched)) {
	for _, setting := range []string{"auto", "off"} {
		t.Run("namespaces="+setting, func(t *testing.T) {
			w := branched{sandboxed{newShielded(t)}, setting == "auto"}
			w.Env = append(w.Env, "PATH="+sessionPath())
			w.Sh(project)
			w.Mount()
			w.Run("config", "set", "sandbox.namespaces", setting)
			test(t, w)
		})
	}
}

func (w branched) inBranch(script string, flags ...string) harness.Outcome {
	w.t.Helper()
	return w.inSession(script, append([]string{"--branch", "x"}, flags...)...)
}

func (w branched) equal(got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("got %q, want %q", got, want)
	}
}

func TestASessionInABranchLeavesTheMainTreeAlone(t *testing.T) {
	withBranches(t, "mkdir src; echo old >src/code; echo old >gone", func(t *testing.T, w branched) {
		other := w.Branch("other")
		if o := w.Try("run", "--branch", "typo", "--", "no-such-program"); o.Code != 127 || w.Try("branch", "path", "typo").Code == 0 {
			t.Fatal(o)
		}
		o := w.inBranch(`echo new >code; rm ../gone; echo "$PARALLAX_BRANCH $PARALLAX_BRANCH_DIR $PWD $(pwd -P)"`, "--name", "coder", "-C", w.Path("src"))
		x := w.OpenBranch("x")
		seen := map[bool]string{true: w.Dir, false: x.Dir}[w.covers]
		w.equal(o.Stdout, fmt.Sprintf("x %s %[1]s/src %[1]s/src\n", seen))
		w.contains(o.Stderr, "session coder: 1 modified, 1 deleted", "parallax -C "+x.Dir+" undo --session coder", "branch diff x\n", "branch merge x\n", "branch drop x\n")
		if told := strings.Contains(o.Stderr, "sees branch x at "+x.Dir); told == w.covers {
			t.Error(o)
		}
		w.equal(w.Sh("cat src/code gone; echo later >later"), "old\nold\n")

		// No grant of a wider folder opens them, and one of the main tree means the branch.
		o = w.inBranch(fmt.Sprintf(`grep -q new src/code; test ! -e later
			fails cat %[1]s/later; fails cat %[2]s/gone; fails tee %[2]s/made </dev/null; (echo x >%[1]s/src/made) || true`, w.Dir, other.Dir),
			"--read", w.Scratch, "--write", w.Path("src"))
		w.contains(o.Stderr, "; it lies in a branch")
		if !w.covers {
			w.contains(o.Stderr, w.Path("later")+"; it lies in the main tree")
		}
		w.equal(w.Sh("ls src"), "code\n")
		w.inSession("fails cat "+x.Path("src/code"), "--read", w.Scratch)
		w.Refuses(1, "lies in a branch", "run", "--branch", "x", "--read", other.Dir, "--", "true")
		w.Refuses(1, "no such file", "run", "--branch", "x", "-C", w.Path(strings.TrimSpace(w.Sh("mkdir newer; echo newer"))), "--", "true")

		// From inside a branch, --branch names one of the project's, and a plain run stays where it is.
		w.inSession(`grep -q new code`, "-C", other.Path("src"), "--branch", "x")
		w.equal(w.inSession(`fails cat `+w.Path("later")+`; echo $PARALLAX_BRANCH`, "-C", other.Dir, "--read", w.Scratch).Stdout, "other\n")

		w.contains(x.Run("log"), "coder")
		x.Run("undo", "--session", "coder")
		w.equal(x.Sh("cat src/code gone"), "old\nold\n")
		x.Verify()
	})
}

func TestABranchGoesOnWhereItLeftOff(t *testing.T) {
	withBranches(t, "for n in 1 2 3 4; do mkdir d$n; echo $n >d$n/f; done", func(t *testing.T, w branched) {
		// Each step reads a folder that is still hollow, and that the main tree has lost.
		step := func(n int) {
			t.Helper()
			w.equal(w.inBranch(fmt.Sprintf("cat d%d/f >>work; wc -l <work", n)).Stdout, fmt.Sprintln(n))
		}
		step(1)
		w.Sh("rm -r d?")
		w.Unmount()
		step(2)
		w.Follow()
		w.Kill()
		step(3)
		w.Follow()
		x := w.OpenBranch("x")
		x.Kill()
		step(4)
		x.Follow()
		w.equal(x.Sh("cat work"), "1\n2\n3\n4\n")
	})
}

func TestRunStandsInForACommandInABranch(t *testing.T) {
	withBranches(t, "true", func(t *testing.T, w branched) {
		x := w.Branch("x")
		if o := w.Try("run", "--branch", "x", "--", "sh", "-c", "exit 7"); o.Code != 7 {
			t.Error(o)
		}
		waiting := func(name string) (*harness.Process, string) {
			p := w.startSession(`trap 'exit 5' TERM; echo $$ >`+name+`; while :; do sleep 0.05; done`, "--branch", "x")
			return p, sandboxed{shielded{x, t}}.line(name)
		}
		p, _ := waiting("first")
		w.Refuses(1, "is in use", "-C", x.Dir, "unmount")
		p.Signal(syscall.SIGTERM)
		if o := p.Wait(); o.Code != 5 {
			t.Error(o)
		}
		p, pid := waiting("second")
		p.Signal(syscall.SIGKILL)
		w.eventually("the command to end with run", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
		p.Wait()
	})
}

func TestASessionFillsNextToNothingOfABranch(t *testing.T) {
	const project = `for d in src node_modules; do for a in $(seq 8); do mkdir -p $d/$a/deep; (cd $d/$a/deep; touch $(seq 50)); done; done
		echo node_modules >.gitignore; git init -q; git add .; git commit -qm first`
	withBranches(t, project, func(t *testing.T, w branched) {
		w.inBranch("true")
		x := w.OpenBranch("x")
		var filled []string
		w.Check(filepath.WalkDir(x.Path("../.openparallax-files"), func(path string, _ fs.DirEntry, err error) error {
			filled = append(filled, path)
			return err
		}))
		if all := strings.Join(filled, "\n"); len(filled) > 100 || strings.Contains(all, "/deep") || !strings.Contains(all, "/src") {
			t.Errorf("%d entries were made:\n%s", len(filled), all)
		}
	})
}

func TestABranchIsGuardedLikeTheMainTree(t *testing.T) {
	const project = `echo secret >.env; echo {} >.mcp.json; echo old >code; mkdir tools
		printf '#!/bin/sh\necho "$@" >>ran' >tools/terraform; chmod +x tools/terraform`
	withBranches(t, project, func(t *testing.T, w branched) {
		w.Env = append(w.Env, "PATH="+sessionPath(w.Path("tools")))
		w.setPolicy("deny:\n  - {type: read_file, path: [.env]}\n")
		w.Run("config", "set", "shield.approval_timeout", "1s")
		o := w.inBranch(`fails cat .env; fails cp code .mcp.json; terraform plan; fails terraform destroy
			hook() { printf '{"hook_event_name": "%s", "cwd": "%s", "tool_name": "%s", "tool_input": {"%s": "%s"}}' $1 $PWD $2 $3 "$4" | parallax hook claude; }
			hook PreToolUse Read file_path $PWD/.env | grep -q deny
			hook PreToolUse Bash command "rm -rf $PWD" | grep -Eq 'deny|ask'
			echo 'terraform destroy' >only-here.sh; hook PreToolUse Bash command 'sh only-here.sh' | grep -q infrastructure-destroy
			test -z "$(hook PreToolUse Bash command "rm -rf $PWD/build")"; hook PostToolUse Bash command "rm -rf $PWD/build"
			test -z "$(hook PreToolUse Write file_path $PWD/code)"; echo new >code; hook PostToolUse Write file_path $PWD/code`)
		w.contains(o.Stderr, "destroy was not started", "access to a file, by the rule")
		x := w.OpenBranch("x")
		w.equal(x.Sh("cat ran .mcp.json .env"), "plan\n{}\nsecret\n")
		w.contains(x.Run("log"), "write_file")
		x.Run("undo")
		w.equal(x.Sh("cat code"), "old\n")
		x.Verify()

		// The owner's tools know the branch by its own path, wherever sessions see it.
		owner := shielded{x, t}
		w.contains(owner.hook("claude", "PreToolUse", "Read", fields{"file_path": x.Path(".env")}), "deny")
		w.silent(owner.hook("claude", "PreToolUse", "Bash", fields{"command": "rm -rf " + x.Path("build")}))
	})
}

func TestGitAndSQLiteWorkInABranch(t *testing.T) {
	const project = `git init -q; mkdir web; echo one >web/code; echo 1 >.mcp.json; git add .; git commit -qm one; git tag one
		echo 2 >.mcp.json; git commit -qam two; git worktree add -q ../beside; git worktree add -q .claude/worktrees/inside; echo .claude >.git/info/exclude
		python3 -c 'import sqlite3; sqlite3.connect("db").executescript("pragma journal_mode=wal; create table t(x); insert into t values (1)")'`
	withBranches(t, project, func(t *testing.T, w branched) {
		const state = `git for-each-ref; git worktree list; cksum .git/index .git/worktrees/*/index db; ls -A ../beside .claude/worktrees/inside; cat ../beside/.git`
		before := w.Sh(state)
		o := w.inBranch(`git checkout -q one; grep -q 1 .mcp.json; git checkout -q main
			echo two >web/code; git commit -qam three; git stash -qu; git stash pop -q; git tag -d one; git gc -q; git fsck
			fails cp web/code .git/hooks/pre-commit; fails git config core.pager evil
			git worktree add -q made; git -C made commit -q --allow-empty -m four; git worktree remove made
			git -C .claude/worktrees/inside commit -q --allow-empty -m five || true
			git worktree repair || true; git worktree remove --force beside || true
			python3 -c 'import sqlite3; c = sqlite3.connect("db"); c.execute("insert into t values (2)"); c.commit(); print(c.execute("select sum(x) from t").fetchone())'`)
		w.contains(o.Stdout, "(3,)")
		w.equal(w.OpenBranch("x").Sh("git log --format=%s made"), "four\nthree\ntwo\none\n")

		o = w.Try("run", "--branch", "y", "-C", w.Path(".claude/worktrees/inside"), "--", "git", "commit", "--allow-empty", "-m", "six")
		if w.covers && o.Code != 0 || !w.covers && !strings.Contains(o.Stderr, "which is not the branch's") {
			t.Error(o)
		}
		w.equal(w.Sh(state), before)
	})
}

func TestABranchOfAFolderOpensNoMoreThanTheFolder(t *testing.T) {
	for _, setting := range []string{"auto", "off"} {
		w := sandboxed{newShielded(t)}
		w.Env = append(w.Env, "PATH="+sessionPath())
		w.Sh("git init -q; mkdir web; echo one | tee top >web/code; git add .; git commit -qm one")
		w.Run("config", "set", "--user", "sandbox.namespaces", setting)
		w.inSession(`cat ../top; fails cp code ../top2; echo two >code; git commit -qam two`, "--branch", "x", "-C", w.Path("web"))
		w.Follow()
		if main, branch := w.Sh("git log --format=%s"), w.OpenBranch("x").Sh("git log --format=%s"); main != "one\n" || branch != "two\none\n" {
			t.Errorf("the main tree has %q, and the branch %q", main, branch)
		}
	}
}

func TestNoBranchIsMadeWhoseGitWouldWorkOnTheMainTree(t *testing.T) {
	for layout, complaint := range map[string]string{
		`git init -q ../main; git -C ../main commit -q --allow-empty -m one; git -C ../main worktree add -q "$PWD"`: "share its commits",
		`git init -q --separate-git-dir ../elsewhere`:                                                               "share its commits",
		`git init -q ../main; ln -s ../main/.git .git`:                                                              "share its commits",
		`git init -q; git config core.worktree "$PWD"`:                                                              "core.worktree",
	} {
		w := sandboxed{newShielded(t)}
		w.Sh(layout)
		w.Mount("--only")
		w.Refuses(1, complaint, "run", "--branch", "x", "--", "true")
		w.Refuses(1, complaint, "branch", "new", "x")
	}
}

func TestAnAgentSharesItsCachesWithABranchAndNotItsConversations(t *testing.T) {
	withBranches(t, "true", func(t *testing.T, w branched) {
		w.plant("home/.claude/.credentials.json", `{"token":"old"}`)
		w.standIn("claude")
		claude := func(script string, flags ...string) string {
			t.Helper()
			script = `talks=~/.claude/projects/$(echo $PWD | sed 's/[^a-zA-Z0-9]/-/g'); mkdir -p $talks; ` + script
			return w.succeeds(w.Start(w.Scratch, slices.Concat([]string{"env", "SCRIPT=" + script, "parallax", "-C", w.Dir, "run"}, flags, []string{"--", w.Outside("bin/claude")})...)).Stdout
		}
		claude(`echo {} >$talks/main.jsonl; echo warm >~/download`)
		w.equal(claude(`echo {} >$talks/x.jsonl; cat ~/download; echo '{"token":"new"}' >~/.claude/.credentials.json`, "--branch", "x"), "warm\n")
		w.equal(claude(`ls $talks; grep -q new ~/.claude/.credentials.json`, "--branch", "y"), "")
		w.equal(claude(`ls $talks`, "--branch", "x"), "x.jsonl\n")
		w.equal(claude(`ls $talks; grep -q new ~/.claude/.credentials.json`), "main.jsonl\n")
	})
}
