//go:build cgo

package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	ort "github.com/yalue/onnxruntime_go"

	"parallax/cmd/internal/classifier/layout"
	"parallax/cmd/internal/classifier/segment"
	"parallax/cmd/internal/classifier/tokenizer"
)

// safeLabels are what published classifiers call harmless text. Any other label is an injection.
var safeLabels = []string{"SAFE", "BENIGN", "LEGIT", "LEGITIMATE", "NO_INJECTION", "LABEL_0"}

// standard is a sequence classifier as Hugging Face exports them: tokens in, a logit a label out.
type standard struct {
	tokenizer *tokenizer.Tokenizer
	session   *session
	safe      []bool
	window    int
}

func loadStandard(folder string, c config, t *tokenizer.Tokenizer) (*standard, error) {
	s := &standard{tokenizer: t, window: 512}
	if c.Positions > 0 {
		s.window = min(s.window, c.Positions)
	}
	s.window -= len(t.Frame(nil))
	if s.window < 4 {
		return nil, fmt.Errorf("max_position_embeddings is %d, which leaves no room for text", c.Positions)
	}
	for id := range len(c.Labels) {
		label, ok := c.Labels[id]
		if !ok {
			return nil, fmt.Errorf("id2label lacks the id %d", id)
		}
		s.safe = append(s.safe, slices.Contains(safeLabels, strings.ToUpper(label)))
	}
	if !slices.Contains(s.safe, true) || !slices.Contains(s.safe, false) {
		return nil, fmt.Errorf("its labels are %q; in id2label, call the harmless one SAFE and another INJECTION", slices.Sorted(maps.Values(c.Labels)))
	}
	path := filepath.Join(folder, layout.Graph)
	inputs, outputs, err := ort.GetInputOutputInfo(path)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(outputs, func(o ort.InputOutputInfo) bool { return o.Name == "logits" }) {
		return nil, errors.New(`it has no output "logits"; export it for the task text-classification`)
	}
	var names []string
	for _, input := range inputs {
		names = append(names, input.Name)
	}
	s.session, err = newSession(names, cores(), func(o *ort.SessionOptions) (*ort.DynamicAdvancedSession, error) {
		return ort.NewDynamicAdvancedSession(path, names, []string{"logits"}, o)
	})
	return s, err
}

// Score gives the score of the worst window.
func (s *standard) Score(ctx context.Context, text string) (float64, error) {
	worst := 0.0
	for _, ids := range segment.Windows(s.tokenizer.Encode(text), s.window, s.window/4) {
		logits, err := s.session.read(ctx, s.tokenizer.Frame(ids))
		if err != nil {
			return 0, err
		}
		if len(logits) != len(s.safe) {
			return 0, fmt.Errorf("it gives %d logits, and id2label has %d labels", len(logits), len(s.safe))
		}
		var unsafe, all float64
		for id, logit := range logits {
			weight := math.Exp(float64(logit - slices.Max(logits)))
			all += weight
			if !s.safe[id] {
				unsafe += weight
			}
		}
		worst = max(worst, unsafe/all)
	}
	return worst, nil
}
