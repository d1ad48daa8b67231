package policy

import (
	"fmt"
	"strings"
	"testing"

	"parallax/shield"
)

func parse(t *testing.T, text string) Layer {
	t.Helper()
	l, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return l
}

func TestMergingChangesNoRule(t *testing.T) {
	root := t.TempDir()
	judge := func(p shield.Policy, command string) shield.Verdict {
		s, err := shield.New(shield.Options{Root: root, Policy: p})
		if err != nil {
			t.Fatal(err)
		}
		v, _ := s.Judge(t.Context(), shield.Intent{Type: shield.ExecuteCommand, Command: command})
		return v
	}
	for text, command := range map[string]string{
		"version: 1\nDeny:\n  Command: true\n  Reason: \"a: b,\\n[c]\"": "true",
		"version: 1\nask:\n  - &rule {path: '*.key'}\ndeny:\n  - *rule": "rm a.key",
		"version: 1\nallow:\ndeny:\n  - path: ~\n    NAME: 010":         "cat ~/notes",
		"\ufeffversion: 1\r\nask:\r\n  - command: [ls, 'null']\r\n":     "null",
	} {
		alone, err := shield.ParsePolicy([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		merged, err := Merge(parse(t, text), parse(t, "version: 1\nallow: &rule {command: pwd}"))
		if err != nil {
			t.Fatal(err)
		}
		if want, got := judge(alone, command), judge(merged, command); got != want || got.Tier != 0 {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
}

func TestTemplateSaysNothingAndItsExamplesAreValid(t *testing.T) {
	for _, text := range []string{Template, "", "---\n", "# none\n"} {
		if l := parse(t, text); l.Digest != "" {
			t.Errorf("%q says %+v", text, l)
		}
	}
	_, examples, _ := strings.Cut(Template, "version: 1\n")
	l := parse(t, "version: 1\n"+strings.ReplaceAll(examples, "\n#", "\n"))
	if l.Preset != "default" || l.Deny != 1 || l.Ask != 1 || l.Allow != 1 {
		t.Errorf("the examples say %+v", l)
	}
}

func TestTheWorkspaceNamesItsRulesAndOverridesThePreset(t *testing.T) {
	user := parse(t, "version: 1\npreset: strict\ndeny: {command: ls}")
	for text, preset := range map[string]string{"": "strict", "preset: default": "default"} {
		merged, err := Merge(user, parse(t, "version: 1\ndeny:\n- command: pwd\n- {command: id, name: own}\n"+text))
		if err != nil || merged.Preset() != preset {
			t.Fatalf("with %q, the preset is %s: %v", text, merged.Preset(), err)
		}
		s, err := shield.New(shield.Options{Root: t.TempDir(), Policy: merged})
		if err != nil {
			t.Fatal(err)
		}
		for command, rule := range map[string]string{"ls": "deny:3", "pwd": "workspace-deny:3", "id": "own"} {
			if v, _ := s.Judge(t.Context(), shield.Intent{Type: shield.ExecuteCommand, Command: command}); v.Rule != rule {
				t.Errorf("%s meets the rule %q, want %q", command, v.Rule, rule)
			}
		}
	}
}

func TestLimitsCountForBoth(t *testing.T) {
	text := "version: 1\ndeny:\n"
	for i := range 600 {
		text += fmt.Sprintf("  - path: file%d\n", i)
	}
	if _, err := Merge(parse(t, text), parse(t, text)); err == nil || !strings.Contains(err.Error(), "together: more than") {
		t.Errorf("merging gave %v", err)
	}
}
