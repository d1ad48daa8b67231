package settings

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"parallax/internal/lazy"
	"parallax/internal/secret"
)

// A matcher finds the roles of keys. It compiles nothing for a tool that the user has not set up.
type matcher struct {
	keys     map[role]string
	compiled [plain]*regexp.Regexp
}

func (m *matcher) match(key string) (_ role, name string) {
	for meaning := range plain {
		if m.keys[meaning] == "" {
			continue
		} else if m.compiled[meaning] == nil {
			m.compiled[meaning] = regexp.MustCompile(`(?i)^(?:` + m.keys[meaning] + `)$`)
		}
		if groups := m.compiled[meaning].FindStringSubmatch(key); groups != nil {
			return meaning, cmp.Or(groups[1:]...)
		}
	}
	return plain, ""
}

// A source is a file, or the environment, while it is edited.
type source struct {
	*reader
	file    File
	format  format
	depth   int // of includes
	trusted bool

	withheld bool // a secret was taken out
	altered  bool // anything was
}

func (s *source) rewrite(text string) (string, error) {
	if s.tool.keys[included] != "" && strings.Contains(text, "gitdir") {
		text = s.anchorConditions(text)
	}
	return s.format(text, func(e entry) (string, bool) {
		value, keep := s.edit(e)
		s.altered = s.altered || value != e.value || !keep && e.value != ""
		return value, keep
	})
}

// anchorConditions spells out the folders that git's conditions start from, since the copy lies
// elsewhere and the session's home is another. Git takes both without their symlinks.
func (s *source) anchorConditions(text string) string {
	home, _ := filepath.EvalSymlinks(s.Home)
	file, _ := filepath.EvalSymlinks(s.file.Path)
	for start, dir := range map[string]string{"~/": cmp.Or(home, s.Home), "./": filepath.Dir(cmp.Or(file, s.file.Path))} {
		text = strings.NewReplacer("gitdir:"+start, "gitdir:"+dir+"/", "gitdir/i:"+start, "gitdir/i:"+dir+"/").Replace(text)
	}
	return text
}

func (s *source) edit(e entry) (value string, keep bool) {
	meaning, name := s.match(e.key)
	if s.trusted && !s.file.above {
		s.note(meaning, name, e)
	}
	switch meaning {
	case omitted, proxyURL, proxyPart, noProxy:
		s.withheld = s.withheld || isSecret(e) || withoutLogins(e.value) != e.value
		return "", false
	case included:
		return s.include(e.value), true
	case password, base64Password, bearer, rawToken, basic, pair, headerValue, otherSecret:
		return s.withhold(e)
	case user: // npm fails on one without its password
		return e.value, !s.omits
	case plain:
		if !e.computed && isSecret(e) {
			return s.withhold(e)
		}
	}
	return e.value, true
}

func (s *source) withhold(e entry) (value string, keep bool) {
	name, isReference := onlyReference(e.value)
	if e.value == "" || isReference && s.Passed(name) {
		return e.value, true
	}
	s.withheld = s.withheld || !isReference
	return secret.Withheld, !s.omits
}

// note keeps what the proxy has to know of an entry.
func (s *source) note(meaning role, name string, e entry) {
	switch meaning {
	case plain, harmless, omitted, included:
	case authority, namedFile, namedFolder:
		if meaning == authority && strings.Contains(e.value, "-----BEGIN") {
			s.inline, s.Trust = s.inline+e.value+"\n", append(s.Trust, s.trust)
			return
		}
		path := s.absolute(s.expand(e.value), filepath.Dir(s.file.Path))
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() && meaning != namedFolder || !filepath.IsAbs(path) {
			return
		}
		s.Named = append(s.Named, path)
		if meaning == authority {
			s.Authorities, s.Trust = append(s.Authorities, path), append(s.Trust, strings.Fields(s.trust)...)
		}
	default:
		value := s.expand(e.value)
		if s.maven && e.name() == "password" {
			value = s.mavenPassword(value)
		}
		s.found.add(meaning, name, value)
	}
}

// reference is a variable as npm, yarn, Maven or bun spell it.
var reference = lazy.Regexp(`\$\{(?:env\.)?(\w+)(?:\?|:?-([^}]*))?\}|^\$(\w+)$`)

func onlyReference(value string) (name string, is bool) {
	if !strings.HasPrefix(value, "$") {
		return "", false
	}
	groups := reference().FindStringSubmatch(value)
	if groups == nil || groups[0] != value || groups[2] != "" {
		return "", false
	}
	return groups[1] + groups[3], true
}

func (u User) expand(value string) string {
	if !strings.Contains(value, "$") {
		return value
	}
	return reference().ReplaceAllStringFunc(value, func(found string) string {
		groups := reference().FindStringSubmatch(found)
		if groups[3] != "" { // or a password that begins so
			return cmp.Or(u.variable(groups[3]), found)
		}
		return cmp.Or(u.variable(groups[1]), groups[2])
	})
}
