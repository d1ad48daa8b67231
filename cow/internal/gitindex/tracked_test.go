package gitindex

import "testing"

func TestTouches(t *testing.T) {
	tracked := Tracked{"module", "src-old/a", "src/deep/b"}
	for name, want := range map[string]bool{
		"src/deep/b": true, "src": true, "src/deep": true, "module/inside": true,
		"src/deep/c": false, "src/de": false, "modules": false, "zero": false,
	} {
		if got := tracked.Touches(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
