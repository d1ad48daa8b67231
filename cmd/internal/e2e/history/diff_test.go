package history

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

// asGitSees keeps what a patch can carry.
func asGitSees(m manifest.Manifest) manifest.Manifest {
	m = slices.DeleteFunc(m.WithoutTimes(), manifest.Entry.IsDir)
	for i := range m {
		m[i].Mode &^= 0o677
	}
	return m
}

// The patch of each command, and that between any two moments, takes a plain copy along.
func TestGitAppliesEveryDiff(t *testing.T) {
	commands := []string{
		"sed -i 3d a; echo more >> dir/b", "mv a moved; chmod +x dir/b", "mv dir other; echo edit >> other/b",
		"rm moved; ln -s other/b moved", "rm moved; mkdir moved; seq 3 > moved/in", "rm -r moved; printf 'no newline' > moved",
		"mv moved t; mv other/c moved; mv t other/c", `printf 'x\r\n' > "$(printf 'odd \t\n"\377 name')"; : > empty`,
		"mv other/b other/c", "rm empty odd*; echo passing > t; rm t", "ln -s a link", "ln -sf b link",
	}
	eachSeed(t, func(t *testing.T, w *harness.Workspace, rng *rand.Rand) {
		w.Sh("mkdir dir; seq 20 > a; seq 30 > dir/b; seq 5 > dir/c; cp -a . ../plain")
		w.Mount()
		apply := func(want manifest.Manifest, args ...string) {
			t.Helper()
			w.ShIn(w.Plain, "parallax -C ../project diff "+strings.Join(args, " ")+" > ../patch; git apply --allow-empty --whitespace=nowarn ../patch")
			w.Same("after the diff of "+strings.Join(args, " "), asGitSees(want), asGitSees(w.ManifestOf(w.Plain)))
		}
		var ids []string
		trees := []manifest.Manifest{w.Manifest()}
		for _, command := range commands {
			ids, trees = append(ids, w.Did(command).String()), append(trees, w.Manifest())
		}
		for i, id := range ids {
			apply(trees[i+1], id)
		}
		w.Run("gc")
		ids = append(ids, "now")
		at := len(commands)
		for _, next := range rng.Perm(len(ids)) {
			apply(trees[next], ids[at], ids[next])
			at = next
		}
	})
}
