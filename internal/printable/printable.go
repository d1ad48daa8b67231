// Package printable escapes what a terminal would act on, or a reader could not see.
// File names, commands and contents come from agents, so all output goes through it.
package printable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String returns s as one line, with Go's backslash escapes.
func String(s string) string { return escape(s, "") }

// Lines is String for a message of several lines.
func Lines(s string) string { return escape(s, "\n") }

// Text is Lines for the contents of a file. It also keeps tabs, and shows CRLF as a line end.
func Text(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		invalid := r == utf8.RuneError && size == 1
		if invalid || !strconv.IsPrint(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Marshal returns value as one line of printable JSON, without a line end. It leaves
// <, > and & as they are, so that grep finds a command line.
func Marshal(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return JSON(line.Bytes()), nil
}

// JSON escapes, in one line of compact JSON, what a string may hold and a terminal acts on:
// DEL, C1 controls and direction overrides. Bytes that are not UTF-8 become U+FFFD.
func JSON(line []byte) []byte {
	out := make([]byte, 0, len(line))
	for _, r := range string(bytes.TrimSpace(line)) {
		if unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Bidi_Control, r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
