package branch

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"parallax/cow/internal/folder"
)

// version1 is as the first release with branches wrote it.
const version1 = `{"version":1,"branches":[
{"id":"aaaaaaaaaa","name":"fix","store":"test","dir":"/data/a/app","snapshot":3,"pos":400,"created":"2026-03-01T09:00:00Z","dropped":"2026-03-01T10:00:00Z"},
{"id":"bbbbbbbbbb","name":"fix","store":"test","dir":"/data/b/app","snapshot":5,"pos":900,"created":"2026-03-01T11:00:00Z"},
{"id":"cccccccccc","name":"copied","store":"other","dir":"/data/c/app","snapshot":6,"pos":950,"created":"2026-03-01T12:00:00Z"}]}`

func listOf(t *testing.T, text string) *List {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f, err := folder.Create(root, "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(f.Close(), root.Close()) })
	if err := f.Replace(folder.BranchesFile, []byte(text)); err != nil {
		t.Fatal(err)
	}
	return Load(f)
}

func TestAListOfVersion1IsRead(t *testing.T) {
	l := listOf(t, version1)
	b, err := l.Named("fix")
	if err != nil || b.ID != "bbbbbbbbbb" || b.Dir != "/data/b/app" || b.Snapshot != 5 || b.Pos != 900 || !b.Live() {
		t.Errorf("%+v, %v", b, err)
	}
	if _, err := l.Named("copied"); !errors.Is(err, ErrUnknown) {
		t.Errorf("another store's branch gives %v", err)
	}
	dropped, _ := l.WithID("aaaaaaaaaa")
	if len(l.Kept(time.Hour)) != 1 || len(l.Kept(time.Since(dropped.Dropped)+time.Hour)) != 2 {
		t.Error("min_age does not decide whether a dropped one is kept")
	}
	dropped.Dropped = time.Time{}
	if err := l.Put(dropped); !errors.Is(err, ErrExists) {
		t.Errorf("a second live one of a name gives %v", err)
	}
}

func TestAListThatCannotBeReadKeepsAllHistory(t *testing.T) {
	for _, text := range []string{version1[:100], `{"version":2}`} {
		l := listOf(t, text)
		if kept := l.Kept(0); len(kept) != 1 || kept[0].Pos != 0 || l.Put(Branch{ID: "x"}) == nil {
			t.Errorf("with %q, it keeps %v", text, kept)
		}
	}
}

func TestNames(t *testing.T) {
	l := listOf(t, version1)
	for name, valid := range map[string]bool{
		"fix": true, "agent/fix-2.1_b": true, "": false, "-f": false, "../x": false, "a//b": false, "a..b": false, "a b": false,
		"x.lock": false, "a\n": false, strings.Repeat("a", 65): false,
	} {
		if _, err := l.New(name); (err == nil) != valid {
			t.Errorf("%q gives %v", name, err)
		}
	}
}
