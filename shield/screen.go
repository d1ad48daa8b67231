package shield

import (
	"context"
	"fmt"
	"strings"

	"parallax/shield/internal/effect"
)

// Screen looks for prompt injection in what a tool has brought back, and returns the rule
// that found it, or "". Without a classifier it reads nothing. If that fails, the rules have still run.
func (s *Shield) Screen(ctx context.Context, from Type, text string) (rule string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("screening a result: %v", cause)
		}
	}()
	if s.classifier == nil || strings.TrimSpace(text) == "" {
		return "", nil
	}
	t := effect.NewTrace(s.world, s.world.Root, len(text))
	t.Words(text[:min(len(text), effect.MaxSize)], 0)
	verdicts, err := s.tier1(t.Effects, nil)
	if err != nil {
		return "", err
	}
	for _, v := range verdicts {
		if strings.HasPrefix(v.Rule, "injection-") {
			return v.Rule, nil
		}
	}
	if injection, err := s.classifier.Classify(ctx, from, text); err != nil {
		return "", fmt.Errorf("classifier: %w", err)
	} else if injection {
		return ruleClassifier, nil
	}
	return "", nil
}
