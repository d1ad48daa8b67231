package forecast

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	type options = map[string]string
	for line, want := range map[string]Command{
		"-c a=b -C sub -C .. -C x checkout -qb new start": {Dir: "/w/x", Name: "checkout", Words: []string{"start"}, options: options{"-q": "b", "-b": "new"}},
		"-C /other switch -Cnew -":                        {Dir: "/other", Name: "switch", Words: []string{"-"}, options: options{"-C": "new"}},
		"restore --source=a -- -b --":                     {Dir: "/w", Name: "restore", options: options{"--source": "a"}, paths: []string{"-b", "--"}},
		"merge -Sfmhp -m text topic":                      {Dir: "/w", Name: "merge", Words: []string{"topic"}, options: options{"-S": "fmhp", "-m": "text"}},
		"rebase --onto":                                   {Dir: "/w", Name: "rebase", options: options{"--onto": ""}},
	} {
		if diff := cmp.Diff(want, Parse("/w", strings.Fields(line)), cmp.AllowUnexported(Command{})); diff != "" {
			t.Errorf("%s:\n%s", line, diff)
		}
	}
}

const diffs = "index 1..2\ndiff --git a/a b b/a b\r\nindex 1234..abcd 100644\r\n@@ -1 +1 @@\n index 5..6\n+diff --git a/x b/x\n" +
	"diff --git a/old b/new\nrename from old\nindex 1..2\ndiff --git a/mode b/mode\nold mode 100644\n"

func TestParsePatches(t *testing.T) {
	want := []patch{{"a b", "1234", "abcd"}, {path: "old"}, {path: "new"}, {path: "mode"}}
	if diff := cmp.Diff(want, parsePatches(strings.NewReader(diffs)), cmp.AllowUnexported(patch{})); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-C x checkout -qb new -- a")
	f.Add(diffs)
	f.Fuzz(func(t *testing.T, text string) {
		if c := Parse("/w", strings.Split(text, " ")); !strings.HasPrefix(c.Dir, "/") || !strings.Contains(text, c.Name) {
			t.Errorf("%q is %+v", text, c)
		}
		for _, p := range parsePatches(strings.NewReader(text)) {
			if !strings.Contains(text, p.path) || !strings.Contains(text, p.to) {
				t.Errorf("%q has %+v", text, p)
			}
		}
	})
}
