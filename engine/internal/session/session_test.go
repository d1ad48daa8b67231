package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"parallax/audit"
	"parallax/shield"
)

// memoryLog is an audit log that can be made to fail.
type memoryLog struct {
	events []audit.Event
	err    error
}

func (l *memoryLog) Append(events ...audit.Event) error {
	if l.err == nil {
		l.events = append(l.events, events...)
	}
	return l.err
}

func (l *memoryLog) Checkpoint() error { return nil }

func (l *memoryLog) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, e := range l.events {
		got = append(got, e.Session+" "+e.Type)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log has %q, want %q", got, want)
	}
}

func newRegistry(t *testing.T) (*Registry, *memoryLog) {
	log := &memoryLog{}
	recorder := NewRecorder(log)
	t.Cleanup(recorder.Close)
	return NewRegistry(recorder), log
}

func open(t *testing.T, r *Registry, name string, options Options) *Session {
	t.Helper()
	s, err := r.Open(name, options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func nothing() error { return nil }

func TestBadAndTakenNamesAreRefused(t *testing.T) {
	r, log := newRegistry(t)
	open(t, r, "é.1", Options{})
	for _, name := range []string{"é.1", "-x", "a b", "a\n", strings.Repeat("a", 65)} {
		if _, err := r.Open(name, Options{}); err == nil {
			t.Errorf("%q was opened", name)
		}
	}
	log.expect(t, "é.1 session.opened")
}

func TestAnEndedSessionIsNotTheNextOneOfItsName(t *testing.T) {
	r, log := newRegistry(t)
	first := open(t, r, "s", Options{})
	if err := r.End(first, "done", func() error { return first.Note("wound.up", nil) }); err != nil {
		t.Fatal(err)
	}
	if r.AnyUnconfined() {
		t.Error("a session still counts as open")
	}
	second := open(t, r, "s", Options{})
	if r.End(first, "again", nothing) == nil || first.Raise(shield.LevelCritical, "key", shield.Allow) == nil {
		t.Error("the first session can still be used")
	}
	if r.ByToken(first.Token) != nil || r.ByToken(second.Token) != second || second.Err() != nil {
		t.Error("the tokens lead to the wrong sessions")
	}
	log.expect(t, "s session.opened", "s wound.up", "s session.ended", "s session.opened")
}

func TestOffTheRecordLeavesOnlyItsStartAndEnd(t *testing.T) {
	r, log := newRegistry(t)
	s := open(t, r, "s", Options{OffRecord: true})
	err := errors.Join(s.Note("a", nil), s.NoteOnce("b", 1), s.Raise(shield.LevelRestricted, ".env", shield.Allow), r.End(s, "done", nothing))
	if err != nil || s.Level() != shield.LevelRestricted {
		t.Errorf("its level is %s: %v", s.Level(), err)
	}
	log.expect(t, "s session.opened", "s session.ended")
}

func TestNothingTakesEffectBeforeItIsRecorded(t *testing.T) {
	r, log := newRegistry(t)
	s := open(t, r, "s", Options{})
	log.err = errors.New("disk full")
	if _, err := r.Open("other", Options{}); err == nil || r.Find("other") != nil {
		t.Error("a session was opened")
	}
	if s.Raise(shield.LevelInternal, "a", shield.Allow) == nil || s.Level() != shield.LevelPublic || s.NoteOnce("once", 1) == nil {
		t.Error("a failure of the log went unnoticed")
	}
	log.err = nil
	err := errors.Join(s.NoteOnce("once", 1), s.NoteOnce("once", 1), s.Raise(shield.LevelCritical, "b", shield.Allow), s.Raise(shield.LevelInternal, "a", shield.Allow))
	if err != nil || s.Level() != shield.LevelCritical {
		t.Errorf("its level is %s: %v", s.Level(), err)
	}
	log.expect(t, "s session.opened", "s once", "s flow.raised")
}

func TestRefusalsAreBoundedAndAllCounted(t *testing.T) {
	var r Refusals
	for i := range maxRefusals + 10 {
		r.Add(RefusedNetwork, fmt.Sprint(i), "remedy")
	}
	if r.Add(RefusedNetwork, "0", "remedy") {
		t.Error("a repeated refusal counts as new")
	}
	all := r.All()
	if len(all) != maxRefusals+1 || all[0].Count != 2 || all[maxRefusals] != (Refusal{RefusedNetwork, "others", "", 10}) {
		t.Errorf("there are %d, from %+v to %+v", len(all), all[0], all[len(all)-1])
	}
}
