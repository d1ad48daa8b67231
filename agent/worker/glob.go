package worker

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// parseGlob returns a test of a path's last name. Braces hold alternatives, as in a shell.
func parseGlob(glob string) (matches func(path string) bool, _ error) {
	const most = 256
	errGlob := errors.New("the glob must be a pattern for a file's name, such as *.go or *.{c,h}; give the directory as the path")
	var patterns []string
	for left := []string{cmp.Or(strings.TrimPrefix(glob, "**/"), "*")}; len(left) > 0; left = left[1:] {
		open := strings.LastIndexByte(left[0], '{')
		if open < 0 {
			if _, err := filepath.Match(left[0], ""); err != nil || strings.ContainsAny(left[0], "/}") {
				return nil, errGlob
			}
			patterns = append(patterns, left[0])
			continue
		}
		choices, rest, closed := strings.Cut(left[0][open+1:], "}")
		if !closed || len(left) > most {
			return nil, errGlob
		}
		for choice := range strings.SplitSeq(choices, ",") {
			left = append(left, left[0][:open]+choice+rest)
		}
	}
	return func(path string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := filepath.Match(pattern, filepath.Base(path))
			return matched
		})
	}, nil
}
