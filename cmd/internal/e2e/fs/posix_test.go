package fs

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/hanwen/go-fuse/v2/posixtest"

	"parallax/cmd/internal/e2e/harness"
)

const posixCommand = "posix-case"

// posixMain is the command "posix-case NAME DIR". A case needs a process of its
// own so that it can fail or skip without taking the calling test along.
func posixMain() {
	name, dir := os.Args[1], os.Args[2]
	os.Args = []string{posixCommand, "-test.v"}
	test := testing.InternalTest{Name: name, F: func(t *testing.T) { posixtest.All[name](t, dir) }}
	testing.Main(regexp.MatchString, []testing.InternalTest{test}, nil, nil)
}

// Some cases do not pass on a plain directory either: FcntlFlockLocksFile wants
// a process to be refused by its own lock, and XAttrLarge wants more room than
// ext4 has. So the mount must pass, or get the same verdict as the disk beneath it.
func TestPOSIXSuitePassesWhereverItDoesOnAPlainDirectory(t *testing.T) {
	w := harness.New(t)
	w.Mount()
	passPOSIXSuite(t, w)
}

func passPOSIXSuite(t *testing.T, w *harness.Workspace) {
	empty, mark := w.Manifest(), w.Mark()

	verdictLine := regexp.MustCompile(`(?m)^--- (PASS|FAIL|SKIP)`)
	run := func(name, root string) (string, harness.Outcome) {
		dir := filepath.Join(root, name)
		w.Check(os.Mkdir(dir, 0o755))
		o := w.Start(w.Scratch, posixCommand, name, dir).Wait()
		return verdictLine.FindString(o.Stdout), o
	}

	var unmet []string
	for _, name := range slices.Sorted(maps.Keys(posixtest.All)) {
		want, plain := run(name, w.Plain)
		if got, mounted := run(name, w.Dir); got != "--- PASS" && (got != want || got == "") {
			t.Errorf("%v\nbut on a plain directory, %v", mounted, plain)
		}
		if want != "--- PASS" {
			unmet = append(unmet, name)
		}
	}
	if len(unmet) > 4 {
		t.Errorf("the comparison says little, since %v do not pass on a plain directory", unmet)
	}
	w.RoundTrip(mark, empty)
}
