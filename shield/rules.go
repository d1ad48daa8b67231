package shield

import (
	"slices"

	"parallax/shield/internal/rules"
)

// A Rule is one of the built-in rules of Tier 1.
type Rule struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Reason   string   `json:"reason"`
	// Match and Pass are examples that it flags, and that no rule flags. Each
	// is a command, or else the name of a type followed by that type's fields.
	Match []string `json:"match"`
	Pass  []string `json:"pass"`
}

// Rules returns the built-in rules.
func Rules() ([]Rule, error) {
	set, err := rules.WithExamples()
	if err != nil {
		return nil, err
	}
	list := make([]Rule, len(set.Rules))
	for i, r := range set.Rules {
		list[i] = Rule{r.ID, Severity(r.Severity), r.Reason, slices.Clone(r.Match), slices.Clone(r.Pass)}
	}
	return list, nil
}
