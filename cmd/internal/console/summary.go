package console

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"parallax/agent/sandbox"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

var refusalWords = map[string]string{
	"network": "a connection to", "socket": "the socket", "signal": "a signal to process",
	"read": "reading", "write": "changing",
	"intent": "an intent, by the rule", "change": "access to a file, by the rule",
	"checkout":  "a git command that would change",
	"injection": "a tool may have brought back a prompt injection, by the rule",
}

// Summarise writes to standard error, which leaves standard output to the command. The
// commands that it suggests get dir as their -C, unless that is empty.
func Summarise(ctx context.Context, engine ipc.EngineClient, r *sandbox.Result, dir string) {
	say := func(format string, args ...any) {
		fmt.Fprintln(os.Stderr, printable.String(fmt.Sprintf(format, args...)))
	}
	s := r.Summary
	changes := Changes(s)
	switch {
	case r.OTR:
		say("session %s was off the record, and nothing of it is kept", r.Session)
	case s == nil:
		say("session %s:", r.Session)
	case changes == "":
		say("session %s: nothing changed in the workspace", r.Session)
	default:
		say("session %s: %s, in %s", r.Session, changes, Count(s.Snapshots, "snapshot", "snapshots"))
	}
	for _, line := range changesOf(ctx, engine, r) {
		say("    %s", line)
	}
	const maxShown = 10
	refusals := slices.Concat(s.GetRefusals(), r.GitSummary.GetRefusals())
	for i, refusal := range refusals {
		if i == maxShown {
			say("  refused  %d more; see parallax audit --session %s", len(refusals)-i, r.Session)
			break
		}
		if refusal.Kind == "injection" {
			say("  WARNING  %s", describeRefusal(refusal))
		} else {
			say("  refused  %s", describeRefusal(refusal))
		}
	}
	if r.Killed > 0 {
		say("  stopped  %s that it left running", Count(int64(r.Killed), "process", "processes"))
	}
	if r.Code != 0 && r.Signal == 0 && !r.OTR && len(refusals) == 0 {
		say(`  if it met "Permission denied": --read PATH and --write PATH widen the sandbox, and --ssh-agent opens your agent`)
	}
	if changes != "" || s == nil && !r.OTR {
		parallax := "parallax"
		if dir != "" {
			parallax += " -C " + ShellWord(dir)
		}
		say("  review   %s diff --session %s", parallax, r.Session)
		say("  undo     %s undo --session %s", parallax, r.Session)
		say("  choose   %s undo -p --session %s", parallax, r.Session)
	}
	if r.GitSummary.GetSnapshots() > 0 {
		say("  its work in git has a history of its own: parallax -C %s undo --session %s", ShellWord(r.GitWorkspace), r.Session)
	}
}

// SummariseBranch ends the summary of a session in a branch. With elsewhere, the user is not in the project.
func SummariseBranch(b *sandbox.Branch, elsewhere bool) {
	parallax := "parallax"
	if elsewhere {
		parallax += " -C " + ShellWord(b.Project)
	}
	fmt.Fprintf(os.Stderr, "branch %s: the main tree is untouched\n", printable.String(b.Name))
	for _, step := range [][2]string{{"review", "diff"}, {"merge", "merge"}, {"drop", "drop"}} {
		fmt.Fprintln(os.Stderr, printable.String(fmt.Sprintf("  %-8s %s branch %s %s", step[0], parallax, step[1], ShellWord(b.Name))))
	}
}

// changesOf lists a few of a session's changes. The counts must do if that fails, or would keep the user waiting.
func changesOf(ctx context.Context, engine ipc.EngineClient, r *sandbox.Result) []string {
	const patience = 10 * time.Second
	if r.Summary.GetFirst() == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	differences, err := ipc.Collect(engine.Diff(ctx, &ipc.DiffRequest{From: r.Summary.First, Last: ipc.Now, Session: r.Session, Fold: true, MarkIgnored: true}))
	lines, cut := briefChanges(differences)
	if cut || err != nil {
		lines = append(lines, "... see parallax show --session "+r.Session)
	}
	return lines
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

// ShellWord makes a path fit to paste into a command.
func ShellWord(dir string) string {
	if word, err := syntax.Quote(dir, syntax.LangBash); err == nil {
		return word
	}
	return apijson.Path(dir).String()
}
