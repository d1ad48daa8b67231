package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// inEachMode runs a test with namespaces and without.
func inEachMode(t *testing.T, test func(t *testing.T, w sandboxed)) {
	for setting, recorded := range map[string]string{"auto": "namespaces=true", "off": "namespaces=false"} {
		t.Run("namespaces="+setting, func(t *testing.T) {
			w := newSandboxed(t)
			w.Run("config", "set", "sandbox.namespaces", setting)
			test(t, w)
			w.contains(w.Run("audit", "--type", "sandbox.started"), recorded)
		})
	}
}

// Scenario 44.
func TestASessionHasItsOwnTmp(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		owners, err := os.CreateTemp("/tmp", "parallax-e2e-")
		w.Check(err)
		defer os.Remove(owners.Name())
		_, err = owners.WriteString("the owner's")
		w.Check(err)
		w.Check(owners.Close())
		script := fmt.Sprintf(`owners=%s; x=$owners-x
			fails cat $owners; fails rm $owners; fails chmod 0 $owners; fails mv $owners here
			echo one >$x; echo two >>$x; test "$(cat $x)" = "$(printf 'one\ntwo')"; truncate -s 4 $x; chmod 600 $x; touch $x
			mv $x $x.moved; mv $x.moved kept; test ! -L kept; test ! -e $x.moved; test "$(cat kept)" = one
			(umask 077; cp kept $x); test $(stat -c %%a $x) = 600; sed -i s/one/three/ $x; grep -q three $x
			cp kept ${x##*/}.in; mv ${x##*/}.in /tmp/; test -f $x.in
			printf '#!/bin/sh\necho ran' >$x.sh; chmod +x $x.sh; test $($x.sh) = ran
			for i in $(seq 60); do d=$(mktemp -d $x.XXXXXX); mkdir $d/a; cp /bin/true $d/a; $d/a/true; fails rmdir $d; rm -r $d; test ! -e $d; done
			mkdir $x.d; echo x >$x.d/f; cp -r $x.d copied; test -f copied/f; rm -r copied kept
			TMPDIR=/tmp python3 -c '
import os, socket, tempfile
held = tempfile.TemporaryFile(buffering=0); held.write(b"held")
for i in range(100):
    with tempfile.TemporaryFile() as f, tempfile.NamedTemporaryFile() as g: f.write(b"x"); assert open(g.name).read() == ""
assert os.pread(held.fileno(), 9, 0) == b"held"
with tempfile.TemporaryDirectory() as d:
    server = socket.socket(socket.AF_UNIX); server.bind(d + "/s"); server.listen()
    socket.socket(socket.AF_UNIX).connect(d + "/s")'
			(echo taken >$owners) || true`, owners.Name())
		for _, flags := range [][]string{nil, {"--offline"}} { // the second finds nothing of the first
			w.inSession(script, flags...)
		}
		left, _ := filepath.Glob(owners.Name() + "?*")
		if text, _ := os.ReadFile(owners.Name()); string(text) != "the owner's" || len(left) > 0 {
			t.Errorf("the owner's file has %q, and the session left %v", text, left)
		}
	})
}

// Scenario 48, where the folder above the project is the session's own.
func TestWorkBesideAProjectInTmpIsKept(t *testing.T) {
	for _, mode := range []string{"auto", "off"} {
		t.Run("namespaces="+mode, func(t *testing.T) {
			w := newRepository(t, "")
			project, err := os.MkdirTemp("/tmp", "parallax-e2e-")
			w.Check(err)
			w.ShIn(project, "git init -q; echo one >code; git add .; git commit -qm one; parallax mount")
			defer func() {
				w.ShIn(w.Scratch, "parallax unmount "+project)
				w.eventually("the daemon's end", func() bool { return harness.StoreIsFree(project) })
				w.Check(os.RemoveAll(project))
			}()
			w.ShIn(project, "parallax config set sandbox.namespaces "+mode)
			o := w.inSession(`git worktree add -q $PWD-tree; echo work >$PWD-tree/code; git clone -q . $PWD-clone
				mkdir $PWD-notes $PWD-empty; echo note >$PWD-notes/todo`, "-C", project)
			w.contains(o.Stderr, project+"-clone, "+project+"-notes, "+project+"-tree\n")
			kept := regexp.MustCompile(`is now in (/\S*/parallax-kept-\d+): ` + project).FindStringSubmatch(o.Stderr)
			if kept == nil {
				t.Fatal(o)
			}
			defer os.RemoveAll(kept[1])
			if got := w.ShIn(kept[1], "cat *-clone/code *-notes/todo; git -C *-tree status --short"); got != "one\nnote\n M code\n" {
				t.Errorf("it kept %q", got)
			}
		})
	}
}

