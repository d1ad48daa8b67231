package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// hookTime measures a hook as a whole process. This program plays the agent, under a plain
// mount, which is the slower way: there a hook must first find its session.
func hookTime(b *bench) error {
	return b.inFolder(func(dir string) error {
		return b.mounted(dir, func() error {
			var floor, before, after []time.Duration
			file := filepath.Join(dir, "file")
			for i := range b.runs * b.size(100, 5) {
				command := fmt.Sprint("go test ./... > file # ", i)
				start, errStart := b.timed(b.scratch, b.parallax, "--version")
				pre, errPre := timeHook(b, dir, "PreToolUse", command)
				errWrite := os.WriteFile(file, []byte(command), 0o644)
				post, errPost := timeHook(b, dir, "PostToolUse", command)
				if err := errors.Join(errStart, errPre, errWrite, errPost); err != nil {
					return err
				}
				floor, before, after = append(floor, start), append(before, pre), append(after, post)
			}
			if last, err := b.command(b.scratch, b.parallax, "-C", dir, "log", "-n", "1"); err != nil || !strings.Contains(last, "intent: go test") {
				return errors.Join(err, fmt.Errorf("the hooks announced nothing, as the log ends with %q", last))
			}
			results := table{{"hook", "time"}}
			results.add("starting the program", milliseconds(median(floor)))
			results.add("before a command", milliseconds(median(before)))
			results.add("after one that overwrote a file", milliseconds(median(after)))
			return results.print()
		})
	})
}

func timeHook(b *bench, dir, event, command string) (time.Duration, error) {
	payload, err := json.Marshal(map[string]any{
		"hook_event_name": event, "cwd": dir, "tool_name": "Bash", "tool_input": map[string]string{"command": command},
	})
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(b.ctx, b.parallax, "hook", "claude")
	cmd.Dir, cmd.Env, cmd.Stdin = b.scratch, b.env, strings.NewReader(string(payload))
	start := time.Now()
	reply, err := cmd.CombinedOutput()
	if err != nil || len(reply) > 0 {
		return 0, errors.Join(err, fmt.Errorf("the hook said %q", reply))
	}
	return time.Since(start), nil
}
