package pipeline

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"parallax/cow"
	"parallax/engine/internal/session"
	"parallax/fusefs"
	"parallax/shield"
)

func TestAnUndoCannotChangeAProtectedPath(t *testing.T) {
	onBench(t, func(b *bench) {
		b.check(b.Guard.CheckUndo(b.s, []cow.Change{{Path: "free", Effect: cow.Modified}}))
		for _, c := range []cow.Change{{Path: "kept", Effect: cow.Modified}, {Path: "kept", Effect: cow.Removed}, {Path: ".git", Effect: cow.Restored, IsDir: true}} {
			if b.Guard.CheckUndo(b.s, []cow.Change{c}) == nil {
				b.t.Errorf("%+v is permitted", c)
			}
		}
	})
}

func TestRefusalsOffTheRecordAreCountedAndNotRecorded(t *testing.T) {
	onBench(t, func(b *bench) {
		s := b.openSession("hidden", session.Options{OffRecord: true, Confined: true})
		if b.Guard.Permits(&cow.Cause{Key: "sh", Session: s.Name, Confined: true}, fusefs.Change{Op: fusefs.OpWrite, Path: "free"}) {
			b.t.Error("the change is permitted")
		}
		b.propose(s, shield.Intent{Type: shield.WriteFile, Path: "free"})
		want := []session.Refusal{
			{Kind: session.RefusedChange, What: verdictOffRecord.Rule, Count: 1}, {Kind: session.RefusedIntent, What: verdictOffRecord.Rule, Count: 1},
		}
		if got := s.Refusals.All(); !slices.Equal(got, want) {
			b.t.Errorf("the refusals are %+v", got)
		}
		b.has(0, eventRefused)
		b.has(0, eventBlocked)
	})
}

func TestReadingALabelledFileClosesTheNetwork(t *testing.T) {
	onBench(t, func(b *bench) {
		cfg := *b.Config()
		b.check(cfg.Flow.Labels.Add(shield.LevelCritical, "secret"))
		cfg.Flow.Table = shield.FlowTable{shield.SinkNetwork: {shield.LevelCritical: shield.Block}}
		b.SetConfig(&cfg)

		allowed := func() bool { return b.JudgeConnection(b.s, Connection{Host: "host.example"}).Decision == shield.Allow }
		if !allowed() {
			b.t.Error("the connection is refused")
		}
		if !b.Guard.Reads(&cow.Cause{Session: b.s.Name}, "secret") || b.Guard.Reads(&cow.Cause{Session: "ended"}, "secret") {
			b.t.Error("the file is read by the wrong session")
		}
		for range 2 {
			if allowed() {
				b.t.Error("the connection is allowed")
			}
		}
		b.has(1, eventFlow)
	})
}

// An undo is planned without the store's write lock, so it is judged while the mount asks too.
func TestAnApprovalServesAnUndoAndTheMountAtOnce(t *testing.T) {
	onBench(t, func(b *bench) {
		remove := shield.Intent{Type: shield.DeleteFile, Path: "reviewed"}
		id, ruling := b.ask(b.s, remove)
		_, err := b.Approvals.Answer(id, true, false, "")
		b.check(err)
		<-ruling
		_, err = b.Begin(b.t.Context(), b.s, id, "", remove)
		b.check(err)

		var callers sync.WaitGroup
		for caller := range 4 {
			callers.Go(func() {
				for i := range 2000 {
					name := fmt.Sprintf("reviewed/%d-%d", caller, i)
					if !b.Guard.Permits(&cow.Cause{Key: "rm", Session: b.s.Name}, fusefs.Change{Op: fusefs.OpRemove, Path: name}) ||
						b.Guard.CheckUndo(b.s, []cow.Change{{Path: name + ".new", Effect: cow.Removed}}) != nil {
						b.t.Errorf("%s is refused", name)
						return
					}
				}
			})
		}
		callers.Wait()
	})
}
