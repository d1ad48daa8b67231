package beneath

import (
	"maps"
	"sync"
	"time"

	"parallax/cow"
	"parallax/engine/internal/proc"
)

// Nothing tells when a lock is let go. Most are let go right after a change, so the
// pause between two looks starts short and doubles.
const shortestPause, longestPause = 250 * time.Microsecond, 100 * time.Millisecond

// A mirror has the store hold, beneath the mount, the locks of the processes that make changes.
type mirror struct {
	hold  func(map[cow.Lock]bool) map[cow.Lock]cow.SharedFile
	mount func() uint64

	// mu may be held while descriptors are read, which never waits for a filesystem.
	mu      sync.Mutex
	trusted map[int]time.Time // until when a thread needs no new look
	lockers map[proc.Descriptor]bool
	pause   time.Duration
	timer   *time.Timer
}

func newMirror(hold func(map[cow.Lock]bool) map[cow.Lock]cow.SharedFile, mount func() uint64) mirror {
	return mirror{hold: hold, mount: mount, trusted: map[int]time.Time{}, lockers: map[proc.Descriptor]bool{}}
}

// follow mirrors the locks of a thread, and returns them if it has looked. If one is denied
// it mirrors none, and returns that file.
func (m *mirror) follow(thread int, afresh bool) (locks map[cow.Lock]bool, file cow.SharedFile, denied bool) {
	const trust, maxTrusted = 50, 4096 // trust is how many times longer than a look it is trusted
	m.mu.Lock()
	defer m.mu.Unlock()
	began := time.Now()
	if !afresh && began.Before(m.trusted[thread]) {
		return nil, file, false
	}
	descriptors, locks := m.locksOf(thread)
	if len(locks) > 0 {
		file, denied = m.admit(proc.ProcessOf(thread), descriptors, locks) // the thread may end first
	}
	if len(m.trusted) >= maxTrusted {
		clear(m.trusted)
	}
	delete(m.trusted, thread)
	if !denied {
		m.trusted[thread] = time.Now().Add(min(trust*time.Since(began), longestPause))
	}
	return locks, file, denied
}

// locksOf returns the locks that a thread has on the mount, and their descriptors.
func (m *mirror) locksOf(thread int) (descriptors []string, locks map[cow.Lock]bool) {
	locks = map[cow.Lock]bool{}
	for _, descriptor := range proc.Descriptors(thread) {
		if m.gather(descriptor, locks) {
			descriptors = append(descriptors, descriptor.FD)
		}
	}
	return descriptors, locks
}

// gather adds the locks of a descriptor, and reports whether it has any.
func (m *mirror) gather(descriptor proc.Descriptor, into map[cow.Lock]bool) (found bool) {
	_, locks := descriptor.State()
	for _, lock := range locks {
		if lock.Device == m.mount() {
			key := cow.Lock{Ino: lock.Ino, Flock: lock.Flock}
			into[key], found = into[key] || lock.Exclusive, true
		}
	}
	return found
}

func (m *mirror) admit(pid int, descriptors []string, locks map[cow.Lock]bool) (cow.SharedFile, bool) {
	for _, fd := range descriptors {
		m.lockers[proc.Descriptor{PID: pid, FD: fd}] = true
	}
	m.pause = shortestPause
	for lock, file := range m.update() {
		if _, own := locks[lock]; own {
			m.drop(pid)
			return file, true
		}
	}
	return cow.SharedFile{}, false
}

// forget stops mirroring the locks of a process, until its next change.
func (m *mirror) forget(pid int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.trusted)
	m.drop(pid)
}

func (m *mirror) drop(pid int) {
	maps.DeleteFunc(m.lockers, func(descriptor proc.Descriptor, _ bool) bool { return descriptor.PID == pid })
	m.update()
}

// update has the store hold what the lockers hold now, and comes back while they hold any.
func (m *mirror) update() (denied map[cow.Lock]cow.SharedFile) {
	locks := map[cow.Lock]bool{}
	maps.DeleteFunc(m.lockers, func(descriptor proc.Descriptor, _ bool) bool { return !m.gather(descriptor, locks) })
	if m.timer != nil {
		m.timer.Stop()
	}
	if len(m.lockers) > 0 {
		m.timer = time.AfterFunc(m.pause, m.recheck)
	}
	return m.hold(locks)
}

func (m *mirror) recheck() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pause = min(2*m.pause, longestPause)
	m.update()
}
