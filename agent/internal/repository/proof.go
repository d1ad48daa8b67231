package repository

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// What git says of history is only a hint, since it believes forged objects. A claim counts once
// hashes lead to it from a tip of the user's.

// barredPrefix marks a commit in the ledger whose ancestry a session has kept from being seen. No proof leads through it.
const barredPrefix = "barred "

// walk visits what the tips reach, the newest first, until visit returns false.
func (r *objectReader) walk(tips []string, made map[string]bool, visit func(id string, o object) bool) {
	type step struct {
		id string
		object
		time int64
	}
	var waiting []step // the newest last
	seen := map[string]bool{}
	add := func(ids []string) {
		ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
			passed := seen[id] || made[barredPrefix+id]
			seen[id] = true
			return passed
		})
		r.each(ids, func(id string, o object) {
			next := step{id, o, o.time()}
			at, _ := slices.BinarySearchFunc(waiting, next, func(a, b step) int { return cmp.Compare(a.time, b.time) })
			waiting = slices.Insert(waiting, at, next)
		})
	}
	for add(tips); len(waiting) > 0; {
		next := waiting[len(waiting)-1]
		if waiting = waiting[:len(waiting)-1]; !visit(next.id, next.object) {
			return
		}
		add(next.links())
	}
}

// blobAt returns the id that a commit has for a path, or "".
func (r *objectReader) blobAt(commit object, path string) (id string) {
	if trees := commit.headers("tree"); len(trees) > 0 {
		id = trees[0]
	}
	for name := range strings.SplitSeq(path, "/") {
		if !isID(id) {
			return ""
		}
		id = r.read(id).entry(name, len(id)/2)
	}
	return id
}

// unaccounted checks git's list of the commits that are new since the old tips. It returns where the
// history of the new tips leaves that list for something that the old ones do not provably reach.
func (r *objectReader) unaccounted(listed, tips, old []string, made map[string]bool) []string {
	isListed, seen, edges := setOf(listed), map[string]bool{}, map[string]bool{}
	for next := slices.Concat(listed, tips); len(next) > 0; {
		asked := slices.DeleteFunc(next, func(id string) bool {
			passed := seen[id]
			seen[id] = true
			return passed
		})
		next = nil
		r.each(asked, func(id string, o object) {
			if o.kind == "tag" || o.kind == "commit" && isListed[id] {
				next = append(next, o.links()...)
			} else if o.kind == "commit" || o.kind == "" {
				edges[id] = true
			}
		})
	}
	for _, tip := range old {
		delete(edges, tip)
	}
	if len(edges) > 0 {
		r.walk(old, made, func(id string, _ object) bool {
			delete(edges, id)
			return len(edges) > 0
		})
	}
	return slices.Sorted(maps.Keys(edges))
}

func setOf(words []string) map[string]bool {
	set := map[string]bool{}
	for _, word := range words {
		set[word] = true
	}
	return set
}
