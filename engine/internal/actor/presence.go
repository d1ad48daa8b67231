package actor

import (
	"os"
	"path"
	"slices"
	"strings"

	"parallax/cow"
	"parallax/engine/internal/proc"
)

var (
	shells = strings.Fields("sh bash dash zsh fish ksh tcsh nu")
	// What these write themselves, someone has asked for.
	editorsAndAgents = strings.Fields(`vi vim vim.basic nvim nano emacs hx helix kak micro code codium cursor windsurf zed zed-editor
		sublime_text gedit gnome-text-editor kate idea pycharm goland webstorm
		claude codex gemini aider opencode goose cursor-agent copilot amp cline qwen`)
	interpreters = strings.Fields("node bun python python3")
)

// Presences looks at all processes now, and returns what has become of that of a snapshot.
// The function reads nothing, so it may be called with the store's locks held.
func Presences() func(cow.Snapshot) cow.Presence {
	processes := proc.All()
	asking := map[int]bool{}
	for pid := range processes {
		if pid == os.Getpid() || proc.Name(pid) == "parallax" {
			for ; pid > 1 && !asking[pid]; pid = processes[pid].Parent {
				asking[pid] = true
			}
		}
	}
	return func(s cow.Snapshot) cow.Presence {
		process, alive := processes[s.PID]
		switch {
		case !alive || process.Zombie || process.Started().After(s.Time):
			return cow.Ended
		case !process.Forked && isAttended(s.Command):
			return cow.Attended
		case asking[s.PID]:
			return cow.Ended
		}
		return cow.Running
	}
}

func isAttended(command string) bool {
	words := strings.Fields(command)
	if len(words) == 0 {
		return false
	}
	program := strings.TrimPrefix(path.Base(words[0]), "-") // as a login shell has
	operands := slices.DeleteFunc(words[1:], func(word string) bool { return strings.HasPrefix(word, "-") })
	if slices.Contains(interpreters, program) && len(operands) > 0 {
		program = path.Base(operands[0])
	}
	return slices.Contains(editorsAndAgents, program) || slices.Contains(shells, program) && (len(operands) == 0 || strings.Contains(command, " --init-file "))
}
