package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"parallax/cmd/internal/e2e/manifest"
	"parallax/ipc"
)

func (w shielded) policyChanges() (all []string) {
	for _, e := range w.entries("policy.changed") {
		all = append(all, fmt.Sprint(e.Data["origin"], " ", e.Data["deny"], e.Data["ask"], e.Data["allow"]))
	}
	return all
}

func TestPoliciesApplyTogether(t *testing.T) {
	w := newShielded(t)
	w.writeUserPolicy("version: 1\npreset: strict\ndeny: {command: make deploy}\n")
	w.Mount()
	a := w.agent("a")
	w.contains(w.Run("status", "--json"), `"shield":{"preset":"strict","tier2":false,"guarding":false`)

	w.setPolicy("allow: {command: [make deploy, git push]}\nask: {command: ls}\n")
	a.propose(command("make deploy"), "block 0 deny:3")
	a.propose(escalated, "allow 0 workspace-allow:2")
	a.propose(harmless, "escalate 0 workspace-ask:3")
	w.contains(w.Run("status"), "strict preset")
	w.contains(w.Run("config", "show", "--policy"), "--- # user\n", "preset: strict", "--- # workspace\n", "ask: {command: ls}")

	w.setPolicy("preset: permissive\n")
	w.contains(w.Run("status"), "permissive preset")
	if o := w.editPolicy("version: 1\n", "--user"); o.Code != 0 {
		t.Fatal(o)
	}
	a.propose(command("make deploy"), "allow")

	w.Unmount()
	w.contains(w.Run("status"), "permissive preset")
	w.Mount()
	if got := fmt.Sprint(w.policyChanges()); got != "[user 1 0 0 workspace 0 1 1 workspace 0 0 0 user 0 0 0]" {
		t.Errorf("the changes are %s", got)
	}
}

func TestInvalidPolicy(t *testing.T) {
	const invalid = "version: 1\ndeny:\n  - pth: x\n"
	w := newShielded(t)
	w.Tolerate("WARN")
	w.Mount()
	a := w.agent("a")
	w.writeUserPolicy("version: 1\ndeny: {command: ls}\n")
	w.eventually("the reload", func() bool {
		p, err := a.try(harmless)
		return err == nil && p.Decision == "block"
	})

	if o := w.editPolicy(invalid); o.Code != 2 {
		t.Fatal(o)
	} else {
		w.contains(o.Stderr, "line 3", "config edit --policy")
	}
	w.writeUserPolicy(invalid)
	w.eventually("the complaint", func() bool { return len(w.entries("policy.invalid")) > 0 })
	a.propose(harmless, "block 0")
	w.contains(w.Run("status"), userPolicy+": line 3", "stays in force")
	w.Refuses(1, "line 3", "config", "show", "--policy")
	w.setPolicy("deny: {command: pwd}")
	a.propose(command("pwd"), "block 0")
	if entries := w.entries("policy.invalid"); len(entries) != 1 {
		t.Errorf("the complaints are %v", entries)
	}

	w.Unmount()
	w.contains(w.Refuses(1, userPolicy+": line 3", "mount").Stderr, "config edit --policy --user")
	w.Run("log")
	w.writeUserPolicy("")
	w.Check(os.WriteFile(w.Path(manifest.Store+"/policy.yaml"), []byte(invalid), 0o600))
	w.Refuses(1, manifest.Store+"/policy.yaml: line 3", "mount")
	if w.Mounted() {
		t.Fatal("it is mounted")
	}
	w.setPolicy("")
	w.Mount()
}

func TestPolicySurvivesGitClean(t *testing.T) {
	w := newShielded(t)
	w.Sh("git init -q")
	w.Mount()
	w.setPolicy("deny: {command: ls}")
	w.Unmount()
	w.Sh("git clean -fdxq; test ! -e " + manifest.Store + "/policy.yaml")
	w.Mount()
	w.agent("a").propose(harmless, "block 0")
}

func TestPolicyAndLinksLeadIntoTheWorkspace(t *testing.T) {
	w := newShielded(t)
	w.Write("dotfiles/policy.yaml", "version: 1\ndeny: {name: keys, path: '*.key'}\n")
	w.Write("deep/down/a.key", "key")
	w.Check(os.MkdirAll(filepath.Dir(w.Outside(userPolicy)), 0o755))
	w.Check(os.Symlink(w.Path("dotfiles/policy.yaml"), w.Outside(userPolicy)))
	w.Check(os.Symlink("project/deep", w.Outside("way")))
	w.Check(os.Symlink("deep/down/a.key", w.Path("innocent")))
	w.Mount()
	a := w.agent("a")
	a.propose(&ipc.Intent{Type: "delete_file", Path: []byte(w.Outside("way/down"))}, "block 0 keys")
	a.propose(&ipc.Intent{Type: "write_file", Path: []byte("innocent")}, "block 0 keys")
	a.propose(&ipc.Intent{Type: "delete_file", Path: []byte("innocent")}, "allow")
	a.mustSh("rm innocent")
	if o := a.sh(": > dotfiles/policy.yaml"); o.Code == 0 {
		t.Error("the policy could be emptied through the mount")
	}
	w.contains(w.Run("audit", "--type", "fs.refused"), "rule=parallax-config")
}
