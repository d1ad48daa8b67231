package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// countsOf returns the counts of a snapshot as show's fields have them.
func countsOf(s harness.Snapshot) map[string]int {
	counts := map[string]int{"created": int(s.Created), "modified": int(s.Modified), "deleted": int(s.Deleted), "renamed": int(s.Renamed)}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}

// logAgreesWithShow checks every snapshot.
func logAgreesWithShow(t *testing.T, w *harness.Workspace) {
	t.Helper()
	for _, logged := range w.Log(0) {
		var shown struct {
			harness.Snapshot
			Changes []struct{ Effect string }
		}
		text := w.Run("show", logged.ID.String(), "--json")
		w.Check(json.Unmarshal([]byte(text), &shown))
		listed := map[string]int{}
		for _, change := range shown.Changes {
			listed[change.Effect]++
		}
		if !maps.Equal(countsOf(logged), listed) || !maps.Equal(countsOf(shown.Snapshot), listed) {
			t.Errorf("the log has %+v, and show has %s", logged, text)
		}
	}
}

func TestTheLogCountsNetChanges(t *testing.T) {
	w := harness.MountedWith(t, `mkdir dir; for f in a b c d e f g h i dir/x dir/y; do echo old > $f; done`)
	for _, c := range []struct{ script, want string }{
		{`touch a; echo old > b`, "map[]"},
		{`mv a aside; rm aside`, "map[deleted:1]"},
		{`rm b; echo new > b`, "map[modified:1]"},
		{`echo new > c; mv c d`, "map[deleted:1 modified:1]"},
		{`mv e e2; mv e2 e3`, "map[renamed:1]"},
		{`mv f f~; echo new > f; rm f~ g`, "map[deleted:1 modified:1]"},
		{`mv dir folder; rm -r folder`, "map[deleted:3]"},
		{`mkdir trash; mv h i trash; rm -r trash`, "map[deleted:2]"},
	} {
		id := w.Did(c.script)
		if got := fmt.Sprint(countsOf(w.Log(id - 1)[0])); got != c.want {
			t.Errorf("%s: the log has %s, and not %s", c.script, got, c.want)
		}
	}
	logAgreesWithShow(t, w)
}

func TestTheLogSaysWhatWasDoneBeneathTheMount(t *testing.T) {
	w := harness.New(t)
	w.Sh(`echo old | tee deleted edited saved`)
	beneath := w.MountOver()
	resume := w.Suspend() // so that it finds no process to name, and takes all for one command
	beneath.Sh(`rm deleted; echo new >> edited; sed -i s/old/new/ saved; echo new > made; echo new > temporary; rm temporary`)
	resume()

	outside := w.Log(0)[0]
	if got := fmt.Sprint(countsOf(outside)); outside.Kind != "outside" || got != "map[created:1 deleted:1 modified:2]" {
		t.Errorf("the log has %+v", outside)
	}
	logAgreesWithShow(t, w)
}

// randomCommand draws a few steps over a few names, so that they meet. Some of them fail.
func randomCommand(rng *rand.Rand) string {
	names := []string{"a", "b", "c", "d", "d/a", "d/b", "e", "e/a"}
	steps := []string{
		"echo one > X", "echo two > X", "echo more >> X", "touch X", "chmod 600 X", "rm X", "rm -r X", "mkdir X", "mv -T X Y", "mv -T X Y",
		"ln X Y", "ln -s X Y", "cp X Y", "sed -i s/one/two/ X", "mv X old && echo one > X; rm -r old",
	}
	var script strings.Builder
	for range 1 + rng.IntN(6) {
		fill := strings.NewReplacer("X", names[rng.IntN(len(names))], "Y", names[rng.IntN(len(names))])
		fmt.Fprintf(&script, "{ %s; } 2>/dev/null || true\n", fill.Replace(steps[rng.IntN(len(steps))]))
	}
	return script.String()
}

func TestTheLogAgreesWithShowWhateverIsDone(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			w := harness.New(t)
			w.Sh(`mkdir d e; echo one | tee a b d/a e/a`)
			beneath := w.MountOver()
			for range 30 {
				switch rng.IntN(10) {
				case 0:
					beneath.Sh(randomCommand(rng))
					w.Mark()
				case 1:
					w.Try("undo") // a conflict changes nothing
				default:
					w.Sh(randomCommand(rng))
				}
				w.Log(0) // counts that are kept must not go stale
			}
			logAgreesWithShow(t, w)
			w.Unmount()
			logAgreesWithShow(t, w)
		})
	}
}