// Scenario 51.
func TestASessionCannotChangeAttributesOutside(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		closed, readable := w.plant("plain/closed", ""), w.plant("notes/readable", "")
		const attributes = "stat -c '%a %u %y %z' ../plain ../plain/closed ../notes ../notes/readable"
		before := w.Sh(attributes)
		w.inSession(fmt.Sprintf(`
			change() { python3 -c "import os, sys; f = sys.argv[1]; $1" "$2"; }
			each() { for how in 'os.chmod(f, 0o700)' 'os.utime(f, (1, 1))' 'os.chown(f, os.getuid(), -1)' 'os.setxattr(f, "user.a", b"")' \
				'os.fchmod(os.open(f, 0), 0o700)' 'os.utime(os.open(f, 0))' 'os.chmod("/proc/self/fd/%%d" %% os.open(f, os.O_PATH), 0o700)'; do $1 change "$how" $2; done; }
			ln -s %s link; touch mine $TMPDIR/mine
			for f in %s ../notes link; do each fails $f; done; each '' mine; each '' $TMPDIR/mine; touch -h link /dev/null; touch /dev/null; fails touch /dev/zero`, readable, closed), "--read", filepath.Dir(readable))
		if after := w.Sh(attributes); after != before {
			t.Errorf("from\n%s to\n%s", before, after)
		}
		w.inSession("chmod 600 "+readable, "--write", filepath.Dir(readable))
		if log := w.Run("log"); strings.Contains(log, "parallax run") {
			t.Errorf("a change is put down to the supervisor:\n%s", log)
		}
	})
}

func TestASessionHasOnlyItsOwnTerminals(t *testing.T) {
	inEachMode(t, func(_ *testing.T, w sandboxed) {
		master, other := harness.OpenPTY(w.Workspace)
		defer master.Close()
		defer other.Close()
		w.inSession(fmt.Sprintf(`fails sh -c 'echo x >>%s'; fails sh -c ': <%[1]s'; fails chmod 666 %[1]s
			python3 -c '
import os, pty
master, slave = os.openpty()
os.write(os.open(os.ttyname(slave), os.O_WRONLY), b"x")
assert os.read(master, 1) == b"x"
assert pty.spawn(["sh", "-c", "tty >/dev/tty"]) == 0'`, other.Name()))

		term := harness.OpenTerminal(w.t, w.Workspace, harness.Shells[0])
		_, err := term.Keyboard.WriteString(`parallax -C project run sh -c 'echo its $((1+1)) >$(tty)'` + "\n")
		w.Check(err)
		w.eventually("a line on the session's terminal", func() bool { return strings.Contains(term.Screen(), "its 2") })
	})
}

// Scenario 48.
func TestARefusalNamesThePathAndTheWayToAllowIt(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		notes := filepath.Dir(w.plant("home/notes/todo", ""))
		w.plant("plain/library/src/code", "")
		w.ShIn(w.Plain, "git init -q library")
		w.Run("config", "set", "sandbox.read", "~/other")
		o := w.inSession("fails cat ~/notes/todo; fails ls ../plain/library/src; fails mkdir ../plain/new; fails cat " + w.stateDir() + "/owner.token")
		w.contains(o.Stderr,
			fmt.Sprintf("refused  reading %s/todo; allow it with --read %[1]s, or for this project: parallax config set sandbox.read '~/other, %[1]s'", notes),
			fmt.Sprintf("reading %s/library/src; allow it with --read %[1]s/library,", w.Plain),
			fmt.Sprintf("changing %s/new; allow it with --write %[1]s,", w.Plain), "owner.token; it holds parallax's keys")
		w.contains(w.Run("audit", "--type", "sandbox.refused"), notes+"/todo")

		quiet := w.inSession(`cat ~/notes/todo; fails cat ../plain/absent; mkdir -p $PWD/a/b; git init -q; git status; python3 -c 'import json'; ls -l`, "--read", notes)
		if strings.Contains(quiet.Stderr, "refused") {
			t.Error(quiet)
		}
	})
}

func TestARefusedWriteToTheRestOfTheWorkspaceIsNamed(t *testing.T) {
	t.Setenv("TMPDIR", "/var/tmp") // under /tmp, such a session has no namespaces
	inEachMode(t, func(_ *testing.T, w sandboxed) {
		w.Sh("git init -q; echo >top; git commit -q --allow-empty -m first; git worktree add -q app")
		w.contains(w.inSession("fails tee ../top </dev/null", "-C", w.Path("app")).Stderr, "refused  changing "+w.Path("top"))
	})
}

func TestWhatWasNotRefusedIsNotReported(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		o := w.inSession(`x=$(mktemp /tmp/parallax-e2e-XXXXXX); echo '#!/bin/sh' >>$x; chmod +x $x; $x
			python3 -c '
import tempfile
for i in range(20):
    with tempfile.TemporaryDirectory(dir="/tmp") as d: open(d + "/f", "w").close()'
			fails ls /; fails touch /var/cache/parallax-e2e`)
		if strings.Contains(o.Stderr, "refused") {
			t.Error(o)
		}
	})
}

func TestTheModelIsToldOfARefusedPath(t *testing.T) {
	w := newSandboxed(t)
	closed, library := w.plant("plain/closed", ""), w.plant("library/code", "")
	for name, event := range map[string]fields{
		"before": {"hook_event_name": "PreToolUse"}, "after": {"hook_event_name": "PostToolUse"},
		"failed": {"hook_event_name": "PostToolUseFailure", "error": "EACCES: permission denied, open '" + library + "'"},
	} {
		event["tool_name"], event["tool_input"] = "Bash", fields{"command": "make"}
		text, err := json.Marshal(event)
		w.Check(err)
		w.Write(name, string(text))
	}
	o := w.inSession(fmt.Sprintf(`call() { parallax hook claude <before; parallax hook claude <$1; }
		fails cat %s; call after; test -z "$(call after)"; call failed`, closed))
	w.contains(o.Stdout, "additionalContext", closed, "--read "+w.Plain, "--read "+filepath.Dir(library))
}
