package guarded

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"parallax/fusefs"
	"parallax/internal/fspath"
)

// gitChunk divides every write of git's but the last to a file.
const gitChunk = 4096

// A Session has what holds for one confined session alone. It is safe for concurrent
// use, and nil has nothing.
//
// Git replaces a file by removing it and making it anew, and goes on if that fails. So that
// a checkout is whole, the supervisor looks at each git command before it starts, and
// vouches for the versions of guarded files that it may write.
type Session struct {
	mu       sync.Mutex
	closed   []string
	commands map[int]bool // by process id
	versions map[string][][]byte
}

// NewSession returns one for which nothing is closed or vouched for.
func NewSession() *Session {
	return &Session{commands: map[int]bool{}, versions: map[string][][]byte{}}
}

// Close takes the absolute paths that belong to other worktrees.
func (s *Session) Close(root string, paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range paths {
		if rest, inside := strings.CutPrefix(name, root+"/"); inside {
			s.closed = append(s.closed, strings.ToLower(rest))
		}
	}
}

// Intrudes reports whether a change reaches into another worktree, or takes one along.
func (s *Session) Intrudes(c fusefs.Change) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	from, to := strings.ToLower(c.Path), strings.ToLower(c.To)
	return slices.ContainsFunc(s.closed, func(other string) bool {
		return fspath.Within(from, other) || c.Op == fusefs.OpMove && (fspath.Within(to, other) || fspath.Within(other, from))
	})
}

// Vouch lets a git command remove the file at name, and write it anew with these contents or
// any that were vouched for before.
func (s *Session) Vouch(pid int, name string, contents []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commands[pid] = true
	if !slices.ContainsFunc(s.versions[name], func(known []byte) bool { return bytes.Equal(known, contents) }) {
		s.versions[name] = append(s.versions[name], contents)
	}
}

// Vouched reports whether a change is a step towards such contents. lineage returns the git
// process that a thread is of, and those that have started it.
func (s *Session) Vouched(c fusefs.Change, lineage func(thread int) []int, readFile func(string) ([]byte, error)) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isStep(c, readFile) && slices.ContainsFunc(lineage(c.Thread), func(pid int) bool { return s.commands[pid] })
}

func (s *Session) isStep(c fusefs.Change, readFile func(string) ([]byte, error)) bool {
	comesOrGoes := c.Op == fusefs.OpRemove || c.Op == fusefs.OpCreate && !c.Linked
	if c.Type == unix.S_IFDIR && comesOrGoes {
		for name := range s.versions {
			if fspath.Within(path.Dir(name), c.Path) {
				return true
			}
		}
	}
	versions := s.versions[c.Path]
	if len(versions) == 0 || c.Type != unix.S_IFREG {
		return false
	} else if c.Op != fusefs.OpWrite || len(c.Wrote) == 0 {
		return comesOrGoes
	}
	present, err := readFile(c.Path)
	if err != nil || int64(len(present)) != c.At {
		return false
	}
	next := slices.Concat(present, c.Wrote)
	return slices.ContainsFunc(versions, func(whole []byte) bool {
		return bytes.Equal(whole, next) || len(next)%gitChunk == 0 && bytes.HasPrefix(whole, next)
	})
}
