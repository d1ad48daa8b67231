package cli

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

const question = "Approve? y: once, s: for the session, n: no, never: not in this session > "

// respite follows a request that vanishes, or an agent could swap it for another just as the answer comes.
const respite = 2 * time.Second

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
	notice("waiting for requests; Ctrl-D ends")
	var queue []*ipc.Approval
	var asked *ipc.Approval
	var vanished time.Time
	for {
		if asked == nil && len(queue) > 0 && time.Since(vanished) > respite {
			if err := dropTyped(); err != nil {
				return err
			}
			asked, queue = queue[0], queue[1:]
			fmt.Print("\n", describeApproval(asked), question)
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
		line, open := typedLine()
		if !open {
			fmt.Println()
			return nil
		} else if line == "" || asked == nil {
			continue
		}
		request := parseAnswer(line)
		if request == nil {
			fmt.Print(question)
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

// dropTyped throws away what has been typed ahead.
func dropTyped() error { return unix.IoctlSetInt(int(os.Stdin.Fd()), unix.TCFLSH, unix.TCIFLUSH) }

// typedLine waits a tenth of a second for a line, and returns it with its end.
func typedLine() (line string, open bool) {
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(os.Stdin.Fd()), Events: unix.POLLIN}}, 100); n <= 0 {
		return "", true
	}
	var buf [4096]byte // a terminal gives one line for each read, and none is longer
	n, err := os.Stdin.Read(buf[:])
	return string(buf[:n]), err == nil
}

func parseAnswer(line string) *ipc.AnswerRequest {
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
