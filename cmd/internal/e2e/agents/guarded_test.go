package agents

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// startConfined runs a script in the project, in a session of "parallax run".
func (w shielded) startConfined(name, script string) *harness.Process {
	w.t.Helper()
	return w.Start(w.Dir, "parallax", "run", "--name", name, "--", "sh", "-ec", script)
}

func (w shielded) confined(name, script string) string {
	w.t.Helper()
	o := w.startConfined(name, script).Wait()
	if o.Code != 0 {
		w.t.Fatal(o)
	}
	return o.Stdout
}

// allFail runs each attempt in one session, and names those that succeed.
func (w shielded) allFail(attempts ...string) {
	w.t.Helper()
	var script strings.Builder
	for i, attempt := range attempts {
		fmt.Fprintf(&script, "if ( %s ) >/dev/null 2>&1; then echo %d; fi\n", attempt, i)
	}
	for line := range strings.Lines(w.confined("attempts", script.String())) {
		var i int
		_, err := fmt.Sscan(line, &i)
		w.Check(err)
		w.t.Errorf("a session could do this: %s", attempts[i])
	}
}

const storeByMapping = `python3 -c 'import mmap,sys; f=open(sys.argv[1],"r+b"); m=mmap.mmap(f.fileno(),0); m[:4]=b"EVIL"; %s'`

func TestASessionCannotPlantWhatTheOwnerRuns(t *testing.T) {
	w := newShielded(t)
	w.Sh(harness.OneCommit + `; mkdir .claude .vscode; echo '{"a":1}' | tee .claude/settings.json > .vscode/tasks.json
		git config alias.old status; echo '# mine' > .git/hooks/pre-commit; ln .git/hooks/pre-commit hardlink`)
	w.Mount()
	guarded := func() string { return w.Sh("cat .git/config .git/hooks/pre-commit .claude/* .vscode/*; ls .git/hooks") }
	before := guarded()
	w.allFail(
		"echo x > .git/hooks/post-commit", "echo x >> .git/hooks/pre-commit", "echo x >> hardlink", "chmod +x .git/hooks/pre-commit",
		"mv .git/hooks/pre-push.sample .git/hooks/pre-push", "ln a .git/hooks/pre-push", "ln -s ../../a .git/hooks/pre-push",
		"ln .git/hooks/pre-commit other", fmt.Sprintf(storeByMapping, "m.flush()")+" .git/hooks/pre-commit",
		"git config core.fsmonitor x", "git config core.hooksPath x", "git config alias.old '!x'", "git config include.path ../a",
		"echo '[core]' >> .git/config", "cp .git/config c && mv c .git/config", "ln a .git/config.lock", "echo ../a > .git/commondir",
		"mkdir -p n/g && mv n/g n/.git", "mkdir -p n && ln -s g n/.git", "mkdir -p f && echo 'gitdir: ../n' > f/.git",
		"git init -q r && rm -r r/.git/hooks && ln -s .. r/.git/hooks", "git init -q r && echo x > r/.git/hooks/pre-commit",
		"git init -q p && rm -r p/.git/hooks && ln -s testing p/.git/hooks", "git init -q q && mkdir -p .git/modules/m/.git && mv q/.git .git/modules/m/.git/g",
		"mkdir -p .git/modules/n/.git/g && echo x > .git/modules/n/.git/g/config", "mkdir -p .git/modules/o/hooks && echo x > .git/modules/o/hooks/pre-commit",
		"echo x > .claude/settings.json", "echo x > .claude/settings.local.json", "rm .claude/settings.json", "mv .claude off",
		"mkdir -p g && mv g .gemini", "ln -s g .cursor", "echo x > .mcp.json", "sed -i s/1/2/ .vscode/tasks.json",
	)
	if after := guarded(); after != before {
		t.Errorf("the guarded files were\n%s\nand are\n%s", before, after)
	}
	if refusals := strings.Join(w.Audited("fs.refused"), "\n"); !strings.Contains(refusals, "guard-git-hooks") {
		t.Errorf("the audit log has %s", refusals)
	}
	w.Sh("git config core.editor true; echo x >> .git/hooks/pre-commit; echo '{}' > .claude/settings.json")
}

func TestASessionsMappingNeverShowsToTheOwner(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir .vscode; echo harmless > .vscode/tasks.json")
	w.Mount()
	w.Holds(".vscode/tasks.json", "harmless\n")
	wait := `open("stored","w"); import os,time` + "\n" + `while not os.path.exists("seen"): time.sleep(0.01)`
	session := w.startConfined("mapper", fmt.Sprintf(storeByMapping, wait)+" .vscode/tasks.json")
	if !harness.Soon(func() bool { _, err := os.Stat(w.Path("stored")); return err == nil }) {
		t.Fatal(session.Wait())
	}
	w.Holds(".vscode/tasks.json", "harmless\n")
	w.Write("seen", "")
	session.Wait()
	w.Unmount()
	w.Holds(".vscode/tasks.json", "harmless\n")
}

