package cli

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/ipc"
)

// prompt asks about one request at a time, until the input ends.
//
// An answer counts only for the request that was shown before it was typed. So what
// has been typed is thrown away before each question, and the terminal is read only
// here, where no line can be left waiting in a buffer.
func prompt(ctx context.Context, client ipc.ShieldClient, approvals iter.Seq2[*ipc.Approval, error]) error {
	news, ended := make(chan *ipc.Approval), make(chan error, 1)
	go func() {
		defer close(ended)
		for a, err := range approvals {
			if err != nil {
				ended <- err
				return
			}
			news <- a
		}
	}()
	console.Notice("waiting for requests; Ctrl-D ends")
	var queue []*ipc.Approval
	var asked *ipc.Approval
	var vanished time.Time
	for {
		if asked == nil && len(queue) > 0 && time.Since(vanished) > console.ApprovalCooldown {
			if err := console.DropTyped(); err != nil {
				return err
			}
			asked, queue = queue[0], queue[1:]
			fmt.Print("\n", console.DescribeApproval(asked), console.ApprovalQuestion)
		}
		select {
		case err := <-ended:
			return err
		case a := <-news:
			same := func(other *ipc.Approval) bool { return other.GetVerdict().GetAction() == a.Verdict.Action }
			queue = slices.DeleteFunc(queue, same)
			if !a.Settled {
				queue = append(queue, a)
			} else if same(asked) {
				fmt.Printf("\n%s no longer waits.\n", a.Verdict.Action)
				asked, vanished = nil, time.Now()
			}
			continue
		default:
		}
		line, open := console.TypedLine()
		if !open {
			fmt.Println()
			return nil
		} else if line == "" || asked == nil {
			continue
		}
		request := console.ParseAnswer(line)
		if request == nil {
			fmt.Print(console.ApprovalQuestion)
			continue
		}
		request.Action = asked.Verdict.Action
		switch _, err := client.Answer(ctx, request); {
		case err == nil:
			fmt.Println(describeAnswer(request, asked))
		case ipc.AsError(err).Code == codes.NotFound:
			fmt.Printf("%s no longer waits.\n", request.Action)
		default:
			return err
		}
		asked = nil
	}
}
