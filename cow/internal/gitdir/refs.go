package gitdir

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitgraph"
)

// Names, and the beginnings of names, that git gives a meaning.
const (
	Branches   = "refs/heads/"
	Tags       = "refs/tags/"
	Remotes    = "refs/remotes/"
	Stash      = "refs/stash"
	PackedRefs = "packed-refs"
)

// Refs has the value of each ref: an id, "ref: " and the name of another, or whatever a broken one holds.
type Refs map[string]string

// Target returns the ref that a symbolic value names, or "".
func Target(value string) string {
	target, symbolic := strings.CutPrefix(value, "ref:")
	if !symbolic {
		return ""
	}
	return strings.TrimSpace(target)
}

// IsHead reports the HEAD of a checkout.
func IsHead(name string) bool {
	_, rest := CheckoutOf(name)
	return rest == "HEAD"
}

// Resolve returns the id that a value leads to, or "".
func (refs Refs) Resolve(value string) string {
	const maxDepth = 5 // as in git
	for range maxDepth {
		if gitgraph.IsID(value) {
			return value
		}
		value = refs[Target(value)]
	}
	return ""
}

// Head returns the commit that a checkout is at, or "".
func (refs Refs) Head(checkout string) string { return refs.Resolve(refs[checkout+"HEAD"]) }

// Changed lists the refs that have another value in later, in order.
func (refs Refs) Changed(later Refs) (names []string) {
	for name, value := range refs {
		if later[name] != value {
			names = append(names, name)
		}
	}
	for name := range later {
		if refs[name] == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Set deletes a ref if value is empty.
func (refs Refs) Set(name, value string) {
	refs[name] = value
	if value == "" {
		delete(refs, name)
	}
}

// Obstacle returns a ref beside which git allows none of this name, as one would be the other's folder.
func (refs Refs) Obstacle(name string) (obstacle string) {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if refs[dir] != "" {
			return dir
		}
	}
	prefix := name + "/"
	for other := range refs {
		if strings.HasPrefix(other, prefix) {
			obstacle = max(obstacle, other)
		}
	}
	return obstacle
}

// Tips lists the ids that refs and the entries of a stash name, each once.
func Tips(refs Refs, stash Log) []string {
	ids := slices.Collect(maps.Values(refs))
	for _, entry := range stash {
		ids = append(ids, entry.New)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return !gitgraph.IsID(id) })
}

// Refs returns those of all checkouts. The caller must not change them.
func (r *Repo) Refs() Refs {
	if r.refs != nil {
		return r.refs
	}
	refs, ok := parsePacked(r.Text(PackedRefs))
	if !ok || r.Has("reftable") {
		r.fail(ErrFormat)
		r.refs = Refs{}
		return r.refs
	}
	r.refs = refs
	for _, checkout := range r.Checkouts() {
		r.readLoose(checkout + "HEAD")
		r.readLoose(checkout + "refs")
	}
	return r.refs
}

func (r *Repo) readLoose(name string) {
	const maxLength = 4096 // and an end to a moment that has a folder inside itself
	switch {
	case len(name) > maxLength:
		r.fail(ErrFormat)
	case r.IsDir(name):
		for _, base := range r.List(name) {
			r.readLoose(name + "/" + base)
		}
	case r.Has(name) && isRefName(name):
		r.refs[name] = cmp.Or(strings.TrimSpace(string(r.Text(name))), "broken")
	}
}

// isRefName is as strict as it takes for a name to be a path that stays in its folder.
func isRefName(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") || strings.ContainsRune(part, 0)
	})
}

// IsValid reports whether git would make a ref of this name, as git-check-ref-format(1) tells.
func IsValid(name string) bool {
	forbidden := func(r rune) bool { return r <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", r) }
	return isRefName(name) && !strings.ContainsFunc(name, forbidden) &&
		!strings.Contains(name, "..") && !strings.Contains(name, "@{") && !strings.HasSuffix(name, ".")
}

// Title names a ref in a sentence.
func Title(ref string) string {
	checkout, rest := CheckoutOf(ref)
	switch {
	case checkout != "":
		return rest + " of worktree " + path.Base(checkout)
	case strings.HasPrefix(ref, Branches):
		return "branch " + Short(ref)
	case strings.HasPrefix(ref, Tags):
		return "tag " + Short(ref)
	}
	return ref
}

func parsePacked(text []byte) (refs Refs, ok bool) {
	refs = Refs{}
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' || line[0] == '^' {
			continue
		}
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !gitgraph.IsID(id) || !strings.HasPrefix(name, "refs/") || !isRefName(name) {
			return nil, false
		}
		refs[name] = id
	}
	return refs, true
}

// Unpack returns a packed-refs file without some refs.
func Unpack(text []byte, gone func(name string) bool) (rest []byte) {
	dropping := false
	for line := range bytes.Lines(text) {
		if line[0] != '^' { // which says what the tag above leads to
			_, name, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), " ")
			dropping = line[0] != '#' && gone(name)
		}
		if !dropping {
			rest = append(rest, line...)
		}
	}
	return rest
}

// Short returns a ref's name, or an id, as git shows it.
func Short(name string) string {
	if gitgraph.IsID(name) {
		return name[:7]
	}
	for _, prefix := range []string{Branches, Tags, Remotes} {
		if short, found := strings.CutPrefix(name, prefix); found {
			return short
		}
	}
	return name
}
