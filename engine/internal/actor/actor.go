// Package actor owns the question of which command a system call belongs to.
//
// A command is a process group, as shells and most agents make one for each. A
// process that is older than the mount, such as the script that made it, is no
// command: each of its children in its group is one.
package actor

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"parallax/cow"
	"parallax/engine/internal/proc"
)

const (
	// A thread id is not used again this quickly, so an answer is trusted that long.
	trust     = 100 * time.Millisecond
	maxCached = 4096

	// A command that starts a child this much later is named together with the child.
	longLived = 200 // hundredths of a second
)

var unknown = &cow.Cause{Command: "(a memory mapping, or a process out of sight)"}

type answer struct {
	cause   *cow.Cause
	thread  proc.Stat
	tag     proc.Tag
	checked time.Time
}

// A Resolver is safe for concurrent use.
type Resolver struct {
	since uint64 // when this process started

	confined sync.Map // from a tag to the name of its session
	open     atomic.Int32

	mu       sync.Mutex
	threads  map[int]answer
	siblings map[int]answer // by process, for its further threads
	sessions map[int]session
	leaders  map[int]uint64    // when a group began, for after its leader has gone
	starters map[int]proc.Stat // by a command's id, the parent in its group that is older than the mount
}

// New makes a resolver for a mount that this process is about to make.
func New() *Resolver {
	self, _ := proc.ReadStat(os.Getpid())
	return &Resolver{since: self.Start, threads: map[int]answer{}, siblings: map[int]answer{}, leaders: map[int]uint64{}, sessions: map[int]session{}, starters: map[int]proc.Stat{}}
}

// Cause names the command of a thread that is waiting for us.
func (r *Resolver) Cause(thread int) *cow.Cause {
	if thread == 0 {
		return unknown
	}
	r.mu.Lock()
	a, cached := r.threads[thread]
	r.mu.Unlock()
	tag := a.tag
	if !cached || r.AnyConfined() {
		tag = proc.TagOf(thread)
	}
	cached = cached && tag == a.tag
	if cached && !a.cause.Provisional && time.Since(a.checked) < trust {
		return a.cause
	}

	// No lock is held here: reading /proc can wait for another request of ours.
	stat, alive := proc.ReadStat(thread)
	if !alive {
		return unknown
	}
	if !cached || stat != a.thread {
		tag = proc.TagOf(thread)
		a = answer{cause: r.resolve(stat, tag), thread: stat, tag: tag}
	}
	a.checked = time.Now()

	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.threads) >= maxCached {
		clear(r.threads)
		clear(r.siblings)
		clear(r.leaders)
		clear(r.sessions)
		clear(r.starters)
	}
	r.threads[thread] = a
	return a.cause
}

func (r *Resolver) resolve(thread proc.Stat, tag proc.Tag) *cow.Cause {
	if tag.OffRecord() {
		return &cow.Cause{Key: fmt.Sprintf("%s%x", offRecordKey, uint64(tag)), Session: r.nameOf(tag), Confined: true}
	}
	if pid := proc.ProcessOf(thread.PID); pid != thread.PID {
		if process, alive := proc.ReadStat(pid); alive {
			return r.resolveSibling(process, tag)
		}
	}
	return r.resolveProcess(thread, tag, true)
}

// resolveSibling is for a further thread of a process. A compiler starts one for each file that it writes.
func (r *Resolver) resolveSibling(process proc.Stat, tag proc.Tag) *cow.Cause {
	r.mu.Lock()
	a := r.siblings[process.PID]
	r.mu.Unlock()
	if a.thread == process && a.tag == tag && time.Since(a.checked) < trust {
		return a.cause
	}
	a = answer{cause: r.resolveProcess(process, tag, false), thread: process, tag: tag, checked: time.Now()}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.siblings[process.PID] = a
	return a.cause
}

func (r *Resolver) resolveProcess(caller proc.Stat, tag proc.Tag, firstThread bool) *cow.Cause {
	top, below, oldGroup := caller, caller, false
	for top.PID != top.Group {
		parent, alive := proc.ReadStat(top.Parent)
		if !alive || parent.Group != top.Group || tag != 0 && proc.TagOf(parent.PID) != tag {
			break
		}
		// A member older than the mount dates the group, even if its leader is gone.
		oldGroup = parent.Start <= r.since
		if oldGroup {
			r.mu.Lock()
			r.starters[top.PID] = parent
			r.mu.Unlock()
			break
		}
		top, below = parent, top
	}

	cause := &cow.Cause{Command: proc.Command(top.PID), PID: top.PID, Provisional: top.Forked && top.PID == caller.PID && firstThread}
	if began := r.groupStart(top); began > r.since && !oldGroup {
		cause.Key = fmt.Sprintf("group %d %d", top.Group, began)
	} else {
		cause.Key = fmt.Sprintf("process %d %d", top.PID, top.Start)
	}
	if below.Start > top.Start+longLived && !below.Forked {
		cause.Via = proc.Command(below.PID)
	}
	if tag != 0 {
		cause.Session, cause.Confined = r.nameOf(tag), true
		cause.Key += fmt.Sprintf(" tag %x", uint64(tag))
		return cause
	}
	cause.Session = chosenSession(caller.PID)
	if caller.PID != top.PID {
		// A child with a cleared environment is still part of its command.
		if inherited := chosenSession(top.PID); cause.Session == "" || cause.Session == inherited {
			cause.Session = inherited
		} else {
			cause.Key += " " + cause.Session
		}
	}
	if cause.Session == "" {
		cause.Session = r.terminalSession(caller)
	}
	return cause
}

// groupStart says when the group of a member began, as well as can be told.
func (r *Resolver) groupStart(member proc.Stat) uint64 {
	leader, alive := member, true
	if member.PID != member.Group {
		leader, alive = proc.ReadStat(member.Group)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if alive {
		r.leaders[member.Group] = leader.Start
	} else if _, known := r.leaders[member.Group]; !known && member.Group != 0 {
		r.leaders[member.Group] = member.Start
	}
	return r.leaders[member.Group]
}

// Author names the command of a process that has made a change beneath the mount, and may have ended since.
func (r *Resolver) Author(pid int) cow.Author {
	cause := r.Cause(pid)
	if cause.Command == "" {
		return cow.Author{}
	}
	return cow.Author{Key: cause.Key, Command: cause.Command, Via: cause.Via, PID: cause.PID}
}
