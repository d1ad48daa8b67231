package guarded

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Only the forms that git itself writes are understood. Any other line counts as a
// risk, so that nothing depends on reading odd ones the way git does.
var patterns = sync.OnceValue(func() (p struct{ header, entry, programKey *regexp.Regexp }) {
	p.header = regexp.MustCompile(`^\[([A-Za-z0-9-]+)( "[^"\\\x00-\x1f]*")?\]$`)
	p.entry = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)[ \t]*(?:=([^\x00-\x08\x0a-\x1f]*))?$`)
	p.programKey = regexp.MustCompile(`(cmd|command|program|helper|hooks?|hookspath|editor|pager|driver|tool|filter|textconv|external|askpass|` +
		`fsmonitor|gitproxy|uploadpack|receivepack|templatedir|tunnel|httpd|smtpserver|browser|viewer)$|^(vcs|clean|smudge|process|exec)$`)
	return p
})

// In these sections, any key may run a program, or read a file that does.
var riskySections = []string{
	"alias", "pager", "include", "includeif", "filter", "hook", "protocol", "difftool", "mergetool", "guitool", "browser", "man", "instaweb",
}

// risks returns the entries of a git config that could run a program, each with its section.
func risks(text string) (found []string) {
	p := patterns()
	header, section, continued := "", "", ""
	for line := range strings.Lines(text) {
		line = strings.Trim(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), " \t")
		if continued != "" || strings.HasSuffix(line, `\`) {
			continued += line + "\n"
			found = append(found, header+continued)
			if !strings.HasSuffix(line, `\`) {
				continued = ""
			}
		} else if match := p.header.FindStringSubmatch(line); match != nil {
			header, section = line, strings.ToLower(match[1])
		} else if strings.HasPrefix(line, "[") {
			header, section = line, riskySections[0] // whatever it is, all in it counts
			found = append(found, line)
		} else if line != "" && line[0] != '#' && line[0] != ';' {
			if entry := p.entry.FindStringSubmatch(line); entry == nil || runs(section, header, strings.ToLower(entry[1]), entry[2]) {
				found = append(found, header+line)
			}
		}
	}
	return found
}

func runs(section, header, key, value string) bool {
	switch {
	case section == "submodule" && key == "update":
		return strings.Contains(value, "!")
	case section == "lfs":
		return strings.Contains(strings.ToLower(header), `"customtransfer`) || strings.Contains(strings.ToLower(header), `"extension`)
	case key == "partialclonefilter":
		return false
	}
	return slices.Contains(riskySections, section) || patterns().programKey.MatchString(key)
}
