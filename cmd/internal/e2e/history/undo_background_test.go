package history

import (
	"os"
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
)

const withSources = `mkdir src dist; echo code > src/main.c; echo built > dist/main.js; echo start > app.log`

// untilItWritesAgain waits for a snapshot after the newest.
func untilItWritesAgain(t *testing.T, w *harness.Workspace) {
	t.Helper()
	newest := w.Newest()
	if !harness.Soon(func() bool { return w.Newest() > newest }) {
		t.Fatal("nothing is written in the background")
	}
}

func TestBareUndoPassesOverWorkInTheBackground(t *testing.T) {
	for name, write := range map[string]string{
		"a logger":              `date >> app.log`,
		"a log by another name": `date >> beat.txt`,
		"a watcher":             `rm -f dist/*; date > dist/main.$(date +%s).js`,
		"a dev server":          `mkdir -p .next/cache; date > .next/cache/$(date +%s); date > state.new; mv state.new state.json`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.MountedWith(t, withSources)
			background := w.Start(w.Dir, "sh", "-c", `while :; do : > "$0"; `+write+`; rm "$0"; sleep 3; done`, w.Outside("writing"))
			// A snapshot is in the log from its first change, and half a round is not like the others.
			untilItRests := func() {
				t.Helper()
				if !harness.Soon(func() bool { _, err := os.Stat(w.Outside("writing")); return err != nil }) {
					t.Fatal("the work in the background is stuck")
				}
			}
			if !harness.Soon(func() bool { return w.Newest() > 0 }) {
				t.Fatal("nothing is written in the background")
			}
			untilItRests()
			w.Sh(`echo more >> src/main.c`)
			w.Sh(`rm -rf src`)
			untilItWritesAgain(t, w)
			untilItRests()

			w.Undo()
			w.Holds("src/main.c", "code\nmore\n")
			w.Undo()
			w.Holds("src/main.c", "code\n")
			background.Kill()
			background.Wait()
		})
	}
}

func TestBareUndoPassesOverALoggerWheneverItBegan(t *testing.T) {
	for _, when := range []string{"before the mount", "after the deletion"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Sh(withSources + `; echo start > beat.txt`)
			wreck := func() { w.Mount(); w.Sh(`rm -rf src beat.txt`) }
			if when == "after the deletion" {
				wreck()
			}
			logger := w.Start(w.Plain, "sh", "-c", `while sleep 3; do date >> "$0"; done`, w.Path("beat.txt"))
			if when == "before the mount" {
				time.Sleep(20 * time.Millisecond) // processes are dated in hundredths of a second
				wreck()
			}
			untilItWritesAgain(t, w)
			untilItWritesAgain(t, w)
			w.Undo()
			w.Holds("src/main.c", "code\n")
			logger.Kill()
			logger.Wait()
		})
	}
}

// In one script, the logger's lines and the deletion belong to one command.
func TestBareUndoLeavesTheLogThatItsCommandShares(t *testing.T) {
	w := harness.MountedWith(t, withSources)
	script := w.Start(w.Dir, "sh", "-c", `echo first >> new.log; rm -rf src; while sleep 3; do echo later >> new.log; done`)
	if !harness.Soon(func() bool { log, _ := os.ReadFile(w.Path("new.log")); return strings.Contains(string(log), "later") }) {
		t.Fatal("nothing is written in the background")
	}
	w.Undo()
	w.Holds("src/main.c", "code\n")
	if log := w.Read("new.log"); !strings.HasPrefix(log, "first\nlater\n") {
		t.Errorf("the log has %q", log)
	}
	script.Kill()
	script.Wait()
}

// All that the script and its job write is named for the script.
func TestBareUndoPassesOverAJobOfTheScriptThatAsks(t *testing.T) {
	w := harness.MountedWith(t, withSources)
	w.Sh(`log=$PWD/beat.txt; while cd /; do date >> "$log"; sleep 3; done > /dev/null 2>&1 &
		until [ -s "$log" ]; do sleep 0.05; done; rm -rf src; sleep 4; parallax undo; kill $!`)
	w.Holds("src/main.c", "code\n")
}
