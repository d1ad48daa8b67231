package proc

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Mark tells the processes of one confined session. It is their hard limit on file
// locks, which the kernel hands down to every child and otherwise ignores, and which
// the sandbox forbids them to change. 0 is no mark.
type Mark uint64

// The top bits tell a mark from a limit that somebody meant.
const (
	markTag   = 0x7078
	markShift = 48
	offRecord = 1 << (markShift - 1)
)

// NewMark draws a mark.
func NewMark(otr bool) Mark {
	mark := Mark(markTag<<markShift | rand.Uint64N(offRecord))
	if otr {
		mark |= offRecord
	}
	return mark
}

// OffRecord is part of the mark, so that it holds after the session, and in every workspace.
func (m Mark) OffRecord() bool { return m&offRecord != 0 }

// MarkOf returns the mark of a process or a thread.
func MarkOf(pid int) Mark {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); err != nil && !errors.Is(err, unix.ESRCH) {
		// It is another user's, whose limits only /proc shows.
		_, rest, _ := bytes.Cut(read(pid, "limits", 4096), []byte("\nMax file locks"))
		if fields := bytes.Fields(rest); len(fields) > 1 {
			limit.Max, _ = strconv.ParseUint(string(fields[1]), 10, 64)
		}
	}
	if limit.Max>>markShift != markTag {
		return 0
	}
	return Mark(limit.Max)
}

// Kill ends every process that has the mark, and those that they start meanwhile.
func (m Mark) Kill() {
	if m == 0 {
		return // every process outside a session has that
	}
	const maxDoubts = 100
	for killed, doubts, more := map[int]bool{}, 0, true; more; {
		more = false
		for _, pid := range others() {
			if killed[pid] {
				continue
			} else if MarkOf(pid) != m {
				// One that has just gone may have been ours, and have left a child.
				if !more && doubts < maxDoubts && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
					doubts, more = doubts+1, true
				}
				continue
			}
			killed[pid], more = true, true
			// Asked again with a handle, so that the id cannot have passed to a stranger.
			if process, err := os.FindProcess(pid); err == nil {
				if MarkOf(pid) == m {
					_ = process.Kill() // it fails only if the process is gone
				}
				_ = process.Release()
			}
		}
	}
}
