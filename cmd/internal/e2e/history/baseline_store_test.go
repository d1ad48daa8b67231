package history

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

func TestForgetReachesTheBaseline(t *testing.T) {
	const large = harness.Noise + `noise key 1100; cat "$TMPDIR/marker" >> key; parallax config set --user baseline.max_file_size 1MiB`
	for name, c := range map[string]struct{ setup, script string }{
		"still there":       {`secret key`, `true`},
		"overwritten":       {`secret key`, `echo clean > key`},
		"deleted":           {`secret key`, `rm key`},
		"moved":             {`secret key`, `mv key new; echo clean > new`},
		"large":             {large, `true`},
		"large and deleted": {large, `rm key`},
	} {
		t.Run(name, func(t *testing.T) {
			w := withSecrets(t, c.setup)
			w.Unmount()
			w.Sh(c.script)
			if len(markerIn(w)) == 0 {
				t.Fatal("the search does not find the marker")
			}
			w.Run("forget", "key")
			for _, when := range []string{"at once", "after another mount"} {
				if files := markerIn(w); len(files) > 0 {
					t.Errorf("%s, the marker is in %q", when, files)
				}
				w.MountOver()
				w.ExpectConsistent()
				w.Unmount()
			}
		})
	}
}

func TestRetentionDropsOldCopiesAndKeepsTheBaseline(t *testing.T) {
	w := withSecrets(t, `secret replaced; seq 5000 > kept; seq 6000 > shared`)
	w.Unmount()
	w.Sh(`echo clean > replaced; cp shared copy`)
	w.Mark()
	w.Sh(`rm copy`)
	before, mark := w.Manifest(), w.Mark()

	if c := w.Collect("--force", "--max-snapshots", "1"); c.First != mark {
		t.Fatalf("gc reports %+v", c)
	}
	if files := markerIn(w); len(files) > 0 {
		t.Errorf("the old contents are in %q", files)
	}
	w.ExpectConsistent()
	w.Sh(`rm *`)
	w.Rollback(mark)
	w.Expect("after the rollback", before)
}

func TestTheBaselineKeepsOneCopyOfAFileThatChanges(t *testing.T) {
	w := harness.New(t)
	w.MountOver()
	for range 4 {
		w.Sh(harness.Noise + `noise file 512`)
		w.Mark()
	}
	w.Collect("--force", "--max-snapshots", "1")
	w.Unmount()
	var used int
	_, err := fmt.Sscan(w.Sh(`du -sk `+manifest.Store+`/chronicle/blobs`), &used)
	w.Check(err)
	if used < 512 || used > 700 {
		t.Errorf("the blobs take %d KiB", used)
	}
}

// timeOnCPU is that of all the threads of a process.
func timeOnCPU(w *harness.Workspace, pid int) (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	w.Check(err)
	for _, thread := range threads {
		var used time.Duration
		text, _ := os.ReadFile(thread) // it may have ended
		_, _ = fmt.Sscan(string(text), &used)
		total += used
	}
	return total
}

func TestAnIdleDaemonUsesNoCPU(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Configure("baseline.max_size", "200KiB")
	w.Sh(harness.NodeProject + harness.Noise + `mkdir node_modules; noise crowded 500; noise large 1100; echo x > closed; chmod 0 closed`)
	beneath := w.MountOver()
	beneath.Sh(`echo text | tee file node_modules/file`)
	w.Sh(`echo more >> file`)

	pid, used := w.Status().PID, time.Duration(0)
	if timeOnCPU(w, pid) == 0 {
		t.Fatal("the kernel does not count")
	}
	if !harness.Soon(func() bool {
		before := timeOnCPU(w, pid)
		time.Sleep(2 * time.Second)
		used = timeOnCPU(w, pid) - before
		return used == 0
	}) {
		t.Errorf("it uses %v in two seconds", used)
	}
}
