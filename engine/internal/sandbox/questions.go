package sandbox

import (
	"fmt"
	"time"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/hosts"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/session"
	"parallax/shield"
)

// A question is put to the person once for all the connections to a host that wait, or for a checkout. It
// outlasts a program that gives up, so that its next try can succeed.
type question struct {
	port     string
	asked    chan struct{} // closed once it waits for the person, who can say approve
	approve  string
	answered chan struct{} // closed once verdict and err are set
	verdict  shield.Verdict
	err      error
}

// Notices has what "parallax run" is to tell the user while the session runs.
func (b *Sandbox) Notices() <-chan string { return b.notices }

// ask waits for the answer, unless the last question has had none: then nobody is there, and
// the session is not held up again.
func (b *Sandbox) ask(host, port string, escalation shield.Verdict) (shield.Verdict, error) {
	b.mu.Lock()
	if denial, denied := b.denied[host]; denied && port == hosts.AnyPort { // a resolver tries many times
		b.mu.Unlock()
		return denial, nil
	}
	q := b.questions[host]
	if q == nil {
		q = &question{port: port, asked: make(chan struct{}), answered: make(chan struct{})}
		b.questions[host] = q
		go b.put(q, host, escalation)
	}
	var impatient <-chan struct{}
	if b.unattended {
		impatient = q.asked
	}
	b.mu.Unlock()
	select {
	case <-q.answered:
		return q.verdict, q.err
	case <-impatient:
		return escalation, fmt.Errorf("it waits for approval; try again once the user has run: %s", q.approve)
	case <-b.manager.Workspace.Closing().Done():
		return escalation, apierror.ErrStopping
	}
}

func (b *Sandbox) put(q *question, host string, escalation shield.Verdict) {
	var expires time.Time
	w := b.manager.Workspace
	q.err = w.Use(func() (err error) {
		q.verdict, err = b.manager.Pipeline.AskConnection(w.Closing(), b.Session, host, escalation, func(r pipeline.Ruling) {
			expires, q.approve = r.Expires, b.approveCommand(r)
			close(q.asked)
			b.tell(fmt.Sprintf("%s has read %s, so a connection to %s needs your approval by %s; in another terminal: %s",
				b.Session.Name, proc.Quote(b.Session.RaisedBy()), host, expires.Format(time.TimeOnly), q.approve))
		})
		return err
	})
	if q.err == nil && q.verdict.Decision == shield.Allow {
		b.known.reach(host)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !expires.IsZero() {
		b.unattended = !time.Now().Before(expires)
		if !b.unattended && q.err == nil && q.verdict.Decision != shield.Allow {
			b.denied[host] = q.verdict
		}
	}
	delete(b.questions, host)
	close(q.answered)
}

func (b *Sandbox) approveCommand(r pipeline.Ruling) string {
	return fmt.Sprintf("parallax -C %s approve %s", proc.Quote(b.manager.Workspace.Dir.Path()), r.Action)
}

func (b *Sandbox) tell(notice string) {
	select {
	case b.notices <- notice:
	default: // "parallax run" is stopped, and "parallax approvals" has them all
	}
}

// refuseUnanswered puts the connections that still wait into the summary.
func (b *Sandbox) refuseUnanswered() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for host, q := range b.questions {
		if address := hosts.Address(host, q.port); !b.Session.Refusals.Has(session.RefusedNetwork, address) {
			b.refuse(session.RefusedNetwork, address, b.flowRemedy(host), "nobody answered before the session ended")
		}
	}
}
