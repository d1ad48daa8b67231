package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheUsersFilesAddAndReplace(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	if err := os.MkdirAll(UserDir(), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"mine.yml": "\ufeffModel:\r\n  Credentials: MINE_KEY\r\n", "claude.yaml": "commands: cc", "broken.yaml": "\nhoooks: {}", "notes.txt": ":",
	} {
		if err := os.WriteFile(filepath.Join(UserDir(), name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	all, err := Load()
	if err == nil || !strings.Contains(err.Error(), `broken.yaml: line 2: unknown key "hoooks"`) {
		t.Errorf("the error is %v", err)
	}
	mine, claude := Named(all, "mine"), Named(all, "claude")
	if len(all) != len(BuiltIn())+1 || !slices.Equal(mine.Model.Credentials, []string{"MINE_KEY"}) ||
		!slices.Equal(mine.Commands, []string{"mine"}) || !slices.Equal(claude.Commands, []string{"cc"}) {
		t.Errorf("of %d agents, mine is %+v and claude is %+v", len(all), mine, claude)
	}
}

var mistakes = map[string]string{
	"folders: {path: /etc}":                  `"/etc" does not lie below one of`,
	"folders: {path: ~/}":                    "does not lie below",
	"folders: {path: ~/.a, logins: ../b}":    `logins: "../b" is not a name`,
	"folders: {path: ~/.a, settings: '['}":   `settings: "[" is not a name`,
	"guarded: a/*":                           "is a pattern",
	"guarded: .":                             `guarded: "." is not a name`,
	"hooks: {format: vim}":                   `the format "vim" is not one of`,
	"hooks: {format: claude}":                "they need a file",
	"model:\n  url_pattern: a":               "line 2: the pattern needs one group",
	"model: [a]":                             "line 1: keys with values are wanted",
	"commands: [[a]]":                        "line 1: one value is wanted",
	"commands: a\n---\ncommands: b":          "a file describes one agent",
	"model: &a {with: {A: *a}}":              "write the value out",
	"folders: {path: ~/.a, transcripts: {}}": `transcripts: "" is not a name`,
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range mistakes {
		if _, err := parse("a.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzParse wants no description that leads out of the folders that it may name.
func FuzzParse(f *testing.F) {
	for text := range mistakes {
		f.Add(text)
	}
	f.Add("folders: {path: $XDG_DATA_HOME/a, logins: b}")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parse("a.yaml", []byte(text))
		if err != nil {
			return
		}
		for _, folder := range a.Folders {
			for _, name := range slices.Concat([]string{InHome(folder.Path)}, folder.Logins, folder.Settings, folder.Shared) {
				if !filepath.IsLocal(name) {
					t.Errorf("%q was accepted", name)
				}
			}
		}
	})
}
