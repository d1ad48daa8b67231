package rest

import (
	"context"
	"time"

	"parallax/ipc"
)

type intent struct {
	Type         string `json:"type" doc:"Such as execute_command or write_file. An unknown one is escalated."`
	Dir          path   `json:"cwd,omitempty" doc:"Where relative paths start. By default, the workspace."`
	Command      string `json:"command,omitempty"`
	Path         path   `json:"path,omitempty"`
	Content      string `json:"content,omitempty"`
	ExactContent []byte `json:"content_base64,omitempty" doc:"For content that is not UTF-8. A request has only one of the two."`
	Source       path   `json:"source,omitempty"`
	Destination  path   `json:"destination,omitempty"`
	Method       string `json:"method,omitempty"`
	URL          string `json:"url,omitempty"`
	To           string `json:"to,omitempty"`
	Subject      string `json:"subject,omitempty"`
	Body         string `json:"body,omitempty"`
	ExactBody    []byte `json:"body_base64,omitempty" doc:"For a body that is not UTF-8. A request has only one of the two."`
}

func (in intent) message() (*ipc.Intent, error) {
	if in.Content != "" && len(in.ExactContent) > 0 || in.Body != "" && len(in.ExactBody) > 0 {
		return nil, invalid("the intent has a field both as text and in base64")
	}
	return &ipc.Intent{
		Type: in.Type, Cwd: []byte(in.Dir), Command: in.Command, Path: []byte(in.Path), Content: append([]byte(in.Content), in.ExactContent...),
		Source: []byte(in.Source), Destination: []byte(in.Destination),
		Method: in.Method, Url: in.URL, To: in.To, Subject: in.Subject, Body: append([]byte(in.Body), in.ExactBody...),
	}, nil
}

func intentOf(m *ipc.Intent) intent {
	content, exactContent := textOf(m.Content)
	body, exactBody := textOf(m.Body)
	return intent{
		m.Type, path(m.Cwd), m.Command, path(m.Path), content, exactContent, path(m.Source), path(m.Destination),
		m.Method, m.Url, m.To, m.Subject, body, exactBody,
	}
}

type speaker struct {
	Session string `json:"session,omitempty" doc:"The owner must name one. A session's token implies it."`
}

type verdict struct {
	Action   string    `json:"action,omitempty" doc:"The id by which it is begun, reported and audited."`
	Decision string    `json:"decision" enum:"allow escalate ask block"`
	Tier     int32     `json:"tier" doc:"3 is the person."`
	Rule     string    `json:"rule,omitempty"`
	Severity string    `json:"severity,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Expires  time.Time `json:"expires,omitzero" doc:"When it can no longer be redeemed."`
}

func verdictOf(v *ipc.Verdict) verdict {
	return verdict{v.GetAction(), v.GetDecision(), v.GetTier(), v.GetRule(), v.GetSeverity(), v.GetReason(), timeOf(v.GetExpires())}
}

type turnRequest struct {
	speaker
	Prompt string `json:"prompt,omitempty" doc:"There is none at the end of a turn."`
}

func (s *Server) turn(ctx context.Context, in turnRequest) (empty, error) {
	_, err := s.shield.Turn(ctx, &ipc.TurnRequest{Session: in.Session, Prompt: in.Prompt})
	return empty{}, err
}

type judgeRequest struct {
	speaker
	Intent intent `json:"intent"`
}

func (s *Server) judge(ctx context.Context, in judgeRequest) (verdict, error) {
	message, err := in.Intent.message()
	if err != nil {
		return verdict{}, err
	}
	reply, err := s.shield.Judge(ctx, &ipc.JudgeRequest{Session: in.Session, Intent: message})
	return verdictOf(reply), err
}

type proposeRequest struct {
	judgeRequest
	AgentAsks bool `json:"agent_asks,omitempty" doc:"The agent can ask its user, so what Tier 1 escalates ends at once in ask."`
}

func (s *Server) propose(ctx context.Context, in proposeRequest) (verdict, error) {
	message, err := in.Intent.message()
	if err != nil {
		return verdict{}, err
	}
	verdicts, err := collect(s.shield.Propose(ctx, &ipc.ProposeRequest{Session: in.Session, Intent: message, AgentAsks: in.AgentAsks}))
	if err != nil {
		return verdict{}, err
	}
	return verdictOf(verdicts[len(verdicts)-1]), nil
}

type beginRequest struct {
	speaker
	Action string `json:"action"`
	Intent intent `json:"intent" doc:"Byte for byte what was proposed."`
	Call   string `json:"call,omitempty" doc:"The agent's id for its tool call, whose actions share one snapshot."`
}

type beginning struct {
	Snapshot uint64 `json:"snapshot" doc:"0 for a type of intent that changes no file."`
}

func (s *Server) begin(ctx context.Context, in beginRequest) (beginning, error) {
	message, err := in.Intent.message()
	if err != nil {
		return beginning{}, err
	}
	reply, err := s.shield.Begin(ctx, &ipc.BeginRequest{Session: in.Session, Action: in.Action, Intent: message, Call: in.Call})
	return beginning{reply.GetSnapshot()}, err
}

type reportRequest struct {
	speaker
	Action string `json:"action,omitempty"`
	Call   string `json:"call,omitempty" doc:"In place of action: all that began with it."`
	Error  string `json:"error,omitempty" doc:"There is none if it succeeded."`
}

type report struct {
	Loss *loss `json:"loss,omitempty" doc:"If it destroyed much that the session had not created."`
}

type loss struct {
	Snapshot    uint64 `json:"snapshot"`
	Deleted     int64  `json:"deleted"`
	Overwritten int64  `json:"overwritten"`
	Size        int64  `json:"size" doc:"How many bytes fewer the files hold."`
	Paths       []path `json:"paths" doc:"The first few."`
}

func (s *Server) report(ctx context.Context, in reportRequest) (out report, _ error) {
	if in.Action == "" && in.Call == "" {
		return out, invalid(`give "action" or "call"`)
	}
	reply, err := s.shield.Report(ctx, &ipc.ReportRequest{Session: in.Session, Action: in.Action, Call: in.Call, Error: in.Error})
	if l := reply.GetLoss(); l != nil {
		out.Loss = &loss{l.Snapshot, l.Deleted, l.Overwritten, l.Size, convert(l.Paths, pathOf)}
	}
	return out, err
}
