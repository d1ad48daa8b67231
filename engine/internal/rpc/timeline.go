package rpc

import (
	"context"
	"math"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/auditindex"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/ipc"
)

// Timeline merges two lists by time. A position has a place in each of them, so that
// paging misses nothing even if the clock has stepped back.
func (s *auditService) Timeline(ctx context.Context, request *ipc.TimelineRequest) (*ipc.TimelineReply, error) {
	position, err := s.startOf(request)
	if err != nil {
		return nil, err
	}
	session, err := history.SessionNamed(s.workspace, request.Session)
	if err != nil {
		return nil, err
	}
	limit := pageSize(request.Limit)
	var snapshots []cow.Snapshot
	query := history.Query{Limit: limit + 1, Session: session, Before: position.Snapshot, Quick: true}
	if len(request.Path) > 0 {
		query.Pathspecs = []string{string(request.Path)}
	}
	err = history.Each(s.workspace, query, func(snapshot cow.Snapshot) error {
		snapshots = append(snapshots, snapshot)
		return nil
	})
	if err == nil && len(snapshots) == 0 {
		err = history.CheckSession(ctx, s.workspace, session)
	}
	if err != nil {
		return nil, err
	}
	reply := &ipc.TimelineReply{}
	return reply, s.withIndex(func(log *auditindex.View) error {
		var unattached []*auditindex.Action
		for action := range log.WithoutSnapshot(int(position.Line), session, request.Reads) {
			if len(request.Path) > 0 || len(unattached) > limit {
				break
			}
			unattached = append(unattached, action)
		}
		// What comes later must not show up on later pages.
		position.Line = min(position.Line, int64(log.Lines())+1)
		if len(snapshots) > 0 {
			position.Snapshot = snapshots[0].ID + 1
		} else {
			position.Snapshot = 1
		}
		for len(snapshots)+len(unattached) > 0 {
			if len(reply.Steps) == limit {
				reply.Next = position
				break
			}
			step, actions := &ipc.TimelineStep{}, fit.First(unattached, 1)
			if len(snapshots) == 0 || len(unattached) > 0 && unattached[0].Time.After(snapshots[0].Time) {
				position.Line, unattached = int64(unattached[0].Line()), unattached[1:]
			} else {
				snapshot := snapshots[0]
				step.Snapshot, actions = snapshotMessage(snapshot), log.OfSnapshot(snapshot.ID, event.LabelOf(snapshot).Action)
				position.Snapshot, snapshots = snapshot.ID, snapshots[1:]
			}
			if step.Actions, err = actionMessages(log, fit.List(actions)); err != nil {
				return err
			}
			reply.Steps = append(reply.Steps, step)
		}
		return nil
	})
}

func (s *auditService) startOf(request *ipc.TimelineRequest) (*ipc.TimelinePosition, error) {
	if before := request.GetBefore(); before != nil {
		return before, nil
	} else if request.GetAt() == 0 {
		return &ipc.TimelinePosition{Snapshot: cow.Now, Line: math.MaxInt}, nil
	}
	var at cow.Snapshot
	err := s.workspace.UseHistory(func(store *cow.Store) (err error) {
		at, err = store.Index.Snapshot(request.GetAt())
		return err
	})
	if err != nil {
		return nil, err
	}
	position := &ipc.TimelinePosition{Snapshot: at.ID + 1}
	return position, s.withIndex(func(log *auditindex.View) error {
		position.Line = int64(log.LineAfter(at.Time))
		return nil
	})
}

func actionMessages(log *auditindex.View, actions []*auditindex.Action) (messages []*ipc.TimelineAction, _ error) {
	for _, action := range actions {
		outcome, err := log.Outcome(action)
		if err != nil {
			return nil, err
		}
		messages = append(messages, &ipc.TimelineAction{
			Id: action.ID, Time: timestamppb.New(action.Time), Session: outcome.Session, Intent: outcome.Intent, State: outcome.State,
			Tier: int32(outcome.Tier), Rule: outcome.Rule, Severity: outcome.Severity, Answer: outcome.Answer, Reason: outcome.Reason, Error: outcome.Error,
			Turn: int64(action.Turn),
		})
	}
	return messages, nil
}
