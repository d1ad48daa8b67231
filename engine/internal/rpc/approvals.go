package rpc

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/session"
	"parallax/internal/fspath"
	"parallax/ipc"
	"parallax/shield"
)

// Approvals has the requests of the workspace's branches too.
func (s *shieldService) Approvals(request *ipc.ApprovalsRequest, stream grpc.ServerStreamingServer[ipc.Approval]) error {
	if request.Follow {
		return s.followApprovals(stream)
	}
	all := s.branchApprovals(stream.Context())
	err := s.sendApprovals(stream.Context(), nil, false, func(a *ipc.Approval) error {
		all = append(all, a)
		return nil
	})
	slices.SortStableFunc(all, func(a, b *ipc.Approval) int { return a.Time.AsTime().Compare(b.Time.AsTime()) })
	for i := 0; i < len(all) && err == nil; i++ {
		err = stream.Send(all[i])
	}
	return err
}

func (s *shieldService) followApprovals(stream grpc.ServerStreamingServer[ipc.Approval]) error {
	var sending sync.Mutex
	send := func(a *ipc.Approval) error {
		sending.Lock()
		defer sending.Unlock()
		return stream.Send(a)
	}
	ctx, cancel := context.WithCancel(stream.Context())
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	following.Go(func() { s.followBranches(ctx, send) })
	return s.sendApprovals(ctx, nil, true, send)
}

func settled(action string) *ipc.Approval {
	return &ipc.Approval{Verdict: &ipc.Verdict{Action: action}, Settled: true}
}

// sendApprovals sends the requests of one session, or with nil of all.
func (b *backend) sendApprovals(ctx context.Context, of *session.Session, follow bool, send func(*ipc.Approval) error) error {
	for sent := map[string]bool{}; ; {
		var requests []pipeline.Request
		var changed <-chan struct{}
		err := b.withDaemon(func(d *Daemon) error {
			requests, changed = d.Pipeline.Approvals.Waiting()
			return nil
		})
		if err != nil {
			return err
		}
		var news []*ipc.Approval
		waiting := map[string]bool{}
		for _, r := range requests {
			if of != nil && r.Session != of.Name {
				continue
			}
			waiting[r.Action] = true
			if !sent[r.Action] {
				message := approvalMessage(r)
				if of == nil && r.Intent.Replaces == nil { // a session may have no right to read the file
					message.Removes = b.textAtStake(r.Intent)
				}
				news = append(news, message)
			}
		}
		for action := range sent {
			if !waiting[action] {
				news = append(news, settled(action))
			}
		}
		for _, message := range news {
			if err := send(message); err != nil {
				return err
			}
		}
		sent = waiting
		if !follow {
			return nil
		}
		select {
		case <-changed:
		case <-b.workspace.Closing().Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *shieldService) Answer(ctx context.Context, request *ipc.AnswerRequest) (*ipc.AnswerReply, error) {
	reply := &ipc.AnswerReply{}
	err := s.withDaemon(func(d *Daemon) error {
		answered, err := d.Pipeline.Approvals.Answer(request.Action, request.Approve, request.ForSession, request.Reason)
		reply.Approval = approvalMessage(answered)
		return err
	})
	if err != nil && ipc.AsError(apierror.Explain(err)).Code == codes.NotFound {
		if relayed, err := s.answerInBranches(ctx, request); relayed != nil || err != nil {
			return relayed, err
		}
	}
	return reply, err
}

func approvalMessage(r pipeline.Request) *ipc.Approval {
	in := r.Intent
	message := &ipc.Approval{Verdict: verdictMessage(r.Ruling), Session: r.Session, Time: timestamppb.New(r.Since), Intent: &ipc.Intent{
		Type: fit.Text(string(in.Type)), Cwd: []byte(in.Dir), Command: fit.Text(in.Command), Path: []byte(in.Path), Content: []byte(in.Content),
		Source: []byte(in.Source), Destination: []byte(in.Destination),
		Method: fit.Text(in.Method), Url: fit.Text(in.URL), To: fit.Text(in.To), Subject: fit.Text(in.Subject), Body: []byte(in.Body),
	}}
	if in.Started != nil { // what a database's client would do is often there alone
		message.Intent.Content = []byte(in.Started.Input)
	}
	if in.Replaces != nil {
		message.Intent.Replaces, message.Removes = []byte(*in.Replaces), []byte(*in.Replaces)
	}
	return message
}

// textAtStake returns the text file that an intent would overwrite or delete. It reads only
// in the workspace, or the REST API's token would open every file of the user.
func (b *backend) textAtStake(in shield.Intent) []byte {
	if in.Type != shield.WriteFile && in.Type != shield.DeleteFile {
		return nil
	}
	var text []byte
	_ = b.withDaemon(func(d *Daemon) (err error) { // the request can be answered without it
		name := d.Pipeline.InWorkspace(in.Dir, in.Path)
		if name != "" && !fspath.Within(name, cow.FolderName) {
			text, err = b.workspace.Dir.ReadSmall(name)
		}
		return err
	})
	if bytes.IndexByte(text, 0) >= 0 {
		return nil
	}
	return text
}
