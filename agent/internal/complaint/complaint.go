// Package complaint finds the paths in a program's messages about files that it could not use.
//
// Landlock reports its refusals only to root, and showing the supervisor each open would make
// every open several times slower. A complaint costs nothing until something has failed.
package complaint

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Cause is the error that a message names.
type Cause int

// The causes.
const (
	ReadOnly Cause = iota
	Denied
	Missing
	MissingFolder // of something that was to be made
)

var wordings = [...][]string{
	ReadOnly: {"read-only file", "erofs"},
	Denied:   {"permission denied", "eacces", "accessdenied"},
	Missing:  {"no such file", "enoent", "nosuchfile"},
}

// A Complaint is one line of a message.
type Complaint struct {
	Cause Cause
	Paths []string // what may be its path, the likeliest first
}

// MaxText is how much of a text Find and Repeat look at.
const MaxText = 16 << 10

const maxPaths = 8

var (
	quoted = regexp.MustCompile(`'([^']+)'|"([^"]+)"|‘([^’]+)’`)
	word   = regexp.MustCompile(`[^\s'"‘’:,()\[\]\x00]+`)
	colour = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// locate returns the cause that a line names, and where.
func locate(line string) (_ Cause, at int) {
	lower := strings.Map(func(r rune) rune { // unlike ToLower, it moves no byte of valid text
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, line)
	for cause, words := range wordings {
		for _, wording := range words {
			if at := strings.Index(lower, wording); at >= 0 {
				if Cause(cause) == Missing && (strings.Contains(lower, "creat") || strings.Contains(lower, "touch")) {
					return MissingFolder, min(at, len(line))
				}
				return Cause(cause), min(at, len(line))
			}
		}
	}
	return 0, -1
}

// Find knows the English messages, and the names of the errnos.
func Find(text string) (all []Complaint) {
	if _, at := locate(text); at < 0 {
		return nil
	}
	for line := range strings.Lines(colour.ReplaceAllString(text[:min(len(text), MaxText)], "")) {
		if cause, at := locate(line); at >= 0 {
			all = append(all, Complaint{cause, pathsIn(line, at)})
		}
	}
	return all
}

// pathsIn takes what is quoted, what has a slash, and the word before the cause.
func pathsIn(line string, cause int) (paths []string) {
	for _, match := range quoted.FindAllStringSubmatch(line, maxPaths) {
		paths = append(paths, match[1]+match[2]+match[3])
	}
	paths = append(paths, slices.DeleteFunc(word.FindAllString(line, -1), func(w string) bool { return !strings.Contains(w, "/") })...)
	if before := word.FindAllString(line[:cause], -1); len(before) > 0 {
		paths = append(paths, before[len(before)-1])
	}
	return paths[:min(len(paths), maxPaths)]
}

// Descriptor is one that no process can have. A session's supervisor sees what is written to it.
const Descriptor = -0x7078

// Repeat shows the supervisor the complaints in a text that went elsewhere than to standard
// error. It returns once they are recorded, and does nothing outside a session.
func Repeat(text string) {
	var lines []byte
	for line := range strings.Lines(text) {
		if _, at := locate(line); at >= 0 && len(lines)+len(line) <= MaxText {
			lines = append(lines, line...)
		}
	}
	_, _ = unix.Write(Descriptor, append(lines, '\n')) // which the kernel refuses
}
