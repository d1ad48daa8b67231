package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"parallax/internal/printable"
	"parallax/ipc/apijson"
)

// A path is a file name of any bytes, which is quoted where it could not be shown as it is.
type path = apijson.Path

// report prints one line: the value if --json is given, and otherwise the text.
func report(c *cli.Context, value any, format string, args ...any) error {
	if c.Bool("json") {
		return printJSON(value)
	}
	_, err := fmt.Printf(format+"\n", args...)
	return err
}

func printJSON(value any) error {
	line, err := printable.Marshal(value)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n", line)
	return err
}

func notice(text string) { fmt.Fprintln(os.Stderr, "note:", printable.String(text)) }

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// count is "1 entry" or "1,000 entries".
func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(n) + " " + many
}

// A tally is a number and what it counts.
type tally struct {
	n    int64
	what string
}

// tallies lists those that are not zero.
func tallies(all ...tally) string {
	var parts []string
	for _, t := range all {
		if t.n != 0 {
			parts = append(parts, humanize.Comma(t.n)+" "+t.what)
		}
	}
	return strings.Join(parts, ", ")
}
