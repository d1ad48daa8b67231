package pathspec

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallax/internal/fspath"
)

var files = []string{
	":colon", "README.md", "a*b", "a-b", "a.go", "app/[id]/page.go", "app/i/page.go", "axb", "d/e/f/deep.go", "d/e/note.md", "d/x.go",
	"new\nline.go", "vendor/lib/v.go", "vendored.go", "\xff.go", "é.go",
}

func selected(t *testing.T, dir string, texts []string) (names []string) {
	t.Helper()
	var rebased []string
	for _, text := range texts {
		s, err := Read(text)
		if err != nil {
			t.Fatal(err)
		}
		rebased = append(rebased, s.Below(dir).String())
	}
	set, err := Parse(rebased)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		if !set.Has(name) {
			continue
		}
		names = append(names, name)
		if roots := set.Roots(); len(roots) > 0 && !slices.ContainsFunc(roots, func(root string) bool { return fspath.Within(name, root) }) {
			t.Errorf("%q selects %q, which is not below %q", texts, name, roots)
		}
	}
	return names
}

func TestItSelectsWhatGitDoes(t *testing.T) {
	top := t.TempDir()
	git := func(dir string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Env = filepath.Join(top, dir), []string{"HOME=" + top, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %q: %v", args, err)
		}
		return string(out)
	}
	for _, name := range files {
		at := filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(at), 0o755), os.WriteFile(at, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	git(".", "init", "-q")
	git(".", "add", "-A")
	for dir, cases := range map[string][]string{
		".": {
			".", "d", "d/", "./d/e/../x.go", "vendor", "*.go", "*.go :!vendor", ":^*.go", ":(exclude)d :!app", "d/*.go", "d/*", "d/*/", "*/e", "?.go", "??.go",
			":(glob)*.go", ":(glob)**/*.go", ":(glob)d/**", ":(glob)d/**/deep.go", ":(glob)d**.go", ":(glob)d/*", ":(icase)readme.MD", ":(icase)D/*.GO",
			"a*b", `a\*b`, ":(literal)a*b", "app/[id]/page.go", "app/[id]", ":(literal)app/[id]", "a[!x]b", "a[a-z]b", "a[-x]b", "a[[:alpha:]]b", "a[x", "a[]x]b",
			"./:colon", ":::colon", "\xff*", "*\n*", "nothing",
		},
		"d":        {".", "*.go", "../*.md", "e :!*.md", ":/vendor", ":(top)*.md", ":/ :!e", ".. :(exclude,top)d"},
		"app/[id]": {".", "*.go", "page.go"},
	} {
		for _, c := range cases {
			texts := strings.Split(c, " ")
			want := strings.FieldsFunc(git(dir, append([]string{"ls-files", "-z", "--full-name", "--"}, texts...)...), func(r rune) bool { return r == 0 })
			got := selected(t, dir, texts)
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Errorf("in %s, %q selects %q, and for git %q", dir, texts, got, want)
			}
		}
	}
}

func TestBadPathspecsAreNamed(t *testing.T) {
	for _, text := range []string{"", ":(glob", ":(attr:x)a", ":(glob,literal)a", strings.Repeat("*", MaxLength+1)} {
		if _, err := Parse([]string{"a", text}); !errors.Is(err, ErrBad) {
			t.Errorf("%.20q gives %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range files {
		f.Add(":(glob,icase)**/[a-z]*.go", name)
		f.Add(name, name)
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if s, err := Read(text); err == nil {
			if again, err := Read(s.String()); again != s && len(text) < MaxLength/2 {
				t.Errorf("%+v reads back as %+v (%v)", s, again, err)
			}
			set, _ := Parse([]string{text})
			set.Has(name)
			set.Roots()
		}
		if name == "" || name != filepath.Clean(name) || len(name) > MaxLength/2 {
			return
		}
		if set, err := Parse([]string{Exactly(name)}); err != nil || !set.IsLiteral() || !set.Has(name) || !set.Has(name+"/x") {
			t.Errorf("%q does not select itself (%v)", name, err)
		}
	})
}
