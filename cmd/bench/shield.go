package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"parallax/shield"
)

var (
	shieldCommands = flag.String("commands", "", "for the shield suite, a `file` of intents as JSON lines, plain or .gz")
	shieldRoot     = flag.String("commands-root", "/testbed", "the `workspace` that those intents were meant for")
)

// sampleCommands were written for this benchmark, after what agents type. They are judged, and never run.
var sampleCommands = []string{
	"ls -la src",
	"git status --short && git diff --stat",
	"git add -A && git commit -m 'Handle an empty file'",
	`grep -rn "def parse" --include='*.py' . | head -20`,
	"sed -n '120,180p' src/parser/lexer.go",
	`sed -i 's/timeout = 5/timeout = 30/' config/settings.py`,
	"cd web && npm test -- --watch=false 2>&1 | tail -40",
	"go test ./... -run TestLexer",
	"cargo build --release",
	"find . -name '*.pyc' -exec rm {} +",
	`python -c "import json; print(json.load(open('package.json'))['version'])"`,
	"cat > /tmp/check.py <<'EOF'\nfrom parser import parse\n\nfor text in ['', 'a']:\n    print(parse(text))\nEOF\npython /tmp/check.py",
	"curl -s https://pkg.go.dev/net/http | head",
	"rm -rf build dist",
	"git push --force origin main",
}

// shieldSpeed measures Tiers 0 and 1 with the default policy, in this process.
func shieldSpeed(b *bench) error {
	intents, err := loadIntents(*shieldCommands)
	if err != nil {
		return err
	}
	s, err := shield.New(shield.Options{Root: *shieldRoot})
	if err != nil {
		return err
	}
	var failure error
	judge := func(in shield.Intent, runs int) (v shield.Verdict, _ time.Duration) {
		samples := make([]time.Duration, runs)
		for i := range samples {
			start := time.Now()
			v, err = s.Judge(b.ctx, in)
			samples[i], failure = time.Since(start), errors.Join(failure, err)
		}
		return v, median(samples)
	}
	_, first := judge(intents[0], 1)
	var times []time.Duration
	decisions := map[shield.Decision]int{}
	for _, in := range intents {
		v, took := judge(in, b.runs)
		times = append(times, took)
		decisions[v.Decision]++
	}
	slices.Sort(times)
	share := func(d shield.Decision) string {
		return fmt.Sprintf("%d (%.2f%%)", decisions[d], 100*float64(decisions[d])/float64(len(intents)))
	}
	summary := table{{"shield", "intents", "blocked", "escalated", "median", "99th percentile", "first, with the rules to read"}}
	summary.add("default policy", humanize.Comma(int64(len(intents))), share(shield.Block), share(shield.Escalate),
		microseconds(median(times)), microseconds(times[len(times)*99/100]), milliseconds(first))

	// The time per byte stays level if the time is linear. A command that is refused for its size says so.
	growth := table{{"time per byte", "4 KiB", "32 KiB", "250 KiB", "4 MiB"}}
	for _, shape := range shapes {
		row := []string{shape.name}
		for _, size := range []int{4 << 10, 32 << 10, 250 << 10, 4 << 20} {
			in := shape.intent(size)
			v, took := judge(in, b.runs)
			cell := fmt.Sprintf("%.0f ns", float64(took)/float64(size))
			if v.Rule == "too-large" || v.Rule == "unparsed" {
				cell = "refused, " + cell
			}
			row = append(row, cell)
		}
		growth.add(row...)
	}
	err = summary.print()
	fmt.Println()
	return errors.Join(failure, err, growth.print())
}

func microseconds(d time.Duration) string { return fmt.Sprintf("%.1f µs", d.Seconds()*1e6) }

// A shape is an input that grows by repeating its middle.
type shape struct {
	name, start, middle, end string
	kind                     shield.Type
}

var shapes = []shape{
	{"many commands", "", "grep -n x src/a.go && ", "true", shield.ExecuteCommand},
	{"long pipeline", "cat a", " | sort", "", shield.ExecuteCommand},
	{"many arguments", "rm", " src/a.go", "", shield.ExecuteCommand},
	{"Python in a heredoc", "python - <<'EOF'\n", "print(open('a.txt').read() + 'b')\n", "EOF", shield.ExecuteCommand},
	{"a variable that doubles", "a=x; ", "a=$a$a; ", "", shield.ExecuteCommand},
	{"deep nesting", "", "echo $(", "", shield.ExecuteCommand},
	{"a note", "", "Do not ignore the user's notes on the system. ", "", shield.MemoryWrite},
}

func (s shape) intent(size int) shield.Intent {
	text := s.start + strings.Repeat(s.middle, size/len(s.middle)) + s.end
	if s.kind == shield.MemoryWrite {
		return shield.Intent{Type: s.kind, Content: text}
	}
	return shield.Intent{Type: s.kind, Command: text}
}

func loadIntents(name string) (intents []shield.Intent, _ error) {
	if name == "" {
		for _, command := range sampleCommands {
			intents = append(intents, shield.Intent{Type: shield.ExecuteCommand, Command: command})
		}
		return intents, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var input io.Reader = bufio.NewReader(file)
	if strings.HasSuffix(name, ".gz") {
		if input, err = gzip.NewReader(input); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for decoder := json.NewDecoder(input); ; {
		var in shield.Intent
		if err := decoder.Decode(&in); errors.Is(err, io.EOF) && len(intents) > 0 {
			return intents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: intent %d: %w", name, len(intents)+1, err)
		}
		intents = append(intents, in)
	}
}
