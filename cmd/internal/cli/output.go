package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"google.golang.org/grpc"

	"parallax/internal/printable"
)

// A path is a file name of any bytes. Where they cannot be shown as they are, it
// is shown in double quotes, with backslash escapes.
type path string

func (p path) String() string {
	if s := string(p); s == printable.String(s) && !strings.HasPrefix(s, `"`) {
		return s
	}
	return strconv.Quote(string(p))
}

// MarshalText quotes only what JSON cannot carry.
func (p path) MarshalText() ([]byte, error) {
	if s := string(p); utf8.ValidString(s) && !strings.HasPrefix(s, `"`) {
		return []byte(s), nil
	}
	return []byte(strconv.Quote(string(p))), nil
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

// receive calls each for the messages of a stream, to its end.
func receive[T any](stream grpc.ServerStreamingClient[T], each func(*T) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := each(message); err != nil {
			return err
		}
	}
}
