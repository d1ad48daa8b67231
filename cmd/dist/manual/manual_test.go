package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	parallax "parallax/cmd/internal/cli"
)

var repository = os.DirFS("../../..")

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestGeneratedSectionsAreCurrent(t *testing.T) {
	for name, generate := range sections {
		page := read(t, "docs/"+name)
		fresh, err := replaceSection(page, generate())
		if err != nil {
			t.Fatalf("docs/%s: %v", name, err)
		}
		if diff := cmp.Diff(strings.Split(page, "\n"), strings.Split(fresh, "\n")); diff != "" {
			t.Errorf("docs/%s is stale; run \"go generate ./cmd/dist/...\":\n%s", name, diff)
		}
	}
}

func TestAPageWithoutItsMarkersIsRefused(t *testing.T) {
	for _, page := range []string{"text\n", sectionBegin, sectionEnd, sectionEnd + sectionBegin} {
		if fresh, err := replaceSection(page, "new\n"); err == nil {
			t.Errorf("%q became %q", page, fresh)
		}
	}
}

func TestTheReferenceHasEveryFlagAndExample(t *testing.T) {
	for _, command := range parallax.Tree().VisibleCommands() {
		var wanted []string
		for _, flag := range command.VisibleFlags() {
			wanted = append(wanted, "-"+flag.Names()[0])
		}
		for _, example := range regexp.MustCompile(`(?m)^  .*`).FindAllString(command.Description, -1) {
			wanted = append(wanted, strings.TrimSpace(example))
		}
		section := strings.Join(commandBlocks(command), "\n")
		for _, text := range wanted {
			if !strings.Contains(section, text) {
				t.Errorf("the section on %s lacks %q", command.Name, text)
			}
		}
	}
}

// sources lists the files of the repository whose paths match, without test data and what was built.
func sources(t *testing.T, pattern string) (files []string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "bin", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if !entry.IsDir() && wanted.MatchString(file) {
			files = append(files, file)
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files that match %s: %v", len(files), pattern, err)
	}
	return files
}

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```$")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // one with a colon leads out of the repository
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// hasAnchor makes anchors of headings as GitHub does.
func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1), func(match []string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}

func checkLink(t *testing.T, from, file, anchor string) {
	t.Helper()
	if _, err := fs.Stat(repository, file); err != nil {
		t.Errorf("%s refers to %s, which does not exist", from, file)
	} else if anchor != "" && !hasAnchor(read(t, file), anchor) {
		t.Errorf("%s refers to #%s in %s, which has no such heading", from, anchor, file)
	}
}

func TestLinksResolve(t *testing.T) {
	for _, page := range sources(t, `\.md$`) {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(t, page), ""), -1) {
			target, anchor, _ := strings.Cut(match[1], "#")
			file := page
			if target != "" {
				file = path.Join(path.Dir(page), target)
			}
			checkLink(t, page, file, anchor)
		}
	}
}

// Tests are left out, since many of them make up files in a folder called docs.
func TestPagesThatTheCodeNamesExist(t *testing.T) {
	mention := regexp.MustCompile(`\b(docs/[\w-]+\.md)(?:#([\w-]+))?`)
	for _, file := range sources(t, `\.(go|proto|py|js|sh)$|^Makefile$|^\.ci/`) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, match := range mention.FindAllStringSubmatch(read(t, file), -1) {
			checkLink(t, file, match[1], match[2])
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range sources(t, `^docs/.*\.md$`) {
		if !strings.Contains(readme, "]("+page+")") {
			t.Errorf("README.md has no link to %s", page)
		}
	}
}
