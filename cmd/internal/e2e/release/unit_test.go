//go:build dist

package release

import (
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// runSetting runs a command line of the unit as systemd would, and returns its exit code.
func runSetting(t *testing.T, w *harness.Workspace, unit, setting string) int {
	value := func(pattern string) string {
		match := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(unit)
		if match == nil {
			t.Fatalf("the unit has no line like %s", pattern)
		}
		return match[1]
	}
	argv := []string{"env", value(`Environment="(.*)"`)}
	argv = append(argv, regexp.MustCompile(`'[^']*'|\S+`).FindAllString(value(setting+"=:(.*)"), -1)...)
	for i, word := range argv {
		argv[i] = strings.NewReplacer("%f", w.Dir, "%h", w.Outside("home")).Replace(strings.Trim(word, "'"))
	}
	o := w.Start(w.Scratch, argv...).Wait()
	t.Log(o)
	return o.Code
}

func TestTheUnitMountsWhateverItFinds(t *testing.T) {
	eachFormat(t, runtime.GOARCH, func(t *testing.T, w *harness.Workspace, f format) {
		w.Dir = w.Outside(`my "pro-ject" ${HOME} 100%`)
		w.Check(os.Mkdir(w.Dir, 0o755))
		w.Env = append(w.Env, "PROJECT="+w.Dir, "XDG_RUNTIME_DIR="+w.Outside("tmp"))
		prints(t, w, `SYSTEMD_UNIT_PATH=$(dirname "$PREFIX/`+f.unit+`"): systemd-analyze --user --man=no verify \
			"parallax@$(systemd-escape --path "$PROJECT").service" 2>&1`, "^$")
		unit, err := os.ReadFile(w.Outside("home/.local/" + f.unit))
		w.Check(err)
		start := func(wanted bool) {
			t.Helper()
			if starts := runSetting(t, w, string(unit), "ExecCondition") == 0; starts != wanted {
				t.Fatalf("the unit starts: %v, want %v", starts, wanted)
			} else if starts && runSetting(t, w, string(unit), "ExecStart") != 0 {
				t.Fatal("the unit failed")
			}
			wreckAndRollBack(w)
		}
		signal := func(sig unix.Signal) {
			t.Helper()
			pidfd, err := unix.PidfdOpen(w.Status().PID, 0)
			w.Check(err)
			defer unix.Close(pidfd)
			w.Check(unix.PidfdSendSignal(pidfd, sig, nil, 0))
			for {
				if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, int(time.Minute.Milliseconds())); err == nil {
					return
				}
			}
		}

		start(true)
		start(false)
		w.Tolerate("WARN")
		signal(unix.SIGKILL)
		if !w.Mounted() {
			t.Fatal("a crash left no dead mount")
		}
		start(true)
		signal(unix.SIGTERM)
		if w.Mounted() {
			t.Error("stopping left the mount")
		}
		w.Verify()
	})
}
