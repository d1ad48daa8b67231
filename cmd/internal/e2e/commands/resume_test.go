package commands

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

type listed struct {
	Workspace, State, Problem string
	Resumes, Outdated         bool
}

func list(w *harness.Workspace) (all []listed) {
	for line := range strings.Lines(succeeds(w, "parallax", "list", "--json").Stdout) {
		var l listed
		w.Check(json.Unmarshal([]byte(line), &l))
		all = append(all, l)
	}
	return all
}

func resume(w *harness.Workspace) harness.Outcome {
	return w.Start(w.Scratch, "parallax", "resume").Wait()
}

func unmountWhileSystemIs(state string) func(*harness.Workspace) {
	return func(w *harness.Workspace) {
		w.ShIn(w.Scratch, `mkdir bin; printf '#!/bin/sh\necho `+state+`' >bin/systemctl; chmod +x bin/systemctl
			fusermount3 -u work/project`)
		harness.Soon(func() bool { return harness.StoreIsFree(w.Dir) && list(w)[0].State == "unmounted" })
	}
}

func TestWhatComesBackAtLogin(t *testing.T) {
	logout := func(w *harness.Workspace) { w.Signal(unix.SIGTERM) }
	for name, c := range map[string]struct {
		end  func(*harness.Workspace)
		back bool
	}{
		"logout":       {logout, true},
		"dead":         {(*harness.Workspace).Kill, true},
		"power cut":    {func(w *harness.Workspace) { w.Kill(); w.ShIn(w.Scratch, "fusermount3 -u work/project") }, true},
		"moved":        {func(w *harness.Workspace) { w.MoveTo("work", "caf\xe9"); logout(w) }, true},
		"moved, dead":  {func(w *harness.Workspace) { w.Kill(); w.MoveTo("work", "other") }, true},
		"state lost":   {func(w *harness.Workspace) { w.ShIn(w.Scratch, "rm -r state; parallax list"); logout(w) }, true},
		"unmount":      {(*harness.Workspace).Unmount, false},
		"unmount dead": {func(w *harness.Workspace) { w.Kill(); w.Unmount() }, false},
		"unmount late": {func(w *harness.Workspace) { logout(w); w.Unmount() }, false},
		"fusermount3":  {unmountWhileSystemIs("running"), false},
		"shutdown":     {unmountWhileSystemIs("stopping"), true},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Env = append(w.Env, "PATH="+w.Outside("bin")+":"+os.Getenv("PATH"))
			w.MoveTo("project", "work/project")
			w.Write("file", "old")
			w.Mount()
			c.end(w)
			if o := resume(w); o.Code != 0 || w.Mounted() != c.back || strings.HasPrefix(o.Stdout, "mounted ") != c.back {
				t.Fatalf("mounted: %v, after %v", w.Mounted(), o)
			}
			if c.back {
				w.Follow()
				harness.StillCaptures(w)
			}
			if o := resume(w); o.Code != 0 || o.Stdout+o.Stderr != "" {
				t.Errorf("the second time: %v", o)
			}
		})
	}
}

func TestResumeTakesNothingOnTrust(t *testing.T) {
	for name, c := range map[string]struct{ script, says string }{
		"deleted":         {"rm -rf project", "no longer exists"},
		"another project": {"mv project old; mkdir project", "not the directory that was mounted"},
		"a copy":          {"mv project old; cp -a old project", "not the directory that was mounted"},
		"no store":        {"rm -rf project/.openparallax", "has been removed"},
		"a copied store":  {"mv project/.openparallax old; cp -a old project/.openparallax", "not one that you made"},
		"another's store": {"mkdir b; parallax mount b; parallax unmount b; mv project/.openparallax old; mv b/.openparallax project", "another store"},
		"no history":      {"rm -rf project/.openparallax/chronicle", "history is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Mount()
			w.SkipVerify()
			w.Signal(unix.SIGTERM)
			const files = "find . -path ./state -prune -o -print | sort"
			w.ShIn(w.Scratch, c.script)
			before := w.ShIn(w.Scratch, files)

			harness.FailsSaying(t, resume(w), "was not mounted again", c.says, "parallax unmount "+w.Dir)
			harness.Mentions(t, succeeds(w, "parallax", "resume", "--login").Stderr, c.says)
			if after := w.ShIn(w.Scratch, files); w.Mounted() || after != before {
				t.Errorf("mounted: %v, and the files went from\n%sto\n%s", w.Mounted(), before, after)
			}
			w.Unmount()
			if o := resume(w); o.Code != 0 {
				t.Errorf("after unmount: %v", o)
			}
		})
	}
}

