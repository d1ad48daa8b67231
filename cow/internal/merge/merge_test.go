package merge

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	const conflict = "conflict"
	// A space stands for a newline.
	for _, c := range []struct{ name, base, ours, theirs, want string }{
		{"nothing", "", "", "", ""},
		{"one side", "a b ", "a B ", "a b ", "a B "},
		{"apart", "a b c ", "A b c ", "a b C ", "A b C "},
		{"neighbours", "a b ", "A b ", "a B ", "A B "},
		{"alternating", "a b c d ", "A b C d ", "a B c D ", "A B C D "},
		{"neighbours removed", "a b c ", "b c ", "a c ", "c "},
		{"added before a changed line", "a b ", "a x b ", "a B ", "a x B "},
		{"added after a changed line", "a b ", "a x b ", "A b ", "A x b "},
		{"added beside a removed line", "a b c ", "a x b c ", "a c ", "a x c "},
		{"the same change", "a b c ", "A b c ", "A b C ", "A b C "},
		{"the same addition", "a b c ", "a x b c ", "a x b C ", "a x b C "},
		{"partly the same change", "a b c ", "A B c ", "a B C ", "A B C "},
		{"partly the same removal", "a b c d e ", "e ", "a c e ", "e "},
		{"the same one of equal lines removed", "x a a y z ", "x a y z ", "x a y Z ", "x a y Z "},
		{"CRLF", "a\r b\r ", "A\r b\r ", "a\r B\r ", "A\r B\r "},
		{"no final newline", "a b", "A b", "a B", "A B"},
		{"final newline added", "a b", "A b", "a b ", "A b "},
		{"final newline removed", "a b ", "A b ", "a b", "A b"},

		{"one line", "a ", "x ", "y ", conflict},
		{"changed and removed", "a b ", "a B ", "a ", conflict},
		{"overlapping", "a b c ", "A B c ", "a x C ", conflict},
		{"added at one place", "a b ", "a x b ", "a y b ", conflict},
		{"added to nothing", "", "x ", "y ", conflict},
		{"added within a removal", "a b c ", "a x b c ", "c ", conflict},
		{"added beside a line that grew", "a b ", "a x b ", "a y B ", conflict},
		{"neighbours that both grew", "a b ", "A x b ", "a y B ", conflict},
		{"added, and put in place of a line", "a b ", "a x b ", "x b ", conflict},
		{"perhaps one removal", "x a a ", "y a ", "x a ", conflict},
		{"perhaps one removal, further off", "x a a a ", "y a a ", "x a a ", conflict},
		{"perhaps one addition", "x a ", "y a a ", "x a a ", conflict},
		{"added after a lost newline", "a ", "a", "a b ", conflict},
		{"line ends changed", "a b ", "a\r b\r ", "a B ", conflict},
		{"binary base", "a \x00 ", "a ", "a ", conflict},
		{"binary side", "a b ", "a b \x00", "A b ", conflict},
	} {
		text := func(s string) []byte { return []byte(strings.ReplaceAll(s, " ", "\n")) }
		for _, sides := range [][2]string{{c.ours, c.theirs}, {c.theirs, c.ours}} {
			got, ok := Text(text(c.base), text(sides[0]), text(sides[1]))
			if ok != (c.want != conflict) || ok && !bytes.Equal(got, text(c.want)) {
				t.Errorf("%s: %q gave %q, %v; want %q", c.name, sides, got, ok, text(c.want))
			}
		}
	}
}

func TestMaxSize(t *testing.T) {
	long := bytes.Repeat([]byte("x"), MaxSize+1)
	if got, ok := Text(nil, long[:MaxSize], nil); !ok || len(got) != MaxSize {
		t.Errorf("at the limit: got %d bytes, %v", len(got), ok)
	}
	if _, ok := Text(nil, long, nil); ok {
		t.Error("merged past the limit")
	}
}

// edited changes about one line in every so many.
func edited(r *rand.Rand, base []string, every int, line func() string) (text []string) {
	for _, old := range base {
		switch r.IntN(3 * every) {
		case 0:
		case 1:
			text = append(text, line())
		case 2:
			text = append(text, line(), old)
		default:
			text = append(text, old)
		}
	}
	return text
}

