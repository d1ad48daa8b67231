package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
)

// A screen takes the output of a command that reviews work. After a failure it takes no more, and Flush reports that.
type screen struct {
	*bufio.Writer
	colour, escape bool
	takesNotices   bool // or they would be written over a pager
}

func colourFlag() cli.Flag {
	return &cli.StringFlag{Name: "color", Usage: "use colour: `WHEN` is auto, always or never", Value: "auto", Action: func(c *cli.Context, when string) error {
		if !slices.Contains([]string{"auto", "always", "never"}, when) {
			return console.UsageError(c.Command.Name, "--color is auto, always or never, and not %q", when)
		}
		return nil
	}}
}

// newScreen writes to w what will end up in a file, which may be a terminal.
func newScreen(c *cli.Context, w io.Writer, destination *os.File) *screen {
	terminal := isTerminal(destination)
	colour := c.String("color") == "always"
	if c.String("color") == "auto" {
		colour = terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return &screen{Writer: bufio.NewWriter(w), colour: colour, escape: colour || terminal}
}

func (s *screen) printf(format string, args ...any) { fmt.Fprintf(s, format, args...) }

// failure returns the error of an earlier write.
func (s *screen) failure() error {
	_, err := s.Write(nil)
	return err
}

func (s *screen) json(value any) error {
	line, err := printable.Marshal(value)
	if err == nil {
		s.printf("%s\n", line)
	}
	return err
}

func (s *screen) notice(text string) {
	if s.takesNotices {
		s.printf("note: %s\n", printable.String(text))
	} else {
		console.Notice(text)
	}
}

const bold, faint, red, green, yellow, cyan = "1", "2", "31", "32", "33", "36"

func (s *screen) paint(colour, text string) string {
	if !s.colour || colour == "" || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[m"
}

// patch prints that of one file, or a part of it.
func (s *screen) patch(patch string) {
	if !s.escape {
		_, _ = s.WriteString(patch)
		return
	}
	inHunk := false
	for line := range strings.Lines(printable.Text(patch)) {
		colour := bold
		inHunk = inHunk && !strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "@@")
		if inHunk {
			colour = map[byte]string{'@': cyan, '-': red, '+': green}[line[0]]
		}
		s.printf("%s\n", s.paint(colour, strings.TrimSuffix(line, "\n")))
	}
}
