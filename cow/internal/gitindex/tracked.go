package gitindex

import (
	"path"
	"slices"
	"strings"
)

// Tracked is the paths in an index, in order.
type Tracked []string

// Paths lists what an index file tracks. It is not ok if the file does not parse.
// It takes read as SameEntries does.
func Paths(data []byte, read func(name string) []byte) (paths Tracked, ok bool) {
	x := parse(data)
	if x == nil || !x.join(read) {
		return nil, false
	}
	paths = slices.Grow(paths, len(x.entries))
	for _, e := range x.entries {
		paths = append(paths, strings.TrimSuffix(e.path, "/")) // a sparse index has whole directories
	}
	slices.Sort(paths)
	return paths, true
}

// Touches reports whether name is tracked, holds something that is, or lies in a
// directory that is tracked as a whole, as a submodule is.
func (t Tracked) Touches(name string) bool {
	below, _ := slices.BinarySearch(t, name+"/")
	if below < len(t) && strings.HasPrefix(t[below], name+"/") {
		return true
	}
	for ; name != "."; name = path.Dir(name) {
		if _, found := slices.BinarySearch(t, name); found {
			return true
		}
	}
	return false
}
