package hook

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/grpc/codes"

	"parallax/agent/internal/wiring"
	"parallax/internal/catalog"
	"parallax/ipc"
)

// Install adds hooks that run program to the user's settings of an agent. It returns
// their file, and whether that had to change.
func Install(agent, program string) (file string, changed bool, err error) {
	return edit(agent, func(f wiring.Format, text []byte) ([]byte, error) { return f.With(text, program) })
}

// Uninstall takes them out again.
func Uninstall(agent string) (file string, changed bool, err error) {
	return edit(agent, func(f wiring.Format, text []byte) ([]byte, error) {
		rest, _, err := f.Without(text)
		return rest, err
	})
}

// Installed reports whether any agent has them.
func Installed() bool {
	all, _ := withHooks() // one that cannot be read has none
	return slices.ContainsFunc(all, func(a *catalog.Agent) bool {
		f, file := hooksOf(a)
		text, _ := wiring.Read(file)
		_, found, _ := f.Without(text)
		return found
	})
}

func withHooks() ([]*catalog.Agent, error) {
	all, err := catalog.Load()
	return slices.DeleteFunc(all, func(a *catalog.Agent) bool { return a.Hooks.Format == "" }), err
}

func hooksOf(a *catalog.Agent) (_ wiring.Format, file string) {
	f, _ := wiring.Named(a.Hooks.Format) // the catalog has checked it
	return f, filepath.Join(a.Folders[0].Dir(), a.Hooks.File)
}

func edit(agent string, change func(wiring.Format, []byte) ([]byte, error)) (file string, changed bool, _ error) {
	all, err := withHooks()
	if a := catalog.Named(all, agent); err == nil && a == nil {
		var names []string
		for _, a := range all {
			names = append(names, a.Name)
		}
		return "", false, unknown(agent, names)
	} else if err == nil {
		var f wiring.Format
		f, file = hooksOf(a)
		changed, err = rewrite(file, func(text []byte) ([]byte, error) { return change(f, text) })
	}
	if err != nil {
		return file, false, &ipc.Error{
			Code: codes.FailedPrecondition, Message: fmt.Sprintf("cannot edit the settings of %s: %v", agent, err),
			Hint: "nothing was changed; fix that, and try again",
		}
	}
	return file, changed, nil
}

func rewrite(file string, change func([]byte) ([]byte, error)) (changed bool, _ error) {
	before, err := wiring.Read(file)
	if err != nil {
		return false, err
	}
	switch after, err := change(before); {
	case err != nil:
		return false, fmt.Errorf("%s: %w", file, err)
	case bytes.Equal(before, after):
		return false, nil
	case after == nil:
		return true, os.Remove(file)
	default:
		return true, wiring.Replace(file, after)
	}
}
