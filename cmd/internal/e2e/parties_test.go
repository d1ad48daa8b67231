package e2e

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestAppendsFromBothSidesAllSurvive(t *testing.T) {
	for name, script := range map[string]string{
		"in turn": `for i in $(seq 50); do echo a >>log; echo b >>"$ABOVE/log"; done`,
		"at once": `for i in $(seq 50); do echo a >>log; done & for i in $(seq 50); do echo b >>"$ABOVE/log"; done; wait`,
		"kept open": `exec 3>>log 4>>"$ABOVE/log"
			for i in $(seq 50); do echo b >&4; echo a >&3; done`,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Write("log", "")
			beneath := w.MountOver()
			beneath.Sh("ABOVE='" + w.Dir + "'\n" + script)
			got := beneath.Sh("cat log")
			if strings.Count(got, "a\n") != 50 || strings.Count(got, "b\n") != 50 || len(got) != 200 {
				t.Fatalf("the log has %q", got)
			}
			if !soon(func() bool { return w.Read("log") == got }) {
				t.Errorf("the mount shows %q", w.Read("log"))
			}
		})
	}
}
