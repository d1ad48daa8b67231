package pipeline

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/audit"
	"parallax/shield"
)

// These keep an entry within the log's limit on a line, with every byte escaped.
const (
	maxType    = 64
	maxNote    = 1 << 10
	maxSummary = 2 << 10
	maxField   = 4 << 10
	maxCommand = 64 << 10
)

// A signer puts entries under a checkpoint a second after the first of them, so that
// no tool call waits for the disk.
type signer struct {
	mu      sync.Mutex
	timer   timer
	stopped bool
}

// record returns once the events would outlive the daemon.
func (p *Pipeline) record(events ...audit.Event) error {
	events = p.keep(events)
	if len(events) == 0 {
		return nil
	} else if err := p.Log.Append(events...); err != nil {
		return unrecorded(err)
	}
	s := &p.signer
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer.Timer == nil && !s.stopped {
		s.timer = p.after(time.Second, func() {
			s.mu.Lock()
			s.timer = timer{}
			s.mu.Unlock()
			complain(p.Log.Checkpoint())
		})
	}
	return nil
}

func (s *signer) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.timer.cancel()
}

func unrecorded(err error) error {
	return refusal(codes.FailedPrecondition, `nothing goes ahead that cannot be recorded; "parallax doctor" checks the disk`, "%v", err)
}

// complain is for a failure that has no caller to hear of it.
func complain(err error) {
	if err != nil {
		slog.Error("cannot record what Shield did", "cause", err)
	}
}

// scrub makes text fit to keep. It masks first, since half of a secret has no shape.
func (p *Pipeline) scrub(text string, limit int) string {
	return clip(shield.Redact(p.WithoutKeys(text)), limit)
}

// WithoutKeys masks the keys that the engine holds.
func (p *Pipeline) WithoutKeys(text string) string {
	const shortestKey = 8 // a local model may take any word for one
	for _, key := range p.judges.Load().Keys {
		if len(key) >= shortestKey {
			text = strings.ReplaceAll(text, key, "[redacted]")
		}
	}
	return text
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s ... (%d more bytes)", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}

// describe gives an intent as the audit log may have it.
func (p *Pipeline) describe(id string, in shield.Intent) (data proposedData, err error) {
	field := func(text string) string { return p.scrub(text, maxField) }
	digest := func(text string) *contents {
		if text == "" {
			return nil
		}
		sum, failure := p.Digest(text)
		err = errors.Join(err, failure)
		return &contents{len(text), sum}
	}
	data = proposedData{id, shield.Intent{
		Type: shield.Type(p.scrub(string(in.Type), maxType)), Dir: field(in.Dir), Command: p.scrub(in.Command, maxCommand),
		Path: field(in.Path), Source: field(in.Source), Destination: field(in.Destination),
		Method: field(in.Method), URL: field(in.URL), To: field(in.To), Subject: field(in.Subject),
	}, digest(in.Content), digest(in.Body)}
	if err != nil {
		return data, unrecorded(err)
	}
	return data, nil
}

// summary stands for an intent where a snapshot has its command.
func summary(in shield.Intent) string {
	if in.Type == shield.ExecuteCommand {
		return in.Command
	}
	text := string(in.Type)
	for _, field := range []string{in.Path, in.Source, in.Destination} {
		if field != "" {
			text += " " + field
		}
	}
	return text
}
