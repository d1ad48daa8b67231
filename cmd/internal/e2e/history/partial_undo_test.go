package history

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestUndoAnInstallThatADevServerHasWrittenIn(t *testing.T) {
	w := harness.MountedWith(t, "echo {} > package.json; seq 9 | tee a.js b.js > c.js")
	start := w.Sh("ls -A; cat package.json *.js")
	w.InSession("agent", func() {
		w.Sh(`mkdir -p node_modules/left-pad node_modules/.vite; echo 1 | tee node_modules/left-pad/index.js > node_modules/.vite/meta.json`)
		w.Sh(`echo '{"dependencies": {}}' > package.json; sed -i s/1/one/ a.js b.js c.js`)
	})
	w.InSession("server", func() {
		w.Sh("mkdir node_modules/.vite/deps; echo 2 | tee node_modules/.vite/meta.json > node_modules/.vite/deps/x.js")
	})
	worked := w.Manifest()

	report := w.Undo("--session", "agent")
	if got := w.Sh("ls -A; cat package.json *.js"); got != start {
		t.Errorf("the workspace has %q", got)
	}
	if len(report.Conflicts) > 0 || len(report.Notes) != 1 || !strings.Contains(report.Notes[0].Reason, `"npm install"`) {
		t.Errorf("it reports %+v", report)
	}
	w.Undo(report.ID.String())
	w.Holds("node_modules/.vite/deps/x.js", "2\n")
	w.Holds("node_modules/.vite/meta.json", "2\n")
	w.RoundTrip(report.ID, worked)
}

func TestUndoOneFileOfASessionAndThenTheRest(t *testing.T) {
	w := harness.MountedWith(t, "git init -q; echo .env > .gitignore; echo old | tee a b > .env")
	w.InSession("agent", func() { w.Sh("sed -i s/old/new/ a b .env") })
	harness.Mentions(t, w.Run("diff", "--session", "agent"), "b/a\n", "b/b\n", "b/.env\n")
	w.Refuses(1, "no change left", "undo", "--session", "agent", "b", ".gitignore")

	w.Undo("--session", "agent", "b")
	if got := w.Sh("cat a b .env"); got != "new\nold\nnew\n" {
		t.Errorf("after the undo of b, the files hold %q", got)
	}
	harness.Mentions(t, w.Run("sessions"), "partly undone")

	w.Sh("echo mine > b")
	w.Undo("--session", "agent")
	if got := w.Sh("cat a b .env"); got != "old\nmine\nold\n" {
		t.Errorf("after the undo of the rest, the files hold %q", got)
	}
	harness.Mentions(t, strings.Join(w.Audited("undo"), "\n"), `"paths":["b"]`)
}

func TestUndoWithMarkersKeepsTheLineEndings(t *testing.T) {
	w := harness.MountedWith(t, `printf '1\r\n2\r\n3\r\n4\r\n5\r\n' | tee a > b`)
	id := w.Did("sed -i 's/1/one/; s/5/five/' a b").String()
	w.Sh(`printf 'mine\r\n2\r\n3\r\n4\r\nfive\r\n' > a; printf 'one\r\n2\r\nthree\r\n4\r\nfive\r\n' > b`)
	w.Refuses(3, "--merge writes conflict markers", "undo", id)
	w.Refuses(2, "either --force or --merge", "undo", id, "--merge", "--force")
	w.Refuses(3, "conflict markers are left in 1 file", "undo", id, "--merge")
	w.Holds("a", "<<<<<<< with later work\r\nmine\r\n=======\r\n1\r\n>>>>>>> without the undone work\r\n2\r\n3\r\n4\r\n5\r\n")
	w.Holds("b", "1\r\n2\r\nthree\r\n4\r\n5\r\n")
}

func TestUndoOfATimeTakesWhatWasDoneWhileUnmountedToo(t *testing.T) {
	w := harness.MountedWith(t, "echo 1 | tee a > b")
	w.AwaitBaseline()
	w.Sh("echo 2 > a")
	w.Unmount()
	w.Sh("echo 2 > b")
	w.Mount()
	w.Undo(w.Did("echo 3 > a; echo 3 > c").String(), "c")
	w.Undo("--since", "1h")
	if got := w.Sh("ls; cat a b"); got != "a\nb\n1\n1\n" {
		t.Errorf("the workspace has %q", got)
	}
}
