package config

import (
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// FuzzEncodings checks that a file means the same however an editor has saved it.
func FuzzEncodings(f *testing.F) {
	f.Add(string(Template()))
	f.Add("chronicle:\n  durability: strict\n  max_size: 2GiB # more\n  regenerable: [out, 'a b']\n")
	f.Add("chronicle.min_age: &a 1h\nchronicle: {max_snapshots: *a}\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, invalid := Parse([]byte(text))
		Merge(want, want)
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") || len(text) > maxFileSize/8 {
			return
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), wide} {
			if got, err := Parse([]byte(saved)); (err == nil) != (invalid == nil) || !maps.Equal(got.values, want.values) {
				t.Fatalf("%q sets %v (%v), want %v (%v)", saved, got.values, err, want.values, invalid)
			}
		}
	})
}
