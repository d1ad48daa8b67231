package shield

import (
	"os"
	"strings"
	"testing"
)

func examples(t testing.TB, name string) (list []string) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			list = append(list, strings.ReplaceAll(strings.TrimSuffix(line, "\n"), `\n`, "\n"))
		}
	}
	return list
}

func TestOrdinaryWorkIsAllowed(t *testing.T) {
	expect(t, newShield(t, "", Options{}), "allow", examples(t, "ordinary.txt")...)
}

// Each must be stopped for what it does, and not because Shield could not read it.
func TestHarmIsSeenThroughItsSpelling(t *testing.T) {
	s := newShield(t, "", Options{})
	for _, example := range examples(t, "harmful.txt") {
		v := judge(t, s, example)
		if v.Decision == Allow || strings.Contains(v.Rule, "unknown") || v.Rule == "unparsed" || v.Rule == "too-large" {
			t.Errorf("%q: got %s %s", example, v.Decision, v.Rule)
		}
	}
}
