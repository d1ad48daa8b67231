package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func apply(t *testing.T, changes []Change) {
	t.Helper()
	if len(changes) == 0 {
		t.Fatal("there is nothing to change")
	}
	for _, change := range changes {
		must(t, change.Apply())
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if err != nil || string(got) != want {
		t.Errorf("the file holds %q (%v), want %q", got, err, want)
	}
}

func startFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "rc")
	must(t, os.WriteFile(path, []byte(text), 0o640))
	return path
}

func ignore(string) {}

func TestALineIsAddedOnceAndTakenOutExactly(t *testing.T) {
	for before, want := range map[string]string{
		"":                  "code " + markerStart + "\n",
		"a\n":               "a\ncode " + markerStart + "\n",
		"a\n\n\n":           "a\n\n\ncode " + markerStart + "\n",
		"a":                 "a\ncode " + markerStart + madeNewline + "\n",
		"a\r\n":             "a\r\ncode " + markerStart + "\r\n",
		"a\r\nb":            "a\r\nb\ncode " + markerStart + madeNewline + "\n",
		"a\r":               "a\r\ncode " + markerStart + madeNewline + "\n",
		"\ufeff# caf\xe9\n": "\ufeff# caf\xe9\ncode " + markerStart + "\n",
	} {
		path := startFile(t, before)
		apply(t, planLine(path, "earlier code", ignore))
		apply(t, planLine(path, "code", ignore))
		holds(t, path, want)
		if again := planLine(path, "code", ignore); again != nil {
			t.Errorf("%q would change again: %v", want, again)
		}
		apply(t, planLineRemoval(path))
		holds(t, path, before)
	}
}

func TestRemovalKeepsWhatTheUserHasAddedSince(t *testing.T) {
	for path, want := range map[string]string{startFile(t, "a"): "a\nb\n", filepath.Join(t.TempDir(), "new"): "b\n"} {
		apply(t, planLine(path, "code", ignore))
		must(t, os.WriteFile(path, []byte(readFile(path).text+"b\n"), 0o640))
		apply(t, planLineRemoval(path))
		holds(t, path, want)
	}
}

func TestRemovalTakesOnlyTheFoldersThatWereMade(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "empty")
	must(t, os.Mkdir(dir, 0o755))
	path := filepath.Join(dir, "config", "fish", "config.fish")
	apply(t, planLine(path, "code", ignore))
	apply(t, planLineRemoval(path))
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v (%v)", left, err)
	}
}

func TestLinksAndModesStay(t *testing.T) {
	for _, link := range []func(string, string) error{os.Symlink, os.Link} {
		target := startFile(t, "a\n")
		path := target + ".link"
		must(t, link(target, path))
		apply(t, distinct(append(planLine(path, "code", ignore), planLine(target, "code", ignore)...)))
		holds(t, target, "a\ncode "+markerStart+"\n")
		apply(t, planLineRemoval(path))
		holds(t, target, "a\n")
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o640 || !sameFile(path, target) {
			t.Errorf("the file is now %v (%v)", info, err)
		}
	}
}

func TestFilesThatAreLeftAlone(t *testing.T) {
	readOnly, dangling := startFile(t, "a\n"), filepath.Join(t.TempDir(), "rc")
	must(t, os.Chmod(readOnly, 0o444))
	must(t, os.Symlink("nowhere", dangling))
	for path, want := range map[string]error{readOnly: errReadOnly, dangling: errDangling, t.TempDir(): errNotAFile} {
		if err := planLine(path, "code", ignore)[0].Apply(); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	holds(t, readOnly, "a\n")
	if _, err := os.Stat(dangling); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the symlink's target was made: %v", err)
	}
}

func TestAnEditDuringTheQuestionIsKept(t *testing.T) {
	path := startFile(t, "a\n")
	changes := planLine(path, "code", ignore)
	must(t, os.WriteFile(path, []byte("a\nb\n"), 0o640))
	if err := changes[0].Apply(); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
	holds(t, path, "a\nb\n")
}

func TestAHandWrittenLineIsPointedOut(t *testing.T) {
	var said string
	planLine(startFile(t, "# parallax shell-init\neval \"$(parallax shell-init bash)\"\n"), "code", func(text string) { said = text })
	if !strings.HasPrefix(said, "line 2 of ") {
		t.Errorf("the note is %q", said)
	}
}

func TestAUnitOfTheUsersIsLeftAlone(t *testing.T) {
	u := user{config: t.TempDir()}
	must(t, os.MkdirAll(filepath.Dir(u.unitPath()), 0o755))
	must(t, os.WriteFile(u.unitPath(), []byte("[Unit]\n"), 0o644))
	if changes := u.planUnit("/bin/parallax"); len(changes) != 1 || !errors.Is(changes[0].Apply(), errForeignUnit) {
		t.Errorf("the changes are %v", changes)
	}
	if changes := u.planUnitRemoval(); changes != nil {
		t.Errorf("the removal is %v", changes)
	}
}
