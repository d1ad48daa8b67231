package cli

import (
	"bytes"
	"encoding/json"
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

	"parallax/audit"
)

// printable escapes all that a terminal would act on, or a reader could not see.
func printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || !strconv.IsPrint(r) {
			out.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// printableLines is printable for a message of several lines.
func printableLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// A path is a file name of any bytes. Where they cannot be shown as they are, it
// is shown in double quotes, with backslash escapes.
type path string

func (p path) String() string {
	if s := string(p); s == printable(s) && !strings.HasPrefix(s, `"`) {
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
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return printJSONLine(line.Bytes())
}

func printJSONLine(line []byte) error {
	_, err := fmt.Printf("%s\n", audit.PrintableJSON(bytes.TrimSpace(line)))
	return err
}

func notice(text string) { fmt.Fprintln(os.Stderr, "note:", printable(text)) }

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
