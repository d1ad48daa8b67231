package shielding

import (
	"errors"
	"testing"

	"parallax/engine/internal/mount"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/policy"
	"parallax/engine/internal/workspace/workspacetest"
	"parallax/internal/atomicfile"
)

func TestAnInvalidPolicyLeavesTheEarlierOneInForce(t *testing.T) {
	w, store := workspacetest.Open(t)
	p := pipeline.New(pipeline.Options{Log: w.Log, History: store})
	options := Options{Workspace: w, Mount: mount.New(w, nil), Pipeline: p}
	write := func(text string) {
		workspacetest.Must(t, atomicfile.WritePath(policy.Beside(w.Dir.Files().Workspace).Path, []byte("version: 1\n"+text)))
	}

	write("denny: []")
	if _, err := Start(options); err == nil {
		t.Fatal("it started with an invalid policy")
	}
	write("preset: strict\ndeny: {path: kept}")
	m, err := Start(options)
	workspacetest.Must(t, err)
	defer m.Close()

	write("denny: []")
	workspacetest.Must(t, errors.Join(m.Reload(), m.Reload()))
	if status := m.Status(); status.Preset != "strict" || !status.Guarding || len(status.Problems) != 1 {
		t.Errorf("with an invalid file, the status is %v", status)
	}
	write("")
	workspacetest.Must(t, m.Reload())
	if status := m.Status(); status.Preset != "default" || status.Guarding || len(status.Problems) != 0 {
		t.Errorf("with an empty file, the status is %v", status)
	}
	changed, invalid := workspacetest.Entries(t, w, eventPolicyChanged), workspacetest.Entries(t, w, eventPolicyInvalid)
	if len(changed) != 2 || len(invalid) != 1 {
		t.Errorf("the log has %q and %q", changed, invalid)
	}
}
