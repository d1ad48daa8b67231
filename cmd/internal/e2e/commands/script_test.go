package commands

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/moby/sys/mountinfo"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

// TestScript runs testdata/script. Each script has a scratch folder, a home and
// a state folder of its own, and may leave mounts for the cleanup.
func TestScript(t *testing.T) {
	files, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			w := harness.New(t)
			t.Cleanup(func() { unmountBelow(t, w.Scratch) })
			testscript.Run(t, testscript.Params{
				Files: []string{file},
				// Given a root, testscript removes nothing. The harness does, once no mount is left.
				WorkdirRoot: w.Scratch,
				Deadline:    time.Now().Add(3 * time.Minute),
				Cmds:        scriptCommands(),
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, w.Env...)
					return nil
				},
			})
		})
	}
}

// unmountBelow ends every mount below dir, and waits for each daemon to close its store.
func unmountBelow(t *testing.T, dir string) {
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	if err != nil {
		t.Error(err)
	}
	for _, m := range mounts {
		if unix.Unmount(m.Mountpoint, unix.MNT_FORCE|unix.MNT_DETACH) != nil {
			if output, err := exec.Command("fusermount3", "-u", "-z", m.Mountpoint).CombinedOutput(); err != nil {
				t.Errorf("unmount %s: %v: %s", m.Mountpoint, err, output)
				continue
			}
		}
		if !harness.Soon(func() bool { return harness.StoreIsFree(m.Mountpoint) }) {
			t.Errorf("the daemon of %s outlived its mount", m.Mountpoint)
		}
	}
}

func scriptCommands() map[string]func(*testscript.TestScript, bool, []string) {
	trees := scriptTrees{}
	commands := map[string]func(*testscript.TestScript, bool, []string){"mounted": scriptMounted}
	for name, c := range map[string]struct {
		usage string // a word in brackets is optional
		run   func(*testscript.TestScript, []string)
	}{
		"exits":      {"CODE PROGRAM [ARG...]", scriptExits},
		"eventually": {"PROGRAM [ARG...]", scriptEventually},
		"capture":    {"VARIABLE [REGEXP]", scriptCapture},
		"unescape":   {"VARIABLE TEXT", scriptUnescape},
		"lastpid":    {"VARIABLE", scriptLastPID},
		"terminate":  {"", scriptTerminate},
		"json":       {"KEY [KEY...]", scriptJSON},
		"printable":  {"", scriptPrintable},
		"remember":   {"NAME DIR", trees.remember},
		"matches":    {"NAME DIR", trees.matches},
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			most := len(strings.Fields(c.usage))
			if negated || len(args) < most-strings.Count(c.usage, "[") || len(args) > most && !strings.Contains(c.usage, "...") {
				ts.Fatalf("usage: %s %s", name, c.usage)
			}
			c.run(ts, args)
		}
	}
	return commands
}

// scriptExits runs a program that must exit with exactly that code.
func scriptExits(ts *testscript.TestScript, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// scriptEventually runs a program until it succeeds.
func scriptEventually(ts *testscript.TestScript, args []string) {
	if !harness.Soon(func() bool { return ts.Exec(args[0], args[1:]...) == nil }) {
		ts.Fatalf("it never succeeded")
	}
}

// scriptCapture sets a variable to the last output, or to the first group of a match in it.
func scriptCapture(ts *testscript.TestScript, args []string) {
	value := strings.TrimSuffix(ts.ReadFile("stdout"), "\n")
	if len(args) == 2 {
		pattern, err := regexp.Compile("(?m)" + args[1])
		ts.Check(err)
		match := pattern.FindStringSubmatch(value)
		if len(match) < 2 {
			ts.Fatalf("no group of %#q in the output", args[1])
		}
		value = match[1]
	}
	ts.Setenv(args[0], value)
}

// scriptUnescape sets a variable to text with Go's backslash escapes.
func scriptUnescape(ts *testscript.TestScript, args []string) {
	value, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Setenv(args[0], value)
}

func lastInBackground(ts *testscript.TestScript) *os.Process {
	all := ts.BackgroundCmds()
	if len(all) == 0 {
		ts.Fatalf("nothing runs in the background")
	}
	return all[len(all)-1].Process
}

// scriptLastPID sets a variable to the id of the newest background process.
func scriptLastPID(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], strconv.Itoa(lastInBackground(ts).Pid))
}

// scriptTerminate sends SIGTERM to the newest background process.
func scriptTerminate(ts *testscript.TestScript, _ []string) {
	ts.Check(lastInBackground(ts).Signal(unix.SIGTERM))
}

// scriptJSON checks that the last output is JSON objects, one a line, each with these keys.
func scriptJSON(ts *testscript.TestScript, keys []string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(ts.ReadFile("stdout"), "\n"), "\n") {
		var object map[string]any
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			ts.Fatalf("%v in %q", err, line)
		}
		for _, key := range keys {
			if object[key] == nil {
				ts.Fatalf("no %q in %q", key, line)
			}
		}
	}
}

// scriptPrintable checks that the last program wrote something, and nothing that a terminal would act on.
func scriptPrintable(ts *testscript.TestScript, _ []string) {
	output := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	acts := func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	if output == "" || !utf8.ValidString(output) || strings.ContainsFunc(output, acts) {
		ts.Fatalf("the output is not printable text: %+q", output)
	}
}

// scriptMounted checks that the kernel has a mount, live or dead, on a directory.
func scriptMounted(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 1 {
		ts.Fatalf("usage: [!] mounted DIR")
	}
	mounts, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(ts.MkAbs(args[0])))
	ts.Check(err)
	if (len(mounts) > 0) == negated {
		ts.Fatalf("%s has %d mounts", args[0], len(mounts))
	}
}

// scriptTrees are the manifests that a script has taken, by name.
type scriptTrees map[string]manifest.Manifest

func (trees scriptTrees) remember(ts *testscript.TestScript, args []string) {
	tree, err := manifest.Take(ts.MkAbs(args[1]))
	ts.Check(err)
	trees[args[0]] = tree
}

func (trees scriptTrees) matches(ts *testscript.TestScript, args []string) {
	got, err := manifest.Take(ts.MkAbs(args[1]))
	ts.Check(err)
	if diff := manifest.Diff(trees[args[0]], got); diff != "" {
		ts.Fatalf("%s differs from %q (-want +got):\n%s", args[1], args[0], diff)
	}
}
