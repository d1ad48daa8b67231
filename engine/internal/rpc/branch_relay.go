package rpc

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/branches"
	"parallax/ipc"
)

// These calls of the owner's go on to the daemons of the workspace's branches.

const (
	branchPatience = 30 * time.Second // with a daemon that is stuck
	branchPoll     = time.Second      // how soon a follower hears of a branch that has been mounted
)

// eachBranchDaemon calls work for each mounted branch, until that reports that it is done.
func (b *backend) eachBranchDaemon(ctx context.Context, work func(context.Context, cow.Branch, *grpc.ClientConn) (done bool)) {
	for _, branch := range b.listedBranches() {
		conn, err := branches.Dial(branch)
		if err != nil {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, branchPatience)
		done := work(ctx, branch, conn)
		cancel()
		_ = conn.Close()
		if done {
			return
		}
	}
}

func (b *backend) listedBranches() []cow.Branch {
	if b.daemon == nil {
		return nil
	}
	all, _ := b.daemon.Store.Branches.All() // whoever needs the list hears of its damage
	return all
}

// reloadBranches puts changed settings in force at once. A branch that does not answer finds them by watching.
func (b *backend) reloadBranches(ctx context.Context) {
	b.eachBranchDaemon(ctx, func(ctx context.Context, _ cow.Branch, conn *grpc.ClientConn) bool {
		_, _ = ipc.NewEngineClient(conn).GetConfig(ctx, &ipc.GetConfigRequest{})
		return false
	})
}

// answerInBranches returns neither a reply nor an error if no branch has the request.
func (b *backend) answerInBranches(ctx context.Context, request *ipc.AnswerRequest) (reply *ipc.AnswerReply, failure error) {
	b.eachBranchDaemon(ctx, func(ctx context.Context, branch cow.Branch, conn *grpc.ClientConn) bool {
		answered, err := ipc.NewShieldClient(conn).Answer(ctx, request)
		if err == nil {
			reply, failure, answered.Approval.Branch = answered, nil, branch.Name
		} else if code := ipc.AsError(err).Code; code != codes.NotFound && code != codes.Unavailable {
			failure = err
		}
		return err == nil
	})
	return reply, failure
}

// branchApprovals lists the requests that wait in branches.
func (b *backend) branchApprovals(ctx context.Context) (all []*ipc.Approval) {
	b.eachBranchDaemon(ctx, func(ctx context.Context, branch cow.Branch, conn *grpc.ClientConn) bool {
		waiting, _ := ipc.Collect(ipc.NewShieldClient(conn).Approvals(ctx, &ipc.ApprovalsRequest{})) // a dead daemon has none
		for _, a := range waiting {
			a.Branch, all = branch.Name, append(all, a)
		}
		return false
	})
	return all
}

// followBranches sends the requests of all branches, also of later ones, from several goroutines. It returns once ctx has ended.
func (b *backend) followBranches(ctx context.Context, send func(*ipc.Approval) error) {
	var relays sync.WaitGroup
	defer relays.Wait()
	var followed sync.Map
	for b.daemon != nil {
		listed := b.daemon.Store.Branches.Changed()
		var tick <-chan time.Time // without a branch, an idle daemon sleeps
		for _, branch := range b.listedBranches() {
			if !branch.Live() {
				continue
			}
			tick = time.After(branchPoll)
			if _, taken := followed.LoadOrStore(branch.ID, true); !taken {
				relays.Go(func() {
					defer followed.Delete(branch.ID)
					relayApprovals(ctx, branch, send)
				})
			}
		}
		select {
		case <-tick:
		case <-listed:
		case <-ctx.Done():
			return
		}
	}
}

// relayApprovals ends with the branch's daemon, and so do the requests that waited there.
func relayApprovals(ctx context.Context, branch cow.Branch, send func(*ipc.Approval) error) {
	conn, err := branches.Dial(branch)
	if err != nil {
		return
	}
	defer conn.Close()
	waiting := map[string]bool{}
	for a, err := range ipc.Messages(ipc.NewShieldClient(conn).Approvals(ctx, &ipc.ApprovalsRequest{Follow: true})) {
		if err != nil {
			break
		}
		a.Branch, waiting[a.Verdict.Action] = branch.Name, true
		if a.Settled {
			delete(waiting, a.Verdict.Action)
		}
		if send(a) != nil {
			return
		}
	}
	for action := range waiting {
		if ctx.Err() != nil || send(settled(action)) != nil {
			return
		}
	}
}
