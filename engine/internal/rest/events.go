package rest

import (
	"context"
	"fmt"
	"net/http"

	"google.golang.org/grpc"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type eventsRequest struct {
	After *uint64 `header:"Last-Event-ID" doc:"Start after this line of the audit log, and not at its end."`
}

// events merges two calls, as the audit log says nothing of a request that is off the record.
func (s *Server) events(ctx context.Context, in eventsRequest) (stream, error) {
	request := &ipc.WatchRequest{}
	if in.After != nil {
		request.After = new(int64(*in.After))
	}
	watch, err := s.engine.Watch(ctx, request)
	if err != nil {
		return nil, err
	}
	first, err := watch.Recv()
	if err != nil {
		return nil, err
	}
	approvals, err := s.shield.Approvals(ctx, &ipc.ApprovalsRequest{Follow: true})
	if err != nil {
		return nil, err
	}
	return func(w http.ResponseWriter) {
		events := make(chan event)
		go relay(ctx, watch, watchEvent, events)
		go relay(ctx, approvals, approvalEvent, events)
		for e := watchEvent(first); e.send(w) == nil && e.name != "error"; {
			select {
			case e = <-events:
			case <-ctx.Done():
				return
			}
		}
	}, nil
}

// relay passes on the messages of a call, and then its end.
func relay[T any](ctx context.Context, call grpc.ServerStreamingClient[T], as func(*T) event, events chan<- event) {
	for e := (event{}); e.name != "error"; {
		if message, err := call.Recv(); err != nil {
			e = event{name: "error", data: failureOf(err)}
		} else {
			e = as(message)
		}
		select {
		case events <- e:
		case <-ctx.Done():
			return
		}
	}
}

type event struct {
	name string
	line int64 // of an audit entry
	data any
}

func watchEvent(m *ipc.WatchEvent) event {
	if e := m.GetEntry(); e != nil {
		return event{"audit", e.Line, apijson.EntryOf(e)}
	}
	return event{name: "history", data: map[string]uint64{"last_snapshot": m.GetLastSnapshot()}}
}

func approvalEvent(m *ipc.Approval) event {
	return event{name: "approval", data: apijson.ApprovalEventOf(m)}
}

func (e event) send(w http.ResponseWriter) error {
	head := "event: " + e.name
	if e.line != 0 {
		head += fmt.Sprintf("\nid: %d", e.line)
	}
	if _, err := fmt.Fprintf(w, "%s\ndata: %s\n", head, marshal(e.data)); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
