package fs

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// A connection is a sqlite3 that keeps app.db open between statements.
type connection struct {
	t       *testing.T
	w       *harness.Workspace
	process *harness.Process
	input   *os.File
	pid     int
	ran     int
}

// connect starts one in the project, which is beneath the mount if that comes later.
func connect(t *testing.T, w *harness.Workspace) *connection {
	t.Helper()
	w.Check(unix.Mkfifo(w.Outside("statements"), 0o600))
	c := &connection{t: t, w: w}
	c.process = w.Start(w.Dir, "sh", "-c", `echo $$ > "$0/pid"; exec sqlite3 -bail app.db < "$0/statements"`, w.Scratch)
	var err error
	c.input, err = os.OpenFile(w.Outside("statements"), os.O_WRONLY, 0)
	w.Check(err)
	_, err = fmt.Sscan(w.ShIn(w.Scratch, "cat pid"), &c.pid)
	w.Check(err)
	return c
}

func (c *connection) run(sql string) {
	c.t.Helper()
	c.ran++
	done := c.w.Outside(fmt.Sprint("ran", c.ran))
	_, err := fmt.Fprintf(c.input, "%s\n.once %s\nSELECT 1;\n", sql, done)
	c.w.Check(err)
	if !harness.Soon(func() bool { text, _ := os.ReadFile(done); return len(text) > 0 }) {
		c.process.Kill()
		c.t.Fatalf("%q did not finish: %v", sql, c.process.Wait())
	}
}

func (c *connection) close() {
	c.t.Helper()
	c.w.Check(c.input.Close())
	if o := c.process.Wait(); o.Code != 0 {
		c.t.Fatal(o)
	}
}

const (
	insertRows = `INSERT INTO t SELECT randomblob(2000) FROM generate_series(1, 100);`
	countRows  = `sqlite3 app.db 'PRAGMA integrity_check; SELECT count(*) FROM t;'`
)

// waysToBeBusy leave a database in use. Its user then runs the second part.
var waysToBeBusy = map[string][2]string{
	"write-ahead log":  {`PRAGMA journal_mode=WAL; CREATE TABLE t(x);` + insertRows, insertRows},
	"in a transaction": {`CREATE TABLE t(x); PRAGMA cache_size=5; BEGIN;` + insertRows, insertRows + `COMMIT;`},
}

var otherStatements = []string{`SELECT count(*) FROM t`, `INSERT INTO t VALUES(1)`, `VACUUM`}

func TestADatabaseOpenBeneathKeepsItsRows(t *testing.T) {
	for name, work := range waysToBeBusy {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			first := connect(t, w)
			first.run(work[0])
			w.Mount()
			for _, sql := range otherStatements {
				namesHolder(t, w.Start(w.Dir, "sqlite3", "app.db", sql).Wait(), first.pid)
			}
			first.run(work[1])
			first.close()
			w.Mark() // which waits for the mount to show what was written beneath it
			if got := w.Sh(countRows); got != "ok\n200\n" {
				t.Errorf("the database says %q", got)
			}
			w.Sh(`sqlite3 app.db 'INSERT INTO t VALUES(1)'`)
		})
	}
}

// Its main file stays open beneath the mount, and it reaches the others through the mount.
func TestADatabaseOpenBeneathGoesOnWorking(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE", "TRUNCATE"} {
		t.Run(mode, func(t *testing.T) {
			w := harness.New(t)
			first, idle := connect(t, w), w.Worker()
			first.run(`CREATE TABLE t(x);`)
			idle.Must(harness.Hold("app.db", unix.O_RDWR))
			w.Mount()
			first.run(`PRAGMA journal_mode=` + mode + `;` + insertRows)
			w.Mark() // which writes back what is mapped
			namesHolder(t, w.Start(w.Dir, "sqlite3", "app.db", `INSERT INTO t VALUES(1)`).Wait(), first.pid, idle.PID)
			first.run(insertRows)
			first.close()
			idle.Stop()
			w.Mark() // which waits for the mount to show what was written beneath it
			if got := w.Sh(countRows); got != "ok\n200\n" {
				t.Errorf("the database says %q", got)
			}
		})
	}
}
