package actor

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode"

	"parallax/engine/internal/proc"
	"parallax/ipc"
)

// sessionVariable names a process's session, if it is in its environment.
const sessionVariable = "PARALLAX_SESSION"

var boot = sync.OnceValue(func() []byte {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // the store has read it too
	return id
})

// chosenSession returns the name that a process was given, or "".
func chosenSession(pid int) string {
	const maxName = 64
	name := []rune(strings.ToValidUTF8(proc.Variable(pid, sessionVariable), "?"))
	if string(name) == ipc.LastSession {
		return ""
	}
	return string(name[:min(len(name), maxName)])
}

// IsTerminalSession reports whether a name has the form of those that terminalSession makes up.
func IsTerminalSession(name string) bool {
	program, digest, _ := strings.Cut(name, "-")
	return len(digest) == 6 && strings.Trim(digest, "0123456789abcdef") == "" && program == strings.Map(letterOrDigit, program)
}

// terminalSession makes up a name, such as "bash-3fa9c1", that is the same for all
// that one terminal or service has started.
func (r *Resolver) terminalSession(member proc.Stat) string {
	leader, alive := proc.ReadStat(member.Session)
	program := "session"
	r.mu.Lock()
	known, cached := r.sessions[member.Session]
	r.mu.Unlock()
	if cached && (!alive || known.start == leader.Start) {
		return known.name
	}
	if name := strings.Map(letterOrDigit, proc.Name(leader.PID)); alive && name != "" {
		program = name
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", boot(), member.Session, leader.Start))
	known = session{leader.Start, fmt.Sprintf("%s-%x", program, digest[:3])}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions[member.Session] = known
	return known.name
}

type session struct {
	start uint64 // of its leader
	name  string
}

func letterOrDigit(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}
