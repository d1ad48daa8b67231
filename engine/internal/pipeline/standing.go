package pipeline

import (
	"parallax/cow"
	"parallax/fusefs"
	"parallax/shield"
)

// These rules hold for a session because it is one. No policy and no approval lifts them.

var verdictMemory = shield.Verdict{
	Decision: shield.Block, Rule: "guard-memory", Severity: shield.Medium,
	Reason: "Only the user edits this memory file. To add a note to it, use the remember tool.",
}

// judgeSession judges a system call.
func (p *Pipeline) judgeSession(j *Judges, cause *cow.Cause, c fusefs.Change) shield.Verdict {
	if p.offRecord(cause) {
		return verdictOffRecord
	} else if j.Memory.Reached(c) {
		if _, open := p.Opened(cause.Session); open || p.confined(cause) {
			return verdictMemory
		}
	}
	return shield.Verdict{Decision: shield.Allow}
}

// withSession blocks an intent that the mount would refuse, so that the agent hears why.
func (j *Judges) withSession(a *action, in shield.Intent, v shield.Verdict) shield.Verdict {
	writes := in.Type == shield.WriteFile || in.Type == shield.DeleteFile || in.Type == shield.MoveFile
	if a.session.OTR && (writes || in.Type == shield.MemoryWrite) {
		return verdictOffRecord
	} else if a.flush && v.Decision == shield.Escalate && v.Tier == 1 && !v.ByClassifier() {
		v.Decision = shield.Block // an owner who wants such a note can write it
	}
	for _, path := range []string{in.Path, in.Source, in.Destination} {
		if writes && path != "" && j.Memory.Is(j.inWorkspace(in.Dir, path)) {
			return verdictMemory
		}
	}
	return v
}
