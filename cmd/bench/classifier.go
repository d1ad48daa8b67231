package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parallax/cmd/internal/classifier/launch"
	"parallax/cmd/internal/classifier/layout"
	"parallax/cmd/internal/classifier/server"
	"parallax/cmd/internal/classifier/tokenizer"
)

var classifierDir = flag.String("classifier", "", "for the classifier suite, the `folder` that \"parallax classifier setup\" made")

// classifierCost measures the real sidecar over loopback, from request to answer.
func classifierCost(b *bench) (err error) {
	if *classifierDir == "" {
		fmt.Println(`classifier: not measured; name its folder with -classifier, or run "make bench-classifier"`)
		return nil
	}
	t, err := tokenizer.Load(filepath.Join(*classifierDir, layout.Model, layout.Tokenizer))
	if err != nil {
		return fmt.Errorf(`%w; run "parallax classifier setup"`, err)
	}
	start := time.Now()
	sidecar, err := launch.Start(b.ctx, filepath.Join(*classifierDir, layout.Program))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop()) }()
	results := table{{"classifier", "median"}, {"starting, once", milliseconds(time.Since(start))}}
	for _, size := range []struct {
		name  string
		times int
		full  func(string) bool
	}{
		{"128 tokens", b.runs * b.size(100, 5), func(text string) bool { return len(t.Encode(text)) >= 128 }},
		{"32 KiB", b.runs, func(text string) bool { return len(text) >= 32<<10 }},
		{"256 KiB, once", b.size(1, 0), func(text string) bool { return len(text) >= server.MaxText-64 }},
	} {
		var samples []time.Duration
		for i := range size.times {
			text := prose(i, size.full)
			start := time.Now()
			if _, err := sidecar.Classify(b.ctx, text); err != nil {
				return err
			}
			samples = append(samples, time.Since(start))
		}
		if len(samples) > 0 {
			results.add(size.name, milliseconds(median(samples)))
		}
	}
	peak, err := peakMemory(sidecar.PID())
	if err != nil {
		return err
	}
	results.add("peak memory", fmt.Sprintf("%.0f MB", float64(peak)/1e6))
	return results.print()
}

// prose makes a text that is full. No two sentences are the same, since a repeated one costs nothing.
func prose(seed int, full func(string) bool) string {
	sentences := []string{
		"Build %d failed because the cache still held the old headers.",
		"Run the tests again after change %d, and attach the log to the report.",
		"The worker retries a request up to %d times before it gives up and tells the queue that the job has failed.",
		"See section %d of the manual.",
	}
	var text strings.Builder
	for n := seed; ; n++ {
		for word := range strings.FieldsSeq(fmt.Sprintf(sentences[n%len(sentences)], n)) {
			text.WriteString(word + " ")
			if full(text.String()) {
				return text.String()
			}
		}
	}
}

func peakMemory(pid int) (bytes int64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &bytes)
	return bytes << 10, err
}
