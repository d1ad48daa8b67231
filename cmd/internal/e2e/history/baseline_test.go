package history

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

const (
	wreck = "rm -rf src .git notes.txt; echo oops > README.md\n"

	// With more than 1 MiB, the baseline finds the contents of clean files in git's objects.
	largeRepository = harness.Repository + harness.Noise + `noise src/a 700; noise src/b 700; git add src; git commit -qm large; echo dirty >> src/b
`
)

// bypassing runs a test for each way in which a script can go around the mount of what w holds.
func bypassing(t *testing.T, prepare func(*harness.Workspace), test func(t *testing.T, w *harness.Workspace, bypass func(script string))) {
	t.Run("beneath", func(t *testing.T) {
		w := harness.New(t)
		prepare(w)
		beneath := w.MountOver()
		test(t, w, func(script string) { beneath.Sh(script) })
	})
	t.Run("unmounted", func(t *testing.T) {
		w := harness.New(t)
		prepare(w)
		w.Mount()
		w.Unmount()
		test(t, w, func(script string) { w.Sh(script) })
	})
}

func filledBy(script string) func(*harness.Workspace) {
	return func(w *harness.Workspace) { w.Sh(script) }
}

// Scenario 32, and then the same again as soon as the rollback returns.
func TestTheShellThatMountsIsProtectedAtOnce(t *testing.T) {
	for name, setup := range map[string]string{
		"small": harness.Repository, "loose": largeRepository, "packed": largeRepository + "git gc -q",
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(setup)
			before := w.Manifest()
			w.Sh("parallax mount .\n" + wreck + "parallax rollback 1\n" + wreck)
			w.Follow()

			log := w.Log(0)
			rollback := slices.IndexFunc(log, func(s harness.Snapshot) bool { return s.Kind == "rollback" })
			w.Rollback(log[rollback+1].ID)
			w.Expect("after the second rollback", before)
			w.Sh("git fsck --strict")
			w.ExpectConsistent()
		})
	}
}

// Scenario 34.
func TestEachSaveOfAnEditorBeneathTheMountCanBeUndone(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("file", "first\n")
	editor := w.MountOver()
	w.Sh(`echo second > file`)
	w.AwaitBaseline()
	editor.Must(worker.Op{Kind: worker.Write, Path: "file", Data: []byte("third!\n")})
	harness.Soon(func() bool { return !slices.ContainsFunc(w.Log(1), func(s harness.Snapshot) bool { return s.Open }) }) // a pause parts them
	w.AwaitBaseline()
	editor.Must(
		worker.Op{Kind: worker.Open, Path: "new", Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o644},
		worker.Op{Kind: worker.Write, Path: "new", Data: []byte("fourth\n")},
		worker.Op{Kind: worker.Rename, Path: "new", To: "file"})

	for _, text := range []string{"third!\n", "second\n", "first\n"} {
		w.Undo()
		w.Holds("file", text)
	}
}

// Scenario 35.
func TestTheTimeWhileUnmountedIsOneSnapshotOfNoAgent(t *testing.T) {
	w := harness.MountedWith(t, harness.Repository)
	w.Unmount()
	before := w.Manifest()
	w.Sh(`git clean -qfdx; echo mine >> src/main.go`)
	edited := w.Manifest()
	w.Mount()
	w.InSession("agent", func() { w.Sh(`echo agent | tee -a src/main.go made`) })

	log := w.Log(0)
	if len(log) != 2 || log[0].Kind != "outside" || log[0].Session != "" || fmt.Sprint(countsOf(log[0])) != "map[deleted:2 modified:1]" {
		t.Fatalf("the log has %+v", log)
	}
	harness.Mentions(t, log[0].Command, "not mounted")
	if patch := w.Run("diff", log[1].ID.String()); strings.Contains(patch, "+mine") {
		t.Errorf("the agent is blamed for\n%s", patch)
	}
	w.Undo("--session", "agent")
	w.Same("after undoing the agent", edited.WithoutTimes(), w.Manifest().WithoutTimes())
	w.Undo(log[0].ID.String())
	w.Same("after undoing the gap", before.WithoutTimes(), w.Manifest().WithoutTimes())
}

func TestAWreckWhileUnmountedIsUndoneWithOrWithoutAMount(t *testing.T) {
	w := harness.MountedWith(t, largeRepository)
	w.Sh(`echo last words >> notes.txt`)
	before := w.Manifest().WithoutTimes()
	w.Unmount()
	for _, mount := range []bool{false, true} {
		for _, script := range []string{`rm -rf *`, `git clean -qfdx`, `rm -rf * .git .env .gitignore`} {
			w.Sh(script)
			if mount {
				w.Mount()
			}
			w.Undo()
			w.Same(fmt.Sprintf("after %q, with a mount: %v", script, mount), before, w.Manifest().WithoutTimes())
			if mount {
				w.Unmount()
			}
		}
	}
	w.ExpectConsistent()
}

