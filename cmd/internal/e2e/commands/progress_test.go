package commands

import (
	"regexp"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

func TestASlowStartShowsAProgressBar(t *testing.T) {
	bar := regexp.MustCompile(`\r\x1b\[Ksecuring the project: \[[# ]{20}\] .* of .*\r\x1b\[Kmounted`)
	for _, command := range []string{"mount", "run true"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := harness.MountedWith(t, `true`)
			w.Unmount()
			w.Sh(harness.Noise + `for i in 1 2 3; do noise $i 4096; done`)
			term := harness.OpenTerminal(t, w, harness.Shells[0])
			// The start is slow on any machine, as the store stays locked until the daemon has waited a second for it.
			term.Enter(0, "cd project; exec 9< "+manifest.Store+"; flock 9")
			const daemonWaits = `grep -lsaP "__daemon\x00$PWD" /proc/*/cmdline | sed s/cmdline/fd/ | xargs -r ls -l | grep -qF ` + manifest.Store
			term.Enter(0, `(until `+daemonWaits+`; do sleep 0.05; done; sleep 1.1) & exec 9<&-`)
			term.Enter(0, "parallax "+command)
			w.Follow()
			if !harness.Soon(func() bool { return bar.MatchString(term.Screen()) }) {
				t.Error("there was no progress bar")
			}
		})
	}
}
