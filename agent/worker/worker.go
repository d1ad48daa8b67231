// Package worker owns the tools of the built-in agent. It runs in the session's sandbox,
// and carries out only what the engine sends it, which Shield has allowed.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"parallax/agent/internal/complaint"
	"parallax/ipc"
)

// A job is one task, while it runs.
type job struct {
	stream     ipc.Chat_WorkClient
	clearances chan *ipc.Clearance
	cancel     context.CancelCauseFunc
}

// Serve works in the current directory, until the engine has no more for it.
func Serve(ctx context.Context, client ipc.ChatClient) error {
	stream, err := client.Work(ctx)
	if err != nil {
		return err
	}
	for j := (&job{cancel: func(error) {}}); ; {
		task, err := stream.Recv()
		if task.GetClearance() != nil {
			j.clearances <- task.Clearance
			continue
		}
		j.cancel(errors.New("the user interrupted it")) // by the next task, the last has ended anyway
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case task.Tool != "":
			j = start(ctx, task, stream)
		}
	}
}

func start(ctx context.Context, task *ipc.Task, stream ipc.Chat_WorkClient) *job {
	j := &job{stream: stream, clearances: make(chan *ipc.Clearance, 1)}
	ctx, j.cancel = context.WithCancelCause(ctx)
	// An error of a tool goes to the audit log, so it quotes no contents.
	tools := map[string]func(context.Context, *ipc.Task) (output string, _ error){
		"read_file": read, "search": j.search, "write_file": write, "edit_file": edit, "delete_file": remove, "move_file": move,
		"run_command": run, "fetch_url": fetch,
	}
	go func() {
		output, err := "", fmt.Errorf("this worker has no tool named %q", task.Tool)
		if tool := tools[task.Tool]; tool != nil {
			output, err = tool(ctx, task)
		}
		result := &ipc.TaskResult{Output: strings.ToValidUTF8(output, "\ufffd")}
		if err != nil {
			result.Error = strings.ToValidUTF8(err.Error(), "\ufffd")
		}
		complaint.Repeat(result.Error + "\n" + result.Output)
		_ = stream.Send(result) // Recv hears of a failure too
	}()
	return j
}

// A page takes whole lines until it is full.
type page struct {
	strings.Builder
	room int
}

func newPage(task *ipc.Task) *page { return &page{room: int(task.MaxOutput)} }

// add cuts a line that is too long for its share of the page, but always takes the first.
func (p *page) add(line string, longest int) (fits bool) {
	longest = min(longest, p.room)
	if len(line) > longest {
		line = fmt.Sprintf("%s [and %d more bytes in this line]", line[:longest], len(line)-longest)
	}
	fits = p.Len() == 0 || p.Len()+len(line) < p.room
	if fits {
		p.WriteString(line + "\n")
	}
	return fits
}
