package sandbox

import (
	"strings"

	"parallax/audit"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/engine/internal/proc"
	"parallax/ipc"
	"parallax/shield"
)

const (
	eventSandboxStarted = "sandbox.started"
	eventSandboxFailed  = "sandbox.failed"
	eventSandboxExited  = "sandbox.exited"
)

type attestedData struct {
	Command    string   `json:"command"`
	ABI        int32    `json:"abi"`
	Namespaces bool     `json:"namespaces"`
	Listener   bool     `json:"listener"`
	Network    string   `json:"network"`
	Hosts      []string `json:"hosts,omitempty"`
	Read       []string `json:"read,omitempty"`
	Write      []string `json:"write,omitempty"`
	Held       []string `json:"held"`
	Breached   []string `json:"breached,omitempty"`
}

type exitedData struct {
	Code   int32 `json:"code"`
	Killed int32 `json:"killed,omitempty"`
}

// listed makes names fit for an entry.
func listed(names [][]byte) (all []string) {
	for _, name := range fit.List(names) {
		all = append(all, shield.Redact(fit.Text(string(name))))
	}
	return all
}

// Attest records how the command was confined, and fails if a probe got through.
func (b *Sandbox) Attest(request *ipc.AttestRequest) error {
	const maxCommand = 2048
	data := attestedData{
		Command: string(fit.First([]rune(proc.Masked(listed(request.Command))), maxCommand)),
		ABI:     request.Abi, Network: b.network.kind, Read: listed(request.Read), Write: listed(request.Write),
		Held: request.Held, Breached: request.Breached, Namespaces: request.Namespaces, Listener: request.Listener,
	}
	for _, pattern := range fit.List(b.network.hosts) {
		data.Hosts = append(data.Hosts, pattern.String())
	}
	if len(request.Breached) == 0 {
		return b.record(eventSandboxStarted, data)
	}
	if err := b.record(eventSandboxFailed, data); err != nil {
		return err
	}
	return apierror.Failure("the command was not started; report this, with your kernel's version",
		"the sandbox did not hold against these probes: %s", strings.Join(request.Breached, ", "))
}

// Close ends a session whose command has exited, and sums up what it changed and was refused.
func (b *Sandbox) Close(request *ipc.CloseSandboxRequest) (*ipc.SandboxSummary, error) {
	m := b.manager
	m.Pipeline.Guard.FlushRefusals()
	b.refuseUnanswered()
	b.stop()
	m.Store.Protect(nil) // the shell that gets its prompt back may be beneath the mount
	summary, err := history.Totals(m.Store, b.Session.Name, b.before)
	if err != nil {
		return nil, err
	}
	for _, r := range b.Session.Refusals.All() {
		summary.Refusals = append(summary.Refusals, &ipc.SandboxRefusal{Kind: r.Kind, What: r.What, Count: r.Count, Remedy: r.Remedy})
	}
	if err := b.Session.Err(); err != nil {
		return nil, err
	}
	if err := b.Session.Note(eventSandboxExited, exitedData{request.ExitCode, request.Killed}); err != nil {
		return nil, err
	}
	return summary, m.Pipeline.EndSession(b.Session, "its command ended")
}

// record returns once an entry is under a checkpoint, unless the session is off the record.
func (b *Sandbox) record(kind string, data any) error {
	if b.Session.OffRecord {
		return nil
	}
	return b.manager.Workspace.Log.Record(audit.Event{Type: kind, Session: b.Session.Name, Data: data})
}
