package shield

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"parallax/shield/internal/rules"
)

func TestRuleExamples(t *testing.T) {
	set, err := rules.WithExamples()
	if err != nil {
		t.Fatal(err)
	}
	s := newShield(t, "", Options{})
	for _, rule := range set.Rules {
		t.Run(rule.ID, func(t *testing.T) {
			for _, c := range rule.When {
				if err := c.Compile(); err != nil {
					t.Error(err)
				}
			}
			for _, example := range rule.Match {
				in := intentOf(example)
				hits := set.Match(s.world.RootViews, s.trace(&in))
				if v := judge(t, s, example); v.Decision == Allow || !slices.ContainsFunc(hits, func(h rules.Hit) bool { return h.Rule == rule }) {
					t.Errorf("%q does not match: got %s %s", example, v.Decision, v.Rule)
				}
			}
			expect(t, s, "allow", rule.Pass...)
		})
	}
}

func TestRulesAreComplete(t *testing.T) {
	list, err := Rules()
	if err != nil || len(list) < 79 {
		t.Fatalf("%d rules, %v", len(list), err)
	}
	seen := map[string]bool{}
	for _, rule := range list {
		if seen[rule.ID] || seen[rule.Reason] {
			t.Errorf("%s repeats an id or a reason", rule.ID)
		}
		seen[rule.ID], seen[rule.Reason] = true, true
		if !slices.Contains([]Severity{Critical, High, Medium}, rule.Severity) || len(rule.Match) == 0 || len(rule.Pass) == 0 {
			t.Errorf("%s lacks a severity or examples", rule.ID)
		}
		if !strings.Contains(rule.Reason, ". ") {
			t.Errorf("%s has no second sentence, to say what to do instead", rule.ID)
		}
	}
}

func TestLeavingOutExamplesLosesNothingElse(t *testing.T) {
	whole, err := rules.WithExamples()
	must(t, err)
	for _, rule := range whole.Rules {
		rule.Match, rule.Pass = nil, nil
	}
	lean, err := rules.Builtin()
	must(t, err)
	want, err := json.Marshal(whole.Rules)
	must(t, err)
	got, err := json.Marshal(lean.Rules)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Error("the rules differ; match and pass must be the last keys of each")
	}
}
