package setup

import (
	"fmt"
	"slices"
	"strings"
)

// planLine gives a start file one marked line with that code. It keeps the place of one that is there.
func planLine(path, code string, notice func(string)) []Change {
	f := readFile(path)
	lines := slices.Collect(strings.Lines(f.text))
	if i := slices.IndexFunc(lines, isHandWritten); i >= 0 {
		notice(fmt.Sprintf("line %d of %s also runs shell-init, and is no longer needed", i+1, path))
	}
	i := slices.IndexFunc(lines, isMarked)
	if i < 0 {
		return []Change{appendLine(f, code)}
	}
	old, m, _ := cutMarker(lines[i])
	if old == code {
		return nil
	}
	removed, added := content(lines[i]), code+" "+m.String()
	lines[i] = added + lines[i][len(removed):]
	return []Change{f.write(strings.Join(lines, ""), []string{added}, []string{removed})}
}

func appendLine(f file, code string) Change {
	m := f.marker()
	text, end := f.text, "\n"
	if strings.HasSuffix(text, "\r\n") {
		end = "\r\n"
	} else if text != "" && !strings.HasSuffix(text, "\n") {
		text, m.newline = text+"\n", true // a carriage return would become part of their command
	}
	line := code + " " + m.String()
	return f.write(text+line+end, []string{line}, nil)
}

// planLineRemoval leaves a start file as it was before planLine, and keeps what has been added since.
func planLineRemoval(path string) []Change {
	f := readFile(path)
	var rest string
	var removed []string
	var made marker
	lastIsOurs := false
	for line := range strings.Lines(f.text) {
		_, m, marked := cutMarker(line)
		if marked {
			removed, made = append(removed, content(line)), m
		} else {
			rest += line
		}
		lastIsOurs = marked
	}
	switch {
	case removed == nil:
		return nil
	case made.file && rest == "" && !f.isLink:
		return []Change{f.remove(made, removed)}
	case made.newline && lastIsOurs:
		rest = strings.TrimSuffix(rest, "\n")
	}
	return []Change{f.write(rest, nil, removed)}
}

func content(line string) string { return strings.TrimRight(line, "\r\n") }

func isMarked(line string) bool { return strings.Contains(line, markerStart) }

func isHandWritten(line string) bool {
	return strings.Contains(line, "parallax shell-init") && !isMarked(line) && !strings.HasPrefix(strings.TrimSpace(line), "#")
}
