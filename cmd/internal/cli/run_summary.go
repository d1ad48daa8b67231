package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"mvdan.cc/sh/v3/syntax"

	"parallax/agent/sandbox"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
)

var refusalWords = map[string]string{
	"network": "a connection to", "socket": "the socket", "signal": "a signal to process",
	"intent": "an intent, by the rule", "change": "access to a file, by the rule",
	"injection": "a tool may have brought back a prompt injection, by the rule",
}

// summarise writes to standard error, which leaves standard output to the command.
func summarise(c *cli.Context, place engine.Place, r *sandbox.Result) {
	say := func(format string, args ...any) {
		fmt.Fprintln(os.Stderr, printable.String(fmt.Sprintf(format, args...)))
	}
	s := r.Summary
	changes := tallies(tally{s.GetCreated(), "created"}, tally{s.GetModified(), "modified"}, tally{s.GetDeleted(), "deleted"}, tally{s.GetRenamed(), "renamed"})
	switch {
	case r.OTR:
		say("session %s was off the record, and nothing of it is kept", r.Session)
	case s == nil:
		say("session %s:", r.Session)
	case changes == "":
		say("session %s: nothing changed in the workspace", r.Session)
	default:
		say("session %s: %s, in %s", r.Session, changes, count(s.Snapshots, "snapshot", "snapshots"))
	}
	const maxShown = 10
	for i, refusal := range s.GetRefusals() {
		if i == maxShown {
			say("  refused  %d more; see parallax audit --session %s", len(s.Refusals)-i, r.Session)
			break
		}
		if refusal.Kind == "injection" {
			say("  WARNING  %s", describeRefusal(refusal))
		} else {
			say("  refused  %s", describeRefusal(refusal))
		}
	}
	if r.Killed > 0 {
		say("  stopped  %s that it left running", count(int64(r.Killed), "process", "processes"))
	}
	for _, file := range r.Altered {
		say("  WARNING  %s changed, and can make git run a program: read it before you use git there", path(file))
	}
	if r.Code != 0 && r.Signal == 0 && !r.OTR {
		say(`  if it met "Permission denied": --read PATH and --write PATH widen the sandbox, and --ssh-agent opens your agent`)
	}
	if changes != "" || s == nil && !r.OTR {
		parallax := "parallax"
		if c.IsSet("C") {
			parallax += " -C " + shellWord(place.Current().Dir)
		}
		say("  review   %s log --session %s", parallax, r.Session)
		say("  undo     %s undo --session %s", parallax, r.Session)
	}
}

func describeRefusal(r *ipc.SandboxRefusal) string {
	text := refusalWords[r.Kind] + " " + r.What
	if r.Count > 1 {
		text += fmt.Sprintf(" (%d times)", r.Count)
	}
	if strings.HasPrefix(r.Remedy, "--") {
		return text + "; allow it with " + r.Remedy
	} else if r.Remedy != "" {
		return text + "; " + r.Remedy
	}
	return text
}

// shellWord makes a path fit to paste into a command.
func shellWord(dir string) string {
	if word, err := syntax.Quote(dir, syntax.LangBash); err == nil {
		return word
	}
	return path(dir).String()
}
