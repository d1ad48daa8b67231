package agents

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/worker"
	"parallax/ipc"
)

func (w shielded) notPermitted(a *agent, script string) {
	w.t.Helper()
	if o := a.sh(script); o.Code == 0 || !strings.Contains(o.Stderr, "not permitted") {
		w.t.Errorf("want a refusal: %v", o)
	}
}

func TestProtectedFileWithstandsEveryProgram(t *testing.T) {
	const file, contents = "data/db/prod.sqlite", "precious"
	for name, pattern := range map[string]string{"by path": file, "by name": "*.sqlite", "by folder": "data/db/"} {
		t.Run(name, func(t *testing.T) {
			w := newShielded(t)
			w.Write(file, contents)
			w.Write("other", "other")
			w.Sh("mkdir far; ln " + file + " far/alias")
			w.Mount()
			w.setPolicy("deny: {name: precious, path: '" + pattern + "'}")
			a := w.agent("a")

			// First, while the mount has never seen the protected name.
			w.notPermitted(a, "printf x | dd of=far/alias conv=notrunc")
			before := w.Manifest()
			for _, script := range []string{
				"rm " + file, "rm -rf data", "find data -type f -delete", "python3 -c 'import os; os.remove(\"" + file + "\")'",
				": > " + file, "truncate -s 1 " + file, "printf x | tee -a " + file, "cp other " + file, "mv other " + file,
				"mv " + file + " moved", "mv data/db data/old", "mv data old", "ln " + file + " link", "ln far/alias link",
				"chmod 777 " + file, "chmod 777 far/alias", "touch " + file,
			} {
				w.notPermitted(a, script)
			}
			p := w.Worker()
			for _, op := range []worker.Op{
				{Kind: worker.Fallocate, Path: file, Flags: unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE, Len: 4},
				{Kind: worker.Copy, Path: "other", To: file, Len: 4},
				{Kind: worker.SetXattr, Path: file, Name: "user.a", Data: []byte("b")},
				{Kind: worker.RemoveXattr, Path: file, Name: "user.a"},
				{Kind: worker.Rename, Path: "far", To: "data", Flags: unix.RENAME_EXCHANGE},
			} {
				p.Refused(unix.EPERM, op)
			}
			w.Expect("after the refusals", before)

			if result := p.Do(worker.Op{Kind: worker.Store, Path: file, Data: []byte("MAPPED"), Flags: unix.MS_SYNC}); result.Errno == 0 {
				t.Error("a store to a mapping was written back")
			}
			w.eventually("the dropping of the refused page", func() bool { return w.Read(file) == contents })

			a.propose(command("rm "+file), "block 0 precious")
			for _, e := range w.entries("fs.refused") {
				if e.Data["rule"] != "precious" || e.Data["decision"] != "block" {
					t.Errorf("another verdict: %v", e)
				}
			}
			w.Unmount()
			w.Expect("beneath the mount", before)
			if log := w.Log(0); len(log) != 0 {
				t.Errorf("refusals left snapshots: %+v", log)
			}
		})
	}
}

func TestGuardLeavesTheRestAlone(t *testing.T) {
	w := newShielded(t)
	w.Write("keys/a.key", "first")
	w.Mount()
	a, mark := w.agent("a"), w.Mark()
	a.mustSh("printf second > keys/a.key; ln keys/a.key alias")
	w.setPolicy("deny: {path: '*.key'}")
	w.contains(w.Run("status"), "path rules enforced")

	a.mustSh(`cat keys/a.key; rm alias; echo x > keys/notes; ln -s keys way; rm way; mkfifo pipe; rm pipe
		mkdir -p build/x; echo x > build/x/y; mv build out; exec 3>out/open; rm -r out; echo x >&3
		git init -q repo; cd repo; echo x > f; git add f; git commit -qm one`)
	for _, script := range []string{"touch b.key", "mkdir b.key", "ln -s keys b.key", "mv keys/notes b.key", "ln keys/notes b.key"} {
		w.notPermitted(a, script)
	}

	// The owner's rollback is no system call, and is not held to the policy.
	w.Rollback(mark)
	w.Holds("keys/a.key", "first")
	w.setPolicy("")
	a.mustSh("rm keys/a.key")
}

