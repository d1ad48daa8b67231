package proc

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Tag tells the processes of one confined session. It is their hard limit on file
// locks, which the kernel hands down to every child and otherwise ignores, and which
// the sandbox forbids them to change. 0 is no tag.
type Tag uint64

// The top bits tell a tag from a limit that somebody meant.
const (
	tagMagic  = 0x7078
	tagShift  = 48
	offRecord = 1 << (tagShift - 1)
)

// NewTag draws a tag.
func NewTag(otr bool) Tag {
	tag := Tag(tagMagic<<tagShift | rand.Uint64N(offRecord))
	if otr {
		tag |= offRecord
	}
	return tag
}

// OffRecord is part of the tag, so that it holds after the session, and in every workspace.
func (t Tag) OffRecord() bool { return t&offRecord != 0 }

// TagOf returns the tag of a process or a thread.
func TagOf(pid int) Tag {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); err != nil && !errors.Is(err, unix.ESRCH) {
		// It is another user's, whose limits only /proc shows.
		_, rest, _ := bytes.Cut(read(pid, "limits", 4096), []byte("\nMax file locks"))
		if fields := bytes.Fields(rest); len(fields) > 1 {
			limit.Max, _ = strconv.ParseUint(string(fields[1]), 10, 64)
		}
	}
	if limit.Max>>tagShift != tagMagic {
		return 0
	}
	return Tag(limit.Max)
}

// Kill ends every process that has the tag, and those that they start meanwhile.
func (t Tag) Kill() {
	if t == 0 {
		return // every process outside a session has that
	}
	const maxDoubts = 100
	for killed, doubts, more := map[int]bool{}, 0, true; more; {
		more = false
		for _, pid := range others() {
			if killed[pid] {
				continue
			} else if TagOf(pid) != t {
				// One that has just gone may have been ours, and have left a child.
				if !more && doubts < maxDoubts && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
					doubts, more = doubts+1, true
				}
				continue
			}
			killed[pid], more = true, true
			// Asked again with a handle, so that the id cannot have passed to a stranger.
			if process, err := os.FindProcess(pid); err == nil {
				if TagOf(pid) == t {
					_ = process.Kill() // it fails only if the process is gone
				}
				_ = process.Release()
			}
		}
	}
}
