package sandbox

import (
	"parallax/engine/internal/fit"
	"parallax/ipc"
)

// refusedCheckout is the kind of refusal of a git command that would write a guarded file.
const refusedCheckout = "checkout"

// GuardGit guards what the session's repository makes git obey, and closes its other worktrees.
func (b *Sandbox) GuardGit(request *ipc.GuardGitRequest) (*ipc.GuardGitReply, error) {
	m, reply := b.manager, &ipc.GuardGitReply{}
	m.guarding.Lock()
	defer m.guarding.Unlock()
	b.own.Close(m.Pipeline.Config().Options.Root, asStrings(request.Closed))
	obeyed := m.Pipeline.Guard.Obey(asStrings(request.Hooks), asStrings(request.Includes))
	for _, path := range m.Pipeline.Guard.Paths() {
		reply.Guarded = append(reply.Guarded, []byte(path))
	}
	if !obeyed {
		return reply, nil
	}
	return reply, m.Mount.RefreshIsolation()
}

// Vouch lets one git command of the session write a version of a guarded file, or records that it was refused.
func (b *Sandbox) Vouch(request *ipc.VouchRequest) {
	if request.Refusal != "" {
		b.refuse(refusedCheckout, fit.Text(string(request.Path)), "run it yourself, outside the session", fit.Text(request.Refusal))
		return
	}
	b.own.Vouch(int(request.Pid), string(request.Path), request.Contents)
}

func asStrings(words [][]byte) (all []string) {
	for _, word := range words {
		all = append(all, string(word))
	}
	return all
}
