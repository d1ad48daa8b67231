package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/agent/internal/wiring"
	"parallax/ipc"
)

// A reply has a decision and its reason, or only something for the model to know, or neither.
type reply struct {
	decision, text string
	warning        string // for the user
}

// unjudged is the reply to a call that Shield has not allowed, for whatever reason.
func unjudged(err error) reply {
	e := ipc.AsError(err)
	if e.Code == codes.Unavailable && e.Hint == "" {
		e = &ipc.Error{Message: "its daemon cannot be reached", Hint: `tell the user to look at "parallax status"`}
	}
	return reply{decision: "deny", text: strings.TrimSuffix("parallax could not judge this call, and so refused it: "+e.Message+"; "+e.Hint, "; ")}
}

// write never says "allow" where that would skip the agent's own questions.
func (r reply) write(out io.Writer, a wiring.Format, event string) error {
	type object = map[string]any
	var answer object
	switch cursor := a.Name == "cursor"; {
	case cursor && r.decision != "":
		answer = object{"permission": r.decision, "agent_message": r.text, "user_message": r.text}
	case cursor && r.text != "":
		answer = object{"additional_context": r.text}
	case cursor && event == a.Prompt:
		answer = object{"continue": true}
	case cursor: // it takes silence for a failure
		answer = object{}
	case r.text == "":
		return nil
	case a.Name == "copilot" && r.decision == "":
		answer = object{"additionalContext": r.text}
	case a.Name == "copilot":
		answer = object{"permissionDecision": r.decision, "permissionDecisionReason": r.text}
	case r.decision == "":
		answer = object{"hookSpecificOutput": object{"hookEventName": event, "additionalContext": r.text}}
	case a.Name == "gemini":
		answer = object{"decision": r.decision, "reason": r.text}
	default:
		answer = object{"hookSpecificOutput": object{"hookEventName": event, "permissionDecision": r.decision, "permissionDecisionReason": r.text}}
	}
	if r.warning != "" && a.Name != "cursor" {
		answer["systemMessage"] = r.warning
	}
	return json.NewEncoder(out).Encode(answer)
}

// describeLoss quotes the names of files, since anybody may have chosen them.
func describeLoss(loss *ipc.Loss) string {
	if loss == nil {
		return ""
	}
	var names []string
	for _, path := range loss.Paths {
		names = append(names, fmt.Sprintf("%.120q", path))
	}
	if more := loss.Deleted + loss.Overwritten - int64(len(names)); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("parallax: this call changed files that this session had not created: %d deleted, %d overwritten, %d bytes fewer. Their names: %s. "+
		"If that was not intended, do not rebuild them: snapshot %[5]d has them. Call the undo tool of parallax with id %[5]d, "+
		`or ask the user to run "parallax undo %[5]d".`, loss.Deleted, loss.Overwritten, loss.Size, strings.Join(names, ", "), loss.Snapshot)
}
