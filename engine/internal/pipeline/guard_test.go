package pipeline

import (
	"slices"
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

		b.check(b.Connect(b.t.Context(), b.s, "host.example"))
		if !b.Guard.Reads(&cow.Cause{Session: b.s.Name}, "secret") || b.Guard.Reads(&cow.Cause{Session: "ended"}, "secret") {
			b.t.Error("the file is read by the wrong session")
		}
		for range 2 {
			if b.Connect(b.t.Context(), b.s, "host.example") == nil {
				b.t.Error("the connection is allowed")
			}
		}
		b.has(1, eventFlow)
	})
}
