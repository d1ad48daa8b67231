package actor

import (
	"maps"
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
// The function reads nothing, as an undo that changes keep overtaking calls it with the write lock held.
func (r *Resolver) Presences() func(cow.Snapshot) cow.Presence {
	processes := proc.All()
	asking, jobs := map[int]bool{}, map[int]bool{}
	for pid := range processes {
		jobs[pid] = proc.InBackground(pid)
		if pid == os.Getpid() || proc.Name(pid) == "parallax" {
			for ; pid > 1 && !asking[pid]; pid = processes[pid].Parent {
				asking[pid] = true
			}
		}
	}
	r.mu.Lock()
	starters := maps.Clone(r.starters)
	r.mu.Unlock()
	maps.DeleteFunc(starters, func(_ int, starter proc.Stat) bool {
		return processes[starter.PID].Start != starter.Start || asking[starter.PID] || !starter.Forked && isAttended(proc.Command(starter.PID))
	})
	// A script's jobs are in its group, so what they write is named for the script.
	hadJob := func(s cow.Snapshot) bool {
		for pid, child := range processes {
			if child.Parent == s.PID && child.Group == processes[s.PID].Group && !child.Zombie && !asking[pid] && child.StartedBy().Before(s.Time) {
				return true
			}
		}
		return false
	}
	return func(s cow.Snapshot) cow.Presence {
		process, alive := processes[s.PID]
		switch {
		case !alive || process.Zombie || process.Started().After(s.Time):
			if _, spawned := starters[s.PID]; spawned {
				return cow.Spawned
			}
			return cow.Ended
		case !process.Forked && isAttended(s.Command):
			return cow.Attended
		case asking[s.PID] && hadJob(s):
			return cow.Spawned
		case asking[s.PID]:
			return cow.Ended
		case jobs[s.PID]:
			return cow.Job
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
