package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"parallax/cmd/internal/classifier/launch"
	"parallax/cmd/internal/classifier/layout"
	"parallax/cmd/internal/classifier/server"
)

var classifierDir = flag.String("classifier", "", "for the classifier suite, the `folder` that \"parallax classifier setup\" made")

// classifierCost measures the real sidecar over loopback, from request to answer.
func classifierCost(b *bench) (err error) {
	if *classifierDir == "" {
		fmt.Println(`classifier: not measured; name its folder with -classifier, or run "make bench-classifier"`)
		return nil
	}
	manual, source, err := realTexts(b)
	if err != nil {
		return err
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
		from  string
		bytes int
	}{
		{"512 bytes of a manual", b.runs * b.size(20, 5), manual, 512},
		{"32 KiB of a manual", b.runs, manual, 32 << 10},
		{"32 KiB of source", b.runs, source, 32 << 10},
		{"256 KiB of both, once", b.size(1, 0), manual + source, server.MaxText - 64},
	} {
		var samples []time.Duration
		for i := range size.times {
			offset := i * size.bytes % (len(size.from) - size.bytes)
			text := size.from[offset : offset+size.bytes]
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

// realTexts gives the manual of the go command and the source of Go's HTTP package.
func realTexts(b *bench) (manual, source string, err error) {
	root, err := exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return "", "", fmt.Errorf("finding Go's source: %w", err)
	}
	var texts []string
	for _, name := range []string{"cmd/go/alldocs.go", "net/http/server.go", "net/http/transport.go"} {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", name))
		if err != nil {
			return "", "", err
		}
		texts = append(texts, string(text))
	}
	return texts[0], texts[1] + texts[2], nil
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
