package agents

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/internal/catalog"
	"parallax/ipc"
)

// launchers are the commands that run a package, with the word that must follow each.
var launchers = map[string][]string{
	"npx": nil, "bunx": nil, "pnpx": nil, "uvx": nil,
	"npm": {"exec", "x"}, "pnpm": {"dlx", "exec"}, "yarn": {"dlx", "exec"}, "bun": {"x"}, "pipx": {"run"},
}

// A match is the agent that a command starts.
type match struct {
	*catalog.Agent     // nil for any other program
	at             int // the word that names it, after which its own arguments begin
	all            []*catalog.Agent
}

func recognise(command []string) (m match, err error) {
	if m.all, err = catalog.Load(); err != nil {
		return m, &ipc.Error{Code: codes.FailedPrecondition, Message: "cannot read the description of an agent: " + err.Error(), Hint: "fix that file, or move it away"}
	} else if len(command) == 0 {
		return m, nil
	}
	m.at = launched(command)
	name := filepath.Base(command[m.at])
	if m.at > 0 {
		name = withoutVersion(command[m.at])
	}
	m.find(func(a *catalog.Agent) bool {
		return slices.Contains(a.Commands, name) || m.at > 0 && slices.Contains(a.Packages, name)
	})
	if m.Agent == nil && m.at == 0 { // under another name
		program := locate(command[0])
		m.find(func(a *catalog.Agent) bool {
			return slices.ContainsFunc(a.Packages, func(name string) bool { return strings.Contains(program, "/node_modules/"+name+"/") })
		})
	}
	return m, nil
}

func (m *match) find(is func(*catalog.Agent) bool) {
	if i := slices.IndexFunc(m.all, is); i >= 0 {
		m.Agent = m.all[i]
	}
}

// launched returns which word of a command names what it runs.
func launched(command []string) int {
	verbs, launcher := launchers[filepath.Base(command[0])]
	for i := 1; launcher && i < len(command); i++ {
		switch {
		case strings.HasPrefix(command[i], "-"):
		case verbs == nil:
			return i
		case slices.Contains(verbs, command[i]):
			verbs = nil
		default:
			return 0
		}
	}
	return 0
}

func withoutVersion(name string) string {
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		return name[:at]
	}
	name, _, _ = strings.Cut(name, "==")
	return name
}

// locate returns the file of a program, free of symlinks, or "".
func locate(program string) string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return ""
	}
	return path
}
