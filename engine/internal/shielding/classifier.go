package shielding

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"parallax/audit"
	"parallax/engine/internal/config"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/sidecar"
	"parallax/engine/internal/workspace"
	"parallax/internal/fspath"
	"parallax/shield"
)

const eventClassifier = "shield.classifier"

type classifierData struct {
	Address string `json:"address"`
	PID     int    `json:"pid,omitempty"`
}

// A classifier is the model of Tier 1, which runs in a process of its own.
type classifier struct {
	workspace *workspace.Workspace
	program   string
	jailArgs  []string
	sidecar   *sidecar.Manager // nil while it is off
}

// refresh keeps the sidecar unless its address has changed. It returns nil if there is to be none.
func (c *classifier) refresh(all *config.Config) shield.Classifier {
	settings := all.Classifier
	if c.sidecar != nil && (!settings.Enabled || settings.Addr != c.sidecar.Address) {
		c.stop()
	}
	if !settings.Enabled {
		return nil
	}
	if c.sidecar == nil {
		c.sidecar = sidecar.Start(sidecar.Options{
			Address: settings.Addr, Command: c.command, Usable: c.checkOutside,
			Up: func(address string, pid int) {
				c.workspace.Log.TryRecord(audit.Event{Type: eventClassifier, Data: classifierData{address, pid}})
			},
			Down: func(problem string) { c.workspace.Log.TryRecord(pipeline.Down(1, "classifier: "+problem)) },
		})
	}
	return filtered{c.sidecar, settings.SkipTypes}
}

func (c *classifier) stop() {
	if c.sidecar != nil {
		c.sidecar.Stop()
		c.sidecar = nil
	}
}

// checkOutside fails for a path in the workspace: that is the daemon's own mount, and a session's to change.
func (c *classifier) checkOutside(path string) error {
	if fspath.Within(filepath.Clean(path), c.workspace.Dir.Path()) {
		return fmt.Errorf("%s lies in the workspace, and must lie outside it", path)
	}
	return nil
}

func (c *classifier) command() ([]string, error) {
	if err := c.checkOutside(c.program); err != nil {
		return nil, err
	} else if _, err := os.Stat(c.program); err != nil {
		return nil, errors.New(`it is not installed; run "parallax classifier setup"`)
	}
	return slices.Concat([]string{"parallax"}, c.jailArgs, []string{c.program}), nil
}

// filtered is the sidecar, less the types that the settings keep from it.
type filtered struct {
	sidecar *sidecar.Manager
	skipped []shield.Type
}

func (f filtered) Classify(ctx context.Context, from shield.Type, text string) (bool, error) {
	if slices.Contains(f.skipped, from) {
		return false, nil
	}
	return f.sidecar.Classify(ctx, from, text)
}
