package fs

import (
	"fmt"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// In WAL mode, writers agree through locks and a shared mapping of a third file.
func TestSQLiteWrittenByTwoProcessesRollsBackToAQuietMoment(t *testing.T) {
	const rows = 25
	w := harness.New(t)
	w.Mount()
	query := func(sql string) string { return w.Sh(`sqlite3 -bail data.db "` + sql + `"`) }
	query(`PRAGMA journal_mode=WAL; CREATE TABLE t(writer, round, body); CREATE INDEX bodies ON t(body);`)

	write := func(round int) {
		var writers []*harness.Process
		for writer := range 2 {
			insert := fmt.Sprintf("INSERT INTO t VALUES(%d, %d, randomblob(3000));", writer, round)
			sql := "PRAGMA wal_autocheckpoint=20;" + strings.Repeat(insert, rows) + "UPDATE t SET body = randomblob(2000) WHERE rowid % 3 = 0;"
			writers = append(writers, w.Start(w.Dir, "sqlite3", "-bail", "-cmd", ".timeout 30000", "data.db", sql))
		}
		for _, p := range writers {
			if o := p.Wait(); o.Code != 0 {
				t.Fatalf("a writer exited with %d: %s", o.Code, o.Stderr)
			}
		}
	}
	const describe = `PRAGMA integrity_check; SELECT count(*), hex(sha3_query('SELECT * FROM t')) FROM t;`
	expectRows := func(n int) string {
		t.Helper()
		got := query(describe)
		if !strings.HasPrefix(got, fmt.Sprintf("ok\n%d|", n)) {
			t.Fatalf("want a sound database of %d rows, got:\n%s", n, got)
		}
		return got
	}

	write(1)
	old := expectRows(2 * rows)
	before, mark := w.Manifest(), w.Mark()
	write(2)
	expectRows(4 * rows)

	w.RoundTrip(mark, before)
	if got := expectRows(2 * rows); got != old {
		t.Errorf("the rows are %s, want %s", got, old)
	}
	write(3)
	expectRows(4 * rows)
}

func TestRollbackOfOneFileOfADatabaseTakesAllOfIt(t *testing.T) {
	// The shell kills its parent, which leaves its log or its journal behind.
	const die = `'.system kill -9 $PPID'`
	for name, c := range map[string]struct{ before, after, path string }{
		"a newer log":            {`sqlite3 app.db 'PRAGMA journal_mode=WAL'`, `! sqlite3 app.db 'DELETE FROM t' ` + die, "app.db"},
		"by the name of the log": {`sqlite3 app.db 'PRAGMA journal_mode=WAL'`, `sqlite3 app.db 'DELETE FROM t'; ! sqlite3 app.db VACUUM ` + die, "app.db-wal"},
		"rows in an older log": {
			`sqlite3 app.db 'PRAGMA journal_mode=WAL; DELETE FROM t'; ! sqlite3 app.db '` + insertRows + `' ` + die,
			`sqlite3 app.db 'DELETE FROM t'`, "app.db",
		},
		"a hot journal": {`true`, `sqlite3 app.db '` + insertRows + `'; ! sqlite3 app.db 'PRAGMA cache_size=5; BEGIN; UPDATE t SET x = randomblob(2000)' ` + die, "app.db"},
		"deleted":       {`! sqlite3 app.db 'PRAGMA journal_mode=WAL; DELETE FROM t WHERE rowid > 50; INSERT INTO t SELECT * FROM t' ` + die, `rm app.db*`, "app.db"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
				w.Sh(`sqlite3 app.db 'CREATE TABLE t(x);` + insertRows + `'; ` + c.before)
				w.Mount()
				mark := w.Mark()
				w.Sh(c.after + "; echo kept > other")
				maybeUnmount()
				w.Rollback(mark, c.path)
				if got := w.Sh(countRows + "; cat other"); got != "ok\n100\nkept\n" {
					t.Errorf("the database says %q", got)
				}
			})
		})
	}
}

func TestRollbackOfAPathLeavesAFileThatIsOnlyNamedLikeAJournal(t *testing.T) {
	w := harness.MountedWith(t, `echo old > travel; echo old > travel-journal`)
	mark := w.Mark()
	w.Sh(`echo new > travel; echo new > travel-journal`)
	w.Rollback(mark, "travel")
	w.Holds("travel", "old\n")
	w.Holds("travel-journal", "new\n")
}

func TestRollbackOfADatabaseRemovesALogThatCameWhileUnmounted(t *testing.T) {
	w := harness.MountedWith(t, `sqlite3 app.db 'PRAGMA journal_mode=WAL; CREATE TABLE t(x);`+insertRows+`'`)
	mark := w.Mark()
	w.Unmount()
	w.Sh(`sleep 0.05; ! sqlite3 app.db 'DELETE FROM t' '.system kill -9 $PPID'; sleep 0.05`)
	w.Mount()
	w.Rollback(mark, "app.db")
	if got := w.Sh(countRows); got != "ok\n100\n" {
		t.Errorf("the database says %q", got)
	}
}
