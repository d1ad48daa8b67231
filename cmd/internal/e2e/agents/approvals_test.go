package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/ipc"
)

func TestApproveAndDeny(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a, other := w.agent("a"), w.agent("b")
	w.Refuses(0, "no request waits", "approvals")
	w.Refuses(1, "no request", "approve", "nosuchid")
	w.Refuses(2, "missing", "deny")

	p := a.propose(escalated, "escalate 1")
	w.contains(w.Run("approvals"), p.Action, "[a]", escalated.Command, p.Rule)
	w.contains(w.Run("status"), "1 request waits")
	var listed struct {
		ID, Session, Rule string
		Intent            struct{ Type, Command string }
	}
	w.Check(json.Unmarshal([]byte(w.Run("approvals", "--json")), &listed))
	if listed.ID != p.Action || listed.Session != "a" || listed.Rule != p.Rule || listed.Intent.Command != escalated.Command {
		t.Errorf("the list has %+v", listed)
	}
	w.contains(w.Run("approve", p.Action), "once")
	a.begin(p.ends("allow 3").Action, escalated)
	w.trail(p.Action, "proposed evaluated escalated approved began")
	w.Refuses(1, "no request", "deny", p.Action)

	p = a.propose(escalated, "escalate")
	w.contains(w.Run("deny", p.Action, "--reason", "open a pull request", "--json"), `"approved":false`)
	w.contains(p.ends("block 3").Reason, "open a pull request")
	w.trail(p.Action, "proposed evaluated escalated denied blocked")

	p, second := a.propose(escalated, "escalate"), a.propose(escalated, "escalate")
	w.Run("approve", "--for-session", p.Action)
	p.ends("allow 3")
	second.ends("allow 3")
	w.trail(a.propose(escalated, "allow 3").Action, "proposed evaluated approved")
	a.propose(command(escalated.Command+" other"), "escalate")

	w.Run("deny", "--for-session", other.propose(escalated, "escalate").Action)
	w.trail(other.propose(escalated, "block 3").Action, "proposed evaluated denied blocked")

	w.setPolicy("deny: {command: git push}")
	a.propose(escalated, "block 0")
	w.Unmount()
	w.Refuses(1, "not mounted", "approvals")
}

func TestRequestsLapseAndAreLimited(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a := w.agent("a")
	var waiting []*proposal
	for range 8 {
		waiting = append(waiting, a.propose(escalated, "escalate"))
	}
	w.trail(a.propose(escalated, "block 3 limit").Action, "proposed evaluated limited blocked")
	a.propose(harmless, "allow")

	waiting[0].withdraw()
	w.eventually("the withdrawal", func() bool { return len(w.entries("action.blocked")) == 2 })
	w.trail(waiting[0].Action, "proposed evaluated escalated withdrawn blocked")
	w.Refuses(1, "no request", "approve", waiting[0].Action)

	w.Refuses(2, "longer than 0", "config", "set", "shield.approval_timeout", "0")
	w.Run("config", "set", "shield.approval_timeout", "10ms")
	p := a.propose(escalated, "escalate").ends("block 3")
	w.contains(p.Reason, "in time")
	w.trail(p.Action, "proposed evaluated escalated timed_out blocked")
}

func TestRequestsStayText(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	w.setPolicy("ask: {type: [execute_command, write_file]}")
	a := w.agent("a")
	a.propose(command("echo '\x1b[2J\u202e\r\n  rule         harmless'"), "escalate 0")
	a.propose(&ipc.Intent{Type: "write_file", Path: []byte("a\x1b]0;b\a\xff"), Content: []byte(strings.Repeat("\x1b[A\n", 30))}, "escalate 0")

	text := w.Run("approvals")
	w.contains(text, `\x1b[2J\u202e\r`, "|   rule         harmless", `"a\x1b]0;b\a\xff"`, "40 more bytes")
	for _, out := range []string{text, w.Run("approvals", "--json"), w.Run("audit")} {
		if strings.ContainsAny(out, "\x1b\r\a\u202e") {
			t.Errorf("a control character is in %q", out)
		}
	}
}

