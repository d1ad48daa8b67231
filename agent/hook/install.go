package hook

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"google.golang.org/grpc/codes"

	"parallax/agent/internal/wiring"
	"parallax/ipc"
)

// Install adds hooks that run program to the user's settings of an agent. It returns
// their file, and whether that had to change.
func Install(agent, program string) (file string, changed bool, err error) {
	return edit(agent, func(a wiring.Agent, s *wiring.Settings) error { return s.AddHooks(a, program) })
}

// Uninstall takes them out again.
func Uninstall(agent string) (file string, changed bool, err error) {
	return edit(agent, func(_ wiring.Agent, s *wiring.Settings) error {
		s.RemoveHooks()
		return nil
	})
}

// Installed reports whether any agent has them.
func Installed() bool {
	return slices.ContainsFunc(wiring.Agents, func(a wiring.Agent) bool {
		_, settings, err := load(a)
		return err == nil && settings.RemoveHooks()
	})
}

func load(a wiring.Agent) (file string, _ *wiring.Settings, _ error) {
	dir, err := a.Dir()
	if err != nil {
		return "", nil, err
	}
	file = filepath.Join(dir, a.File)
	settings, err := wiring.Load(file)
	return file, settings, err
}

func edit(agent string, change func(wiring.Agent, *wiring.Settings) error) (file string, changed bool, _ error) {
	a, err := named(agent)
	if err != nil {
		return "", false, err
	}
	file, settings, err := load(a)
	if err == nil {
		before := settings.Bytes()
		if err = change(a, settings); err != nil {
			err = fmt.Errorf("%s: %w", file, err)
		} else if !bytes.Equal(before, settings.Bytes()) {
			changed = true
			err = wiring.Replace(file, settings.Bytes())
		}
	}
	if err != nil {
		return file, false, &ipc.Error{
			Code: codes.FailedPrecondition, Message: fmt.Sprintf("cannot edit the settings of %s: %v", agent, err),
			Hint: "nothing was changed; fix that, and try again",
		}
	}
	return file, changed, nil
}
