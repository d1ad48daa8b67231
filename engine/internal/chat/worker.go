package chat

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

// stopTimeout is how long a worker has to give up a task that is cancelled.
const stopTimeout = 5 * time.Second

var errNoWorker = errors.New("the process that runs the tools has ended")

// A Worker is the engine's end of the process that carries out tasks in a session's sandbox.
type Worker struct {
	taken    atomic.Bool
	attached chan struct{} // closed once stream is set
	stream   ipc.Chat_WorkServer
	results  chan *ipc.TaskResult

	gone    chan struct{}
	Dismiss func() // ends the call, and so the process
}

// NewWorker returns one whose process is yet to call.
func NewWorker() *Worker {
	w := &Worker{attached: make(chan struct{}), results: make(chan *ipc.TaskResult), gone: make(chan struct{})}
	w.Dismiss = sync.OnceFunc(func() { close(w.gone) })
	return w
}

// Serve is the call Work. The first caller keeps it, so no command that the worker runs can take its place.
func (w *Worker) Serve(stream ipc.Chat_WorkServer) error {
	if w.taken.Swap(true) {
		return &ipc.Error{Code: codes.PermissionDenied, Message: "the session has had its worker", Hint: `"parallax chat" starts one`}
	}
	w.stream = stream
	close(w.attached)
	go func() {
		defer w.Dismiss()
		for result, err := stream.Recv(); err == nil; result, err = stream.Recv() {
			select {
			case w.results <- result:
			case <-w.gone:
			}
		}
	}()
	<-w.gone
	return nil
}

// do returns only once the task has stopped, so that its snapshot has all its changes.
func (w *Worker) do(ctx context.Context, task *ipc.Task, sensitive func(path string) bool) (output string, _ error) {
	select {
	case <-w.attached:
	case <-w.gone:
		return "", errNoWorker
	case <-ctx.Done():
		return "", ctx.Err()
	}
	var overdue <-chan time.Time
	for err, cancelled := w.stream.Send(task), ctx.Done(); err == nil; {
		select {
		case result := <-w.results:
			if len(result.Candidates) > 0 {
				clearance := &ipc.Clearance{}
				for _, path := range result.Candidates {
					clearance.Sensitive = append(clearance.Sensitive, sensitive(string(path)))
				}
				err = w.stream.Send(&ipc.Task{Clearance: clearance})
				continue
			} else if result.Error != "" {
				return result.Output, errors.New(result.Error)
			}
			return result.Output, nil
		case <-cancelled:
			err, cancelled, overdue = w.stream.Send(&ipc.Task{}), nil, time.After(stopTimeout)
		case <-overdue:
			w.Dismiss()
		case <-w.gone:
			err = errNoWorker
		}
	}
	return "", fmt.Errorf("%w, so this call may or may not have been carried out", errNoWorker)
}