func gitMerge(t *testing.T, dir string, base, ours, theirs []byte) ([]byte, bool) {
	t.Helper()
	for name, text := range map[string][]byte{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("git", "merge-file", "-p", "ours", "base", "theirs")
	cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	merged, err := cmd.Output()
	// The exit code counts the conflicts, up to 127.
	if exit := new(exec.ExitError); err != nil && (!errors.As(err, &exit) || exit.ExitCode() > 127) {
		t.Fatal(err)
	}
	return merged, err == nil
}

func TestAgainstGit(t *testing.T) {
	dir, compared := t.TempDir(), 0
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		ending, count := []string{"\n", "\r\n"}[r.IntN(2)], 0
		line := func() string { count++; return fmt.Sprint(count, ending) }
		old := make([]string, r.IntN(40))
		for i := range old {
			old[i] = line()
			if i%4 == 3 {
				old[i] = "}" + ending
			}
		}
		join := func(all []string) []byte {
			if seed%4 == 0 {
				return []byte(strings.TrimSuffix(strings.Join(all, ""), ending))
			}
			return []byte(strings.Join(all, ""))
		}
		base, ours, theirs := join(old), join(edited(r, old, 10, line)), join(edited(r, old, 10, line))
		if want, clean := gitMerge(t, dir, base, ours, theirs); clean {
			compared++
			if got, ok := Text(base, ours, theirs); !ok || !bytes.Equal(got, want) {
				t.Errorf("seed %d: %q, %q and %q gave %q, %v; want %q", seed, base, ours, theirs, got, ok, want)
			}
		}
	}
	if compared < 100 {
		t.Errorf("git merged only %d cases", compared)
	}
}

func TestThousandsOfNeighbouringChanges(t *testing.T) {
	var base, ours, theirs, want []byte
	for i := range 5000 {
		base = fmt.Appendf(base, "a%d\nb%[1]d\n\n", i)
		ours = fmt.Appendf(ours, "A%d\nb%[1]d\n\n", i)
		theirs = fmt.Appendf(theirs, "a%d\nB%[1]d\n\n", i)
		want = fmt.Appendf(want, "A%d\nB%[1]d\n\n", i)
	}
	if got, ok := Text(base, ours, theirs); !ok || !bytes.Equal(got, want) {
		t.Errorf("got %.40q, %v", got, ok)
	}
}

// Few kinds of line give the most ways to read a change.
func TestLawsAmongRepeatedLines(t *testing.T) {
	for seed := range uint64(20_000) {
		r := rand.New(rand.NewPCG(seed, 1))
		line := func() string { return fmt.Sprintln(r.IntN(3)) }
		old := make([]string, r.IntN(12))
		for i := range old {
			old[i] = line()
		}
		join := func(all []string) []byte { return []byte(strings.Join(all, "")) }
		base, ours, theirs := join(old), join(edited(r, old, 4, line)), join(edited(r, old, 4, line))
		one, ok := Text(base, ours, theirs)
		if other, otherOK := Text(base, theirs, ours); ok != otherOK || !bytes.Equal(one, other) {
			t.Fatalf("seed %d: the order of the sides matters: %q or %q", seed, one, other)
		}
		for _, same := range [][]byte{base, ours} {
			if got, ok := Text(base, ours, same); !ok || !bytes.Equal(got, ours) {
				t.Fatalf("seed %d: %q, %q and %q gave %q, %v", seed, base, ours, same, got, ok)
			}
		}
	}
}

func TestOverride(t *testing.T) {
	lines := func(s string) []byte { return []byte(strings.ReplaceAll(s, " ", "\n")) }
	for _, c := range []struct{ base, ours, theirs, want string }{
		{"a b c d e ", "A b x d E ", "a b y d e ", "A b y d E "},
		{"a b c d e ", "a X Y Z e ", "a b y d e ", "a b y d e "},
		{"a b c ", "A b c x ", "a b c y ", "A b c y "},
		{"a b c d ", "a b x c D ", "c d ", "c D "},
	} {
		if got, ok := Override(lines(c.base), lines(c.ours), lines(c.theirs)); !ok || !bytes.Equal(got, lines(c.want)) {
			t.Errorf("%+v gives %q, %v", c, got, ok)
		}
	}
}
