package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/pipeline"
	"parallax/ipc"
	"parallax/shield"
)

const maxMessage = 4096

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

func (s *server) Mark(ctx context.Context, request *ipc.MarkRequest) (*ipc.MarkReply, error) {
	if len(request.Message) > maxMessage {
		return nil, &ipc.Error{Code: codes.InvalidArgument, Message: fmt.Sprintf("the message is longer than %d bytes", maxMessage), Hint: "shorten it"}
	}
	session, err := s.caller(ctx)
	if err != nil {
		return nil, err
	}
	message := shield.Redact(request.Message)
	if session != "" { // or it could pass for a mark that the owner means to roll back to
		message = session + ": " + message
	}
	reply := &ipc.MarkReply{}
	return reply, s.withHistory(func(store *cow.Store) error {
		return s.daemon.flushed(func() (err error) {
			reply.Id, err = store.Mark(cow.Cause{Command: "parallax snapshot", Session: session}, message)
			return err
		})
	})
}

func (s *server) Log(request *ipc.LogRequest, stream grpc.ServerStreamingServer[ipc.Snapshot]) error {
	session, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	listed := false
	err = s.eachSnapshot(request, nil, func(snapshot cow.Snapshot) error {
		listed = true
		return stream.Send(shownTo(session, snapshotMessage(snapshot)))
	})
	if err != nil || listed {
		return err
	}
	return s.checkSession(stream.Context(), request.Session)
}

// eachSnapshot calls each, with no lock held, for the snapshots that a request selects. If
// there is a skip, it lowers an id past those that need not be read.
func (s *server) eachSnapshot(request *ipc.LogRequest, skip func(uint64) (uint64, error), each func(cow.Snapshot) error) error {
	const smallPage, largePage = 128, 4096 // the first screen comes quickly, and the rest cheaply
	var touching map[uint64]bool
	if len(request.Path) > 0 {
		err := s.withHistory(func(store *cow.Store) (err error) {
			touching, err = store.Touching(string(request.Path))
			return err
		})
		if err != nil {
			return err
		}
		ids := append([]uint64{0}, slices.Sorted(maps.Keys(touching))...)
		skip = func(from uint64) (uint64, error) {
			above, _ := slices.BinarySearch(ids, from+1)
			return ids[above-1], nil
		}
	}
	left := int(cmp.Or(request.Limit, math.MaxInt32))
	for from, size := cmp.Or(request.Before, cow.Now)-1, smallPage; from > 0 && left > 0; size = largePage {
		var page []cow.Snapshot
		var err error
		if skip != nil && size == largePage {
			from, err = skip(from)
			if err != nil || from == 0 {
				return err
			}
		}
		err = s.withHistory(func(store *cow.Store) (err error) {
			page, err = store.Snapshots(from, size)
			if err != nil || len(page) == 0 {
				from = 0
				return err
			}
			from = page[len(page)-1].ID - 1
			page = first(slices.DeleteFunc(page, func(snapshot cow.Snapshot) bool {
				return request.Session != "" && snapshot.Session != request.Session || touching != nil && !touching[snapshot.ID]
			}), left)
			store.Net(page)
			return nil
		})
		for i := 0; i < len(page) && err == nil; i++ {
			err = each(page[i])
		}
		if err != nil {
			return err
		}
		left -= len(page)
	}
	return nil
}

// checkSession fails for a session that has neither a snapshot nor an entry in the audit log.
func (s *server) checkSession(ctx context.Context, session string) error {
	if session == "" {
		return nil
	}
	known := false
	err := s.withHistory(func(store *cow.Store) (err error) {
		known, err = store.HasSession(session)
		return err
	})
	if err != nil || known {
		return err
	}
	found := errors.New("found")
	err = audit.Read(ctx, s.auditPlace(), audit.Filter{Session: session}, false, func(e audit.Entry) error {
		if e.Session != session { // a damaged line passes every filter
			return nil
		}
		return found
	})
	if errors.Is(err, found) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%w: %q", cow.ErrUnknownSession, session))
}

func snapshotMessage(s cow.Snapshot) *ipc.Snapshot {
	message := &ipc.Snapshot{
		Id: s.ID, Time: timestamppb.New(s.Time), Kind: s.Kind.String(), Open: s.End == 0,
		Session: text(s.Session), Command: text(s.Command), Via: text(s.Via), Pid: int32(s.PID), Message: text(s.Message), Target: s.Target,
		Created: int64(s.Created), Modified: int64(s.Modified), Deleted: int64(s.Deleted), Renamed: int64(s.Renamed),
		MorePlaces: s.More,
	}
	label := pipeline.LabelOf(s)
	message.Action, message.Intent, message.Prompt = label.Action, string(label.Type), label.Prompt
	for _, place := range s.Places {
		message.Places = append(message.Places, []byte(place))
	}
	return message
}

func (s *server) Resolve(_ context.Context, request *ipc.ResolveRequest) (*ipc.ResolveReply, error) {
	reply := &ipc.ResolveReply{}
	return reply, s.withHistory(func(store *cow.Store) (err error) {
		id := request.GetId()
		switch reference := request.Reference.(type) {
		case *ipc.ResolveRequest_Mark:
			id, err = store.Marked(reference.Mark)
		case *ipc.ResolveRequest_Time:
			id, err = store.Since(reference.Time.AsTime())
			if id == cow.Now {
				return err
			}
		}
		if err != nil {
			return err
		}
		snapshot, err := store.Snapshot(id)
		reply.Snapshot = snapshotMessage(snapshot)
		return err
	})
}