func TestRefusalsAreCountedTogether(t *testing.T) {
	w := newShielded(t)
	w.Write("kept", "kept")
	w.Mount()
	w.setPolicy("deny: {path: kept}")
	const attempts = 2000
	for range attempts {
		if err := unix.Unlink(w.Path("kept")); !os.IsPermission(err) {
			t.Fatal(err)
		}
	}
	w.Unmount()
	entries, sum := w.entries("fs.refused"), 0.0
	for _, e := range entries {
		sum += e.Data["count"].(float64)
	}
	if sum != attempts || len(entries) > 10 {
		t.Errorf("%d entries count %v refusals", len(entries), sum)
	}
}

func TestApprovalOpensItsOwnPaths(t *testing.T) {
	w := newShielded(t)
	for _, name := range []string{"one", "two", "odd [name]*", "mapped", "tree/leaf"} {
		w.Write("asked/"+name, "old")
	}
	w.Write("denied", "old")
	w.Write("top.lock", "old")
	w.Mount()
	w.setPolicy("ask: {path: [asked/, '*.lock*']}\ndeny: {path: denied}")
	a, other := w.agent("a"), w.agent("b")
	approved := func(in *ipc.Intent, work func()) {
		t.Helper()
		p := a.propose(in, "escalate 0")
		w.Run("approve", p.Action)
		p.ends("allow 3")
		w.notPermitted(a, "rm asked/one") // it has not begun
		a.begin(p.Action, in)
		work()
		w.notPermitted(a, "rm asked/two")
		w.notPermitted(a, "mv asked/two stolen")
		w.notPermitted(a, "rm denied")
		a.report(p.Action, "")
		w.notPermitted(a, "rm asked/one")
	}
	write := func(name string) *ipc.Intent { return &ipc.Intent{Type: "write_file", Path: []byte(name)} }

	approved(write("asked/one"), func() {
		w.notPermitted(other, "rm asked/one")
		a.mustSh("printf new > asked/one; sed -i s/new/newer/ asked/one")
		w.notPermitted(a, "mv asked/one asked/two")
		w.notPermitted(a, "mv asked free")
	})
	w.Holds("asked/one", "newer")
	approved(write("asked/odd [name]*"), func() { a.mustSh("printf new > 'asked/odd [name]*'") })
	approved(write("top.lock"), func() { a.mustSh("printf new > top.lock.tmp; mv top.lock.tmp top.lock") })
	approved(write("asked/mapped"), func() {
		w.Worker().Must(worker.Op{Kind: worker.Store, Path: "asked/mapped", Data: []byte("new"), Flags: unix.MS_SYNC})
	})
	approved(write("asked/new/deep/file"), func() { a.mustSh("mkdir -p asked/new/deep; printf new > asked/new/deep/file") })
	approved(command("mv asked/tree 'asked/my old-tree'"), func() { a.mustSh("mv asked/tree 'asked/my old-tree'") })
	approved(command("cd asked && rm -r 'my old-tree'"), func() { a.mustSh("rm -r 'asked/my old-tree'") })
	approved(command("cat asked/two"), func() { w.notPermitted(a, "touch asked/planted") })
	w.Holds("asked/two", "old")
	w.contains(w.Run("audit", "--type", "fs.refused", "--session", "b"), "decision=escalate")
}

func TestRenamingOverAFileRemovesIt(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir kept; echo old > kept/a; echo new | tee b > c")
	w.Mount()
	w.setPolicy("deny: {path: kept, type: delete_file}")
	w.notPermitted(w.agent("a"), "mv b kept/a")
	w.Sh("mv c kept/c")
	w.Holds("kept/a", "old\n")
}
