package commands

import (
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestLongOutputGoesThroughThePager(t *testing.T) {
	w := harness.New(t)
	w.Mount()
	w.Did("echo short > file")
	w.Did("seq 50000 > long")
	w.ShIn(w.Scratch, `mkdir bin; printf '#!/bin/sh\n{ echo "less $LESS"; cat; } > "$SCRATCH/paged"\n' > bin/less; chmod +x bin/less`)
	term := harness.OpenTerminal(t, w, harness.Shells[0])
	term.Enter(0, "cd project; unset PAGER PARALLAX_PAGER LESS NO_COLOR; PATH=$SCRATCH/bin:$PATH")
	paged := func(code int, line string) string {
		t.Helper()
		term.Enter(code, `: > "$SCRATCH/paged"; `+line)
		text, err := os.ReadFile(w.Outside("paged"))
		w.Check(err)
		return string(text)
	}
	harness.Mentions(t, paged(0, "parallax diff 1"), "less FRX\n", "\x1b[32m+short\x1b[m\n")
	harness.Mentions(t, paged(0, "LESS=S parallax log"), "less S\n", "echo short")
	harness.Mentions(t, paged(0, `PAGER='sed s/^/A/ | less' parallax show 1`), "Acreated   file")
	harness.Mentions(t, paged(0, `PAGER=false PARALLAX_PAGER=less parallax sessions`), " created, in ")
	for _, line := range []string{
		"parallax diff 1 --no-pager", "parallax --no-pager diff 1", "parallax diff 1 | cat", "parallax diff 1 --json",
		"PARALLAX_PAGER= parallax diff 1", "PAGER=no-such-pager parallax diff 1",
	} {
		shown := strings.Count(term.Screen(), "+short")
		if text := paged(0, line); text != "" || !harness.Soon(func() bool { return strings.Count(term.Screen(), "+short") > shown }) {
			t.Errorf("%s is not on the screen, or gave the pager %q", line, text)
		}
	}
	if text := paged(1, "parallax diff 99"); text != "" {
		t.Errorf("a mere error opened the pager: %q", text)
	}
	term.Enter(0, "PAGER='head -1' parallax diff 2")
}
