package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func approvalsCommand() *cli.Command {
	return &cli.Command{
		Name: "approvals", Usage: "list the requests that wait for your approval",
		Description: `Shield holds back what it cannot allow by itself, until you approve or deny it, or
shield.approval_timeout denies it. On a terminal, --follow asks you about each.

Examples:
  parallax approvals
  parallax approvals --follow`,
		Flags:  reportFlags(boolFlag("follow", "keep listing new requests, and on a terminal ask about each")),
		Before: takes(0, 0),
		Action: inWorkspace(listApprovals),
	}
}

func listApprovals(c *cli.Context, w workspace) error {
	approvals := ipc.Messages(w.Approvals(c.Context, &ipc.ApprovalsRequest{Follow: c.Bool("follow")}))
	if c.Bool("follow") && !c.Bool("json") && isTerminal(os.Stdin, os.Stdout) {
		return prompt(c.Context, w, approvals)
	}
	none := true
	for a, err := range approvals {
		switch {
		case err != nil:
		case a.Settled:
			err = report(c, apijson.ApprovalEventOf(a), "%s no longer waits.\n", a.Verdict.Action)
		default:
			err = report(c, apijson.ApprovalOf(a), "%s", console.DescribeApproval(a))
		}
		if err != nil {
			return err
		}
		none = false
	}
	if none && !c.Bool("json") {
		console.Notice("no request waits for approval")
	}
	return nil
}

func approveCommand() *cli.Command {
	return answerCommand("approve", "let a request go ahead", "--for-session", true)
}

func denyCommand() *cli.Command {
	return answerCommand("deny", "refuse a request", `--reason "open a pull request instead"`, false)
}

func answerCommand(name, usage, example string, approve bool) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: "ID",
		Description: fmt.Sprintf(`An ID is one that "parallax approvals" lists. With --for-session, the answer also holds
whenever that session proposes the same again: the same command or request, or any
write to the same file.

Examples:
  parallax %[1]s k3v7q2m5xa
  parallax %[1]s k3v7q2m5xa %s`, name, example),
		Flags: reportFlags(boolFlag("for-session", "answer for the rest of the session, and not just once"),
			&cli.StringFlag{Name: "reason", Usage: "tell the agent `TEXT`"}),
		Before: takes(1, 1),
		Action: inWorkspace(func(c *cli.Context, w workspace) error {
			request := &ipc.AnswerRequest{
				Action: strings.ToLower(validText(c.Args().First())), Approve: approve,
				ForSession: c.Bool("for-session"), Reason: validText(c.String("reason")),
			}
			reply, err := w.Answer(c.Context, request)
			if err != nil {
				return err
			}
			return report(c, apijson.AnswerOf(request, reply), "%s", describeAnswer(request, reply.Approval))
		}),
	}
}

func describeAnswer(request *ipc.AnswerRequest, a *ipc.Approval) string {
	verb, scope := "Denied", "once"
	if request.Approve {
		verb = "Approved"
	}
	if request.ForSession {
		scope = "for the session " + printable.String(a.Session)
	}
	return fmt.Sprintf("%s %s %s.", verb, a.Verdict.Action, scope)
}
