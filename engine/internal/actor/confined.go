package actor

import (
	"fmt"

	"parallax/engine/internal/proc"
)

// Confine returns the mark for the processes of a session, which is open until Release.
func (r *Resolver) Confine(session string) proc.Mark {
	mark := proc.NewMark()
	r.confined.Store(mark, session)
	r.open.Add(1)
	return mark
}

// Release forgets a session's name. Whatever still has its mark stays confined.
func (r *Resolver) Release(mark proc.Mark) {
	if _, known := r.confined.LoadAndDelete(mark); known {
		r.open.Add(-1)
	}
}

// AnyConfined reports whether a confined session is open.
func (r *Resolver) AnyConfined() bool { return r.open.Load() > 0 }

// Confined returns the session of a thread, if that is a confined one. It costs one
// system call, and caches nothing.
func (r *Resolver) Confined(thread int) (session string, confined bool) {
	if thread == 0 {
		return "", false
	}
	mark := proc.MarkOf(thread)
	if mark == 0 {
		return "", false
	}
	return r.nameOf(mark), true
}

// nameOf makes up a name for a session that has ended, or is another workspace's.
func (r *Resolver) nameOf(mark proc.Mark) string {
	if name, known := r.confined.Load(mark); known {
		return name.(string)
	}
	return fmt.Sprintf("confined-%06x", uint64(mark)&0xffffff)
}
