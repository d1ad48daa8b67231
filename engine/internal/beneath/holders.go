// Package beneath keeps processes that use the workspace through the mount from damaging files
// that other processes use directly, in the covered tree.
//
// The two sides share no locks, sizes or pages. Only changes through the mount can be
// refused. So one that would damage a file in use beneath is refused, and the locks of
// a process that makes changes are mirrored beneath, where they keep others out.
package beneath

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/engine/internal/proc"
)

// Holders implements fusefs.Beneath. It is safe for concurrent use.
type Holders struct {
	store *cow.Store
	mount func() uint64 // its device
	dir   func() string // its path
	locks mirror

	// mu is never held while /proc is read, which can wait for another request.
	mu       sync.Mutex
	survey   *survey
	refusals map[string]refusal // by path
}

// A survey is trusted for so long that taking it costs a small share of the time.
type survey struct {
	uses    map[uint64][]proc.Use
	sought  []cow.SharedFile
	expires time.Time
}

// A refusal is the latest for a file.
type refusal struct {
	holder proc.Use
	caller int
	at     time.Time
}

// New returns the holders of a store's files. The device of the mount is 0 until there is one.
func New(store *cow.Store, mount func() uint64, dir func() string) *Holders {
	return &Holders{store: store, mount: mount, dir: dir, locks: newMirror(store.Sharing.Mirror, mount), refusals: map[string]refusal{}}
}

// LockConflict reports whether a thread holds a lock that a process beneath the mount holds too,
// or one that has not kept such a process from writing what the thread relies on.
func (h *Holders) LockConflict(thread int, what cow.Overwrite, afresh bool) bool {
	locks, file, denied := h.locks.follow(thread, afresh)
	if denied {
		holder, _ := h.holder(h.look([]cow.SharedFile{file}), file, 0)
		holder.Access = proc.Locking
		h.refuse(proc.ProcessOf(thread), file.Path, holder)
	}
	return denied || len(locks) > 0 && h.overtaken(proc.ProcessOf(thread), what, locks)
}

// overtaken refuses a caller whose locks came too late for a file that it may have read.
func (h *Holders) overtaken(caller int, what cow.Overwrite, locks map[cow.Lock]bool) bool {
	process, _ := proc.ReadStat(caller)
	path := h.store.Sharing.Outdated(what, locks, process.StartedBy())
	if path != "" {
		h.locks.forget(caller) // or its next try would not be looked at
		h.refuse(caller, path, proc.Use{})
	}
	return path != ""
}

// Holds reports whether a process beneath the mount has one of the files locked or mapped
// for writing, or has one open for writing whose contents are to change.
func (h *Holders) Holds(thread int, files []cow.SharedFile) bool {
	caller := proc.ProcessOf(thread)
	if h.knownFree(files, caller) {
		return false
	}
	uses := h.look(files)
	for _, file := range files {
		if holder, held := h.holder(uses, file, caller); held {
			h.locks.forget(caller) // or the second party's locks would stop the first
			h.refuse(caller, file.Path, holder)
			return true
		}
	}
	return false
}

// knownFree goes by the last survey, if that explains why the files are open.
func (h *Holders) knownFree(files []cow.SharedFile, caller int) bool {
	h.mu.Lock()
	last := h.survey
	h.mu.Unlock()
	if last == nil || time.Now().After(last.expires) {
		return false
	}
	return !slices.ContainsFunc(files, func(file cow.SharedFile) bool {
		_, held := h.holder(last.uses, file, caller)
		explained := len(h.usesOf(last.uses, file)) > 0 || slices.Contains(last.sought, file)
		return held || file.Open && !explained
	})
}

func (h *Holders) look(sought []cow.SharedFile) map[uint64][]proc.Use {
	const trust = 20 // times what it took
	began := time.Now()
	uses := proc.Survey()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.survey = &survey{uses, sought, time.Now().Add(trust * time.Since(began))}
	return uses
}

// usesOf leaves out locks with no known owner, which may be the mirror's.
func (h *Holders) usesOf(all map[uint64][]proc.Use, file cow.SharedFile) (uses []proc.Use) {
	for _, use := range all[file.Ino] {
		// For a file in a btrfs subvolume, /proc lists another anonymous device than stat gives.
		alike := file.Open && unix.Major(use.Device) == 0 && unix.Major(file.Device) == 0 && use.Device != h.mount()
		if use.PID != 0 && (use.Device == file.Device || alike) {
			uses = append(uses, use)
		}
	}
	return uses
}

// holder returns the use that relies on a file most, and whether it stands against the change.
// A caller that holds the file itself is no second party: SQLite, for one, keeps a main file
// open beneath the mount, and reaches its journal through it by a full path.
func (h *Holders) holder(all map[uint64][]proc.Use, file cow.SharedFile, caller int) (holder proc.Use, held bool) {
	for _, use := range h.usesOf(all, file) {
		if use.PID == caller && use.Access >= proc.Writing {
			return use, false
		}
		if use.Access > holder.Access {
			holder = use
		}
	}
	return holder, holder.Access >= proc.Mapping || holder.Access == proc.Writing && file.Contents
}

// refuse says why, as an errno cannot: in the log, and to the caller. It says so once for a burst.
func (h *Holders) refuse(caller int, path string, holder proc.Use) {
	const burst, maxRefusals = 10 * time.Second, 20
	h.mu.Lock()
	last := h.refusals[path]
	repeated := last.caller == caller && last.holder == holder && time.Since(last.at) < burst
	if !repeated {
		if len(h.refusals) >= maxRefusals {
			clear(h.refusals)
		}
		h.refusals[path] = refusal{holder, caller, time.Now()}
	}
	h.mu.Unlock()
	if repeated {
		return
	}
	slog.Info("refused a change", "cause", reason(path, holder))
	if caller != 0 {
		proc.Tell(caller, "parallax: refused a change: "+reason(path, holder), h.mount())
	}
}

// reason takes no holder for one that has come and gone.
func reason(path string, holder proc.Use) string {
	if holder == (proc.Use{}) {
		return fmt.Sprintf("%q has just been written by a process beneath the mount, which this one's lock did not keep out; read it again", path)
	}
	return fmt.Sprintf(`%q is %s, which works beneath the mount; stop that process, and start it again after "cd ."`, path, holder)
}

// Warnings tells of the refusals whose holders are still running.
func (h *Holders) Warnings() (warnings []string) {
	h.mu.Lock()
	refusals := maps.Clone(h.refusals)
	h.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(refusals)) {
		holder := refusals[path].holder
		if _, alive := proc.ReadStat(holder.PID); alive {
			warnings = append(warnings, "a change was refused: "+reason(path, holder))
		}
	}
	return warnings
}

// InUse says, by inode number, who has a file locked or mapped for writing, and which files
// programs run from. It looks at the device of the mount, or 0, and at the one beneath.
func InUse(mount, backing uint64) (busy map[uint64]string, running map[uint64]bool) {
	busy, running = map[uint64]string{}, map[uint64]bool{}
	for ino, uses := range proc.Survey() {
		for _, use := range uses {
			switch {
			case use.Device != mount && (use.Device != backing || use.PID == 0):
			case use.Access == proc.Running:
				running[ino] = true
			case use.Access >= proc.Mapping && busy[ino] == "":
				busy[ino] = use.String()
			}
		}
	}
	return busy, running
}
