package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"parallax/engine"
	"parallax/ipc"
)

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name: "rollback", Usage: "return to the moment a snapshot began", ArgsUsage: "ID [PATH...]",
		Description: `Takes back that snapshot and all after it, in the whole project or in the named
paths. A rollback is a snapshot too: it prints the id that takes it back.

Examples:
  parallax rollback 7 --dry-run    see what would change
  parallax rollback 7
  parallax rollback 7 src .env     and leave the rest as it is`,
		Flags: reportFlags(
			boolFlag("dry-run", "list what would change, and change nothing"),
			boolFlag("force", "go on although a process has a file locked or mapped, or the journal is damaged")),
		Before: takes(1, unlimited),
		Action: func(c *cli.Context) error {
			target, err := strconv.ParseUint(c.Args().First(), 10, 64)
			if err != nil {
				return usageError("rollback", `%q is not a snapshot id; those are the numbers in "parallax log"`, c.Args().First())
			}
			return inWorkspace(func(c *cli.Context, place engine.Place, client ipc.EngineClient) error {
				return rollback(c, place, client, target)
			})(c)
		},
	}
}

func rollback(c *cli.Context, place engine.Place, client ipc.EngineClient, target uint64) error {
	request := &ipc.RollbackRequest{Target: target, DryRun: c.Bool("dry-run"), Force: c.Bool("force")}
	for _, arg := range c.Args().Tail() {
		relative, err := workspacePath(place.Dir, startDir(c), arg)
		if err != nil {
			return err
		}
		request.Paths = append(request.Paths, []byte(relative))
	}
	stream, err := client.Rollback(c.Context, request)
	if err != nil {
		return err
	}
	var outcome *ipc.Outcome
	meter := meter{terminal: term.IsTerminal(int(os.Stderr.Fd())), shown: time.Now()}
	err = receive(stream, func(event *ipc.RollbackEvent) error {
		if outcome = event.GetOutcome(); outcome == nil {
			meter.show(event.GetProgress())
		}
		return nil
	})
	if meter.clear(); err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(outcomeJSON(request, outcome))
	} else {
		printOutcome(request, outcome)
	}
	if n := int64(len(outcome.Problems)); err == nil && n > 0 {
		return failed("everything else is as it was then", "%s cannot be vouched for", count(n, "path", "paths"))
	}
	return err
}

// workspacePath takes arg as relative to dir if that is in the workspace, and else
// to the workspace, unless it leads there from dir. Symlinks in the workspace are
// not followed: they may be what is to be rolled back.
func workspacePath(workspace, dir, arg string) (string, error) {
	dir, err := engine.Resolve(dir)
	if err != nil {
		return "", err
	}
	inside := func(path string) (string, bool) {
		relative, err := filepath.Rel(workspace, path)
		return relative, err == nil && filepath.IsLocal(relative)
	}
	if arg == "" {
		return "", usageError("rollback", "a path is empty")
	}
	full := filepath.Clean(arg)
	if !filepath.IsAbs(arg) {
		full = filepath.Join(dir, arg)
	}
	// The way to the workspace may lead through symlinks.
	names := strings.Split(full, "/")
	for i := 1; i <= len(names); i++ {
		if head, _ := engine.Resolve("/" + filepath.Join(names[:i]...)); head == workspace {
			return filepath.Join(append([]string{"."}, names[i:]...)...), nil
		}
	}
	if _, within := inside(dir); !within && filepath.IsLocal(arg) {
		return filepath.Clean(arg), nil
	}
	return "", usageError("rollback", "%s is outside the workspace %s", path(arg), path(workspace))
}

// A meter shows progress: in place on a terminal, and now and then in a log.
type meter struct {
	terminal bool
	shown    time.Time
	dirty    bool
}

func (m *meter) show(p *ipc.Progress) {
	text := "working out what to restore"
	if p.GetTotal() > 0 {
		text = fmt.Sprintf("restoring: %s of %s", humanize.Comma(p.Done), humanize.Comma(p.Total))
	}
	if m.terminal {
		m.dirty = true
		fmt.Fprint(os.Stderr, "\r\x1b[K", text)
	} else if time.Since(m.shown) > 2*time.Second {
		m.shown = time.Now()
		fmt.Fprintln(os.Stderr, text)
	}
}

func (m *meter) clear() {
	if m.dirty {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}

func printOutcome(request *ipc.RollbackRequest, o *ipc.Outcome) {
	const maxListed = 20
	for i, change := range o.Changes {
		if i == maxListed && !request.DryRun {
			fmt.Printf("... and %s more\n", humanize.Comma(int64(len(o.Changes)-i)))
			break
		}
		line := fmt.Sprintf("%-9s %s", change.Effect, path(change.Path))
		if change.Directory {
			line += "/"
		}
		if change.Entries > 0 {
			line += " (" + count(change.Entries, "entry", "entries") + ")"
		}
		fmt.Println(line)
	}
	for _, problem := range o.Problems {
		fmt.Printf("%-9s %s: %s\n", "PROBLEM", path(problem.Path), printable(problem.Reason))
	}

	summary := tallies(tally{o.Restored, "restored"}, tally{o.Removed, "removed"}, tally{o.Modified, "modified"})
	if summary == "" {
		summary = "no file differs"
	}
	switch {
	case request.DryRun:
		fmt.Printf("A rollback to %d would leave: %s. Nothing was changed.\n", request.Target, summary)
	case o.Id == 0:
		fmt.Printf("Nothing to do: %s from snapshot %d.\n", summary, request.Target)
	default:
		fmt.Printf("Rolled back to %d: %s.\nTo take this back: parallax rollback %d\n", request.Target, summary, o.Id)
	}
}

func outcomeJSON(request *ipc.RollbackRequest, o *ipc.Outcome) any {
	type change struct {
		Path      path   `json:"path"`
		Effect    string `json:"effect"`
		Directory bool   `json:"directory,omitempty"`
		Entries   int64  `json:"entries,omitempty"`
	}
	type problem struct {
		Path   path   `json:"path"`
		Reason string `json:"reason"`
	}
	changes, problems := []change{}, []problem{}
	for _, c := range o.Changes {
		changes = append(changes, change{path(c.Path), c.Effect, c.Directory, c.Entries})
	}
	for _, p := range o.Problems {
		problems = append(problems, problem{path(p.Path), p.Reason})
	}
	return struct {
		ID       uint64    `json:"id"`
		Target   uint64    `json:"target"`
		DryRun   bool      `json:"dry_run"`
		Restored int64     `json:"restored"`
		Removed  int64     `json:"removed"`
		Modified int64     `json:"modified"`
		Changes  []change  `json:"changes"`
		Problems []problem `json:"problems"`
	}{o.Id, request.Target, request.DryRun, o.Restored, o.Removed, o.Modified, changes, problems}
}
