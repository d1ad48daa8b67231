package setup

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	markerStart = `# added by "parallax setup"`
	madeFile    = ", with this file"
	madeNewline = ", with the line break before it"
)

// A marker is the comment at the end of an added line. It also hides a carriage return from the shell.
type marker struct {
	newline bool // the line before had no end
	file    bool // there was no file
	folders int  // nor this many of the folders above it
}

func (m marker) String() string {
	switch {
	case m.folders > 0:
		return fmt.Sprintf("%s%s and %d of its folders", markerStart, madeFile, m.folders)
	case m.file:
		return markerStart + madeFile
	case m.newline:
		return markerStart + madeNewline
	}
	return markerStart
}

// cutMarker returns what precedes the marker of a line, and reports whether it has one.
func cutMarker(line string) (code string, m marker, found bool) {
	code, rest, found := strings.Cut(strings.TrimRight(line, "\r\n"), markerStart)
	m.newline = rest == madeNewline
	rest, m.file = strings.CutPrefix(rest, madeFile)
	if words := strings.Fields(rest); m.file && len(words) > 1 {
		m.folders, _ = strconv.Atoi(words[1])
	}
	return strings.TrimSpace(code), m, found
}
