package wiring

import (
	"encoding/json"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) *Settings {
	t.Helper()
	s, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return s
}

func TestHooksComeAndGoWithoutATrace(t *testing.T) {
	const others = `{
    "version": 1,
    "big": 12345678901234567890, "text": "<\u00e9>",
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}],
        "preToolUse": [{"command": "lint"}],
        "Other": []
    },
    "after": true
}
`
	for name, text := range map[string]string{
		"other hooks": others,
		"Windows":     "\uFEFF" + strings.ReplaceAll(others, "\n", "\r\n"),
		"one line":    `{"version":1,"a":[1,2]}`,
		"comments":    "// top\n{\n\t/* first */ \"version\": 1,\n\t\"a\": 2 // why\n}",
		"twice":       `{"version":1,"hooks":{"Stop":[]},"hooks":{"x":[1]}}`,
	} {
		for _, a := range Formats {
			if a.Name == "opencode" { // it takes a plugin
				continue
			}
			s := parse(t, text)
			for _, program := range []string{"/old/parallax", "/it's new/parallax"} {
				if err := s.AddHooks(a, program); err != nil {
					t.Fatal(err)
				}
				s = parse(t, string(s.Bytes()))
			}
			with := string(s.Bytes())
			if strings.Contains(with, "/old/") || strings.Count(with, "new/parallax") != len(a.Events()) || json.Valid([]byte(text)) != json.Valid([]byte(with)) {
				t.Errorf("%s, %s: with hooks it is:\n%s", name, a.Name, with)
			}
			if !s.RemoveHooks() || s.RemoveHooks() || string(s.Bytes()) != text {
				t.Errorf("%s, %s: without them it is:\n%s", name, a.Name, s.Bytes())
			}
		}
	}
}

func TestThePluginReplacesOnlyItself(t *testing.T) {
	f, _ := Named("opencode")
	old, _ := f.With(nil, "/old")
	text, err := f.With(old, `/a "new" one`)
	if rest, found, _ := f.Without(text); err != nil || !strings.Contains(string(text), `program = "/a \"new\" one";`) || !found || rest != nil {
		t.Errorf("%v, and the plugin is:\n%s", err, text)
	}
	if _, err := f.With([]byte("export const mine = 1"), "/p"); err == nil {
		t.Error("another plugin was replaced")
	}
}

func TestAHookBesideOursStays(t *testing.T) {
	s := parse(t, `{"hooks":{"Stop":[{"hooks":[{"command":"mine"} ,
		// a note
		{"command":"'/p' hook claude || exit 1"}]}]}}`)
	s.RemoveHooks()
	var groups []struct{ Hooks []struct{ Command string } }
	text := string(s.Bytes())
	if !parse(t, text).Get(&groups, "hooks", "Stop") || len(groups) != 1 || len(groups[0].Hooks) != 1 || !strings.Contains(text, "a note") {
		t.Errorf("what is left is:\n%s", text)
	}
}

func TestOddSettingsAreRefused(t *testing.T) {
	for _, text := range []string{`[]`, `{"a":`, `{"hooks": []}`, `{"hooks": {"Stop": 1}}`, "\xff\xfe{\x00}\x00"} {
		s, err := Parse([]byte(text))
		if err == nil {
			err = s.AddHooks(Formats[0], "/p")
		}
		if err == nil {
			t.Errorf("%q became %s", text, s.Bytes())
		}
	}
}
