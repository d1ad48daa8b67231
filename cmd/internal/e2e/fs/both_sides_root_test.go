//go:build root

package fs

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// mountOverBound returns a path of its own to the covered directory, as a container has.
// SQLite opens files by their full paths, so a shell beneath the mount would not do.
func mountOverBound(t *testing.T, w *harness.Workspace) string {
	t.Helper()
	bound := w.Outside("bound")
	w.Check(os.Mkdir(bound, 0o755))
	w.Check(unix.Mount(w.Dir, bound, "", unix.MS_BIND, ""))
	t.Cleanup(func() { w.Check(unix.Unmount(bound, unix.MNT_DETACH)) })
	w.Check(unix.Mount("", bound, "", unix.MS_PRIVATE, ""))
	w.MountOver()
	return bound
}

func TestADatabaseOpenThroughTheMountKeepsItsRows(t *testing.T) {
	for name, work := range waysToBeBusy {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			beneath := mountOverBound(t, w)
			first := connect(t, w)
			first.run(work[0])
			for _, sql := range otherStatements {
				if got := w.ShIn(beneath, `! sqlite3 app.db '`+sql+`' 2>&1`); !strings.Contains(got, "lock") {
					t.Errorf("%q beneath the mount gave %q", sql, got)
				}
			}
			first.run(work[1])
			first.close()
			if got := w.Sh(countRows); got != "ok\n200\n" {
				t.Errorf("the database says %q", got)
			}
		})
	}
}

func TestADatabaseCanBeUsedFromBothSidesInTurn(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE"} {
		t.Run(mode, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(`sqlite3 app.db 'PRAGMA journal_mode=` + mode + `; CREATE TABLE t(x);'`)
			beneath := mountOverBound(t, w)
			w.ShIn(beneath, `for i in $(seq 20); do for db in app.db '`+w.Path("app.db")+`'; do
				insert() { sqlite3 -bail -cmd '.timeout 20000' "$db" 'INSERT INTO t VALUES(randomblob(900))'; }
				insert || { sleep 1; insert; } # one that has read old pages is refused
			done; done`)
			if got := w.Sh(countRows); got != "ok\n40\n" {
				t.Errorf("the database says %q", got)
			}
		})
	}
}

// A stopped daemon stands in for one that is late in dropping the kernel's pages.
func TestADatabaseIsNotWrittenFromOldPages(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE"} {
		t.Run(mode, func(t *testing.T) { insertFromBothSidesWithALateDaemon(t, mode) })
	}
}

func insertFromBothSidesWithALateDaemon(t *testing.T, mode string) {
	const insert = `sqlite3 -bail app.db 'INSERT INTO t VALUES(1)'`
	w := harness.New(t)
	w.Sh(`sqlite3 app.db 'PRAGMA journal_mode=` + mode + `; CREATE TABLE t(x)'`)
	beneath := mountOverBound(t, w)
	w.Sh(countRows + ";" + countRows)

	resume := w.Suspend()
	w.ShIn(beneath, insert+"; sleep 0.05")
	late := w.Start(w.Scratch, "sh", "-c", "cd "+w.Dir+" && "+insert)
	w.ShIn(w.Scratch, "sleep 0.3")
	resume()
	if late.Wait().Code != 0 {
		w.Sh("sleep 0.2; " + insert)
	}
	if got := w.Sh(countRows); got != "ok\n2\n" {
		t.Errorf("the database says %q", got)
	}
}
