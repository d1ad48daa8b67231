package engine

import (
	"runtime/debug"
	"testing"
)

func TestAVersionNamesItsCommit(t *testing.T) {
	stamp := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: modified}}
	}
	for want, got := range map[string]string{
		"devel (commit 0123456789ab)":       describeBuild("", "", stamp("false")),
		"devel (commit 0123456789ab-dirty)": describeBuild("", "", stamp("true")),
		"1.2.0 (commit fedcba987654)":       describeBuild("1.2.0", "fedcba987654", stamp("true")),
		"devel (commit unknown)":            describeBuild("", "", nil),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
