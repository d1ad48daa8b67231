package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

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

// printSome lists the first few items, or all.
func printSome[T any](items []T, all bool, line func(T) string) {
	const few = 20
	for i, item := range items {
		if i == few && !all {
			fmt.Printf("... and %s more; --json lists them all\n", humanize.Comma(int64(len(items)-i)))
			return
		}
		fmt.Println(line(item))
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// isTerminal reports whether all the files are terminals.
func isTerminal(files ...*os.File) bool {
	return !slices.ContainsFunc(files, func(f *os.File) bool { return !term.IsTerminal(int(f.Fd())) })
}
