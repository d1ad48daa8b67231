package pipeline

import (
	"testing"
	"testing/synctest"

	"parallax/engine/internal/session"
	"parallax/shield"
)

// ask proposes an intent that needs approval, and returns its id and where its ruling will arrive.
func (b *bench) ask(s *session.Session, in shield.Intent) (string, <-chan Ruling) {
	ruling := make(chan Ruling, 1)
	go func() { ruling <- b.propose(s, in) }()
	synctest.Wait()
	waiting, _ := b.Approvals.Waiting()
	return waiting[len(waiting)-1].Action, ruling
}

func TestAnAnswerForTheSessionCoversThatSessionAlone(t *testing.T) {
	onBench(t, func(b *bench) {
		id, first := b.ask(b.s, asked)
		_, second := b.ask(b.s, asked)
		other, _ := b.ask(b.openSession("other", session.Options{}), asked)
		_, err := b.Approvals.Answer(id, true, true, "")
		b.check(err)
		for _, r := range []Ruling{<-first, <-second, b.propose(b.s, asked)} {
			if r.Decision != shield.Allow {
				b.t.Errorf("the ruling is %+v", r)
			}
		}
		if waiting, _ := b.Approvals.Waiting(); len(waiting) != 1 || waiting[0].Action != other {
			b.t.Errorf("these wait: %+v", waiting)
		}

		b.check(b.EndSession(b.s, "done"))
		b.ask(b.openSession("s", session.Options{}), asked)
		b.has(4, eventEscalated)
	})
}

func TestEndingASessionEndsAllThatItHadUnderWay(t *testing.T) {
	onBench(t, func(b *bench) {
		b.run(allowed)
		unused := b.propose(b.s, allowed)
		id, _ := b.ask(b.s, asked)
		b.check(b.EndSession(b.s, "done"))
		b.has(1, eventWithdrawn)
		b.has(1, eventExpired)
		b.has(1, eventFailed)
		if _, err := b.Approvals.Answer(id, true, false, ""); err == nil {
			b.t.Error("its request was approved")
		}
		if _, err := b.Begin(b.t.Context(), b.s, unused.Action, "", allowed); err == nil {
			b.t.Error("its verdict was redeemed")
		}
		if len(b.open)+len(b.actions.running)+len(b.actions.unredeemed)+len(b.Approvals.answers) > 0 {
			b.t.Error("something of it is still kept")
		}
	})
}

func TestASessionThatEndsWhileItIsJudgedLeavesNoRequest(t *testing.T) {
	onBench(t, func(b *bench) {
		a := newAction(b.s, asked)
		b.check(b.EndSession(b.s, "done"))
		if _, err := b.Approvals.ask(b.t.Context(), a, asked, shield.Verdict{Decision: shield.Escalate}, func(Ruling) {}); err == nil {
			b.t.Error("its request waited for an answer")
		}
		b.has(0, eventEscalated)
	})
}
