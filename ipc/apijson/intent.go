package apijson

import (
	"time"

	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

// An Intent is something that an agent is about to do.
type Intent struct {
	Type         string  `json:"type" doc:"Such as execute_command or write_file. An unknown type is escalated."`
	Dir          Path    `json:"cwd,omitempty" doc:"Where relative paths start. By default, the workspace."`
	Command      string  `json:"command,omitempty"`
	Path         Path    `json:"path,omitempty"`
	Content      string  `json:"content,omitempty"`
	ExactContent []byte  `json:"content_base64,omitempty" doc:"For content that is not UTF-8. A request has only one of the two."`
	Replaces     *string `json:"replaces,omitempty" doc:"For an edit, the text that content takes the place of. It is shown to whoever approves, and not judged."`
	Source       Path    `json:"source,omitempty"`
	Destination  Path    `json:"destination,omitempty"`
	Method       string  `json:"method,omitempty"`
	URL          string  `json:"url,omitempty"`
	To           string  `json:"to,omitempty"`
	Subject      string  `json:"subject,omitempty"`
	Body         string  `json:"body,omitempty"`
	ExactBody    []byte  `json:"body_base64,omitempty" doc:"For a body that is not UTF-8. A request has only one of the two."`
}

func intentOf(m *ipc.Intent) Intent {
	in := Intent{
		Type: m.Type, Dir: Path(m.Cwd), Command: m.Command, Path: Path(m.Path), Source: Path(m.Source), Destination: Path(m.Destination),
		Method: m.Method, URL: m.Url, To: m.To, Subject: m.Subject,
	}
	in.Content, in.ExactContent = textOf(m.Content)
	in.Body, in.ExactBody = textOf(m.Body)
	if m.Replaces != nil {
		replaces, _ := textOf(m.Replaces)
		in.Replaces = &replaces
	}
	return in
}

// Message converts an intent that came with a request.
func (in Intent) Message() (*ipc.Intent, error) {
	if in.Content != "" && len(in.ExactContent) > 0 || in.Body != "" && len(in.ExactBody) > 0 {
		return nil, &ipc.Error{Code: codes.InvalidArgument, Message: "the intent has a field both as text and in base64", Hint: "send one of the two"}
	}
	m := &ipc.Intent{
		Type: in.Type, Cwd: []byte(in.Dir), Command: in.Command, Path: []byte(in.Path), Source: []byte(in.Source), Destination: []byte(in.Destination),
		Method: in.Method, Url: in.URL, To: in.To, Subject: in.Subject,
		Content: append([]byte(in.Content), in.ExactContent...), Body: append([]byte(in.Body), in.ExactBody...),
	}
	if in.Replaces != nil {
		m.Replaces = []byte(*in.Replaces)
	}
	return m, nil
}

// A Verdict is the engine's decision on an intent.
type Verdict struct {
	Action   string    `json:"action,omitempty" doc:"The id by which it is begun, reported and audited."`
	Decision string    `json:"decision" jsonschema:"enum=allow,enum=escalate,enum=ask,enum=block"`
	Tier     int32     `json:"tier" doc:"3 is the person."`
	Rule     string    `json:"rule,omitempty"`
	Severity string    `json:"severity,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Expires  time.Time `json:"expires,omitzero" doc:"When it can no longer be redeemed."`
}

// VerdictOf converts the message.
func VerdictOf(m *ipc.Verdict) Verdict {
	return Verdict{m.Action, m.Decision, m.Tier, m.Rule, m.Severity, m.Reason, timeOf(m.Expires)}
}

// A Beginning names the snapshot of an action that may now be taken.
type Beginning struct {
	Snapshot uint64 `json:"snapshot" doc:"It is 0 for a type of intent that changes no file."`
}

// A Report is the engine's answer when it is told how an action went.
type Report struct {
	Loss *Loss `json:"loss,omitempty" doc:"It is there if the action destroyed much that the session had not created."`
}

// A Loss counts the files that an action destroyed and that were not the session's own.
type Loss struct {
	Snapshot    uint64 `json:"snapshot"`
	Deleted     int64  `json:"deleted"`
	Overwritten int64  `json:"overwritten"`
	Size        int64  `json:"size" doc:"How many bytes fewer the files hold."`
	Paths       []Path `json:"paths" doc:"The first few."`
}

// ReportOf converts the message.
func ReportOf(m *ipc.ReportReply) Report {
	if l := m.Loss; l != nil {
		return Report{&Loss{l.Snapshot, l.Deleted, l.Overwritten, l.Size, List(l.Paths, pathOf)}}
	}
	return Report{}
}