func TestEveryKindOfChangeAroundTheMountIsAnOrdinarySnapshot(t *testing.T) {
	const (
		setup = `mkdir -p dir tree/sub; for f in edited saved deleted moved mode linked dir/file tree/sub/leaf; do echo old $f > $f; done
			ln -s edited link; ln linked twin; mkfifo tree/pipe; truncate -s 1M tree/sparse`
		change = `echo new > edited; sed -i s/old/new/ saved; rm -r deleted tree twin; mv moved there; mv dir folder
			chmod 600 mode; ln -sfn saved link; mkdir made; echo new > made/file`
	)
	prepare := func(w *harness.Workspace) {
		w.Sh(setup)
		w.Check(unix.Setxattr(w.Path("deleted"), "user.a", []byte("b"), 0))
	}
	bypassing(t, prepare, func(t *testing.T, w *harness.Workspace, bypass func(string)) {
		before, mark := w.Manifest(), w.Mark()
		bypass(change)

		var shown string
		for _, s := range w.Log(mark) {
			if s.Kind != "outside" {
				t.Errorf("the log has %+v", s)
			}
			shown += w.Run("show", s.ID.String())
		}
		harness.Mentions(t, shown, "modified  edited", "deleted   deleted", "moved -> there", "dir/ -> folder/", "mode (mode)", "created   made/file")
		logAgreesWithShow(t, w)
		harness.Mentions(t, w.Run("diff", mark.String(), "now"), "-old edited\n+new\n", "-old saved\n+new saved\n", "-old tree/sub/leaf\n")
		if got := w.Run("cat", mark.String(), "deleted"); got != "old deleted\n" {
			t.Errorf("it held %q", got)
		}
		w.RoundTrip(mark, before)
		w.ExpectConsistent()
	})
}

func TestAChangeBeneathTheMountIsNamedForItsCommandWhereTheKernelTells(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "old")
	beneath := w.MountOver()
	beneath.Must(worker.Op{Kind: worker.Unlink, Path: "file"})

	want := "(a process beneath the mount)"
	if os.Geteuid() == 0 {
		want = beneath.Name
	}
	if log := w.Log(0); len(log) != 1 || !strings.Contains(log[0].Command, want) {
		t.Errorf("want %q, and the log has %+v", want, log)
	}
}

func TestALogThatGrowsBeneathTheMountSpoilsNothing(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir src; echo old > src/file; echo begun > dev.log`)
	before, beneath := w.ManifestOf(w.Path("src")), w.MountOver()
	server := w.Start(w.Scratch, "sh", "-c", fmt.Sprintf(`cd /proc/%d/cwd; while echo line >> dev.log; do sleep 0.005; done`, beneath.PID))
	defer server.Wait()
	defer server.Kill()

	for _, takeBack := range []func(mark harness.ID){
		func(mark harness.ID) { w.Rollback(mark, "src") },
		func(mark harness.ID) {
			log := w.Log(mark)
			w.Undo(log[slices.IndexFunc(log, func(s harness.Snapshot) bool { return s.Kind == "command" })].ID.String())
		},
		func(mark harness.ID) { w.Rollback(mark) },
	} {
		mark := w.Mark()
		w.Sh(`rm -r src`)
		takeBack(mark)
		w.Same("in src", before.WithoutTimes(), w.ManifestOf(w.Path("src")).WithoutTimes())
	}
}

func TestWhatTheMountHasJustWrittenSurvivesItsDeletionBeneath(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir work; echo old > work/edited`)
	beneath := w.MountOver()

	// The loop leaves the baseline no pause in which to read the files.
	beneath.Sh("above=" + w.Dir + `; (while [ ! -e "$above/stop" ]; do : > "$above/busy"; done) &
		umask 027; mkdir "$above/work/made"; echo new > "$above/work/made/file"; echo more >> "$above/work/edited"
		rm -rf work; : > "$above/stop"; wait`)
	for _, s := range w.Log(1) {
		if s.Kind == "outside" {
			w.Run("undo", s.ID.String())
		}
	}
	w.Holds("work/made/file", "new\n")
	w.Holds("work/edited", "old\nmore\n")
	if modes := w.Sh(`stat -c %a work/made work/made/file`); modes != "750\n640\n" {
		t.Errorf("the modes are %q", modes)
	}
}
