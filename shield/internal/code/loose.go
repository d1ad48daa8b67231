package code

import (
	"slices"
	"strings"

	"parallax/shield/internal/effect"
)

// A string often reaches a call by a way that the reader does not follow: a field, a tuple, a
// dictionary. So what is done to an unknown value is taken to be done to each string that
// looks the part, and that no call is known to get.

type looseEffect struct {
	kind effect.Kind
	tags effect.Tags
}

var systemDirs = []string{"etc", "root", "home", "usr", "var", "bin", "sbin", "lib", "boot", "proc", "sys", "dev", "opt", "srv", "mnt"}

func isSystemPath(s string) bool {
	rest, absolute := strings.CutPrefix(s, "/")
	top, _, _ := strings.Cut(rest, "/")
	return (absolute && slices.Contains(systemDirs, top) || strings.HasPrefix(s, "~/")) && !strings.ContainsAny(s, " \n:")
}

func (r *reader) noteLoose(kind effect.Kind, tags effect.Tags) {
	if e := (looseEffect{kind, tags}); !slices.Contains(r.loose, e) {
		r.loose = append(r.loose, e)
	}
}

func (r *reader) applyLoose(tokens []token) {
	for _, t := range tokens {
		if t.kind != text && t.kind != template || r.claimed[t.text] {
			continue
		}
		if len(r.loose) > 0 && isSystemPath(t.text) {
			for _, e := range r.loose {
				r.File(e.kind, t.text, e.tags)
			}
		}
		if r.evaluates && (strings.Contains(t.text, "__import__(") || strings.Contains(t.text, "os.system(") || strings.Contains(t.text, "require(")) {
			r.eval(known(t.text))
		}
	}
}

// claim notes that a call gets a string, and does no more with it than the reader knows.
func (r *reader) claim(values ...value) {
	for _, v := range values {
		if !r.dryRun && isSystemPath(v.Text) {
			r.claimed[v.Text] = true
		}
	}
}
