package shield

import (
	"fmt"
	"strings"
	"testing"
)

// FuzzJudge finds panics, which Judge returns as errors. The fuzzer itself fails on an input that hangs.
func FuzzJudge(f *testing.F) {
	list, err := Rules()
	must(f, err)
	seeds := append(examples(f, "ordinary.txt"), examples(f, "harmful.txt")...)
	for _, rule := range list {
		seeds = append(seeds, rule.Match...)
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	s := newShield(f, "deny: [{path: ['*.pem', a/b]}, {host: '*.example.org'}]\nallow: {command: make *}", Options{})
	f.Fuzz(func(t *testing.T, text string) {
		for _, example := range []string{text, "write_file a.py " + text, "write_file a.pl " + text, "write_file a.js " + text, "write_file a.ps1 " + text} {
			if v := judge(t, s, example); v.Decision != Allow && (v.Rule == "" || v.Reason == "") {
				t.Errorf("%q: got %+v", example, v)
			}
		}
		Redact(text)
	})
}

func FuzzPolicy(f *testing.F) {
	f.Add([]byte(samplePolicy))
	f.Add([]byte("version: 1\nallow: &a [{command: 'a *', host: b}, {path: ['~/{a,b}/**', ..]}]\nask: *a"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if p, err := ParsePolicy(text); err == nil {
			if s, err := New(Options{Root: "/work/project", Policy: p, Files: noFiles{}}); err == nil {
				expect(t, s, "block parallax-store", "rm -r .openparallax")
			}
		}
	})
}

func TestWhatIsTooMuchIsEscalated(t *testing.T) {
	calls := "f0() { :; }\n"
	for i := range 40 {
		calls += fmt.Sprintf("f%d() { f%d; f%[2]d; }\n", i+1, i)
	}
	s := newShield(t, "", Options{})
	expect(t, s, "escalate too-large",
		"echo "+strings.Repeat("x", 256<<10),
		"memory_write "+strings.Repeat("x", 256<<10),
		strings.Repeat("echo $(", 100)+"x"+strings.Repeat(")", 100),
		strings.Repeat("env ", 100)+"ls",
		"a=x; "+strings.Repeat("a=$a$a; ", 64),
		"a=(x); "+strings.Repeat(`a=("${a[@]}" "${a[@]}"); `, 64),
		strings.Repeat("for x in a b c d; do ", 20)+"ls"+strings.Repeat("; done", 20),
		calls+"f40",
		"echo ./x > x; sh x; echo 'sh x' > x; sh x",
		`python -c "`+strings.Repeat("(", 1000)+`"`,
		`python -c "a='x'`+strings.Repeat("; a=a+a", 64)+`"`)
	expect(t, s, "escalate", strings.Repeat("(", 200<<10))
	expect(t, s, "allow",
		"cat > a.txt <<'EOF'\n"+strings.Repeat("a line of text\n", 15000)+"EOF",
		strings.Repeat("ls && ", 1000)+"ls",
		"write_file big.py "+strings.Repeat("x = 1\n", 1<<20))
}
