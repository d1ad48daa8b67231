package gitdir

import (
	"maps"
	"slices"
	"testing"
)

func config(t *testing.T, text string) Config {
	c, ok := ParseConfig([]byte(text))
	if !ok {
		t.Fatalf("%q does not parse", text)
	}
	return c
}

const oddConfig = "\ufeff# top\r\n[Core] bare ; note\n[a \"B \\\" ]\"]\n\tKey = \"x ; y\" \\\n z # note\n[old.Style]\nk=1"

func TestKeysAreNamedAsByGit(t *testing.T) {
	want := []string{"core.bare", `a.B \" ].key`, "old.style.k"}
	if got := Config(nil).Changed(config(t, oddConfig)); !slices.Equal(got, want) {
		t.Errorf("the keys are %q", got)
	}
	for _, bad := range []string{"[a", "[a]\nk = \"x", "[a]\n1k = 2", "[a]\nk v"} {
		if _, ok := ParseConfig([]byte(bad)); ok {
			t.Errorf("%q parses", bad)
		}
	}
	if got := ShowKey("url.https://me:secret@example.com/.insteadof"); got != "url.*.insteadof" {
		t.Errorf("a URL is shown as %q", got)
	}
}

func TestRevert(t *testing.T) {
	for name, c := range map[string]struct {
		before, after, present, want string
		clash                        bool
	}{
		"a new section":         {"", "[a]\nk=1\n", "[a]\nk=1\n[b]\nk=2\n", "[b]\nk=2\n", false},
		"one that others use":   {"", "[a]\nk=1\n", "[a]\nk=1\nl=2 # why\n", "[a]\nl=2 # why\n", false},
		"a removed section":     {"[a]\nk=1\n", "", "[b]\nk=2", "[b]\nk=2\n[a]\nk=1\n", false},
		"on the header's line":  {"[a] k=1\n", "[a] k=2\n", "[a] k=2\nl=3\n", "[a] k=1\nl=3\n", false},
		"one value of several":  {"[a]\nk=1\nk=2\n", "[a]\nk=2\nk=3\n", "[a]\nk=2\nk=3\nk=4\n", "[a]\nk=1\nk=2\nk=4\n", false},
		"taken back already":    {"[a]\nk=1\n", "[a]\nk=2\n", "[a]\nk = 1\n", "[a]\nk = 1\n", false},
		"a value changed again": {"[a]\nk=1\n", "[a]\nk=2\n", "[a]\nk=3\n", "[a]\nk=1\n", true},
	} {
		got, ok := config(t, c.present).Revert("a.k", config(t, c.before), config(t, c.after))
		if string(got.Bytes()) != c.want || ok == c.clash {
			t.Errorf("%s: got %q, and ok is %v", name, got.Bytes(), ok)
		}
	}
}

// Whatever parses is written as it was read, and to revert every key gives the old settings.
func FuzzConfig(f *testing.F) {
	f.Add(oddConfig, "[a]\nk=1\nk=2\n[core]\nbare=false\n")
	f.Fuzz(func(t *testing.T, old, text string) {
		before, okBefore := ParseConfig([]byte(old))
		after, okAfter := ParseConfig([]byte(text))
		if !okBefore || !okAfter {
			return
		}
		if string(after.Bytes()) != text {
			t.Fatalf("it is written as %q", after.Bytes())
		}
		result := after
		for _, key := range before.Changed(after) {
			result, _ = result.Revert(key, before, after)
		}
		if got := config(t, string(result.Bytes())).byKey(); !maps.EqualFunc(got, before.byKey(), slices.Equal) {
			t.Fatalf("%q has %q", result.Bytes(), got)
		}
	})
}
