package chat

import (
	"cmp"
	"fmt"
	"strings"

	"parallax/ipc"
)

// maxOutput bounds a tool's result, in bytes. A small context has less: about a quarter of it.
const maxOutput = 32 << 10

// aboutMask is needed as a key may be an everyday word, if the server takes any.
const aboutMask = "[redacted] stands for a model's key, which parallax hides from you. The original has the key in that place, so never write [redacted] back."

// call returns the result of a tool call, as the model is to read it.
func (c *Chat) call(call *ipc.ToolCall) string {
	if c.turn.ctx.Err() != nil {
		return "Not done: the user interrupted."
	}
	t, a, err := parse(call)
	if err != nil {
		c.begin(fmt.Sprintf("%.60s", call.Tool), "")
		return c.conclude(&ipc.ChatOutcome{}, err, "")
	} else if t.intent == nil {
		return c.remember(&ipc.MemoryFlush{File: a.File, Notes: []string{a.Note}})
	}
	c.begin(t.name, a.subject())
	task, output, masked := t.task(a, min(maxOutput, int(c.Brief.ContextTokens))), "", false
	outcome, loss, err := c.Engine.Perform(c.turn.ctx, task.Intent, func() error {
		raw, err := c.Worker.do(c.turn.ctx, task, c.Engine.Raises)
		output = c.Engine.WithoutKeys(raw)
		masked = output != raw
		return err
	})
	var injection string
	if err == nil && !t.writes {
		injection, err = c.Engine.Screen(c.turn.ctx, task, output)
	}
	result := c.conclude(outcome, err, output)
	if masked {
		result += "\n\n[parallax] " + aboutMask
	}
	for _, warning := range []string{loss, injection} {
		if warning != "" {
			c.notice(warning)
			result += "\n\n[parallax] " + warning
		}
	}
	return result
}

func (c *Chat) remember(flush *ipc.MemoryFlush) string {
	c.begin("remember", strings.Join(flush.Notes, " / "))
	reply, err := c.Engine.Flush(c.turn.ctx, flush)
	outcome := &ipc.ChatOutcome{Verdict: reply.GetVerdict()}
	if reply.GetAdded() > 0 {
		outcome.Snapshot = reply.Snapshot
	}
	return c.conclude(outcome, err, "Remembered.")
}

func (c *Chat) begin(tool, subject string) {
	c.show(&ipc.ChatEvent{Event: &ipc.ChatEvent_Step{Step: &ipc.ChatStep{Tool: tool, Subject: subject}}})
}

func (c *Chat) conclude(outcome *ipc.ChatOutcome, failure error, output string) string {
	if failure != nil {
		outcome.Error, output = valid(ipc.AsError(failure).Message), ""
	}
	c.show(&ipc.ChatEvent{Event: &ipc.ChatEvent_Outcome{Outcome: outcome}})
	if v := outcome.Verdict; v.GetDecision() == "block" {
		return fmt.Sprintf("Blocked by parallax (%s): %s", v.Rule, v.Reason)
	} else if outcome.Error != "" {
		return strings.TrimSpace("Failed: " + outcome.Error + "\n" + output)
	}
	return cmp.Or(output, "Done, with no output.")
}
