// Package attach owns the sessions of agents that were not started by "parallax run".
//
// Such an agent carries no session tag, and starts its commands in terminal sessions of their own.
// So its hook names its process, and a change is the agent's if it comes from a descendant.
package attach

import (
	"cmp"
	"regexp"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/session"
	"parallax/ipc"
)

// A process is told from a later one of the same id by its start.
type process struct {
	pid   int
	start uint64
}

func (p process) runs() bool {
	now, alive := proc.ReadStat(p.pid)
	return alive && now.Start == p.start
}

// A view is never changed, but for its cache.
type view struct {
	agents map[process]*session.Session
	names  map[string]bool

	mu     sync.Mutex
	causes map[*cow.Cause]*cow.Cause
}

// Agents is safe for concurrent use.
type Agents struct {
	pipeline  *pipeline.Pipeline
	attaching sync.Mutex
	view      atomic.Pointer[view]
}

// New returns one with no agent attached.
func New(p *pipeline.Pipeline) *Agents { return &Agents{pipeline: p} }

var commandShell = regexp.MustCompile(`^(\S*/)?(ba|da|z|k|fi|a)?sh( -\S+)* -l?c `)

// Attach returns the session of the agent that pid is, or is a shell of. Opening one
// ends those of agents that have exited.
func (a *Agents) Attach(pid int, kind string) (*session.Session, error) {
	stat, alive := proc.ReadStat(pid)
	if alive && commandShell.MatchString(proc.Command(pid)) {
		stat, alive = proc.ReadStat(stat.Parent)
	}
	if !alive || stat.PID == 1 {
		return nil, &ipc.Error{Code: codes.FailedPrecondition, Message: "the agent's process cannot be found", Hint: `start it with "parallax run"`}
	}
	agent := process{stat.PID, stat.Start}
	a.attaching.Lock()
	defer a.attaching.Unlock()
	old := cmp.Or(a.view.Load(), &view{})
	if s, known := old.agents[agent]; known && s.Err() == nil {
		return s, nil
	}
	next := &view{agents: map[process]*session.Session{}, names: map[string]bool{}, causes: map[*cow.Cause]*cow.Cause{}}
	for p, s := range old.agents {
		if s.Err() != nil {
			continue
		} else if p.runs() {
			next.agents[p], next.names[s.Name] = s, true
		} else if err := a.pipeline.EndSession(s, "its agent has exited"); err != nil {
			return nil, err
		}
	}
	s, err := open(a.pipeline.Sessions, agent.pid, kind)
	if err == nil {
		next.agents[agent], next.names[s.Name] = s, true
	}
	a.view.Store(next)
	return s, err
}

// open takes the name that the agent was given, if that is free.
func open(sessions *session.Registry, pid int, kind string) (*session.Session, error) {
	options := session.Options{Agent: cmp.Or(kind, proc.Name(pid))}
	if chosen := proc.Variable(pid, "PARALLAX_SESSION"); chosen != "" {
		if s, err := sessions.Open(chosen, options); err == nil {
			return s, nil
		}
	}
	return sessions.Open("", options)
}

// HasExited reports whether a session is that of an agent that has exited. It stays open until the next Attach.
func (a *Agents) HasExited(name string) bool {
	for p, s := range cmp.Or(a.view.Load(), &view{}).agents {
		if s.Name == name && s.Err() == nil {
			return !p.runs()
		}
	}
	return false
}

// Cause puts a thread's command in the session of the nearest agent above it, if there is
// one. A session that was opened in another way keeps its commands.
func (a *Agents) Cause(thread int, command *cow.Cause) *cow.Cause {
	v := a.view.Load()
	if v == nil || command.Key == "" || command.Confined {
		return command
	} else if a.pipeline.Sessions.Find(command.Session) != nil && !v.names[command.Session] {
		return command
	}
	v.mu.Lock()
	cause := v.causes[command]
	v.mu.Unlock()
	if cause != nil {
		return cause
	}
	cause = command
	if name := v.sessionAbove(thread); name != "" && name != command.Session {
		moved := *command
		moved.Session, moved.Key = name, command.Key+" "+name
		cause = &moved
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	const maxCached = 4096
	if len(v.causes) >= maxCached {
		clear(v.causes)
	}
	v.causes[command] = cause
	return cause
}

func (v *view) sessionAbove(thread int) string {
	const maxDepth = 256
	pid := proc.ProcessOf(thread)
	for range maxDepth {
		stat, alive := proc.ReadStat(pid)
		if !alive {
			break
		} else if s, found := v.agents[process{pid, stat.Start}]; found {
			return s.Name
		}
		pid = stat.Parent
	}
	return ""
}
