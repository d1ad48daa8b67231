// Package yamlfile reads the YAML that people write. It repairs nothing: a file that
// YAML rejects gets an error with the line, the cause and, where one is usual, the fix.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"parallax/internal/textfile"
)

// Documents returns the documents of a file. An empty file has none.
func Documents(raw []byte) ([]*yaml.Node, error) {
	text := textfile.Decode(raw)
	all, err := parse(text)
	if err == nil {
		return all, nil
	}
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(message, "line ") {
		message = fmt.Sprintf("line %d: %s", lineOf(text, err), message)
	}
	return nil, errors.New(message + hint(message))
}

func parse(text []byte) ([]*yaml.Node, error) {
	var all []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, document)
	}
}

// lineOf finds how many lines it takes to cause an error. YAML names no line for a bad
// character, for an unknown alias, or for anything on the first line.
func lineOf(text []byte, cause error) int {
	lines := slices.Collect(bytes.Lines(text))
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		// With blank lines after it, a broken character at the end fails as it does in the middle.
		_, err := parse(append(bytes.Join(lines[:i+1], nil), "\n\n"...))
		return err != nil && err.Error() == cause.Error()
	})
}

func hint(message string) string {
	says := func(words string) bool { return strings.Contains(message, words) }
	switch {
	case says("anchor") || says("alphabetic or numeric"):
		return "; put a pattern that starts with * in quotes"
	case says("cannot start any token") || says("tab character"):
		return "; indent with spaces, and put other odd characters in quotes"
	case says("mapping values"):
		return `; here and in the line before, put a plain space after the key's colon, and quotes around a value with ": " in it`
	case says("UTF-8") || says("Unicode") || says("control characters"):
		return "; save the file as UTF-8"
	}
	return ""
}
