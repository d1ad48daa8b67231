package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/internal/fspath"
	"parallax/internal/pathspec"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func limitFlag() cli.Flag {
	return &cli.UintFlag{Name: "limit", Aliases: []string{"n"}, Usage: "list only the newest `N`", DefaultText: "all"}
}

func patchFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "patch", Aliases: []string{"p"}, Usage: usage, DisableDefaultText: true}
}

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "list the snapshots, newest first", ArgsUsage: "[SELECT] [PATH...]",
		Description: `Shows when each began, its session, the command behind it, what it changed, and whether
it was undone. One that is open may still grow. With PATH, lists those that changed that
file or folder, also under the names that it had before.

` + selectionHelp + `

Examples:
  parallax log -n 10
  parallax log -p src/main.go
  parallax log --session last --stat
  parallax log --json | jq -r .command`,
		Flags: selectionFlags(limitFlag(), boolFlag("stat", "count the lines that each added and removed"), patchFlag("print the patch of each"),
			allFlag(), colourFlag(), noPagerFlag()),
		Action: paged(inWorkspace, listSnapshots),
	}
}

func listSnapshots(c *cli.Context, w workspace, out *screen) error {
	s, err := readSelection(c, w)
	if err != nil {
		return err
	}
	if s.single() && !isIDOrTime(s.names[0]) { // the message of a mark stands for all since
		s.last = ipc.Now
	}
	if err := w.needCurrentDaemon(!s.isOneSession() || s.hasPatterns() || len(s.pathspecs) > 1 || c.Bool("all")); err != nil {
		return err
	}
	request := s.logRequest()
	request.Limit = uint32(min(c.Uint("limit"), 1<<31))
	l := &logPrinter{c: c, w: w, out: out, pathspecs: s.pathspecs, stat: c.Bool("stat"), patches: c.Bool("patch")}
	for snapshot, err := range ipc.Messages(w.Log(c.Context, request)) {
		switch {
		case err != nil:
		case c.Bool("json"):
			err = l.printJSON(snapshot)
		default:
			err = l.print(snapshot)
		}
		if err != nil {
			return err
		}
	}
	if l.width == 0 && !c.Bool("json") {
		console.Notice("there are no snapshots to list")
	}
	return notKnown(l.unknown)
}

type logPrinter struct {
	c             *cli.Context
	w             workspace
	out           *screen
	pathspecs     [][]byte
	stat, patches bool

	width   int // of the ids so far
	unknown int64
}

func (l *logPrinter) eachPatch(s *ipc.Snapshot, each func(*ipc.Difference) error) error {
	if s.Kind == "mark" {
		return nil
	}
	if err := l.followRenames(s); err != nil {
		return err
	}
	unknown, err := eachPatch(l.c, l.w, l.out, &ipc.DiffRequest{From: s.Id, Pathspecs: l.pathspecs}, each)
	if err != nil && ipc.AsError(err).Code == codes.NotFound {
		if known := l.knownAt(s); len(known) > 0 {
			unknown, err = eachPatch(l.c, l.w, l.out, &ipc.DiffRequest{From: s.Id, Pathspecs: known}, each)
		}
	}
	l.unknown += unknown
	return err
}

// knownAt leaves out the paths that were gone for good before a snapshot, which its diff takes for misspelt.
func (l *logPrinter) knownAt(s *ipc.Snapshot) [][]byte {
	return slices.DeleteFunc(slices.Clone(l.pathspecs), func(spec []byte) bool {
		_, err := ipc.Collect(l.w.Diff(l.c.Context, &ipc.DiffRequest{From: s.Id, Pathspecs: [][]byte{spec}, Fold: true}))
		return err != nil && ipc.AsError(err).Code == codes.NotFound
	})
}

// followRenames adds to the pathspecs the names that their files had before a snapshot, as the list goes by those too.
func (l *logPrinter) followRenames(s *ipc.Snapshot) error {
	paths, err := pathspec.Parse(apijson.List(l.pathspecs, func(spec []byte) string { return string(spec) }))
	if err != nil || s.Renamed == 0 || len(paths.Wanted) == 0 {
		return err
	}
	differences, err := ipc.Collect(l.w.Diff(l.c.Context, &ipc.DiffRequest{From: s.Id, Fold: true}))
	for _, d := range differences {
		for _, term := range paths.Wanted {
			if len(d.From) > 0 && term.IsPath() && fspath.Within(term.Root(), string(d.Path)) {
				l.pathspecs = append(l.pathspecs, []byte(pathspec.Exactly(string(d.From)+term.Root()[len(d.Path):])))
			}
		}
	}
	return err
}

func (l *logPrinter) printJSON(s *ipc.Snapshot) error {
	if !l.stat && !l.patches {
		return l.out.json(apijson.SnapshotOf(s))
	}
	changes := []apijson.Patch{}
	err := l.eachPatch(s, func(d *ipc.Difference) error {
		changes = append(changes, patchOf(d, l.patches))
		return nil
	})
	if err != nil {
		return err
	}
	return l.out.json(struct {
		apijson.Snapshot
		Changes []apijson.Patch `json:"changes"`
	}{apijson.SnapshotOf(s), changes})
}

func (l *logPrinter) print(s *ipc.Snapshot) error {
	if !l.stat && !l.patches {
		l.printHeading(s, "")
		return l.out.failure()
	}
	if l.width > 0 {
		l.out.printf("\n")
	}
	l.printHeading(s, yellow)
	p := &patchPrinter{screen: l.out, patches: l.patches, stat: l.stat}
	if err := l.eachPatch(s, p.add); err != nil {
		return err
	}
	p.finish()
	return l.out.Flush()
}

func (l *logPrinter) printHeading(s *ipc.Snapshot, colour string) {
	l.width = max(l.width, len(fmt.Sprint(s.Id)))
	text := fmt.Sprintf("%*d  %s  %s", l.width, s.Id, console.Clock(s.Time.AsTime()), title(s))
	if s.Session != "" {
		text += "  [" + printable.String(s.Session) + "]"
	}
	if s.Open {
		text += "  (open)"
	}
	if s.UndoneBy != 0 {
		text += "  (" + undoneBy(s) + ")"
	}
	l.out.printf("%s\n", l.out.paint(colour, text))
	if s.Prompt != "" {
		l.out.printf("%*s  prompt: %s\n", l.width, "", console.Shorten(printable.String(s.Prompt)))
	}
	if s.Kind != "mark" {
		l.out.printf("%*s  %s\n", l.width, "", whatChanged(s))
	}
}

func undoneBy(s *ipc.Snapshot) string {
	if s.PartlyUndone {
		return fmt.Sprint("partly undone by ", s.UndoneBy)
	}
	return fmt.Sprint("undone by ", s.UndoneBy)
}

// title names a snapshot in about one line.
func title(s *ipc.Snapshot) string {
	switch {
	case s.Kind == "mark":
		return strings.TrimSuffix("mark: "+printable.String(s.Message), ": ")
	case s.Action != "":
		return "intent: " + console.Shorten(printable.String(s.Command))
	case s.Via != "":
		return console.Shorten(printable.String(s.Command)) + " > " + console.Shorten(printable.String(s.Via))
	}
	return console.Shorten(printable.String(s.Command))
}

func whatChanged(s *ipc.Snapshot) string {
	text := console.Changes(s)
	if text == "" {
		return "nothing lasting"
	}
	if len(s.Places) > 0 {
		text += ":"
	}
	for _, place := range s.Places {
		text += " " + path(place).String()
	}
	if s.MorePlaces {
		text += " ..."
	}
	return text
}
