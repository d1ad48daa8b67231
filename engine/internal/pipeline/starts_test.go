package pipeline

import (
	"slices"
	"strings"
	"testing"
	"time"

	"parallax/shield"
)

// asksAbout starts a program as the first of some processes, and gives the answer if the person is asked.
func (b *bench) asksAbout(line string, approve bool, pids ...int) (asked bool) {
	b.t.Helper()
	words := strings.Fields(line)
	var lineage []Process
	for _, pid := range pids {
		lineage = append(lineage, Process{pid, 1})
	}
	in := shield.Intent{Type: shield.ExecuteCommand, Command: line, Started: &shield.Started{Paths: words[:1], Args: words[1:]}}
	r, err := b.Start(b.t.Context(), b.s, Launch{in, lineage[0], slices.Values(lineage[1:])}, func(r Ruling) {
		_, err := b.Approvals.Answer(r.Action, approve, false, "")
		b.check(err)
		asked = true
	})
	b.check(err)
	if allowed := r.Decision == shield.Allow; allowed != (approve || !asked) {
		b.t.Fatalf("%s: asked %v, and got %+v", line, asked, r)
	}
	return asked
}

// announce begins a command as a hook does, whose agent may ask its own user.
func (b *bench) announce(command string, agentAsks bool) string {
	in := shield.Intent{Type: shield.ExecuteCommand, Command: command}
	r, err := b.Propose(b.t.Context(), b.s, in, agentAsks, func(r Ruling) {
		_, err := b.Approvals.Answer(r.Action, true, false, "")
		b.check(err)
	})
	b.check(err)
	_, err = b.Begin(b.t.Context(), b.s, r.Action, "", in)
	b.check(err)
	return r.Action
}

func (b *bench) expect(holds bool, what string) {
	b.t.Helper()
	if !holds {
		b.t.Error("it is not so that " + what)
	}
}

const push = "git push -f origin fix"

func TestAHarmlessStartLeavesNoRecord(t *testing.T) {
	onBench(t, func(b *bench) {
		b.expect(!b.asksAbout("git status", false, 1), "it starts at once")
		b.has(0, eventProposed)
		b.expect(b.asksAbout(push, false, 1), "a forced push is asked about")
		b.expect(b.asksAbout("pwd", false, 1), "the policy's command is asked about")
		b.has(2, eventBlocked)
	})
}

func TestAnApprovalCoversWhatAProgramStartsUnderTheSameRule(t *testing.T) {
	onBench(t, func(b *bench) {
		b.expect(b.asksAbout("terragrunt destroy", true, 2, 1), "the first is asked about")
		b.expect(!b.asksAbout("terraform destroy -input=false", false, 4, 3, 2, 1), "its descendant starts")
		b.expect(b.asksAbout(push, false, 5, 2, 1), "another harm is asked about")
		b.expect(b.asksAbout("terragrunt destroy", false, 6, 1), "its sibling is asked about")
		b.has(2, eventExecuted)
	})
}

func TestWhatAHookApprovedIsNotAskedAgain(t *testing.T) {
	onBench(t, func(b *bench) {
		id := b.announce("make && "+push, false)
		b.announce("ls", false)
		b.expect(!b.asksAbout(push, false, 2), "the approved call starts")
		b.expect(b.asksAbout("git push -f origin other", false, 3), "another is asked about")
		b.check(b.report(id))
		b.expect(b.asksAbout(push, false, 4), "the approval has ended with its command")
	})
}

func TestACommandInTheBackgroundKeepsItsApprovalBriefly(t *testing.T) {
	onBench(t, func(b *bench) {
		b.check(b.report(b.announce(push+" &", true)))
		b.announce("ls", true)
		b.expect(!b.asksAbout(push, false, 2), "it starts")
		b.expect(b.asksAbout(push, false, 3), "it starts only once")
		b.check(b.report(b.announce(push+" &", true)))
		time.Sleep(verdictLifetime)
		b.expect(b.asksAbout(push, false, 4), "the approval runs out")
	})
}

func TestWhatTheAgentsUserRefusedIsNoApproval(t *testing.T) {
	onBench(t, func(b *bench) {
		b.announce(push, true)
		b.announce("./some-binary", true)
		b.expect(b.asksAbout(push, false, 2), "it is asked about")
	})
}
