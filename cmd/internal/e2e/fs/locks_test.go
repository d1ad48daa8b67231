package fs

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

// twoHolders returns two processes that have one file open by different names.
func twoHolders(t *testing.T) (first, second *harness.Worker) {
	w := harness.New(t)
	w.Sh(`mkdir dir; echo text > file; ln file dir/link`)
	w.Mount()
	first, second = w.Worker(), w.Worker()
	first.Must(harness.Hold("file", unix.O_RDWR))
	second.Must(harness.Hold("dir/link", unix.O_RDWR))
	return first, second
}

func TestFlockExcludesOtherProcesses(t *testing.T) {
	first, second := twoHolders(t)
	flock := func(how int) worker.Op { return worker.Op{Kind: worker.Flock, Slot: 1, Flags: how} }

	first.Must(flock(unix.LOCK_SH))
	second.Must(flock(unix.LOCK_SH), flock(unix.LOCK_UN))
	second.Refused(unix.EAGAIN, flock(unix.LOCK_EX))

	first.Must(flock(unix.LOCK_EX), worker.Op{Kind: worker.Rename, Path: "file", To: "renamed"})
	second.Refused(unix.EAGAIN, flock(unix.LOCK_SH))

	first.Stop()
	second.Must(flock(unix.LOCK_EX))
}

func TestRecordLocksExcludeOtherProcessesByRange(t *testing.T) {
	first, second := twoHolders(t)
	lock := func(kind int, off int64) worker.Op {
		return worker.Op{Kind: worker.Lock, Slot: 1, Flags: kind, Off: off, Len: 10}
	}

	first.Must(lock(unix.F_WRLCK, 0))
	second.Refused(unix.EAGAIN, lock(unix.F_RDLCK, 9))
	second.Must(lock(unix.F_WRLCK, 10))
	first.Refused(unix.EAGAIN, lock(unix.F_WRLCK, 15))

	first.Must(worker.Op{Kind: worker.Close, Slot: 1})
	second.Must(lock(unix.F_WRLCK, 0))
}
