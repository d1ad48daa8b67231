package gitdir

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A Config is a file of settings, as git-config(1) describes it. It keeps the text as it
// is, comments included, which no library at hand does.
type Config []item

// An item is the header of a section, a setting, or what lies between those.
type item struct {
	section string // such as "remote.origin"
	header  bool
	key     string // such as "remote.origin.url"
	value   string // as it is written
	text    string
}

var configSyntax = sync.OnceValue(func() *regexp.Regexp {
	const (
		end     = `[ \t\r]*(?:[#;].*)?(?:\n|\z)`
		header  = `[ \t]*\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\](?:` + end + `)?`
		escape  = `\\\r?(?s:.)`
		value   = `(?:[^"\\\n#;]|` + escape + `|"(?:[^"\\\n]|` + escape + `)*")*`
		setting = `[ \t]*([a-zA-Z][a-zA-Z0-9-]*)[ \t]*(=` + value + `)?` + end
	)
	return regexp.MustCompile(`\A(?:` + header + `|` + setting + `|\x{feff}|` + end + `)`)
})

// ParseConfig is not ok for a text that git would refuse.
func ParseConfig(data []byte) (config Config, ok bool) {
	section := ""
	for text := string(data); text != ""; {
		match := configSyntax().FindStringSubmatch(text)
		if match == nil || match[0] == "" {
			return nil, false
		}
		it := item{text: match[0], header: match[1] != ""}
		if it.header {
			section = strings.TrimSuffix(strings.ToLower(match[1])+"."+match[2], ".")
		}
		if match[3] != "" {
			it.key, it.value = section+"."+strings.ToLower(match[3]), strings.TrimSpace(match[4])
		}
		if match[4] != "" {
			it.value = "=" + strings.TrimSpace(match[4][1:])
		}
		it.section = section
		config, text = append(config, it), text[len(it.text):]
	}
	return config, true
}

// Bytes returns the file.
func (c Config) Bytes() (text []byte) {
	for i, it := range c {
		// Only a header may have more on its line.
		if i > 0 && !strings.HasSuffix(c[i-1].text, "\n") && c[i-1].text != "\ufeff" && (!c[i-1].header || strings.ContainsAny(c[i-1].text, "#;")) {
			text = append(text, '\n')
		}
		text = append(text, it.text...)
	}
	return text
}

func (c Config) settings(key string) (items []item) {
	for _, it := range c {
		if it.key == key {
			items = append(items, it)
		}
	}
	return items
}

// Values returns those of a key as they are written, each with its equals sign if it has one.
func (c Config) Values(key string) []string { return valuesOf(c.settings(key)) }

func valuesOf(items []item) (values []string) {
	for _, it := range items {
		values = append(values, it.value)
	}
	return values
}

func (c Config) byKey() map[string][]string {
	values := map[string][]string{}
	for _, it := range c {
		if it.key != "" {
			values[it.key] = append(values[it.key], it.value)
		}
	}
	return values
}

// Changed lists the keys that have other values in later, in the order of the files.
func (c Config) Changed(later Config) (keys []string) {
	was, is, listed := c.byKey(), later.byKey(), map[string]bool{}
	for _, it := range slices.Concat(c, later) {
		if !listed[it.key] && !slices.Equal(was[it.key], is[it.key]) {
			keys, listed[it.key] = append(keys, it.key), true
		}
	}
	return keys
}

// Revert takes the change of a key from before to after out of c. It is not ok if that
// overrides a later change. A key with several values goes back value by value.
func (c Config) Revert(key string, before, after Config) (_ Config, ok bool) {
	old, made, present := before.settings(key), after.settings(key), c.settings(key)
	switch {
	case slices.Equal(valuesOf(present), valuesOf(old)):
		return c, true
	case slices.Equal(valuesOf(present), valuesOf(made)):
		return c.with(key, old, before), true
	case max(len(old), len(made), len(present)) == 1:
		return c.with(key, old, before), false
	}
	kept := without(present, without(made, old))
	lost := without(without(old, made), kept)
	return c.with(key, refill(kept, old, lost, func(it item) string { return it.value }), before), true
}

func without(items, others []item) []item {
	values := valuesOf(others)
	return slices.DeleteFunc(slices.Clone(items), func(it item) bool { return slices.Contains(values, it.value) })
}

// with returns c with other settings for a key. The header of their section comes and goes with them, as in model.
func (c Config) with(key string, settings []item, model Config) Config {
	section := key[:strings.LastIndexByte(key, '.')]
	isHeader := func(it item) bool { return it.header && it.section == section }
	isKey := func(it item) bool { return it.key == key }
	at := slices.IndexFunc(c, isKey)
	c = slices.DeleteFunc(slices.Clone(c), isKey)
	if len(settings) == 0 {
		used := slices.ContainsFunc(c, func(it item) bool { return it.key != "" && it.section == section })
		if used || slices.ContainsFunc(model, isHeader) {
			return c
		}
		return slices.DeleteFunc(c, isHeader)
	}
	if at < 0 {
		at = c.endOf(section)
	}
	if at >= 0 {
		return slices.Insert(c, at, settings...)
	}
	if header := slices.IndexFunc(model, isHeader); header >= 0 {
		return slices.Concat(c, model[header:header+1], settings)
	}
	return slices.Concat(settings, c) // they were ahead of all sections
}

// endOf returns the place after the last setting of a section, or -1.
func (c Config) endOf(section string) int {
	for i, it := range slices.Backward(c) {
		if it.section == section && (it.header || it.key != "") {
			return i + 1
		}
	}
	return -1
}

// Value returns the last value of a key, as git reads it.
func (c Config) Value(key string) string {
	settings := c.settings(key)
	if len(settings) == 0 {
		return ""
	}
	return unquote(settings[len(settings)-1].value)
}

func unquote(value string) string {
	if value == "" {
		return "true"
	}
	return strings.NewReplacer("\\\r\n", "", "\\\n", "", `\\`, `\`, `\"`, `"`, `\n`, "\n", `\t`, "\t", `\b`, "\b", `"`, "").Replace(value[1:])
}

// Only returns a file of the settings that pass a test. It is written anew in the plainest form,
// and without control characters, so that git cannot read anything else into it.
func (c Config) Only(passes func(key, value string) bool) []byte {
	text, section := []byte{}, ""
	for _, it := range c {
		value := unquote(it.value)
		if it.key == "" || it.section == "" || strings.ContainsFunc(it.key+value, unicode.IsControl) || !passes(it.key, value) {
			continue
		}
		if it.section != section {
			section = it.section
			if name, sub, found := strings.Cut(section, "."); found {
				text = fmt.Appendf(text, "[%s \"%s\"]\n", name, sub)
			} else {
				text = fmt.Appendf(text, "[%s]\n", name)
			}
		}
		text = fmt.Appendf(text, "\t%s = \"%s\"\n", it.key[len(section)+1:], strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value))
	}
	return text
}

// ShowKey hides the middle of a key if that is a URL, which may hold a password.
func ShowKey(key string) string {
	first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
	if strings.ContainsAny(key, ":@") && first < last {
		return key[:first] + ".*" + key[last:]
	}
	return key
}
