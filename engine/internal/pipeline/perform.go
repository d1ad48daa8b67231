package pipeline

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/memory"
	"parallax/shield"
)

// A Deed is what came of an intent that the engine carried out itself.
type Deed struct {
	Ruling
	Snapshot uint64
	Failure  error // of the work
}

// Perform is the whole way of an intent: Propose, Begin, work and Report. The work is
// given what its changes are recorded under, and is not called unless Shield allows it.
func (p *Pipeline) Perform(ctx context.Context, name string, in shield.Intent, work func(*cow.Cause) error) (d Deed, err error) {
	a := &action{flush: in.Type == shield.MemoryWrite}
	d.Ruling, err = p.propose(ctx, name, in, a, func(Ruling) {})
	if err != nil || d.Decision != shield.Allow {
		return d, err
	} else if d.Snapshot, err = p.Begin(ctx, name, d.Action, in); err != nil {
		return d, err
	}
	var failure string
	d.Failure = work(a.cause)
	if d.Failure != nil {
		failure = d.Failure.Error()
	}
	return d, p.Report(name, d.Action, failure)
}

type flushedData struct {
	File  string `json:"file"`
	Notes int    `json:"notes"`
}

// An Adder appends lines to the file at a path, and says how many were new.
type Adder func(cause *cow.Cause, path string, lines []string) (int, error)

// Memory returns the memory files that are in force.
func (p *Pipeline) Memory() *memory.Files { return p.judges.Load().Memory }

// Remember judges notes as one intent, and has them added to a memory file.
func (p *Pipeline) Remember(ctx context.Context, name, file string, notes []string, add Adder) (d Deed, added int, err error) {
	j := p.judges.Load()
	file, unknown := j.Memory.Named(file)
	lines, unfit := memory.Lines(notes)
	if err := errors.Join(unknown, unfit); err != nil {
		return d, 0, refusal(codes.InvalidArgument, "give short notes in plain text", "%v", err)
	}
	in := shield.Intent{Type: shield.MemoryWrite, Path: file, Content: strings.Join(lines, "\n") + "\n"}
	d, err = p.Perform(ctx, name, in, func(cause *cow.Cause) error {
		path, err := j.Memory.Target(file)
		if err != nil {
			return err
		} else if v := j.Shield.Guard().Write(path); v.Decision != shield.Allow {
			return errors.New("the rule " + v.Rule + " of the policy protects " + path)
		}
		added, err = add(cause, path, lines)
		if err != nil || added == 0 {
			return err
		}
		return p.Note(name, eventFlushed, flushedData{file, added})
	})
	if err == nil && d.Failure != nil {
		err = refusal(codes.FailedPrecondition, "tell the user what you wanted to remember", "%v", d.Failure)
	}
	return d, added, err
}
