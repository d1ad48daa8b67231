package harness

import (
	"strings"
	"testing"
	"time"
)

// Soon reports whether a condition comes to hold before a slow machine would explain its not doing so.
// Most conditions run a process, so it asks ever less often, and leaves the processor to what it waits for.
func Soon(holds func() bool) bool {
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > 4*time.Minute {
			return false
		}
		time.Sleep(min(max(waited/4, 20*time.Millisecond), 500*time.Millisecond))
	}
	return true
}

// Mentions fails the test unless the text holds each of the wanted strings.
func Mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// FailsSaying checks that a command exits 1 and says each of the wanted strings.
func FailsSaying(t *testing.T, o Outcome, wanted ...string) {
	t.Helper()
	if o.Code != 1 {
		t.Fatal(o)
	}
	Mentions(t, o.Stdout+o.Stderr, wanted...)
}

// FailsNaming checks that a command exits 1 and names each of some words.
func FailsNaming(t *testing.T, o Outcome, words string) {
	t.Helper()
	said := o.Stdout + o.Stderr
	if o.Code != 1 || strings.Contains(said, "Nothing to do") {
		t.Errorf("this should have failed: %v", o)
	}
	for word := range strings.FieldsSeq(words) {
		if !strings.Contains(said, word) {
			t.Errorf("%s is not named by %v", word, o)
		}
	}
}

// StillCaptures fails unless a change to the project can be undone.
func StillCaptures(w *Workspace) {
	before := w.Manifest()
	w.Undo(w.Did(`echo wrecked >file`).String())
	w.Same("after an undo", before.WithoutTimes(), w.Manifest().WithoutTimes())
}
