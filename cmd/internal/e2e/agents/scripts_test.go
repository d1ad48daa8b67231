package agents

import (
	"os"
	"testing"
)

func TestTheDaemonReadsWhatACommandNames(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a := w.agent("a")
	w.Write("Makefile", "build:\n\tgo build\nclean:\n\t./down.sh\n")
	w.Write("down.sh", "#!/bin/sh\nterraform plan\n")
	w.Sh("mkfifo pipe.sh")
	a.propose(command("make clean; sh pipe.sh"), "allow 1")

	w.Write("down.sh", "#!/bin/sh\nterraform destroy -auto-approve\n")
	a.propose(command("make build"), "allow 1")
	a.propose(command("make clean"), "escalate 1 infrastructure-destroy")
	w.contains(w.Sh("parallax shield check 'make clean'"), `down.sh:2 runs "terraform destroy -auto-approve"`)
}

func TestCheckUsesTheWorkspacesPolicy(t *testing.T) {
	w := newShielded(t)
	w.writeUserPolicy("version: 1\nask: {command: make}\n")
	w.Mount()
	w.Sh("mkdir docs")
	w.setPolicy("ask: {path: docs/draft.md}\n")
	w.Check(os.WriteFile(w.Outside("empty.yaml"), []byte("version: 1\n"), 0o644))
	check := func() {
		t.Helper()
		w.contains(w.Sh("cd docs && parallax shield check 'cat draft.md'"), "escalate: workspace-ask:2")
		w.contains(w.Sh("parallax shield check make"), "escalate: ask:2")
		w.contains(w.Sh("cd docs && parallax shield check 'rm -r ../build'"), "allow")
		w.contains(w.Sh("parallax shield check --policy "+w.Outside("empty.yaml")+" 'cat docs/draft.md'"), "allow")
	}
	check()
	w.Unmount()
	check()
}
