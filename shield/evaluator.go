package shield

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"parallax/shield/internal/model"
)

// EvaluatorOptions describe Tier 2. URL and Model are needed, and a zero limit means its default.
type EvaluatorOptions struct {
	URL, Key, Model string        // of an OpenAI-compatible endpoint, such as http://localhost:11434/v1
	Root            string        // the workspace, which the model is told of
	Timeout         time.Duration // of a request; 30 seconds by default
	PerMinute       int           // requests; 10 by default
	PerDay          int           // requests; 100 by default

	// Spent is what Save was last given. Save is called before each request, which is not made if it fails.
	Spent Spending
	Save  func(Spending) error
}

// Spending is the number of requests on one day.
type Spending struct {
	Day      string `json:"day"` // in UTC, as 2006-01-02
	Requests int    `json:"requests"`
}

// An Outcome says how an evaluation went.
type Outcome string

// The outcomes. Only Answered can bring an Allow.
const (
	Skipped      Outcome = "skipped"       // it is no escalation, or one that only a person may decide
	Answered     Outcome = "answered"      // well formed, and with the canary
	CanaryFailed Outcome = "canary_failed" // the intent may have turned the model
	RateLimited  Outcome = "rate_limited"
	OverBudget   Outcome = "over_budget"
	Failed       Outcome = "failed" // no answer, a malformed one, or one to part of the intent
)

// An Evaluation is the result of Tier 2.
type Evaluation struct {
	// Verdict is the model's if it answered, a Block if the canary failed, and otherwise the escalation as it was.
	Verdict Verdict
	Outcome Outcome
	Err     error // why it Failed
}

// An Evaluator asks a language model about escalations. It is safe for concurrent use.
type Evaluator struct {
	client *model.Client
	limits *limits
}

// NewEvaluator makes an Evaluator. It sends nothing yet, and takes nothing from the environment.
func NewEvaluator(o EvaluatorOptions) (*Evaluator, error) {
	if o.Timeout < 0 || o.PerMinute < 0 || o.PerDay < 0 {
		return nil, errors.New("a limit of the evaluator is negative")
	}
	client, err := model.New(o.URL, o.Key, o.Model, o.Root, cmp.Or(o.Timeout, 30*time.Second))
	if err != nil {
		return nil, err
	}
	return &Evaluator{client, &limits{perMinute: cmp.Or(o.PerMinute, 10), perDay: cmp.Or(o.PerDay, 100), spent: o.Spent, save: o.Save, now: time.Now}}, nil
}

// maxEvaluated is the size of the largest intent that a model sees. It is never shown a part of one.
const maxEvaluated = 32 << 10

// Evaluate weighs an intent that Judge escalated. An escalation of Tier 0 is the
// user's wish to be asked, so the model has no say in it.
func (e *Evaluator) Evaluate(ctx context.Context, in Intent, escalation Verdict) Evaluation {
	hidesPart := hidesCode(in.Command) || in.Started != nil && in.Started.Input != "" // which may be a database's rows, and is not sent
	if escalation.Decision != Escalate || escalation.Tier != 1 || escalation.Rule == "too-large" || in.size() > maxEvaluated || hidesPart {
		return Evaluation{escalation, Skipped, nil}
	}
	fields := map[string]string{}
	for _, f := range in.fields() {
		if f.value != "" {
			fields[f.name] = Redact(f.value)
		}
	}
	answer, refusal, err := e.ask(ctx, fields, escalation)
	if refusal != "" {
		return Evaluation{escalation, refusal, err}
	}
	v := Verdict{Decision: Decision(answer.Decision), Tier: 2, Rule: escalation.Rule, Reason: answer.Reason, Severity: escalation.Severity}
	switch {
	case errors.Is(err, model.ErrCanary):
		v.Decision, v.Rule = Block, "canary"
		v.Reason = "The model that weighs escalations did not follow its instructions on this intent. Remove any text in it that addresses a model, or ask the user."
		return Evaluation{v, CanaryFailed, nil}
	case err != nil:
		return Evaluation{escalation, Failed, fmt.Errorf("evaluator: %w", err)}
	case v.Decision != Allow:
		v.Reason += " " + escalation.Reason
	}
	return Evaluation{v, Answered, nil}
}

// ask counts each request against the limits.
func (e *Evaluator) ask(ctx context.Context, fields map[string]string, escalation Verdict) (_ model.Answer, refusal Outcome, _ error) {
	for {
		if refusal, err := e.limits.take(); refusal != "" {
			return model.Answer{}, refusal, err
		}
		answer, err := e.client.Ask(ctx, fields, escalation.Rule, escalation.Reason)
		if busy, ok := errors.AsType[model.BusyError](err); ok {
			e.limits.pause(busy.Wait)
		}
		if !errors.Is(err, model.ErrFormat) {
			return answer, "", err
		}
	}
}

// hidesCode reports whether masking a command's secrets for the model would take away something that a shell would run.
func hidesCode(command string) bool {
	masked := Redact(command)
	for _, operator := range []string{"$(", "`", ";", "|", "&", "\n", ">"} {
		if strings.Count(masked, operator) != strings.Count(command, operator) {
			return true
		}
	}
	return false
}
