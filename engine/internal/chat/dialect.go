package chat

import "parallax/internal/modelapi"

// A dialect is what a server has refused so far. No one request suits them all.
type dialect struct {
	refusesOptions   bool // stream_options
	refusesReasoning bool // though it sends it
	needsReasoning   bool // in each of the assistant's messages, those of another model too
}

// learn reports whether a refusal has taught it something new.
func (d *dialect) learn(r *modelapi.Refusal) bool {
	before := *d
	switch {
	case r.Objects("stream options", "include usage"):
		d.refusesOptions = true
	case r.Objects("reasoning content") && r.Objects("missing", "passed back"):
		d.needsReasoning = true
	case r.Objects("reasoning", "extra content", "signature"):
		d.refusesReasoning = true
	}
	return *d != before
}
