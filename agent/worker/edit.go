package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"parallax/ipc"
)

func edit(_ context.Context, task *ipc.Task) (_ string, err error) {
	file, err := openRegular(string(task.Intent.Path), os.O_RDWR)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	raw, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return "", err
	}
	text, old, wanted := string(raw), task.OldText, string(task.Intent.Content)
	// The model has seen the lines without their ends. So those count only if it spells them out.
	found, replaceAll := strings.Count(withLF(text), withLF(old)), replaceLines
	if strings.Contains(old, "\r") && strings.Contains(text, old) {
		found, replaceAll = strings.Count(text, old), strings.ReplaceAll
	}
	switch {
	case len(text) > maxFile:
		return "", fmt.Errorf("the file is larger than %d MiB; a command can change it", maxFile>>20)
	case old == "" || found == 0:
		return "", errors.New("old_text is not in the file; read it, and give the text exactly, with its indentation")
	case found > 1 && !task.All:
		return "", fmt.Errorf("old_text occurs %d times; give more of what surrounds it, or set all", found)
	}
	return fmt.Sprintf("Replacements made: %d.", found), replace(file, []byte(replaceAll(text, old, wanted)))
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// replaceLines takes CRLF and LF for the same. Each new line ends as the one in its place did.
func replaceLines(text, old, wanted string) string {
	var ends []string // of the lines of text
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "\r\n") {
			ends = append(ends, "\r\n")
		} else if strings.HasSuffix(line, "\n") || len(ends) == 0 {
			ends = append(ends, "\n")
		}
	}
	var out strings.Builder
	// put writes a piece in the place of the lines from first to last.
	put := func(piece string, first, last int) {
		for line := range strings.Lines(piece) {
			line, ended := strings.CutSuffix(line, "\n")
			out.WriteString(line)
			if ended {
				out.WriteString(ends[min(first, last, len(ends)-1)])
				first++
			}
		}
	}
	old, wanted = withLF(old), withLF(wanted)
	at, spans := 0, strings.Count(strings.TrimSuffix(old, "\n"), "\n")
	for i, kept := range strings.Split(withLF(text), old) {
		if i > 0 {
			put(wanted, at, at+spans)
			at += strings.Count(old, "\n")
		}
		put(kept, at, len(ends))
		at += strings.Count(kept, "\n")
	}
	return out.String()
}
