package pipeline

import (
	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/engine/internal/session"
	"parallax/fusefs"
	"parallax/shield"
)

// These rules hold for a session because it is one. No policy and no approval lifts them.

var verdictOffRecord = shield.Verdict{
	Decision: shield.Block, Rule: "off-the-record", Severity: shield.Medium,
	Reason: "This session is off the record, so it can write neither files nor memory. Give your result in your answer.",
}

var verdictMemory = shield.Verdict{
	Decision: shield.Block, Rule: "guard-memory", Severity: shield.Medium,
	Reason: "Only the user edits this memory file. To add a note to it, use the remember tool.",
}

// sessionRules judges a system call. The session is nil unless it is open.
func (g *Guard) sessionRules(cfg *Config, s *session.Session, cause *cow.Cause, c fusefs.Change, vouched bool) shield.Verdict {
	if offRecord(s, cause) {
		return verdictOffRecord
	} else if !vouched && cfg.Memory.Reached(c) && (s != nil || g.confined(cause)) {
		return verdictMemory
	}
	return shield.Verdict{Decision: shield.Allow}
}

func offRecord(s *session.Session, cause *cow.Cause) bool {
	return actor.OffRecord(cause) || s != nil && s.OffRecord
}

// withSessionRules blocks an intent that the mount would refuse, so that the agent hears why.
func (cfg *Config) withSessionRules(a *action, in shield.Intent, v shield.Verdict) shield.Verdict {
	writes := in.Type == shield.WriteFile || in.Type == shield.DeleteFile || in.Type == shield.MoveFile
	if a.session.OffRecord && (writes || in.Type == shield.MemoryWrite) {
		return verdictOffRecord
	} else if a.addsNotes && v.Decision == shield.Escalate && v.Tier == 1 && !v.ByClassifier() {
		v.Decision = shield.Block // an owner who wants such a note can write it
	}
	for _, path := range []string{in.Path, in.Source, in.Destination} {
		if writes && path != "" && cfg.Memory.Is(cfg.inWorkspace(in.Dir, path)) {
			return verdictMemory
		}
	}
	return v
}
