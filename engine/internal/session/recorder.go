package session

import (
	"log/slog"
	"sync"
	"time"

	"parallax/audit"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/timers"
)

// Log is the audit log.
type Log interface {
	Append(...audit.Event) error
	Checkpoint() error
}

// A Recorder writes what sessions do to the audit log. It puts entries under a checkpoint a second
// after the first of them, so that no tool call waits for the disk. It is safe for concurrent use.
type Recorder struct {
	log    Log
	timers timers.Group

	mu         sync.Mutex
	checkpoint timers.Timer
	closed     bool
}

// NewRecorder returns one that writes to log.
func NewRecorder(log Log) *Recorder { return &Recorder{log: log} }

// Record returns once the events would outlive the daemon.
func (r *Recorder) Record(events ...audit.Event) error {
	if len(events) == 0 {
		return nil
	}
	if err := r.log.Append(events...); err != nil {
		return Unrecorded(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.checkpoint.IsSet() && !r.closed {
		r.checkpoint = r.timers.After(time.Second, r.checkpointDue)
	}
	return nil
}

func (r *Recorder) checkpointDue() {
	r.mu.Lock()
	r.checkpoint = timers.Timer{}
	r.mu.Unlock()
	if err := r.Checkpoint(); err != nil {
		slog.Error("cannot record what Shield did", "cause", err)
	}
}

// Checkpoint returns once all entries so far would outlive a power cut.
func (r *Recorder) Checkpoint() error { return r.log.Checkpoint() }

// Close leaves the last checkpoint to the log's owner.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.closed = true
	r.checkpoint.Cancel()
	r.mu.Unlock()
	r.timers.Wait()
}

// Unrecorded is the error about something that was refused because the audit log could not take it.
func Unrecorded(err error) error {
	return apierror.Failure(`nothing goes ahead that cannot be recorded; "parallax doctor" checks the disk`, "%v", err)
}
