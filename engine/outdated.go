package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/mod/semver"

	"parallax/engine/internal/proc"
	"parallax/ipc"
)

// Outdated says so if the daemon at place is of another version than this program, and how to
// restart it. Otherwise it returns "". It makes no call if both run from the same file.
func Outdated(ctx context.Context, place Place) (note string) {
	if place.State != Mounted || os.SameFile(programOf(place.Daemon), programOf(os.Getpid())) {
		return ""
	}
	_ = call(place, nil, func(client *Client) error { // the command itself will meet what is wrong
		status, err := client.Status(ctx, &ipc.StatusRequest{})
		if err == nil {
			note = describeOutdated(place, status)
		}
		return err
	})
	return note
}

// programOf returns the file that a process runs, even if that has been replaced, or nil.
func programOf(pid int) os.FileInfo {
	info, _ := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	return info
}

func describeOutdated(place Place, daemon *ipc.StatusReply) string {
	if daemon.Version == Version() {
		return ""
	}
	dir := proc.Quote(place.Dir)
	if isNewer(place.Daemon, daemon.Version) {
		return fmt.Sprintf("the daemon of %s is newer than this command: version %s, against %s; use the parallax that mounted it", dir, daemon.Version, Version())
	}
	mount := "parallax mount "
	if daemon.AllowOther {
		mount += "--allow-other "
	}
	return fmt.Sprintf(`the daemon of %s is older than this command: version %s, against %s; restart it with "parallax unmount %[1]s && %[4]s%[1]s"`,
		dir, cmp.Or(daemon.Version, "unknown"), Version(), mount)
}

// isNewer goes by the releases, and where those do not tell, by the age of the programs. The first release names no version.
func isNewer(pid int, version string) bool {
	if version == "" {
		return false
	}
	number, _, _ := strings.Cut(version, " ")
	if theirs, ours := "v"+number, "v"+release; semver.IsValid(theirs) && semver.IsValid(ours) && theirs != ours {
		return semver.Compare(theirs, ours) > 0
	}
	theirs, ours := programOf(pid), programOf(os.Getpid())
	return theirs != nil && ours != nil && theirs.ModTime().After(ours.ModTime())
}
