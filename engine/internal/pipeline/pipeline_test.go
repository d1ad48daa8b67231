package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/session"
	"parallax/fusefs"
	"parallax/shield"
)

// A bench is a pipeline on a fake clock, with its log and its history in memory.
type bench struct {
	*Pipeline
	t *testing.T
	s *session.Session

	mu       sync.Mutex
	events   []audit.Event
	unsigned int
	open     map[string]bool
	full     error // of history
}

func (b *bench) Append(events ...audit.Event) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events, b.unsigned = append(b.events, events...), b.unsigned+len(events)
	return nil
}

func (b *bench) Checkpoint() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unsigned = 0
	return nil
}

type benchHistory struct{ *bench }

func (h benchHistory) Begin(cause *cow.Cause) (uint64, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.full != nil {
		return 0, h.full
	}
	h.open[cause.Key] = true
	return 1, nil
}

func (h benchHistory) End(cause *cow.Cause) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.open, cause.Key)
	return nil
}

func onBench(t *testing.T, test func(*bench)) {
	root := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, open: map[string]bool{}}
		b.Pipeline = New(Options{Log: b, History: benchHistory{b}, Digest: digest, AnyTagged: func() bool { return false }})
		policy, err := shield.ParsePolicy([]byte("version: 1\nask: [{command: pwd}, {path: reviewed}]\ndeny: {path: kept}"))
		b.check(err)
		s, err := shield.New(shield.Options{Root: root, Policy: policy})
		b.check(err)
		b.SetConfig(&Config{Options: shield.Options{Root: root}, Shield: s, ApprovalTimeout: 5 * time.Minute})
		b.s = b.openSession("s", session.Options{})
		test(b)
		b.check(b.Close())
		if len(b.open) > 0 || b.actions.count.Load() != 0 {
			t.Errorf("closing left %v open, and %d running", b.open, b.actions.count.Load())
		}
	})
}

var (
	allowed = shield.Intent{Type: shield.ExecuteCommand, Command: "ls"}
	asked   = shield.Intent{Type: shield.ExecuteCommand, Command: "pwd"}
)

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func digest(string) (string, error) { return "digest", nil }

func (b *bench) openSession(name string, options session.Options) *session.Session {
	s, err := b.Sessions.Open(name, options)
	b.check(err)
	return s
}

func (b *bench) report(id string) error {
	_, err := b.Report(b.s, id, "", "")
	return err
}

func (b *bench) propose(s *session.Session, in shield.Intent) Ruling {
	r, err := b.Propose(b.t.Context(), s, in, false, func(Ruling) {})
	if err != nil {
		b.t.Error(err)
	}
	return r
}

func (b *bench) run(in shield.Intent) string {
	id := b.propose(b.s, in).Action
	_, err := b.Begin(b.t.Context(), b.s, id, "", in)
	b.check(err)
	return id
}

func (b *bench) recorded(kind string) []audit.Event {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.events), func(e audit.Event) bool { return e.Type != kind })
}

func (b *bench) has(count int, kind string) {
	b.t.Helper()
	if got := len(b.recorded(kind)); got != count {
		b.t.Fatalf("there are %d entries of %s, want %d", got, kind, count)
	}
}

func TestVerdictsAndActionsRunOut(t *testing.T) {
	onBench(t, func(b *bench) {
		early, late := b.propose(b.s, allowed), b.propose(b.s, allowed)
		time.Sleep(verdictLifetime - time.Second)
		synctest.Wait()
		if b.unsigned != 0 {
			b.t.Errorf("%d entries have no checkpoint", b.unsigned)
		}
		_, err := b.Begin(b.t.Context(), b.s, early.Action, "", allowed)
		b.check(err)
		time.Sleep(2 * time.Second)
		if _, err := b.Begin(b.t.Context(), b.s, late.Action, "", allowed); err == nil {
			b.t.Error("an expired verdict was redeemed")
		}
		b.has(1, eventExpired)
		b.has(0, eventFailed)
		time.Sleep(actionLifetime)
		b.has(1, eventFailed)
		if len(b.open) > 0 || b.report(early.Action) == nil {
			b.t.Error("an action outlived its hour")
		}
	})
}

func TestLimits(t *testing.T) {
	onBench(t, func(b *bench) {
		oldest := b.run(allowed)
		for range maxRunningEach {
			b.run(allowed)
		}
		b.has(1, eventFailed)
		if b.report(oldest) == nil {
			b.t.Error("the oldest action still runs")
		}

		for range maxUnredeemedEach + 1 {
			b.propose(b.s, allowed)
		}
		b.has(1, eventBlocked)

		for i := range session.MaxOpen - 1 {
			go b.propose(b.openSession(fmt.Sprint(i), session.Options{}), asked)
		}
		if _, err := b.Sessions.Open("", session.Options{}); err == nil {
			b.t.Error("one session too many was opened")
		}
		b.has(maxWaiting, eventEscalated)
		b.has(session.MaxOpen-maxWaiting, eventLimited)
		time.Sleep(5 * time.Minute)
		b.has(maxWaiting, eventTimedOut)
	})
}

func TestNoActionWithoutItsSnapshot(t *testing.T) {
	onBench(t, func(b *bench) {
		b.full = errors.New("no room")
		if _, err := b.Begin(b.t.Context(), b.s, b.propose(b.s, allowed).Action, "", allowed); !errors.Is(err, b.full) {
			b.t.Errorf("beginning gave %v", err)
		}
		b.has(0, eventBegan)
		b.has(1, eventFailed)
	})
}

func TestCommandStaysWithItsAction(t *testing.T) {
	onBench(t, func(b *bench) {
		goesTo := func(session, command, want string) {
			b.t.Helper()
			if got := b.Cause(&cow.Cause{Session: session, Key: command}).Key; !strings.HasSuffix(got, want) {
				b.t.Errorf("%s of %s goes to %q, want %q", command, session, got, want)
			}
		}
		first := b.run(allowed)
		goesTo("s", "build", first)
		second := b.run(allowed)
		b.run(shield.Intent{Type: shield.ReadFile, Path: "notes"})
		goesTo("s", "build", first)
		goesTo("s", "test", second)
		goesTo("other", "build", "build")
		b.check(b.report(first))
		b.check(b.report(second))
		goesTo("s", "build", "build")
	})
}

func TestFloodOfRefusalsMakesFewEntries(t *testing.T) {
	onBench(t, func(b *bench) {
		refuse := func(session string) {
			if b.Guard.Permits(&cow.Cause{Session: session}, fusefs.Change{Op: fusefs.OpWrite, Path: "kept"}) {
				b.t.Fatal("the change is permitted")
			}
		}
		const seconds, sessions = 3600, 100
		for range seconds {
			refuse("s")
			time.Sleep(time.Second - time.Millisecond) // a whole one would race with the end of the first window
		}
		for i := range sessions {
			refuse(fmt.Sprint(i))
		}
		time.Sleep(2 * longestWindow)
		entries, sum := b.recorded(eventRefused), 0
		for _, e := range entries {
			sum += e.Data.(*refusalData).Count
		}
		if sum != seconds+sessions || len(entries) > 70+maxGroups {
			b.t.Errorf("%d entries count %d refusals", len(entries), sum)
		}
		refuse("s")
		b.has(len(entries)+1, eventRefused)
	})
}
