// Package glob owns patterns over paths. A path may hold wildcards too, as the
// words of a command do, and then matches if a file that it could name would.
package glob

import (
	"errors"
	"math/bits"
	"path"
	"strings"
)

// AnyDepth is the name that stands for any number of names.
const AnyDepth = "**"

// A Pattern is a list of names, each in the syntax of path.Match, or AnyDepth.
type Pattern struct {
	names []string
	deep  State // the positions of AnyDepth
	wild  State // the positions that are not plain names
	ends  State // those of them that are a star and a plain ending

	heads    []string // what each name has before its first wildcard or escape
	shortest []string // the shortest name that each matches
}

// A State is the set of positions in a pattern that the names so far lead to.
// Keeping all of them at once makes a match linear in the length of the path.
type State uint64

// New makes a pattern of names.
func New(names []string) (Pattern, error) {
	if len(names) > 62 {
		return Pattern{}, errors.New("it is more than 60 names deep")
	}
	p := Pattern{names: names}
	for i, name := range names {
		if name == AnyDepth {
			p.deep |= 1 << i
		} else if _, err := path.Match(name, ""); err != nil {
			return Pattern{}, errors.New(`it has an unclosed [ or ends in \`)
		}
		if IsWild(name) || strings.Contains(name, `\`) {
			p.wild |= 1 << i
		}
		if end, ok := strings.CutPrefix(name, "*"); ok && !strings.ContainsAny(end, `*?[\`) {
			p.ends |= 1 << i
		}
		p.heads = append(p.heads, name[:strings.IndexAny(name+"*", `*?[\`)])
		p.shortest = append(p.shortest, strings.ReplaceAll(name, "*", ""))
	}
	return p, nil
}

// Split returns the names of a path.
func Split(file string) []string {
	file = strings.Trim(file, "/")
	if file == "" {
		return nil
	}
	return strings.Split(file, "/")
}

// IsWild reports whether a name holds a wildcard.
func IsWild(name string) bool { return strings.ContainsAny(name, "*?[") }

// Start is the state before any name.
func (p *Pattern) Start() State { return p.skipDeep(1) }

func (p *Pattern) skipDeep(s State) State {
	for next := s | (s&p.deep)<<1; next != s; next = s | (s&p.deep)<<1 {
		s = next
	}
	return s
}

// Step returns the state after one more name. Wildcards in the name count if wild is set.
func (p *Pattern) Step(s State, name string, wild bool) State {
	wild = wild && IsWild(name)
	if wild && name == AnyDepth && s != 0 {
		// It leads to any later name of the pattern, but stands for none of them.
		later := (State(1)<<len(p.names) - 1) &^ (s&-s - 1)
		return s | later&^p.deep
	}
	next := s & p.deep
	for rest := s &^ p.deep &^ (1 << len(p.names)); rest != 0; rest &= rest - 1 {
		if i := bits.TrailingZeros64(uint64(rest)); p.matchName(i, name, wild) {
			next |= 2 << i
		}
	}
	return p.skipDeep(next)
}

func (p *Pattern) matchName(i int, name string, wild bool) bool {
	own := p.shortest[i]
	if p.ends&(1<<i) != 0 {
		return strings.HasSuffix(name, own)
	}
	if p.wild&(1<<i) != 0 && strings.HasPrefix(name, p.heads[i]) {
		if matched, _ := path.Match(p.names[i], name); matched {
			return true
		}
	}
	if !wild {
		return own == name
	}
	// Nearly any wildcard could name a file that may lie at any depth, so there it must start like one.
	if i > 0 && p.deep&(1<<(i-1)) != 0 && strings.IndexAny(name, "*?[") < 3 {
		return false
	}
	return Names(name, own)
}

// Names reports whether a shell would expand word to the plain name.
func Names(word, name string) bool {
	if word == name {
		return true
	} else if name == "~" || strings.HasPrefix(name, ".") && !strings.HasPrefix(word, ".") {
		return false
	}
	matched, _ := path.Match(word, name)
	return matched
}

// Walk returns the state after all of names.
func (p *Pattern) Walk(s State, names []string, wild bool) State {
	for i := 0; i < len(names) && s != 0; i++ {
		s = p.Step(s, names[i], wild)
	}
	return s
}

// Matched reports whether the names that led to s match.
func (p *Pattern) Matched(s State) bool { return s&(1<<len(p.names)) != 0 }

// Match reports whether a path matches.
func (p *Pattern) Match(names []string, wild bool) bool {
	return p.Matched(p.Walk(p.Start(), names, wild))
}

// Leads reports whether the pattern spells out the directory that led to s, and goes on beneath it.
func (p *Pattern) Leads(s State) bool {
	spelled := p.deep&-p.deep - 1 // the positions before the first AnyDepth
	return s&spelled != 0
}

// Braces expands each {a,b} in a pattern, and fails if that makes more than limit patterns.
func Braces(pattern string, limit int) ([]string, error) {
	var done []string
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		next := todo[0]
		end := strings.IndexByte(next, '}')
		start := strings.LastIndexByte(next[:max(end, 0)], '{')
		if start < 0 {
			done = append(done, next)
			continue
		}
		for choice := range strings.SplitSeq(next[start+1:end], ",") {
			todo = append(todo, next[:start]+choice+next[end+1:])
			if len(done)+len(todo)-1 > limit {
				return nil, errors.New("its braces make too many patterns")
			}
		}
	}
	return done, nil
}
