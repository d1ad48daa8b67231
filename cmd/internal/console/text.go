// Package console owns the output that the command line and the chat share: notices,
// errors and their exit codes, approval prompts, and the summary of a session.
package console

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"parallax/internal/printable"
)

// Notice tells the user something on standard error.
func Notice(text string) { fmt.Fprintln(os.Stderr, "note:", printable.String(text)) }

// Clock formats a time in the local zone.
func Clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// Count is "1 entry" or "1,000 entries".
func Count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(n) + " " + many
}

// Tally is "1,000 created", or "" for none.
func Tally(n int64, what string) string {
	if n == 0 {
		return ""
	}
	return humanize.Comma(n) + " " + what
}

// Tallies lists those that are not empty.
func Tallies(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(tally string) bool { return tally == "" }), ", ")
}

// Counts are those of a snapshot or a session.
type Counts interface {
	GetCreated() int64
	GetModified() int64
	GetDeleted() int64
	GetRenamed() int64
}

// Changes is "2 created, 1 deleted", or "" for none.
func Changes(counts Counts) string {
	return Tallies(Tally(counts.GetCreated(), "created"), Tally(counts.GetModified(), "modified"), Tally(counts.GetDeleted(), "deleted"), Tally(counts.GetRenamed(), "renamed"))
}

// Shorten keeps a command to about one line.
func Shorten(command string) string {
	const width = 100
	if utf8.RuneCountInString(command) <= width {
		return command
	}
	return string([]rune(command)[:width]) + "..."
}
