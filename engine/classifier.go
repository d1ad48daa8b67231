package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"parallax/audit"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/sidecar"
	"parallax/internal/fspath"
	"parallax/ipc"
	"parallax/shield"
)

const eventClassifier = "shield.classifier"

type classifierData struct {
	Address string `json:"address"`
	PID     int    `json:"pid,omitempty"`
}

// A classifier is the sidecar, less the types that the settings keep from it.
type classifier struct {
	*sidecar.Manager
	skipped []shield.Type
}

func (c classifier) Classify(ctx context.Context, from shield.Type, text string) (bool, error) {
	if slices.Contains(c.skipped, from) {
		return false, nil
	}
	return c.Manager.Classify(ctx, from, text)
}

// refreshClassifier keeps the sidecar unless its address has changed. It returns nil if there is to be none.
func (e *engine) refreshClassifier() shield.Classifier {
	d, c := e.daemon, e.config().Classifier
	if d.sidecar != nil && (!c.Enabled || c.Addr != d.sidecar.Address) {
		d.stopSidecar()
	}
	if !c.Enabled {
		return nil
	} else if d.sidecar == nil {
		note := func(event audit.Event) {
			if err := e.record(event); err != nil {
				slog.Error("cannot record the state of the classifier", "cause", err)
			}
		}
		d.sidecar = sidecar.Start(sidecar.Options{
			Address: c.Addr, Command: d.sidecarCommand, Usable: d.outside,
			Up: func(address string, pid int) {
				note(audit.Event{Type: eventClassifier, Data: classifierData{address, pid}})
			},
			Down: func(problem string) { note(pipeline.Down(1, "classifier: "+problem)) },
		})
	}
	return classifier{d.sidecar, c.SkipTypes}
}

func (d *daemon) stopSidecar() {
	if d.sidecar != nil {
		d.sidecar.Stop()
		d.sidecar = nil
	}
}

// outside fails for a path in the workspace: that is the daemon's own mount, and a session's to change.
func (d *daemon) outside(path string) error {
	if fspath.Within(filepath.Clean(path), d.path()) {
		return fmt.Errorf("%s lies in the workspace, and must lie outside it", path)
	}
	return nil
}

func (d *daemon) sidecarCommand() ([]string, error) {
	if err := d.outside(d.Classifier); err != nil {
		return nil, err
	} else if _, err := os.Stat(d.Classifier); err != nil {
		return nil, errors.New(`it is not installed; run "parallax classifier setup"`)
	}
	return slices.Concat([]string{"parallax"}, d.JailArgs, []string{d.Classifier}), nil
}

func (s *server) Screen(ctx context.Context, request *ipc.ScreenRequest) (*ipc.ScreenReply, error) {
	ctx, cancel := s.untilClosing(ctx)
	defer cancel()
	reply := &ipc.ScreenReply{}
	return reply, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, session string) (err error) {
		reply.Warning, err = p.Screen(ctx, session, request.Tool, shield.Type(request.Type), string(request.Text))
		return err
	})
}
