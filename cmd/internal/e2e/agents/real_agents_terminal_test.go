//go:build agents

package agents

import (
	"os"
	"slices"
	"strings"

	"parallax/cmd/internal/e2e/harness"
)

// A pane is a terminal in a tmux server of the test's own. Agents ask their terminal questions, which tmux answers.
type pane struct {
	*trial
	socket string
}

func (w *trial) openPane(name string, command []string) pane {
	p := pane{w, w.Outside(name)}
	const script = `cd "$1"; shift; "$@"; echo $? > "$0.status"; exec sleep 600`
	p.tmux(slices.Concat([]string{"new-session", "-d", "-x", "160", "-y", "100", "sh", "-c", script, p.socket, w.Dir}, command)...)
	w.t.Cleanup(func() { w.Start(w.Scratch, "tmux", "-S", p.socket, "kill-server").Wait() })
	return p
}

func (p pane) tmux(args ...string) string {
	o := p.Start(p.Scratch, append([]string{"tmux", "-u", "-f", os.DevNull, "-S", p.socket}, args...)...).Wait()
	if o.Code != 0 {
		p.t.Fatal(o)
	}
	return o.Stdout
}

func (p pane) screen() string { return p.tmux("capture-pane", "-p", "-J") }

func (p pane) await(what string, holds func() bool) {
	p.t.Helper()
	for range 2 { // a first start unpacks much
		if harness.Soon(holds) {
			return
		}
	}
	p.t.Fatalf("waited in vain for %s, and the terminal shows:\n%s", what, p.screen())
}

func (p pane) shows(text string) {
	p.t.Helper()
	p.await(text, func() bool { return strings.Contains(p.screen(), text) })
}

// enter presses the key until it has its effect, since one that follows typing at once may be taken for part of a paste.
func (p pane) enter(line string, done func() bool) {
	p.t.Helper()
	p.tmux("send-keys", "-l", line)
	p.shows(line)
	p.await("the effect of "+line, func() bool { return done() || p.tmux("send-keys", "Enter") != "" })
}

func (p pane) end() {
	p.t.Helper()
	var status []byte
	p.enter(p.quit, func() bool {
		status, _ = os.ReadFile(p.socket + ".status")
		return len(status) > 0
	})
	if string(status) != "0\n" {
		p.t.Fatalf("it ended with %s%s", status, p.screen())
	}
}

func (w *trial) inATerminal() {
	var first pane
	if w.hasHooks() {
		first = w.openPane("first", w.confined(plus(w.terminalTask, agentPrompt)...))
	} else {
		first = w.openPane("first", w.confined(w.terminalResume...))
		first.shows("\n> ")
		first.enter(agentPrompt, func() bool { return w.unheard(agentPrompt) == "" })
	}
	first.await("the last step", func() bool { return !w.hasHooks() || w.scripted.finished() })
	first.shows(lastWords)
	first.end()
	first.shows("--session")
	w.checkTask()

	second := w.openPane("second", w.confined(w.terminalResume...))
	if w.hasHooks() {
		second.shows(lastWords)
	} else {
		second.shows("\n> ")
	}
	second.enter("Second prompt", func() bool { return w.unheard(agentPrompt, "Second prompt") == "" })
	second.end()
}
