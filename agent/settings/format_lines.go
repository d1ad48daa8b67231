package settings

import (
	"strconv"
	"strings"
)

// A dialect is one of the formats that have an entry on each line.
type dialect struct {
	comments   string // the characters that begin one
	separators string // those that end a key
	indented   bool   // a line that is indented further continues the value
	backslash  bool   // so does the line after a backslash
	trailing   bool   // a comment may follow a value
	quoted     bool   // a new value needs quotes
}

var (
	ini        format = dialect{comments: "#;", separators: "=", trailing: true}.rewrite
	pythonINI  format = dialect{comments: "#;", separators: "=:", indented: true}.rewrite
	gitINI     format = dialect{comments: "#;", separators: "=", backslash: true, trailing: true, quoted: true}.rewrite
	properties format = dialect{comments: "#!", separators: "=: \t", backslash: true}.rewrite
	words      format = dialect{comments: "#", separators: "= \t", trailing: true, quoted: true}.rewrite
)

func (d dialect) rewrite(text string, edit editor) (string, error) {
	var out strings.Builder
	section := ""
	for _, line := range d.lines(text) {
		if body := strings.TrimSpace(line); strings.HasPrefix(body, "[") {
			end := indexUnquoted(body, "]")
			section = strings.ReplaceAll(body[1:end], `"`, "")
			out.WriteString("[" + body[1:end] + "]\n")
			line = body[min(end+1, len(body)):] // git allows an entry here
			if d.isComment(line) {
				continue
			}
		}
		out.WriteString(d.rewriteEntry(section, line, edit))
	}
	return out.String(), nil
}

func (d dialect) rewriteEntry(section, line string, edit editor) string {
	if d.trailing {
		line = d.withoutComment(line)
	}
	body := strings.TrimLeft(line, " \t")
	end := indexUnquoted(body, d.separators)
	rest := strings.TrimLeft(body[end:], d.separators+" \t")
	e := entry{key: joinKey(section, unquoted(body[:end])), value: unquoted(strings.ReplaceAll(rest, "\\\n", ""))}
	if d.backslash && !d.quoted {
		e.value = strings.NewReplacer(`\\`, `\`, `\`, "").Replace(e.value)
	}
	value, keep := edit(e)
	switch {
	case !keep:
		return ""
	case value == e.value:
		return line + "\n"
	case d.quoted:
		value = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return line[:len(line)-len(rest)] + value + "\n"
}

// lines joins those that continue another, and leaves out comments and blank ones.
func (d dialect) lines(text string) (all []string) {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	var open []string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		escaped := len(open) > 0 && d.backslash && endsInBackslash(open[len(open)-1])
		if !escaped && d.isComment(line) {
			continue
		}
		deeper := len(open) > 0 && d.indented && indent(line) > indent(open[0]) && !strings.HasPrefix(strings.TrimSpace(open[0]), "[")
		if len(open) > 0 && !escaped && !deeper {
			all, open = append(all, strings.Join(open, "\n")), nil
		}
		open = append(open, line)
	}
	if len(open) > 0 {
		all = append(all, strings.Join(open, "\n"))
	}
	return all
}

func endsInBackslash(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func (d dialect) isComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || strings.IndexByte(d.comments, line[0]) >= 0
}

// withoutComment takes only what follows a space for one, since a value may hold those characters.
func (d dialect) withoutComment(line string) string {
	for at := 0; at < len(line); at++ {
		at += indexUnquoted(line[at:], d.comments)
		if 0 < at && at < len(line) && (line[at-1] == ' ' || line[at-1] == '\t') {
			return strings.TrimRight(line[:at], " \t")
		}
	}
	return line
}

// indexUnquoted finds the first of the characters outside double quotes, or else the end.
func indexUnquoted(text, characters string) int {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(characters, text[i]) >= 0:
			return i
		}
	}
	return len(text)
}

func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if len(text) < 2 || text[0] != text[len(text)-1] || text[0] != '"' && text[0] != '\'' {
		return text
	} else if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return text[1 : len(text)-1]
}

// netrc is never shown to a session: a tool would send a false password where none is needed.
func netrc(text string, edit editor) (string, error) {
	machine, word := "", ""
	for rest := text; ; {
		word, rest = nextWord(rest)
		switch word {
		case "":
			return "", nil
		case "machine":
			machine, rest = nextWord(rest)
		case "default":
			machine = ""
		case "login", "password", "account":
			e := entry{key: joinKey(machine, word)}
			if e.value, rest = nextWord(rest); machine != "" {
				edit(e)
			}
		case "macdef":
			_, rest, _ = strings.Cut(strings.ReplaceAll(rest, "\r", ""), "\n\n")
		default:
			if word[0] == '#' {
				_, rest, _ = strings.Cut(rest, "\n")
			}
		}
	}
}

func nextWord(text string) (word, rest string) {
	const spaces = " \t\r\n"
	text = strings.TrimLeft(text, spaces)
	end := indexUnquoted(text, spaces)
	return unquoted(text[:end]), text[end:]
}
