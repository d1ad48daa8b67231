package recovery

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/history"
	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// Boot names the life of the folder's page cache. A disk that is pulled loses that
// too, so the machine's boot is followed by the filesystem's folder in sysfs, which
// is made anew whenever the disk is mounted anew, and is the same in every namespace.
func Boot(f *folder.Folder) (string, error) {
	text, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", err
	}
	boot := strings.TrimSpace(string(text))
	info, err := f.Root.Stat(".")
	if err != nil {
		return "", err
	}
	dev := info.Sys().(*syscall.Stat_t).Dev
	if disk, err := os.Readlink(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(dev), unix.Minor(dev))); err == nil {
		for _, kind := range []string{"ext4", "xfs", "f2fs"} {
			var st unix.Stat_t
			if unix.Stat(filepath.Join("/sys/fs", kind, filepath.Base(disk)), &st) == nil {
				return fmt.Sprint(boot, " ", st.Ino), nil
			}
		}
	}
	return boot, nil
}

// lostPower compares the mounts only if both are known.
func (s *recovery) lostPower(end tail) bool {
	boot, mount, _ := strings.Cut(s.log.Boot, " ")
	lastBoot, lastMount, _ := strings.Cut(end.anchor.Anchor.Boot, " ")
	return end.anchor.Kind != journal.Closed && (boot != lastBoot || mount != lastMount && mount != "" && lastMount != "")
}

// doubt records what a power cut after an anchor may have taken, and returns those paths of the workspace.
func (s *recovery) doubt(anchor *journal.Record) ([]string, error) {
	v, err := s.newView()
	if err != nil {
		return nil, err
	}
	defer v.Close()
	flushed := max(anchor.Anchor.Flushed, s.Index.Floor().Pos)
	if err := v.Back(flushed); err != nil {
		return nil, err
	}
	strict := anchor.Anchor.Strict && s.log.Strict.Load()
	gaps, err := s.changedSince(time.Unix(0, anchor.Time).Add(-past.ClockTick), strict, v)
	if err != nil {
		return nil, err
	}

	unflushed := map[string]int64{}
	for n, since := range v.Written() {
		unflushed[s.Tree.Path(n)] = since
	}
	var records []journal.Record
	if !strict {
		if records, err = s.lostPreImages(flushed, unflushed); err != nil {
			return nil, err
		}
		for _, n := range v.HalfSaved() {
			if path := s.Tree.Path(n); !journal.IsHeld(path) && !slices.Contains(gaps, path) {
				gaps = append(gaps, path)
			}
		}
	}
	const perRecord = 1024
	for chunk := range slices.Chunk(gaps, perRecord) {
		records = append(records, journal.Record{Kind: journal.Doubt, Paths: chunk})
	}
	paths := slices.Clone(gaps)
	for _, path := range slices.Sorted(maps.Keys(unflushed)) {
		records = append(records, journal.Record{Kind: journal.Unflushed, Path: path, Offset: unflushed[path]})
		if !journal.IsHeld(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	for i := range records {
		if err := s.log.Append(&records[i]); err != nil {
			return nil, err
		}
	}
	return slices.Compact(paths), nil
}

// changedSince names what changed after the last sync: the disk may have kept those
// changes and lost their records. If it was strict, those can only have made names.
func (s *recovery) changedSince(synced time.Time, strict bool, v *history.View) (paths []string, err error) {
	recent := func(st *unix.Stat_t) bool { return time.Unix(st.Ctim.Unix()).After(synced) }
	var top unix.Stat_t
	if !strict && s.Tree.Stat(s.Tree.Root, &top) == nil && recent(&top) {
		paths = append(paths, ".")
	}
	err = s.Tree.Walk(s.Tree.Root, func(name tree.Name, n *tree.Inode, st *unix.Stat_t) {
		if !recent(st) {
			return
		}
		if path := s.Tree.PathOf(name); !strict || (!n.IsDir() && s.Tree.Links(st) > 1 || s.bornSince(n, synced)) && !v.Explains(path) {
			paths = append(paths, path)
		}
	})
	return paths, err
}

// bornSince is true in doubt.
func (s *recovery) bornSince(n *tree.Inode, t time.Time) bool {
	var st unix.Statx_t
	err := s.Tree.With(n, tree.Locate, func(f *tree.File) error { return unix.Statx(f.FD, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &st) })
	return err != nil || st.Mask&unix.STATX_BTIME == 0 || time.Unix(st.Btime.Sec, int64(st.Btime.Nsec)).After(t)
}

// lostPreImages returns records for the held files, and the blobs since a position,
// that the disk lacks. It adds to unflushed the held files that are copies.
func (s *recovery) lostPreImages(since int64, unflushed map[string]int64) (records []journal.Record, err error) {
	all, err := inventory.Take(s.Journal, s.Index.Floor().Pos, s.Journal.End())
	if err != nil {
		return nil, err
	}
	for _, item := range all.Items {
		if item.Held != "" {
			st, err := s.Held.Stat(item.Held)
			switch {
			case err != nil:
				return nil, err
			case item.Packed:
			case st == nil: // a rollback had fetched it
				records = append(records, journal.Record{Kind: journal.Dropped, Flags: journal.Unwritten, Path: item.Held})
			case item.Copy && item.Since >= since:
				unflushed[item.Held] = -1
			}
		} else if item.Record >= since {
			if _, err := s.Blobs.Get(item.Blob, item.Length); errors.Is(err, blobs.ErrDamaged) {
				records = append(records, journal.Record{Kind: journal.Dropped, Flags: journal.Unwritten, Offset: item.Record})
			} else if err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}
