// Package pathspec owns the selection of paths by git's pathspecs, as gitglossary(7) defines them.
// It knows the magic words top, literal, glob, icase and exclude.
package pathspec

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// ErrBad reports a pathspec that cannot be read.
var ErrBad = errors.New("it is not a pathspec")

// MaxLength is the length of the longest pathspec, in bytes.
const MaxLength = 64 << 10

// A Spec is one pathspec.
type Spec struct {
	Pattern                         string
	Top, Literal, Glob, Fold, Avoid bool // its magic: top, literal, glob, icase and exclude
}

// Read separates a pathspec from its magic.
func Read(text string) (s Spec, _ error) {
	rest, magic := strings.CutPrefix(text, ":")
	switch {
	case text == "" || len(text) > MaxLength:
		return s, fmt.Errorf("%.80q: %w, which has from 1 to %d bytes", text, ErrBad, MaxLength)
	case !magic:
		return Spec{Pattern: text}, nil
	case !strings.HasPrefix(rest, "("):
		pattern := strings.TrimLeft(rest, "/!^")
		signs := rest[:len(rest)-len(pattern)]
		return Spec{Pattern: strings.TrimPrefix(pattern, ":"), Top: strings.Contains(signs, "/"), Avoid: strings.ContainsAny(signs, "!^")}, nil
	}
	list, pattern, closed := strings.Cut(rest[1:], ")")
	if !closed {
		return s, fmt.Errorf("%q: %w, as its magic lacks a closing parenthesis", text, ErrBad)
	}
	s.Pattern = pattern
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		i := slices.Index(words, word)
		if i < 0 {
			return s, fmt.Errorf("%q: %w, as %q is none of %s", text, ErrBad, word, strings.Join(words, ", "))
		}
		*s.magic()[i] = true
	}
	if s.Literal && s.Glob {
		return s, fmt.Errorf("%q: %w, as it cannot be both literal and a glob", text, ErrBad)
	}
	return s, nil
}

var words = []string{"top", "literal", "glob", "icase", "exclude"}

func (s *Spec) magic() []*bool { return []*bool{&s.Top, &s.Literal, &s.Glob, &s.Fold, &s.Avoid} }

// String gives a text that Read turns into s again.
func (s Spec) String() string {
	var used []string
	for i, set := range s.magic() {
		if *set {
			used = append(used, words[i])
		}
	}
	if len(used) == 0 && s.Pattern != "" && !strings.HasPrefix(s.Pattern, ":") {
		return s.Pattern
	}
	return ":(" + strings.Join(used, ",") + ")" + s.Pattern
}

// IsPattern reports whether s has wildcards.
func (s Spec) IsPattern() bool { return !s.Literal && strings.ContainsAny(s.Pattern, wildcards) }

// Below returns s, which was typed in a directory of the workspace, as it reads at the top.
func (s Spec) Below(dir string) Spec {
	switch {
	case s.Top:
		dir = "."
	case s.IsPattern():
		dir = escape(dir)
	case strings.ContainsAny(dir, wildcards):
		s.Literal, s.Glob = true, false
	}
	s.Pattern, s.Top = clean(dir+"/"+s.Pattern), false
	return s
}

// Exactly returns the pathspec for one path and all below it, whatever characters it has.
func Exactly(path string) string {
	return Spec{Pattern: path, Literal: strings.ContainsAny(path, wildcards)}.String()
}

// Containing returns the pathspec for the paths that have a text in them, in any letter case.
func Containing(text string) string {
	return Spec{Pattern: "*" + escape(text) + "*", Fold: true}.String()
}

// clean keeps a final slash, with which a pattern matches less.
func clean(pattern string) string {
	if cleaned := path.Clean(pattern); cleaned == "." || !strings.HasSuffix(pattern, "/") {
		return cleaned
	}
	return path.Clean(pattern) + "/"
}

// A Term is one pathspec of a set.
type Term struct {
	Spec
	Text string // as it was given

	name    string
	pattern *regexp.Regexp // nil if name says all
}

// Matches reports whether a path is the term's, lies below it, or fits its wildcards.
func (t *Term) Matches(path string) bool {
	if t.name == "." {
		return true
	}
	if n := len(t.name); len(path) == n || len(path) > n && path[n] == '/' {
		if path[:n] == t.name || t.Fold && strings.EqualFold(path[:n], t.name) {
			return true
		}
	}
	return t.pattern != nil && t.pattern.MatchString(bytewise(path))
}

// IsPath reports whether the term stands for its Root, and all below that.
func (t *Term) IsPath() bool { return t.pattern == nil && !t.Fold }

// Root returns a path at or below which lies all that the term matches.
func (t *Term) Root() string {
	switch {
	case t.Fold:
		return "."
	case t.pattern == nil:
		return t.name
	}
	return path.Dir(t.name[:strings.IndexAny(t.name, wildcards)] + "x")
}

// A Set is the paths that match one of its Wanted terms, or any if it has none, and none of the Avoided.
// The zero value is every path. Paths are clean, and relative to the workspace.
type Set struct{ Wanted, Avoided []Term }

// Parse takes pathspecs that are relative to the workspace.
func Parse(texts []string) (set Set, _ error) {
	for _, text := range texts {
		s, err := Read(text)
		if err != nil {
			return Set{}, err
		}
		t := Term{Spec: s, Text: text, name: path.Clean(s.Pattern)}
		if s.IsPattern() {
			t.pattern = compile(clean(s.Pattern), s.Glob, s.Fold)
		}
		if s.Avoid {
			set.Avoided = append(set.Avoided, t)
		} else {
			set.Wanted = append(set.Wanted, t)
		}
	}
	return set, nil
}

// Paths returns the set of some paths, and all below them.
func Paths(paths ...string) (set Set) {
	for _, p := range paths {
		set.Wanted = append(set.Wanted, Term{Spec: Spec{Pattern: p, Literal: true}, Text: p, name: p})
	}
	return set
}

// Has reports whether a path is in the set.
func (s Set) Has(path string) bool {
	return (len(s.Wanted) == 0 || anyMatches(s.Wanted, path)) && !anyMatches(s.Avoided, path)
}

func anyMatches(terms []Term, path string) bool {
	for i := range terms {
		if terms[i].Matches(path) {
			return true
		}
	}
	return false
}

// MayHaveBelow reports whether wildcards or another letter case could put a path below dir in the set.
func (s Set) MayHaveBelow(dir string) bool {
	return !anyMatches(s.Avoided, dir) && slices.ContainsFunc(s.Wanted, func(t Term) bool {
		return !t.IsPath() && (fspath.Within(dir, t.Root()) || fspath.Within(t.Root(), dir))
	})
}

// IsAll reports whether the set is plainly every path.
func (s Set) IsAll() bool {
	return len(s.Avoided) == 0 && (len(s.Wanted) == 0 || slices.ContainsFunc(s.Wanted, func(t Term) bool { return t.name == "." }))
}

// IsLiteral reports whether the set is just its Roots, and all below them.
func (s Set) IsLiteral() bool {
	return len(s.Avoided) == 0 && !slices.ContainsFunc(s.Wanted, func(t Term) bool { return !t.IsPath() })
}

// Roots returns paths at or below which lies all of the set. None stands for the whole workspace.
func (s Set) Roots() (roots []string) {
	for _, t := range s.Wanted {
		roots = append(roots, t.Root())
	}
	return roots
}
