package sandbox

import (
	"errors"

	"parallax/engine/internal/hosts"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/session"
)

// The kinds of ReachRequest that only a session in an open network makes.
const (
	kindLookup = "lookup"
	kindPeek   = "peek"
)

var errNeedsApproval = errors.New("it would need approval")

// judgeLookup treats a name like a connection to that host, but records only a refusal.
func (b *Sandbox) judgeLookup(host string) error {
	if host == "" || !b.isOpen() { // nobody could tell what they would approve
		return b.peek("", hosts.AnyPort)
	}
	if err := b.judgeFlow(host, hosts.AnyPort); err != nil {
		b.refuse(session.RefusedNetwork, host, b.flowRemedy(host), err.Error())
		return err
	}
	b.known.reach(host)
	return nil
}

// peek asks nobody and records nothing. Without a host, it is about any new one.
func (b *Sandbox) peek(host, port string) error {
	c := pipeline.Connection{
		Host: host, Open: true, Trusted: b.trusts(host, port),
		Known: func() bool { return host != "" && b.known.knows(b.Session.Context(), host, nil) },
	}
	if !b.isOpen() || !b.manager.Pipeline.WouldAllow(b.Session, c) {
		return errNeedsApproval
	}
	return nil
}
