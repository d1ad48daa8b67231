package session

import (
	"context"
	"sync"
	"time"

	"parallax/audit"
	"parallax/ipc"
	"parallax/shield"
)

// Options say what kind of session it is.
type Options struct {
	Agent     string // the name of its program, if that is known
	OffRecord bool   // only its start and its end are recorded, and it may change nothing
	Confined  bool   // it runs in a sandbox
}

// A Session is one run of an agent. It is safe for concurrent use.
type Session struct {
	ID     string // a later session may have the same name
	Name   string
	Token  ipc.Token
	Opened time.Time
	Options
	Refusals Refusals

	log  *Recorder
	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex
	level    shield.Level          // the highest of what it has read
	prompt   string                // of the present turn, fit to keep
	recorded map[any]bool          // the data of what RecordOnce has written
	raisedBy string                // the path that gave it its level
	cut      func(shield.Decision) // nil unless its connections go through a proxy
}

// Context ends when the session does.
func (s *Session) Context() context.Context { return s.life }

// Err fails once the session has ended.
func (s *Session) Err() error {
	if s.life.Err() != nil {
		return errNotOpen(s.Name)
	}
	return nil
}

// Record writes entries in the session's name, unless it is off the record.
func (s *Session) Record(events ...audit.Event) error {
	if s.OffRecord {
		return nil
	}
	for i := range events {
		events[i].Session = s.Name
	}
	return s.log.Record(events...)
}

// Note is Record for one entry.
func (s *Session) Note(kind string, data any) error {
	return s.Record(audit.Event{Type: kind, Data: data})
}

// NoteOnce is for what happens too often to record each time: one entry stands for all with equal data.
func (s *Session) NoteOnce(kind string, data any) error {
	const maxRemembered = 4096
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Err(); err != nil || s.recorded[data] {
		return err
	}
	if err := s.Note(kind, data); err != nil {
		return err
	}
	if len(s.recorded) < maxRemembered {
		s.recorded[data] = true
	}
	return nil
}

// Prompt returns that of the present turn.
func (s *Session) Prompt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prompt
}

// SetPrompt begins a turn.
func (s *Session) SetPrompt(prompt string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prompt = prompt
}

// OnRaise names what closes the connections that the network sink's decision no longer allows.
func (s *Session) OnRaise(cut func(shield.Decision)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut = cut
}

// Level returns the highest level of what the session has read, also once it has ended.
func (s *Session) Level() shield.Level {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.level
}

// RaisedBy returns the path that gave the session its level.
func (s *Session) RaisedBy() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raisedBy
}

type raisedData struct {
	Level string `json:"level"`
	Path  string `json:"path"`
}

// Raise gives the session the level of what it is about to read, once that is recorded. Unless
// the network is allowed at that level, connections are closed before any such read can go ahead.
func (s *Session) Raise(level shield.Level, path string, network shield.Decision) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Err(); err != nil || level <= s.level {
		return err
	}
	if err := s.Note("flow.raised", raisedData{level.String(), path}); err != nil {
		return err
	}
	s.level, s.raisedBy = level, path
	if network != shield.Allow && s.cut != nil {
		s.cut(network)
	}
	return nil
}