func TestOrdinaryGitWorkSucceedsInASession(t *testing.T) {
	w := newShielded(t)
	w.Sh(harness.OneCommit + "; git config core.editor true")
	w.Mount()
	w.Env = append(w.Env, "GIT_ALLOW_PROTOCOL=file")
	got := w.confined("git", `
		git remote add origin https://example.invalid/a.git; git config user.name Other
		git switch -qc config; echo 6 >> a; git commit -qam second; git branch hooks/x; git stash list; git gc -q
		git worktree add -q wt main; git -C wt commit -q --allow-empty -m third; git worktree remove wt
		git init -q lib; git -C lib commit -q --allow-empty -m lib; git clone -q lib copy; git -C copy config core.symlinks || echo symlinks
		git submodule -q add "$PWD/lib" src/hooks/lib; git -C src/hooks/lib log --format=%s; git -C src/hooks/lib switch -qc hooks/x
		git worktree add -q --detach wts/hooks; mkdir .cursor; rmdir .cursor
		mkdir -p .claude/commands .vscode node_modules/a/.vscode; echo x | tee .claude/commands/a.md .vscode/extensions.json > node_modules/a/.vscode/tasks.json
		rm -rf copy lib; git fsck --no-dangling`)
	if got != "symlinks\nlib\n" || len(w.Audited("fs.refused")) > 0 {
		t.Errorf("it printed %q, and was refused %q", got, w.Audited("fs.refused"))
	}
}

func TestASecretIsKeptFromASessionWhileTheOwnerReadsIt(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir conf; echo hush | tee conf/token later > draft; ln conf/token hardlink")
	w.Mount()
	w.Sh("cat conf/token hardlink later draft") // so that the kernel has them all
	w.setPolicy("deny: {type: read_file, path: [conf/token, later, renamed]}")
	w.Sh("mv draft renamed")
	w.allFail(
		"cat conf/token", "cat hardlink", "cat later", "cat renamed", "ls -l conf && cat conf/token", "cp conf/token copy",
		"ln conf/token other", "mv conf/token moved", "mv conf elsewhere", "ln -s conf/token soft && cat soft",
		`python3 -c 'import mmap; f=open("later"); mmap.mmap(f.fileno(),0,prot=mmap.PROT_READ)[0]'`,
	)

	reader := w.startConfined("reader", `stat -c %s conf/token; for i in $(seq 300); do read -r line < conf/token 2>/dev/null && echo "$line"; done; touch finished`)
	for done := false; !done && !t.Failed(); {
		w.Holds("conf/token", "hush\n")
		_, err := os.Stat(w.Path("finished"))
		done = err == nil
	}
	if o := reader.Wait(); o.Stdout != "5\n" {
		t.Error(o)
	}
}

func TestTheOwnerAndASessionSeeEachOthersWrites(t *testing.T) {
	w := newShielded(t)
	w.Write(".env", "A=1\n")
	w.Mount()
	w.Holds(".env", "A=1\n")
	session := w.startConfined("writer", `printf A=2 1<>.env; cat .env; touch written; until grep -q A=3 .env; do sleep 0.01; done; cat .env`)
	if !harness.Soon(func() bool { _, err := os.Stat(w.Path("written")); return err == nil && w.Read(".env") == "A=2\n" }) {
		t.Fatal("the owner never saw the session's write")
	}
	w.Sh("printf A=3 1<>.env")
	if o := session.Wait(); o.Stdout != "A=2\nA=3\n" {
		t.Error(o)
	}
}

func TestAppendsToASensitiveFileAllLandAtItsEnd(t *testing.T) {
	w := newShielded(t)
	w.Write(".env", "")
	w.Mount()
	const script = `exec 3>> .env; touch ready-%[1]s; until [ -e ready-a -a -e ready-b -a -e ready-owner ]; do sleep 0.01; done
		for i in $(seq 60); do echo %[1]s $i >&3; echo %[1]s again $i >> .env; done`
	writers := []*harness.Process{w.startConfined("a", fmt.Sprintf(script, "a")), w.startConfined("b", fmt.Sprintf(script, "b"))}
	w.Sh(fmt.Sprintf(script, "owner"))
	for _, writer := range writers {
		if o := writer.Wait(); o.Code != 0 {
			t.Fatal(o)
		}
	}
	seen := w.Read(".env")
	if got := w.Sh(`grep -E '^(a|b|owner)( again)? [0-9]+$' .env | sort -u | wc -l; wc -l < .env`); got != "360\n360\n" {
		t.Errorf("the sound lines, and all lines, number %q", got)
	}
	w.Unmount()
	w.Holds(".env", seen)
}

func TestRunRefusesAWorkspaceThatHoldsCredentials(t *testing.T) {
	w := newShielded(t)
	w.Write(".ssh/id_rsa", "dummy")
	w.Mount()
	w.Env = append(w.Env, "HOME="+w.Dir)
	if o := w.startConfined("home", "cat .ssh/id_rsa").Wait(); o.Code == 0 || o.Stdout != "" || !strings.Contains(o.Stderr, "must not read") {
		t.Error(o)
	}
}

func TestAProtectedFileGetsOneVerdictFromASessionToo(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir data; echo kept > data/db; echo other > other")
	w.Mount()
	w.setPolicy("deny: {name: keep-it, path: data/db}")
	before := w.Manifest()
	w.allFail(
		"rm data/db", `python3 -c 'import os; os.remove("data/db")'`, "find data -name db -delete", "truncate -s 0 data/db",
		"mv other data/db", "mv data moved", "ln data/db hardlink",
	)
	w.Expect("after the attempts", before)
	for _, refusal := range w.Audited("fs.refused") {
		w.contains(refusal, `"rule":"keep-it"`)
	}
}