func TestANewProjectTakesThePlaceOfALostOne(t *testing.T) {
	w := harness.New(t)
	w.Mount()
	w.Signal(unix.SIGTERM)
	w.ShIn(w.Scratch, "mv project old; mkdir project")
	w.Mount()
	if o, all := resume(w), list(w); o.Code != 0 || len(all) != 1 || all[0].State != "mounted" {
		t.Errorf("the list is %v, after %v", all, o)
	}
}

func TestLoginsAtOnceEachFindTheProjectMounted(t *testing.T) {
	w := harness.New(t)
	w.Mount()
	w.Signal(unix.SIGTERM)
	var logins []*harness.Process
	for range 6 {
		logins = append(logins, w.Start(w.Scratch, "sh", "-c", `parallax resume --login && grep -cF " $0 " /proc/self/mountinfo`, w.Dir))
	}
	for _, login := range logins {
		if o := login.Wait(); o.Stdout != "1\n" || o.Stderr != "" {
			t.Error(o)
		}
	}
	w.Follow()
}

func mountReviving(w *harness.Workspace) {
	w.Env = append(w.Env, "PARALLAX_REVIVE=")
	w.Write("file", "old")
	w.Mount()
}

func awaitRevival(w *harness.Workspace) {
	harness.Soon(func() bool { return list(w)[0].State == "mounted" })
	w.Follow()
}

// revivalTime is longer than the wait before a revival.
const revivalTime = 3 * time.Second

func TestADeadMountComesBackAndShellsFollow(t *testing.T) {
	harness.InEachShell(t, "shell-init", func(t *testing.T, w *harness.Workspace, term *harness.Terminal) {
		mountReviving(w)
		term.Enter(0, "cd .; rm file")
		w.Kill()
		awaitRevival(w)
		term.Enter(0, "true") // bash follows at a prompt
		term.Enter(0, "echo one >captured")
		expectInLog(t, w, "captured")
		expectInLog(t, w, "rm file")
		harness.Mentions(t, succeeds(w, "parallax", "mount", w.Dir).Stderr, "already come back")
		term.Enter(0, "cd /")
	})
}

func TestTheUserMayBeQuickerThanTheRevival(t *testing.T) {
	w := harness.New(t)
	mountReviving(w)
	w.Kill()
	w.Mount()
	pid := w.Status().PID
	time.Sleep(revivalTime)
	if now := w.Status(); now.PID != pid {
		t.Errorf("process %d was replaced: %+v", pid, now)
	}
	w.Kill()
	w.Unmount()
	time.Sleep(revivalTime)
	if w.Mounted() {
		t.Error("it came back after unmount")
	}
}

func staysDead(t *testing.T, w *harness.Workspace, problem string) {
	t.Helper()
	gaveUp := harness.Soon(func() bool {
		return strings.Contains(w.ShIn(w.Scratch, "cat state/parallax/stores/*/daemon.log"), "stays dead")
	})
	if l := list(w)[0]; !gaveUp || l.State != "dead" || !strings.Contains(l.Problem, problem) {
		t.Errorf("it gave up: %v, and lists %+v", gaveUp, l)
	}
	if os.WriteFile(w.Path("unprotected"), nil, 0o644) == nil {
		t.Error("the project can be changed")
	}
}

func TestADaemonThatKeepsDyingIsLeftDead(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	mountReviving(w)
	for range 5 {
		w.Kill()
		awaitRevival(w)
	}
	w.Kill()
	staysDead(t, w, "died again")

	w.Mount()
	w.Kill()
	awaitRevival(w)
	harness.StillCaptures(w)
}

func TestAFailedRevivalLeavesTheMountDead(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	mountReviving(w)
	w.ShIn(w.Outside("home"), "mkdir -p .config/parallax; echo 'no such: setting' >.config/parallax/config.yaml")
	w.Tolerate("ERROR")
	w.Kill()
	staysDead(t, w, "config.yaml")

	w.Check(os.Remove(w.Outside("home/.config/parallax/config.yaml")))
	succeeds(w, "parallax", "resume")
	w.Follow()
	harness.StillCaptures(w)
}
