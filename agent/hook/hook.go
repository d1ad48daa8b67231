// Package hook owns the hooks of coding agents: it turns their tool calls into intents,
// and Shield's verdicts into the answers that each agent expects.
//
// A hook is a new process for every event, so it keeps nothing and judges nothing.
package hook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/agent/internal/complaint"
	"parallax/agent/internal/wiring"
	"parallax/ipc"
)

const maxPayload = 64 << 20

// A Connect reaches the engine of the first of dirs that has one, with the token of the
// agent's session. Outside a workspace, it returns nil.
type Connect func(ctx context.Context, dirs []string) (ipc.ShieldClient, error)

// A payload is what an agent says of an event.
type payload struct {
	Event string   `json:"hook_event_name"`
	Cwd   string   `json:"cwd"`
	Roots []string `json:"workspace_roots"`
	Mode  string   `json:"permission_mode"`
	Text  string   `json:"prompt"`

	Tool     string          `json:"tool_name"`
	Input    json.RawMessage `json:"tool_input"`
	ID       string          `json:"tool_use_id"`
	Response json.RawMessage `json:"tool_response"`
	Output   json.RawMessage `json:"tool_output"` // Cursor's name for it
	Result   json.RawMessage `json:"tool_result"` // and Copilot's
	Failure  json.RawMessage `json:"error"`
}

// Agents lists the names that Answer takes.
func Agents() (names []string) {
	for _, a := range wiring.Formats {
		names = append(names, a.Name)
	}
	return names
}

func unknown(agent string, known []string) error {
	return &ipc.Error{Code: codes.InvalidArgument, Message: fmt.Sprintf("unknown agent %q", agent), Hint: "name one of " + strings.Join(known, ", ")}
}

// Answer reads one event, and writes the reply. A call that cannot be judged is denied in
// that reply. An error with the code InvalidArgument is about an event that could not be
// read, and may have been a tool call.
func Answer(ctx context.Context, agent string, in io.Reader, out io.Writer, connect Connect) error {
	a, known := wiring.Named(agent)
	if !known {
		return unknown(agent, Agents())
	}
	// An agent that tires of waiting lets the call run, so this must give up first.
	ctx, cancel := context.WithTimeout(ctx, wiring.Timeout-time.Minute)
	defer cancel()
	e := &event{Format: a}
	unreadable := json.NewDecoder(io.LimitReader(in, maxPayload)).Decode(&e.payload)
	if unreadable == nil && e.Event == "" {
		unreadable = errors.New("it has no hook_event_name")
	}
	var err error
	e.client, err = connect(ctx, e.dirs())
	var r reply
	switch {
	case err == nil && e.client == nil:
	case unreadable != nil:
		return &ipc.Error{
			Code: codes.InvalidArgument, Message: fmt.Sprintf("cannot read the event of %s: %v", agent, unreadable),
			Hint: fmt.Sprintf("a hook takes one JSON object of up to %d MiB on standard input", maxPayload>>20),
		}
	case e.Event == a.Before:
		if err == nil {
			r, err = e.before(ctx)
		}
		if err != nil {
			r, err = unjudged(err), nil
		}
	case err != nil:
	case e.Event == a.After || e.Event == a.Failed:
		r, err = e.after(ctx)
	case e.Event == a.Prompt || e.Event == a.Stop:
		err = e.turn(ctx)
	}
	if err != nil {
		return err
	}
	return r.write(out, a, e.Event)
}

type event struct {
	wiring.Format
	payload
	client ipc.ShieldClient
}

// dirs says where the agent works. Its shell may have left the project that it was started in.
func (e *event) dirs() (dirs []string) {
	if e.Cwd != "" {
		dirs = append(dirs, e.Cwd)
	}
	if project := os.Getenv("CLAUDE_PROJECT_DIR"); project != "" && e.Name == "claude" {
		dirs = append(dirs, project)
	}
	dirs = append(dirs, e.Roots...)
	if len(dirs) == 0 {
		return []string{"."}
	}
	return dirs
}

// call is the same before and after a tool. Gemini and Copilot give no id, and may rewrite all but the subject.
func (e *event) call() string {
	if e.ID != "" {
		return e.ID
	}
	subject, _ := inputOf(e.Input) // the tool's name will do
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{e.Tool, subject.text("command"), subject.text("file_path", "path")})))
}

// asks reports whether the agent would put a question to a person who is there.
func (e *event) asks() bool {
	prompting := e.Mode == "default" || e.Mode == "acceptEdits" || e.Mode == "plan"
	return e.Name == "claude" && prompting && os.Getenv("CLAUDE_CODE_ENTRYPOINT") == "cli"
}

// before begins each intent as soon as it is allowed, since a verdict would expire while the next one waits.
func (e *event) before(ctx context.Context) (r reply, err error) {
	intents, err := intentsOf(e.Tool, e.Input, cmp.Or(e.Cwd, e.dirs()[0]))
	if err != nil {
		return r, err
	}
	for i, intent := range intents {
		var v *ipc.Verdict
		v, err = e.propose(ctx, intent)
		if err == nil && (v.Decision == "allow" || v.Decision == "ask") {
			if v.Decision == "ask" {
				r = reply{decision: "ask", text: strings.TrimSpace(r.text + "\n" + fmt.Sprintf("parallax (%s): %s", v.Rule, v.Reason))}
			}
			_, err = e.client.Begin(ctx, &ipc.BeginRequest{Action: v.Action, Intent: intent, Call: e.call()})
			if err == nil {
				continue
			}
		}
		if i > 0 { // if this fails, they end with the turn
			_, _ = e.client.Report(ctx, &ipc.ReportRequest{Call: e.call(), Error: "another part of its call was refused"})
		}
		return reply{decision: "deny", text: fmt.Sprintf("parallax blocked this call (%s): %s", v.GetRule(), v.GetReason())}, err
	}
	return r, nil
}

// propose returns the last verdict, and so holds the call while a person is asked.
func (e *event) propose(ctx context.Context, intent *ipc.Intent) (*ipc.Verdict, error) {
	stream, err := e.client.Propose(ctx, &ipc.ProposeRequest{Intent: intent, AgentAsks: e.asks()})
	for err == nil {
		var v *ipc.Verdict
		v, err = stream.Recv()
		if err == nil && v.Decision != "escalate" {
			return v, nil
		}
	}
	return nil, err
}

// after leaves out what a failed tool said, which may quote a file.
func (e *event) after(ctx context.Context) (reply, error) {
	var response struct{ Error any }
	request := &ipc.ReportRequest{Call: e.call()}
	_ = json.Unmarshal(e.Response, &response)
	if e.Event == e.Failed || response.Error != nil {
		request.Error = "the tool failed"
	}
	output := e.output()
	complaint.Repeat(output)
	reported, err := e.client.Report(ctx, request)
	if err != nil && ipc.AsError(err).Code != codes.NotFound { // a call with no intent never began
		return reply{}, err
	}
	r := reply{text: strings.TrimSpace(describeLoss(reported.GetLoss()) + "\n" + reported.GetRefused())}
	warning, err := e.screen(ctx, output)
	if warning != "" {
		r.warning = "parallax: " + warning
		r.text = strings.TrimSpace(r.text + "\n" + r.warning)
	}
	return r, err
}

func (e *event) turn(ctx context.Context) error {
	const maxPrompt = 1 << 20
	request := &ipc.TurnRequest{}
	if prompt := e.Text; e.Event == e.Prompt {
		request.Prompt = strings.ToValidUTF8(prompt[:min(len(prompt), maxPrompt)], "")
	}
	_, err := e.client.Turn(ctx, request)
	return err
}
