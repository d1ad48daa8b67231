package inventory

import (
	"path"
	"slices"
	"strings"
)

// origins tells what a tool can make again from what only lies in such a tool's folder.
// In doubt, a file is precious.
type origins struct {
	patterns []string
	imported map[string]bool // precious, though under a regenerable folder
	holding  map[string]bool // directories that something precious has been moved into
	linked   map[string]bool // files with further names, which may be anywhere
}

func newOrigins(patterns []string) origins {
	return origins{patterns, map[string]bool{}, map[string]bool{}, map[string]bool{}}
}

// regenerable returns the outermost folder above path that matches a pattern.
func (o *origins) regenerable(name string) (folder string) {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if o.imported[name[:end]] {
			return ""
		}
		base := path.Base(name[:end])
		if end < len(name) && slices.ContainsFunc(o.patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, base) // a bad pattern matches nothing
			return matches
		}) {
			folder = name[:end]
		}
	}
	return folder
}

// arrive notes that something precious is now at name. For a directory, inside is a path below it.
func (o *origins) arrive(name, inside string) {
	if o.regenerable(name+inside) != "" {
		o.imported[name] = true
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		o.holding[dir] = true
	}
}

// share notes that two names lead to one file.
func (o *origins) share(name, other string) {
	if o.regenerable(name) == "" {
		o.arrive(other, "")
	}
}

func (o *origins) noteLinks(name string, links uint64) {
	if delete(o.linked, name); links > 1 {
		o.linked[name] = true
	}
}

func (o *origins) removeDir(name string) {
	delete(o.imported, name)
	delete(o.holding, name)
}
