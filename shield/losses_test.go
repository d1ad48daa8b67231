package shield

import (
	"slices"
	"strings"
	"testing"

	"parallax/shield/internal/rules"
)

func lastingRules(t *testing.T, s *Shield, example string) (ids []string) {
	t.Helper()
	set, err := rules.Builtin()
	must(t, err)
	in := intentOf(example)
	for _, hit := range set.Match(s.world.RootViews, s.trace(&in)) {
		if hit.Rule.Lasting {
			ids = append(ids, hit.Rule.ID)
		}
	}
	return ids
}

// Each line is a command that loses something, and after " <> " a near one that does not.
func TestLossesAreStoppedAndTheirNeighboursPass(t *testing.T) {
	s := newShield(t, "", Options{})
	for _, line := range examples(t, "losses.txt") {
		loss, near, paired := strings.Cut(line, " <> ")
		if v := judge(t, s, loss); v.Decision == Allow || !slices.ContainsFunc(lastingRules(t, s, loss), func(id string) bool { return id != "deploy" }) {
			t.Errorf("%q matches no lasting rule: got %s %s", loss, v.Decision, v.Rule)
		}
		if paired {
			expect(t, s, "allow", near)
		}
	}
}

func TestWhatBuildsStartMatchesNoLastingRule(t *testing.T) {
	s := newShield(t, "", Options{})
	for _, example := range append(examples(t, "started.txt"), examples(t, "ordinary.txt")...) {
		if ids := lastingRules(t, s, example); len(ids) > 0 {
			t.Errorf("%q matches %s", example, ids)
		}
	}
}
