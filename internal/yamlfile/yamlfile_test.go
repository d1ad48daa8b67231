package yamlfile

import (
	"strings"
	"testing"
)

func TestAnErrorHasItsLineCauseAndFix(t *testing.T) {
	for text, want := range map[string][3]string{
		"a: b: c\nd: e\n":                   {"line 1: ", "mapping values", "quotes around a value"},
		"a:\u00a0b\nc: d\n":                 {"line 2: ", "mapping values", "a plain space"},
		"a:\n\tb: c\n":                      {"line 2: ", "cannot start any token", "indent with spaces"},
		"a:\n  - b\n  - *_c\n  - d\ne: f\n": {"line 3: ", "unknown anchor", "in quotes"},
		"a: [\n  b,\n  *c,\n  d\n]\n":       {"line 3: ", "unknown anchor", "in quotes"},
		"a: b\r\n# R\xe9glages\r\nc: d\r\n": {"line 2: ", "UTF-8", "save the file as UTF-8"},
		"a: b\nc: caf\xe9\nd: e\nf: g\n":    {"line 2: ", "UTF-8", "save the file as UTF-8"},
		"# a\n# b\n# \x07":                  {"line 3: ", "control characters", ""},
		"\xff\xfe#\x00\n\x00*\x00a\x00":     {"line 2: ", "unknown anchor", ""},
	} {
		_, err := Documents([]byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want[0]) || !strings.Contains(err.Error(), want[1]) || !strings.Contains(err.Error(), want[2]) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
