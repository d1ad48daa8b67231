package console

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

// ApprovalQuestion follows the description of a request.
const ApprovalQuestion = "Approve? y: once, s: for the session, n: no, never: not in this session > "

// ApprovalCooldown is how long no question is asked after a request has vanished. Otherwise
// an agent could swap it for another just as the answer comes.
const ApprovalCooldown = 2 * time.Second

// DescribeApproval never shortens what would be run or reached. Each further line of a
// field has a bar before it, so that none can pass for a field of its own.
func DescribeApproval(a *ipc.Approval) string {
	const maxLines, maxWidth = 20, 200
	v, in := a.Verdict, a.Intent
	var out strings.Builder
	fmt.Fprintf(&out, "%s  %s  [%s]  waits until %s\n", v.Action, printable.String(in.Type), printable.String(a.Session), Clock(v.Expires.AsTime()))
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "  %-12s %s\n", name, strings.ReplaceAll(printable.Lines(value), "\n", "\n             | "))
		}
	}
	excerpt := func(name string, value []byte) {
		lines := strings.SplitAfterN(string(value), "\n", maxLines+1)
		start := strings.Join(lines[:min(len(lines), maxLines)], "")
		start = start[:min(len(start), maxLines*maxWidth)]
		field(name, strings.TrimSuffix(start, "\n"))
		if len(start) < len(value) {
			fmt.Fprintf(&out, "  %-12s and %s, which --json shows\n", "", Count(int64(len(value)-len(start)), "more byte", "more bytes"))
		}
	}
	field("branch", a.Branch)
	field("rule", fmt.Sprintf("%s (tier %d)", v.Rule, v.Tier))
	field("reason", v.Reason)
	excerpt("removes", a.Removes)
	excerpt("content", in.Content)
	excerpt("body", in.Body)
	for _, f := range [][2]string{
		{"cwd", apijson.Path(in.Cwd).String()}, {"path", apijson.Path(in.Path).String()},
		{"source", apijson.Path(in.Source).String()}, {"destination", apijson.Path(in.Destination).String()},
		{"method", in.Method}, {"url", in.Url}, {"to", in.To}, {"subject", in.Subject}, {"command", in.Command},
	} {
		field(f[0], f[1])
	}
	return out.String()
}

// DropTyped throws away what has been typed ahead.
func DropTyped() error { return unix.IoctlSetInt(int(os.Stdin.Fd()), unix.TCFLSH, unix.TCIFLUSH) }

// TypedLine waits a tenth of a second for a line, and returns it with its end.
func TypedLine() (line string, open bool) {
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(os.Stdin.Fd()), Events: unix.POLLIN}}, 100); n <= 0 {
		return "", true
	}
	var buf [4096]byte // a terminal gives one line for each read, and none is longer
	n, err := os.Stdin.Read(buf[:])
	return string(buf[:n]), err == nil
}

// ParseAnswer returns nil for a line that is no answer.
func ParseAnswer(line string) *ipc.AnswerRequest {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return &ipc.AnswerRequest{Approve: true}
	case "s", "session":
		return &ipc.AnswerRequest{Approve: true, ForSession: true}
	case "n", "no":
		return &ipc.AnswerRequest{}
	case "never":
		return &ipc.AnswerRequest{ForSession: true}
	}
	return nil
}
