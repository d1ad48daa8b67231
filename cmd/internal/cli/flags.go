package cli

import (
	"strings"

	"github.com/urfave/cli/v2"
)

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "C", Usage: "work on the workspace at or above `DIR`"}
}

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// reportFlags are those of a command that reports on a workspace, after its own.
func reportFlags(own ...cli.Flag) []cli.Flag {
	return append(own, boolFlag("json", "print JSON; a list is one object a line"), dirFlag())
}

func sessionFlag() cli.Flag {
	return &cli.StringFlag{Name: "session", Usage: "list only those of session `S`"}
}

// sessionName returns the value of --session. The engine names a session with "?" in place
// of bytes that are not UTF-8, so the same bytes find it here.
func sessionName(c *cli.Context) string { return strings.ToValidUTF8(c.String("session"), "?") }

// A repeated flag keeps each value whole, where the library's lists cut them at commas.
type repeated []string

func (r *repeated) String() string { return strings.Join(*r, " ") }

func (r *repeated) Set(value string) error {
	*r = append(*r, value)
	return nil
}

// validText returns an argument as UTF-8, which every string in a message to the engine must be.
func validText(arg string) string { return strings.ToValidUTF8(arg, "\uFFFD") }
