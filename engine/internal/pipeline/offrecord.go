package pipeline

import (
	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/shield"
)

// offRecord wraps the data of an event that must not reach the log. It is decided where the
// event is made: by the time that it is written, its session may have gone.
type offRecord struct{ data any }

var verdictOffRecord = shield.Verdict{
	Decision: shield.Block, Rule: "off-the-record", Severity: shield.Medium,
	Reason: "This session is off the record, so it can write neither files nor memory. Give your result in your answer.",
}

// keep shows events to the observer, and returns those that are for the log.
func (p *Pipeline) keep(events []audit.Event) (kept []audit.Event) {
	for _, e := range events {
		if hidden, off := e.Data.(offRecord); off {
			e.Data = hidden.data
		} else {
			kept = append(kept, e)
		}
		if p.Observe != nil {
			p.Observe(e)
		}
	}
	return kept
}

// Note records an event of an open session, unless that is off the record.
func (p *Pipeline) Note(name, kind string, data any) error {
	s, err := p.session(name)
	if err != nil {
		return err
	}
	return p.record(s.event(kind, data))
}

// OffRecord reports whether a session is open, and off the record.
func (p *Pipeline) OffRecord(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[name]
	return s != nil && s.OTR
}

func (p *Pipeline) offRecord(cause *cow.Cause) bool {
	return actor.OffRecord(cause) || p.OffRecord(cause.Session)
}
