package cli

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"parallax/ipc"
)

// edited has a hunk with the edits 0 and 1, and one with the edit 2.
func edited(name string) *ipc.Difference {
	patch := fmt.Sprintf("diff --git a/%s b/%[1]s\n@@ -1,3 +1,3 @@\n-a\n+A\n b\n-c\n+C\n@@ -20 +20 @@\n-z\n+Z\n", name)
	return &ipc.Difference{Path: []byte(name), Effect: "modified", Aspects: []string{"contents"}, Patch: []byte(patch), Digest: "digest"}
}

func with(d *ipc.Difference, change func(*ipc.Difference)) *ipc.Difference {
	change(d)
	return d
}

func pickFrom(differences []*ipc.Difference, answers string) (chosen, said string) {
	var out strings.Builder
	p := &picker{wording: undoWording, out: &screen{Writer: bufio.NewWriter(&out)}, answers: bufio.NewScanner(strings.NewReader(strings.ReplaceAll(answers, " ", "\n")))}
	pathspecs, parts := p.pick(differences)
	_ = p.out.Flush()
	chosen = fmt.Sprintf("%s", pathspecs)
	for _, part := range parts {
		chosen += fmt.Sprintf(" %s%v", part.Path, part.Edits)
	}
	return chosen, out.String()
}

func TestPickingHunks(t *testing.T) {
	for answers, want := range map[string]string{
		"":                "[]",
		"n n n n":         "[]",
		"y n n y":         "[] f[0 1] g[2]",
		"y":               "[] f[0 1]",
		"y q y y":         "[] f[0 1]",
		"n a d":           "[] f[2]",
		"d a":             "[] g[0 1 2]",
		"s n y n d":       "[] f[1]",
		"s s y d q":       "[] f[0]",
		"? x  yank n YES": "[] f[2]",
	} {
		if got, said := pickFrom([]*ipc.Difference{edited("f"), edited("g")}, answers); got != want {
			t.Errorf("%q chose %s, want %s, after:\n%s", answers, got, want, said)
		}
	}
}

func TestPickingWholeFiles(t *testing.T) {
	differences := []*ipc.Difference{
		{Path: []byte("a*"), Effect: "created"},
		{Path: []byte("binary"), Effect: "modified", Binary: true},
		{Path: []byte("dir"), Effect: "deleted"},
		{Path: []byte("dir/kept"), Effect: "created"},
		{Path: []byte("mode"), Effect: "modified", Aspects: []string{"mode"}},
		with(edited("new"), func(d *ipc.Difference) { d.Effect, d.From = "renamed", []byte(":old") }),
		with(edited("script"), func(d *ipc.Difference) { d.Aspects = append(d.Aspects, "mode") }),
	}
	for answers, want := range map[string]string{
		"y y n n y y d":     "[:(literal)a* binary mode :():old new]",
		"n n y n n n y y n": "[dir :(literal,exclude)dir/kept] script[0 1 2]",
		"n n n n n n y y y": "[script]",
	} {
		if got, said := pickFrom(differences, answers); got != want {
			t.Errorf("%q chose %s, want %s, after:\n%s", answers, got, want, said)
		}
	}
}

func TestPickingPassesOverFoldsAndWhatIsUndone(t *testing.T) {
	got, said := pickFrom([]*ipc.Difference{
		with(edited("done"), func(d *ipc.Difference) { d.Undone = true }),
		with(edited("half"), func(d *ipc.Difference) { d.UndoneEdits = []uint32{0, 2} }),
		{Path: []byte("node_modules"), Fold: &ipc.Fold{Kind: "dependencies", Files: 2}},
	}, "y y y y")
	if got != "[] half[1]" || strings.Count(said, "Undo this") != 1 || strings.Contains(said, "+A") || !strings.Contains(said, "kept: node_modules/") {
		t.Errorf("chose %s, after:\n%s", got, said)
	}
}
