package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"

	"parallax/audit"
	"parallax/engine/internal/pipeline"
	"parallax/ipc"
	"parallax/shield"
)

const (
	eventConnected      = "network.connected"
	eventSandboxRefused = "sandbox.refused"
)

// The kinds of refusal in a session's summary.
const (
	refusedNetwork = "network"
	refusedSocket  = "socket"
	refusedSignal  = "signal"
	refusedIntent  = "intent"
	refusedChange  = "change"

	warnedInjection = "injection"
)

// These bound what one session can make the engine remember and record.
const (
	maxRefusals  = 256
	maxAddresses = 4096
)

type connectedData struct {
	Address string `json:"address"`
}

type sandboxRefusedData struct {
	Kind   string `json:"kind"`
	Target string `json:"target"`
	Reason string `json:"reason,omitempty"`
}

// cutConnections is for a session that has read what may not go out unasked.
func (d *daemon) cutConnections(session string) {
	if b, open := d.sandboxes.Load(session); open && b.(*sandbox).proxy != nil {
		b.(*sandbox).proxy.Cut()
	}
}

// judgeConnection records an address before the first connection to it, or the first refusal.
func (s *server) judgeConnection(b *sandbox, host, port string) error {
	address := net.JoinHostPort(host, port)
	var remedy string
	var err error
	switch {
	case b.network == networkOffline:
		remedy, err = "replace --offline with --allow-host", errors.New("the session is offline")
	case !b.hosts.Allows(host, port):
		remedy, err = "--allow-host "+quote(address), errors.New("it is not among the session's allowed hosts")
	default:
		err = s.daemon.pipeline.Connect(s.closing, b.name, host)
	}
	if err != nil {
		s.refuseReach(b, refusedNetwork, address, cmp.Or(remedy, ipc.AsError(err).Hint), err.Error())
		return fmt.Errorf("%s is refused: %w", address, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reached[address] {
		return nil
	} else if len(b.reached) >= maxAddresses {
		return fmt.Errorf("the session has reached %d addresses, which is the limit", maxAddresses)
	}
	if err := s.recordFor(b, eventConnected, connectedData{address}); err != nil {
		return err
	}
	b.reached[address] = true
	return nil
}

func (s *server) refuseReach(b *sandbox, kind, target, remedy, reason string) {
	if b.tally(kind, target, remedy, 1) {
		// It is refused whether or not that can be recorded.
		_ = s.recordFor(b, eventSandboxRefused, sandboxRefusedData{kind, shield.Redact(target), reason})
	}
}

// tally counts a refusal, and reports whether it is the first of its sort.
func (b *sandbox) tally(kind, what, remedy string, count int) (isNew bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	find := func() int {
		return slices.IndexFunc(b.refusals, func(r *ipc.SandboxRefusal) bool { return r.Kind == kind && r.What == text(what) })
	}
	if find() < 0 && len(b.refusals) >= maxRefusals {
		what, remedy = "others", ""
	}
	if i := find(); i >= 0 {
		b.refusals[i].Count += int64(count)
		return false
	}
	b.refusals = append(b.refusals, &ipc.SandboxRefusal{Kind: kind, What: text(what), Count: int64(count), Remedy: text(remedy)})
	return true
}

// tallyRefusal counts, on their way to the audit log, the pipeline's refusals of confined sessions.
func (d *daemon) tallyRefusal(event audit.Event) {
	setback, refused := pipeline.SetbackOf(event)
	open, confined := d.sandboxes.Load(event.Session)
	if !refused || !confined {
		return
	}
	b, kind, remedy := open.(*sandbox), refusedIntent, "see parallax audit --session "+quote(event.Session)
	if setback.Change {
		kind = refusedChange
	} else if setback.Warned {
		kind = warnedInjection
	}
	if b.otr {
		remedy = ""
	}
	b.tally(kind, cmp.Or(setback.Rule, "(no rule)"), remedy, setback.Count)
}
