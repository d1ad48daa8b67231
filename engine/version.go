package engine

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
)

// The Makefile and .ci/dist have the linker set these. Go's own stamp is missing in a
// linked worktree, and wherever GOFLAGS turns it off.
var release, commit string

// Version names this build: its release, and the commit that it was built from.
func Version() string {
	var settings []debug.BuildSetting
	info, ok := debug.ReadBuildInfo()
	if ok {
		settings = info.Settings
	}
	return describeBuild(release, commit, settings)
}

func describeBuild(release, commit string, settings []debug.BuildSetting) string {
	return fmt.Sprintf("%s (commit %s)", cmp.Or(release, "devel"), cmp.Or(commit, stampedCommit(settings), "unknown"))
}

// stampedCommit has the form of .ci/commit.
func stampedCommit(settings []debug.BuildSetting) string {
	i := slices.IndexFunc(settings, func(s debug.BuildSetting) bool { return s.Key == "vcs.revision" })
	if i < 0 {
		return ""
	}
	short := fmt.Sprintf("%.12s", settings[i].Value)
	if slices.Contains(settings, debug.BuildSetting{Key: "vcs.modified", Value: "true"}) {
		return short + "-dirty"
	}
	return short
}
