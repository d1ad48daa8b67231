//go:build root

package fs

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// withInnerMount runs work through the mount, and then mounts a tmpfs with a file on a folder:
// over the mount, on the unmounted project, or between two mounts.
func withInnerMount(t *testing.T, setup, work, folder string, test func(*testing.T, *harness.Workspace, harness.ID)) {
	for _, when := range []string{"mounted", "unmounted", "remounted"} {
		t.Run(when, func(t *testing.T) {
			w := harness.MountedWith(t, setup)
			id := w.Did(work)
			if when != "mounted" {
				w.Unmount()
			}
			w.MountTmpfs(folder)
			w.Write(folder+"/file", "inner")
			if when == "remounted" {
				w.Mount()
			}
			test(t, w, id)
			w.Holds(folder+"/file", "inner")
			if when == "remounted" {
				w.Unmount()
			}
			w.UnmountInner()
		})
	}
}

func saysMounted(t *testing.T, o harness.Outcome, code int) {
	t.Helper()
	if o.Code != code || !strings.Contains(o.Stdout+o.Stderr, "another filesystem is mounted") {
		t.Errorf("want exit %d and word of the mount, got %v", code, o)
	}
}

func TestAMountOnANewFolderStays(t *testing.T) {
	for _, command := range []string{"rollback ID", "rollback ID new", "rollback ID --force", "undo ID --force"} {
		t.Run(command, func(t *testing.T) {
			withInnerMount(t, "true", "mkdir -p new/data; echo 1 > new/beside", "new/data", func(t *testing.T, w *harness.Workspace, id harness.ID) {
				o := w.Try(strings.Fields(strings.Replace(command, "ID", id.String(), 1))...)
				if !strings.HasPrefix(command, "undo") {
					saysMounted(t, o, 0)
				}
				if got := w.Sh("ls new"); o.Code != 0 || got != "data\n" {
					t.Errorf("the folder has %q after %v", got, o)
				}
			})
		})
	}
}

func TestWhatAMountCoversIsNotRestoredIntoIt(t *testing.T) {
	for name, work := range map[string]string{
		"a file was changed": "echo new > data/file",
		"a file was deleted": "rm data/file",
		"it was made again":  "rm -r data; mkdir data",
		"it was swapped":     "mv data aside; mv other data",
	} {
		t.Run(name, func(t *testing.T) {
			withInnerMount(t, "mkdir data other; echo old > data/file; echo old > top", work+"; rm top", "data", func(t *testing.T, w *harness.Workspace, id harness.ID) {
				saysMounted(t, w.Try("rollback", id.String(), "data/file"), 1)
				saysMounted(t, w.Try("rollback", id.String()), 1)
				w.Holds("top", "old\n")
			})
		})
	}
}

func TestAFileOfAMountIsNotTakenForANewOneBeneathIt(t *testing.T) {
	withInnerMount(t, "mkdir data", "echo new > data/file; echo new > top", "data", func(t *testing.T, w *harness.Workspace, id harness.ID) {
		if o := w.Try("rollback", id.String()); !strings.Contains(o.Stdout+o.Stderr, "another filesystem is mounted") {
			t.Errorf("the rollback says nothing of the mount: %v", o)
		}
		w.Sh("test ! -e top")
	})
}

func TestAFolderWithAMountInsideStaysWhileItsFilesMoveBack(t *testing.T) {
	withInnerMount(t, "mkdir -p old/sub; echo old > old/sub/file", "mv old new; mkdir new/data", "new/data", func(t *testing.T, w *harness.Workspace, id harness.ID) {
		saysMounted(t, w.Try("rollback", id.String()), 0)
		if got := w.Sh("ls new old; cat old/sub/file"); got != "new:\ndata\n\nold:\nsub\nold\n" {
			t.Errorf("the project has %q", got)
		}
	})
}

func TestAFileThatIsMountedOnStays(t *testing.T) {
	w := harness.MountedWith(t, "true")
	id := w.Did("touch bound")
	w.Check(os.WriteFile(w.Outside("source"), []byte("outside"), 0o644))
	w.Check(unix.Mount(w.Outside("source"), w.Path("bound"), "", unix.MS_BIND, ""))
	saysMounted(t, w.Try("rollback", id.String()), 0)
	w.Holds("bound", "outside")
	w.Check(unix.Unmount(w.Path("bound"), 0))
}

func TestAMountInAContainerStays(t *testing.T) {
	w := harness.MountedWith(t, "true")
	id := w.Did("mkdir volume")
	w.Check(unix.Mkfifo(w.Outside("go-on"), 0o600))
	container := w.Start(w.Dir, "unshare", "--mount", "sh", "-euc",
		`mount -t tmpfs tmpfs volume; echo inner > volume/file; read line < "$0"; cat volume/file`, w.Outside("go-on"))
	goOn, err := os.OpenFile(w.Outside("go-on"), os.O_WRONLY, 0)
	w.Check(err)
	defer goOn.Close()
	saysMounted(t, w.Try("rollback", id.String()), 0)
	_, err = goOn.WriteString("\n")
	w.Check(err)
	if o := container.Wait(); o.Stdout != "inner\n" {
		t.Errorf("the container has lost its files: %v", o)
	}
}
