package pipeline

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/session"
	"parallax/shield"
)

// A Result is what came of an intent that the engine carried out itself.
type Result struct {
	Ruling
	Snapshot uint64
	Failure  error // of the work
}

// Perform is the whole way of an intent: Propose, Begin, work and Report. The work is
// given what its changes are recorded under, and is not called unless Shield allows it.
func (p *Pipeline) Perform(ctx context.Context, s *session.Session, in shield.Intent, work func(*cow.Cause) error) (r Result, err error) {
	a := newAction(s, in)
	a.addsNotes = in.Type == shield.MemoryWrite
	r.Ruling, err = p.propose(ctx, a, in, func(Ruling) {})
	if err != nil || r.Decision != shield.Allow {
		return r, err
	}
	if r.Snapshot, err = p.Begin(ctx, s, a.id, "", in); err != nil {
		return r, err
	}
	r.Failure = work(a.cause)
	return r, p.actions.report(a, fit.Error(r.Failure))
}

type flushedData struct {
	File  string `json:"file"`
	Notes int    `json:"notes"`
}

// Remember judges notes as one intent, and has them added to a memory file.
func (p *Pipeline) Remember(ctx context.Context, s *session.Session, file string, notes []string) (r Result, added int, err error) {
	cfg := p.config.Load()
	file, unknown := cfg.Memory.Named(file)
	lines, unfit := memory.Lines(notes)
	if err := errors.Join(unknown, unfit); err != nil {
		return r, 0, apierror.New(codes.InvalidArgument, "give short notes in plain text", "%v", err)
	}
	in := shield.Intent{Type: shield.MemoryWrite, Path: file, Content: strings.Join(lines, "\n") + "\n"}
	r, err = p.Perform(ctx, s, in, func(cause *cow.Cause) error {
		path, err := cfg.Memory.Target(file)
		if err != nil {
			return err
		} else if v := cfg.guard.Write(path); v.Decision != shield.Allow {
			return errors.New("the rule " + v.Rule + " of the policy protects " + path)
		}
		added, err = p.notes.Add(cause, path, lines)
		if err != nil || added == 0 {
			return err
		}
		return s.Note(eventFlushed, flushedData{file, added})
	})
	if err == nil && r.Failure != nil {
		err = apierror.Failure("tell the user what you wanted to remember", "%v", r.Failure)
	}
	return r, added, err
}
