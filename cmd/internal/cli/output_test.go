package cli

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

// A reader gets the name back by one rule: if it starts with a double quote, unquote it.
func TestPathsCanBeReadBack(t *testing.T) {
	for _, name := range []string{"plain", "a b", `a\nb`, "a\nb", `"a\nb"`, `"`, "\xff", `\xff`, "é\x1b"} {
		var inJSON string
		encoded, err := json.Marshal(path(name))
		if err == nil {
			err = json.Unmarshal(encoded, &inJSON)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, shown := range []string{path(name).String(), inJSON} {
			got := shown
			if strings.HasPrefix(shown, `"`) {
				got, err = strconv.Unquote(shown)
			}
			if err != nil || got != name {
				t.Errorf("%+q is shown as %+q, which reads as %+q (%v)", name, shown, got, err)
			}
		}
	}
}
