package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "say what caused a snapshot, and what it changed", ArgsUsage: "ID",
		Description: `Lists the net change to each path. A folder with many changes gets one line.

` + referenceHelp + `

Example:
  parallax show 7`,
		Flags:  reportFlags(boolFlag("all", "list every path, even in folders with many changes")),
		Before: takes(1, 1),
		Action: inWorkspace(show),
	}
}

func show(c *cli.Context, w workspace) error {
	target, err := resolve(c, w, c.Args().First())
	if err != nil {
		return err
	}
	s, err := target.work(c.Args().First())
	if err != nil {
		return err
	}
	differences, err := ipc.Collect(w.Diff(c.Context, &ipc.DiffRequest{From: s.Id}))
	if err != nil {
		return err
	}
	// Only the log has the counts of a snapshot's net changes.
	listed, err := ipc.Collect(w.Log(c.Context, &ipc.LogRequest{Before: s.Id + 1, Limit: 1}))
	if err != nil {
		return err
	} else if len(listed) > 0 {
		s = listed[0]
	}
	if c.Bool("json") {
		return printJSON(struct {
			apijson.Snapshot
			Changes []apijson.Difference `json:"changes"`
		}{apijson.SnapshotOf(s), apijson.List(differences, apijson.DifferenceOf)})
	}
	printCause(s)
	lines := apijson.List(differences, describeDifference)
	if !c.Bool("all") {
		lines = fold(differences, "")
	}
	if len(lines) == 0 {
		lines = []string{"It left no change."}
	}
	_, err = fmt.Printf("\n%s\n", strings.Join(lines, "\n"))
	return err
}

func printCause(s *ipc.Snapshot) {
	state := s.Kind
	if s.Open {
		state += ", still open"
	}
	fmt.Printf("snapshot  %d (%s)\ntime      %s\n", s.Id, state, console.Clock(s.Time.AsTime()))
	for _, field := range [][2]string{
		{"session", s.Session}, {"prompt", s.Prompt}, {"action", s.Action}, {"intent", s.Intent}, {"command", s.Command}, {"via", s.Via}, {"message", s.Message},
	} {
		if field[1] != "" {
			fmt.Printf("%-9s %s\n", field[0], printable.String(field[1]))
		}
	}
	if s.Target != 0 {
		fmt.Printf("target    %d\n", s.Target)
	}
}

func nameOfDifference(d *ipc.Difference) string {
	slash := ""
	if d.Directory {
		slash = "/"
	}
	if len(d.From) > 0 {
		return path(d.From).String() + slash + " -> " + path(d.Path).String() + slash
	}
	return path(d.Path).String() + slash
}

func describeDifference(d *ipc.Difference) string {
	line := fmt.Sprintf("%-9s %s", d.Effect, nameOfDifference(d))
	if aspects := strings.Join(d.Aspects, ", "); aspects != "" && (aspects != "contents" || d.Effect != "modified") {
		line += " (" + aspects + ")"
	}
	if d.Unknown != "" && !d.Directory {
		line += " (contents not known)"
	}
	return line
}

// fold describes the differences below prefix, in which those of a folder follow each other.
func fold(differences []*ipc.Difference, prefix string) (lines []string) {
	const large = 20
	for len(differences) > 0 {
		base, _, _ := strings.Cut(string(differences[0].Path[len(prefix):]), "/")
		own, size := 0, 0
		for ; size < len(differences); size++ {
			if name := string(differences[size].Path); name == prefix+base {
				own++
			} else if !strings.HasPrefix(name, prefix+base+"/") {
				break
			}
		}
		itself, inside := differences[:own], differences[own:size]
		differences = differences[size:]
		lines = append(lines, apijson.List(itself, describeDifference)...)
		whole := own == 1 && (itself[0].Effect == "created" || itself[0].Effect == "deleted")
		switch below := fold(inside, prefix+base+"/"); {
		case whole && len(inside) > large:
			lines[len(lines)-1] += " (" + console.Count(int64(len(inside)), "entry", "entries") + ")"
		case len(below) > large || base == ".git" && len(inside) > 1:
			lines = append(lines, fmt.Sprintf("%-9s %s/ (%s)", "changed", path(prefix+base), effects(inside)))
		default:
			lines = append(lines, below...)
		}
	}
	return lines
}

func effects(differences []*ipc.Difference) string {
	counts := map[string]int64{}
	for _, d := range differences {
		counts[d.Effect]++
	}
	return console.Tallies(apijson.List([]string{"created", "modified", "deleted", "renamed", "outside"}, func(effect string) string { return console.Tally(counts[effect], effect) })...)
}

func catCommand() *cli.Command {
	return &cli.Command{
		Name: "cat", Usage: "print a file as it was when a snapshot began", ArgsUsage: "ID PATH",
		Description: `Prints the exact bytes, or the target of a symlink. On a terminal, control
characters are escaped.

` + referenceHelp + `

Example:
  parallax cat 1h .env > /tmp/old.env`,
		Flags:  []cli.Flag{dirFlag()},
		Before: takes(2, 2),
		Action: inWorkspace(cat),
	}
}

func cat(c *cli.Context, w workspace) error {
	paths, err := w.paths(c, c.Args().Get(1))
	if err != nil {
		return err
	}
	target, err := resolve(c, w, c.Args().First())
	if err != nil {
		return err
	}
	for chunk, err := range ipc.Messages(w.Cat(c.Context, &ipc.CatRequest{Id: target.id, Path: paths[0], Since: target.since})) {
		if err != nil {
			return err
		}
		if isTerminal(os.Stdout) {
			chunk.Data = []byte(printable.Text(string(chunk.Data)))
		}
		if _, err := os.Stdout.Write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}
