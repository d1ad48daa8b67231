package sandbox

import (
	"crypto/sha256"
	"slices"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/guarded"
	"parallax/engine/internal/pipeline"
	"parallax/ipc"
	"parallax/shield"
)

// A checkout is one change to a guarded file that a git command of the session would make.
type checkout struct {
	path     string
	removes  bool
	contents [sha256.Size]byte
}

var verdictCheckout = shield.Verdict{
	Decision: shield.Escalate, Tier: 1, Rule: guarded.RuleCheckout, Severity: shield.High,
	Reason: "A git command would make this change to a guarded file, and was not started. If you approve, the session can run it again.",
}

// Consent asks the person about a change, unless they have approved it or are being asked. It does
// not wait for them: in a session that nobody watches, a pull should fail and not hang.
func (b *Sandbox) Consent(request *ipc.ConsentRequest) (*ipc.ConsentReply, error) {
	q, stopping := b.questionOf(request), b.manager.Workspace.Closing().Done()
	select {
	case <-q.asked:
		waiting, _ := b.manager.Pipeline.Approvals.Waiting()
		if slices.ContainsFunc(waiting, func(r pipeline.Request) bool { return b.approveCommand(r.Ruling) == q.approve }) {
			return &ipc.ConsentReply{Approve: []byte(q.approve)}, nil
		}
	case <-q.answered:
	case <-stopping:
	}
	select {
	case <-q.answered: // an approval may still have had to be recorded
		return &ipc.ConsentReply{Given: q.verdict.Decision == shield.Allow, Reason: fit.Text(q.verdict.Reason)}, q.err
	case <-stopping:
		return nil, apierror.ErrStopping
	}
}

// questionOf keeps one that was approved, and lets any other be asked again.
func (b *Sandbox) questionOf(request *ipc.ConsentRequest) *question {
	key := checkout{string(request.Path), request.Removes, sha256.Sum256(request.Contents)}
	in := shield.Intent{Type: shield.WriteFile, Path: key.path, Content: string(request.Contents)}
	if key.removes {
		in.Type = shield.DeleteFile
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if q := b.checkouts[key]; q != nil {
		return q
	}
	q, w := &question{asked: make(chan struct{}), answered: make(chan struct{})}, b.manager.Workspace
	b.checkouts[key] = q
	go func() {
		q.err = w.Use(func() (err error) {
			q.verdict, err = b.manager.Pipeline.Ask(w.Closing(), b.Session, in, verdictCheckout, func(r pipeline.Ruling) {
				q.approve = b.approveCommand(r)
				close(q.asked)
			})
			return err
		})
		b.mu.Lock()
		defer b.mu.Unlock()
		if q.err != nil || q.verdict.Decision != shield.Allow {
			delete(b.checkouts, key)
		}
		close(q.answered)
	}()
	return q
}
