package sandbox

import (
	"slices"

	"parallax/agent/agents"
	"parallax/internal/fspath"
)

// prepareAgent returns with finish, which is for when the session's processes have ended. Only its first call counts.
func (r *run) prepareAgent() (_ *agents.Setup, finish func(), _ error) {
	setup, err := agents.Prepare(r.Command, agents.Place{
		Home: r.home, Project: r.folder(), Scratch: r.agentDir(), Program: r.self, OTR: r.OTR, Writable: r.sessionsWrite,
		KeepsTranscripts: r.overProject(),
	})
	if err != nil {
		return nil, nil, err
	}
	for _, notice := range setup.Notices {
		r.Notice(notice)
	}
	if setup.HooksOff != "" {
		r.Notice(setup.HooksOff + " switches off the hooks of " + setup.Agent + ", so Shield judges none of its tool calls; the sandbox and undo still work")
	}
	return setup, func() {
		if err := setup.Finish(); err != nil {
			r.Notice(err.Error())
		}
	}, nil
}

// addAgent opens what an agent needs. A symlink or an import among the user's instructions
// opens no credential, and not the home as a whole.
func (p *plan) addAgent(setup *agents.Setup) {
	for _, path := range setup.Read {
		p.add(fspath.Resolve(path), read, p.sealed)
	}
	for _, path := range setup.Shared {
		resolved := p.ask(path)
		if resolved != path && p.redirectable(path, maxLinks) || fspath.Within(fspath.Resolve(homeDir()), resolved) {
			continue
		}
		closed := slices.DeleteFunc(slices.Clone(p.secrets), func(secret string) bool {
			return secret != resolved && fspath.Within(resolved, secret) && slices.Contains(p.agentFolders, secret)
		})
		p.add(resolved, read, append(closed, p.sealed...))
	}
}

// closeAgentFolders comes before any grant.
func (p *plan) closeAgentFolders() {
	for _, path := range agents.Folders() {
		p.agentFolders = append(p.agentFolders, fspath.Resolve(path))
	}
	p.secrets = append(p.secrets, p.agentFolders...)
}
