package chatui

import (
	"fmt"
	"os"
	"strings"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
)

// A screen gives standard output the model's words, and standard error all else.
type screen struct {
	midText bool // on standard output
	midLine bool // on standard error
}

func (s *screen) text(piece string) {
	if piece != "" {
		fmt.Print(printable.Text(piece))
		s.midText = !strings.HasSuffix(piece, "\n")
	}
}

func (s *screen) endLine() {
	if s.midText {
		fmt.Println()
	}
	if s.midLine {
		fmt.Fprintln(os.Stderr)
	}
	*s = screen{}
}

func (s *screen) show(event *ipc.ChatEvent) {
	if text := event.GetText(); text != "" || event.GetApproval().GetSettled() {
		s.text(text)
		return
	}
	s.endLine()
	switch e := event.Event.(type) {
	case *ipc.ChatEvent_Step:
		fmt.Fprintf(os.Stderr, "* %s %s\n", printable.String(e.Step.Tool), printable.String(console.Shorten(e.Step.Subject)))
	case *ipc.ChatEvent_Notice:
		console.Notice(e.Notice)
	case *ipc.ChatEvent_Outcome:
		for _, line := range describeOutcome(e.Outcome) {
			fmt.Fprintln(os.Stderr, " ", printable.String(line))
		}
	case *ipc.ChatEvent_Approval:
		fmt.Fprint(os.Stderr, console.DescribeApproval(e.Approval))
		console.Notice(fmt.Sprintf(`waiting for "parallax approve %s" or "parallax deny %[1]s"`, e.Approval.Verdict.Action))
	}
}

func describeOutcome(o *ipc.ChatOutcome) (lines []string) {
	if v := o.Verdict; v.GetDecision() == "block" {
		lines = append(lines, fmt.Sprintf("blocked (%s): %s", v.Rule, v.Reason))
	}
	if o.Error != "" {
		lines = append(lines, "failed: "+o.Error)
	}
	if o.Snapshot != 0 {
		lines = append(lines, fmt.Sprintf("snapshot %d", o.Snapshot))
	}
	return lines
}
