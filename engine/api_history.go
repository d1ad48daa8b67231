package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/proc"
	"parallax/ipc"
)

const (
	maxMessage     = 4096
	progressPeriod = 250 * time.Millisecond
)

// withHistory is use, for work on the store.
func (s *server) withHistory(work func(*cow.Store) error) error {
	return s.use(func() error {
		store, err := s.history()
		if err != nil {
			return err
		}
		return work(store)
	})
}

func (s *server) Mark(_ context.Context, request *ipc.MarkRequest) (*ipc.MarkReply, error) {
	if len(request.Message) > maxMessage {
		return nil, &ipc.Error{Code: codes.InvalidArgument, Message: fmt.Sprintf("the message is longer than %d bytes", maxMessage), Hint: "shorten it"}
	}
	reply := &ipc.MarkReply{}
	return reply, s.withHistory(func(store *cow.Store) error {
		return s.daemon.flushed(func() (err error) {
			reply.Id, err = store.Mark(cow.Cause{Command: "parallax snapshot"}, request.Message)
			return err
		})
	})
}

func (s *server) Log(request *ipc.LogRequest, stream grpc.ServerStreamingServer[ipc.Snapshot]) error {
	const smallPage, largePage = 64, 4096 // the first screen comes quickly, and the rest cheaply
	var sent uint32
	for from, size := uint64(math.MaxUint64), smallPage; from > 0; size = largePage {
		var page []cow.Snapshot
		err := s.withHistory(func(store *cow.Store) (err error) {
			page, err = store.Snapshots(from, size)
			return err
		})
		if err != nil || len(page) == 0 {
			return err
		}
		for _, snapshot := range page {
			if from = snapshot.ID - 1; request.Session != "" && snapshot.Session != request.Session {
				continue
			}
			if err := stream.Send(snapshotMessage(snapshot)); err != nil {
				return err
			}
			if sent++; sent == request.Limit {
				return nil
			}
		}
	}
	return nil
}

func snapshotMessage(s cow.Snapshot) *ipc.Snapshot {
	message := &ipc.Snapshot{
		Id: s.ID, Time: timestamppb.New(s.Time), Kind: s.Kind.String(), Open: s.End == 0,
		Session: text(s.Session), Command: text(s.Command), Via: text(s.Via), Pid: int32(s.PID), Message: text(s.Message), Target: s.Target,
		Created: int64(s.Created), Modified: int64(s.Modified), Deleted: int64(s.Deleted), Renamed: int64(s.Renamed),
		MorePlaces: s.More,
	}
	for _, place := range s.Places {
		message.Places = append(message.Places, []byte(place))
	}
	return message
}

func (s *server) Rollback(request *ipc.RollbackRequest, stream grpc.ServerStreamingServer[ipc.RollbackEvent]) error {
	var done, total atomic.Int64
	rollback := cow.Rollback{Target: request.Target, DryRun: request.DryRun, Force: request.Force}
	rollback.Progress = func(d, t int) {
		done.Store(int64(d))
		total.Store(int64(t))
	}
	for _, path := range request.Paths {
		rollback.Paths = append(rollback.Paths, string(path))
	}
	words := []string{"parallax", "rollback", strconv.FormatUint(request.Target, 10)}
	rollback.Cause.Command = proc.Quote(append(words, first(rollback.Paths, maxListed)...)...)

	// The work has a goroutine of its own, so that a slow caller cannot hold it up.
	var outcome cow.Outcome
	finished := make(chan error, 1)
	go func() {
		finished <- s.withHistory(func(store *cow.Store) error {
			return s.daemon.flushed(func() (err error) {
				outcome, err = s.rollback(store, rollback)
				return err
			})
		})
	}()
	for tick := time.Tick(progressPeriod); ; {
		select {
		case <-tick:
			_ = stream.Send(&ipc.RollbackEvent{Event: &ipc.RollbackEvent_Progress{Progress: &ipc.Progress{Done: done.Load(), Total: total.Load()}}})
		case err := <-finished:
			if err != nil {
				return err
			}
			return stream.Send(&ipc.RollbackEvent{Event: &ipc.RollbackEvent_Outcome{Outcome: outcomeMessage(outcome)}})
		}
	}
}

// rollback comes after the flush. The store gates writers, restores and opens the
// gate; only then can the kernel drop its caches, which waits for those writers.
func (e *engine) rollback(store *cow.Store, request cow.Rollback) (cow.Outcome, error) {
	if e.daemon != nil && !request.Force {
		request.Busy = proc.Holders(e.daemon.device)
	}
	outcome, err := store.Rollback(request)
	if request.DryRun || err != nil && outcome.ID == 0 {
		return outcome, err
	}
	if e.daemon != nil {
		err = errors.Join(err, e.daemon.mount.Invalidate(outcome.Stale))
	}
	return outcome, errors.Join(err, e.recordRollback(request, outcome, err))
}

var effectNames = map[cow.Effect]string{cow.Restored: "restored", cow.Removed: "removed", cow.Modified: "modified"}

func outcomeMessage(o cow.Outcome) *ipc.Outcome {
	message := &ipc.Outcome{Id: o.ID, Restored: int64(o.Restored), Removed: int64(o.Removed), Modified: int64(o.Modified)}
	for _, c := range o.Changes {
		message.Changes = append(message.Changes, &ipc.Change{Path: []byte(c.Path), Effect: effectNames[c.Effect], Directory: c.IsDir, Entries: int64(c.Entries)})
	}
	for _, p := range o.Problems {
		message.Problems = append(message.Problems, &ipc.Problem{Path: []byte(p.Path), Reason: text(p.Reason)})
	}
	return message
}
