package faults

import (
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// The victim goes to the store and back, which moves its ctime.
func TestARenameThatFailsCastsNoDoubtOnItsVictim(t *testing.T) {
	for kind, makeVictim := range map[string]string{"file": "echo old > victim", "symlink": "ln -s old victim", "pipe": "mkfifo victim"} {
		t.Run(kind, func(t *testing.T) {
			w := harness.New(t)
			w.Tolerate("WARN")
			w.Tolerate("ERROR")
			w.Sh("echo new > new; " + makeVictim)
			before, injector := w.Manifest(), w.Injector()
			injector.Mount()
			first := w.Mark()
			w.Sh("rm victim")
			w.Rollback(first)
			last := w.Mark()

			injector.Arm(harness.Fault{Call: "renameat2", Errno: unix.EIO, Times: 1})
			w.Sh("if mv -T new victim; then exit 1; fi")
			injector.Disarm()
			w.Signal(unix.SIGTERM)
			w.Mount()
			for _, id := range []harness.ID{first, last} {
				w.Run("rollback", "--dry-run", id.String(), "victim")
			}
			w.Rollback(first)
			w.Expect("after the rollback", before)
		})
	}
}
