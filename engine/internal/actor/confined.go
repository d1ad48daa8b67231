package actor

import (
	"fmt"
	"strings"

	"parallax/cow"
	"parallax/engine/internal/proc"
)

// Confine takes the processes that have a tag for a session, which is open until Release.
func (r *Resolver) Confine(session string, tag proc.Tag) {
	r.confined.Store(tag, session)
	r.open.Add(1)
}

// Release forgets a session's name. Whatever still has its tag stays confined.
func (r *Resolver) Release(tag proc.Tag) {
	if _, known := r.confined.LoadAndDelete(tag); known {
		r.open.Add(-1)
	}
}

// AnyConfined reports whether a confined session is open.
func (r *Resolver) AnyConfined() bool { return r.open.Load() > 0 }

// offRecordKey begins the key of a process that is off the record, whose cause says nothing of its command.
const offRecordKey = "off the record "

// OffRecord reports whether a cause is a confined process that is off the record.
func OffRecord(cause *cow.Cause) bool { return strings.HasPrefix(cause.Key, offRecordKey) }

// nameOf makes up a name for a session that has ended, or is another workspace's.
func (r *Resolver) nameOf(tag proc.Tag) string {
	if name, known := r.confined.Load(tag); known {
		return name.(string)
	}
	return fmt.Sprintf("confined-%06x", uint64(tag)&0xffffff)
}
