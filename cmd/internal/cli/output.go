package cli

import (
	"fmt"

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
