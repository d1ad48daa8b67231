// Package mounts owns the finding of the filesystems that are mounted inside a directory.
// It reads mount tables, and sends no request to any filesystem.
package mounts

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// A place is a directory of a filesystem, wherever that is mounted.
type place struct {
	major, minor int
	path         string
}

// placeOf takes a path at or below the mount point.
func placeOf(mount *mountinfo.Info, at string) place {
	return place{mount.Major, mount.Minor, path.Join(mount.Root, strings.TrimPrefix(at, mount.Mountpoint))}
}

// Here returns the mount points below an open directory, or below a mount that covers it, by relative paths.
func Here(dir int) ([]string, error) {
	points, _, err := here(dir)
	return points, err
}

// Everywhere adds to Here the names on which something is mounted elsewhere: under
// another path, or in a container. Removing one would detach that too.
func Everywhere(dir int) (points, elsewhere []string, err error) {
	points, tops, err := here(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, table := range tables() {
		elsewhere = append(elsewhere, pointsBelow(tops, table)...)
	}
	return points, elsewhere, nil
}

// here also returns the places that the directory is: its own, and the roots of what covers it.
func here(dir int) (points []string, tops []place, _ error) {
	top, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", dir))
	if err != nil {
		return nil, nil, err
	}
	var st unix.Statx_t
	if err := unix.Statx(dir, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &st); err != nil {
		return nil, nil, err
	}
	table, err := mountinfo.GetMounts(nil)
	for _, mount := range table {
		if mount.Mountpoint == top || uint64(mount.ID) == st.Mnt_id {
			tops = append(tops, placeOf(mount, top))
		} else if point, inside := below(mount.Mountpoint, top); inside {
			points = append(points, point)
		}
	}
	return points, tops, err
}

func below(at, top string) (relative string, inside bool) {
	relative, inside = strings.CutPrefix(at, strings.TrimSuffix(top, "/")+"/")
	return relative, inside && relative != ""
}

func pointsBelow(tops []place, table []*mountinfo.Info) (points []string) {
	byID := map[int]*mountinfo.Info{}
	for _, mount := range table {
		byID[mount.ID] = mount
	}
	for _, mount := range table {
		parent := byID[mount.Parent]
		if parent == nil {
			continue
		}
		covered := placeOf(parent, mount.Mountpoint)
		for _, top := range tops {
			if point, inside := below(covered.path, top.path); inside && covered.major == top.major && covered.minor == top.minor {
				points = append(points, point)
			}
		}
	}
	return points
}

// tables returns those of all processes. Only for our own user's can it tell which are the same.
func tables() (all [][]*mountinfo.Info) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	seen := map[string]bool{}
	for _, process := range processes {
		namespace, err := os.Readlink(process + "/ns/mnt")
		if err == nil && seen[namespace] {
			continue
		}
		text, _ := os.ReadFile(process + "/mountinfo") // it may have gone
		if len(text) == 0 || seen[string(text)] {
			continue
		}
		seen[namespace], seen[string(text)] = true, true
		if table, err := mountinfo.GetMountsFromReader(strings.NewReader(string(text)), nil); err == nil {
			all = append(all, table)
		}
	}
	return all
}