// A console is the far end of a pseudo-terminal.
type console struct {
	*os.File
	path string

	mu   sync.Mutex
	seen string
}

func (w shielded) console() *console {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	w.Check(err)
	w.t.Cleanup(func() { _ = master.Close() })
	w.Check(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	w.Check(err)
	c := &console{File: master, path: fmt.Sprintf("/dev/pts/%d", number)}
	held, err := os.OpenFile(c.path, os.O_RDWR|unix.O_NOCTTY, 0) // or reading fails until the program has it open
	w.Check(err)
	w.t.Cleanup(func() { _ = held.Close() })
	go func() {
		for buf, err := make([]byte, 4096), error(nil); err == nil; {
			var n int
			n, err = master.Read(buf)
			c.mu.Lock()
			c.seen += string(buf[:n])
			c.mu.Unlock()
		}
	}()
	return c
}

// shows reports whether text has appeared, and drops all up to its end.
func (c *console) shows(text string) (found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, rest, found := strings.Cut(c.seen, text)
	if found {
		c.seen = rest
	}
	return found
}

func TestLivePrompt(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a, c := w.agent("a"), w.console()
	answer := func(after, keys string) {
		t.Helper()
		w.eventually("the text "+after, func() bool { return c.shows(after) })
		_, err := c.WriteString(keys)
		w.Check(err)
	}
	first := a.propose(escalated, "escalate")
	answer("", "y\n") // typed ahead, so it must not count
	answer("y", "")
	prompt := w.Start(w.Scratch, "sh", "-c", `exec parallax -C project approvals --follow <"$0" >"$0"`, c.path)
	answer("Approve?", "maybe\n")
	answer("Approve?", "n\n")
	first.ends("block 3")

	elsewhere := a.propose(escalated, "escalate")
	answer("Approve?", "")
	w.Run("deny", elsewhere.Action)
	answer(elsewhere.Action+" no longer waits", "")

	last := a.propose(escalated, "escalate")
	answer("Approve?", "s\n")
	last.ends("allow 3")
	a.propose(escalated, "allow 3")
	answer("for the session a", "\x04")
	if o := prompt.Wait(); o.Code != 0 {
		t.Fatal(o)
	}
}

func TestFollowTakesNoAnswerFromAPipe(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	p := w.agent("a").propose(escalated, "escalate")
	w.Start(w.Scratch, "sh", "-c", "echo y | parallax -C project approvals --follow > followed")
	shows := func(text string) func() bool {
		return func() bool {
			out, _ := os.ReadFile(w.Outside("followed"))
			return strings.Contains(string(out), text)
		}
	}
	w.eventually("the listing", shows(escalated.Command))
	w.Run("deny", p.Action)
	p.ends("block 3")
	w.eventually("the end of the request", shows(p.Action+" no longer waits"))
}

func TestAnApprovalHoldsOnlyOnTheGroundsThatItWasGivenOn(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir scripts; ln -s inside link")
	w.Mount()
	w.setPolicy("ask: [{path: scripts}, {command: git push}]")
	a := w.agent("a")
	script := func(text string) *ipc.Intent {
		return &ipc.Intent{Type: "write_file", Path: []byte("scripts/a.sh"), Content: []byte(text)}
	}
	w.Run("approve", a.propose(script("echo one"), "escalate 0").Action, "--for-session")
	a.propose(script("echo two"), "allow 3")
	w.contains(a.propose(script("rm -rf ~"), "escalate 0").Reason, "Also (delete-home)")

	in := command("git push; echo x > link")
	p := a.propose(in, "escalate 0")
	w.Run("approve", p.Action)
	p.ends("allow 3")
	w.Sh("ln -sfn elsewhere link")
	a.cannotBegin(p.Action, in, "lead elsewhere")
}
