package beneath

import (
	"sync"
	"time"
)

// An Author is the command that made a change. It is zero where the kernel does not tell, as
// for a daemon without root, and if the process had ended before it could be looked at.
type Author struct {
	Key          string // the same for all changes of one command
	Command, Via string
	PID          int
}

// A process id is not used again this quickly.
const authorTrust = 5 * time.Second

// authors remembers processes, whose last events come after their end.
type authors struct {
	identify func(pid int) Author

	mu    sync.Mutex // nothing else is taken under it
	known map[int]Author
	since time.Time
}

func (a *authors) of(pid int) Author {
	if pid == 0 {
		return Author{}
	}
	a.mu.Lock()
	author, known := a.known[pid]
	fresh := time.Since(a.since) < authorTrust
	a.mu.Unlock()
	if known && fresh {
		return author
	}
	if now := a.identify(pid); now.Key != "" {
		author = now
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !fresh {
		a.known, a.since = map[int]Author{}, time.Now()
	}
	a.known[pid] = author
	return author
}
