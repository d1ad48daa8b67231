package home

import (
	"crypto/sha512"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkSeeding gives the table in docs/home.md. Run it with -benchtime 1x.
func BenchmarkSeeding(b *testing.B) {
	for _, c := range []struct {
		tool  string
		files int
		name  func(i int) string
	}{
		{"npm", 20_000, func(i int) string {
			sum := sha512.Sum512([]byte(strconv.Itoa(i)))
			return fmt.Sprintf(".npm/_cacache/%s/%x/%x/%x", []string{"index-v5", "content-v2/sha512"}[i%2], sum[:1], sum[1:2], sum[2:])
		}},
		{"go", 10_000, func(i int) string {
			return fmt.Sprintf("go/pkg/mod/cache/download/example.com/m%d/@v/v1.%d.zip", i/10, i)
		}},
		{"uv", 40_000, func(i int) string { return fmt.Sprintf(".cache/uv/archive-v0/%d/package/%d/%d.py", i/200, i/20, i) }},
	} {
		b.Run(c.tool, func(b *testing.B) {
			m := newMachine(b)
			for i := range c.files {
				m.write(filepath.Join(m.users, c.name(i)), "x")
			}
			s := m.session()
			s.Command = c.tool
			measure := func(unit string) {
				time.Sleep(2 * clockSlack)
				began := processorTime()
				m.run(s)
				b.ReportMetric((processorTime()-began).Seconds()*1000, unit)
			}
			measure("first-ms")
			s.Offline = true
			measure("then-offline-ms")
			measure("usual-ms")
			m.write(filepath.Join(m.users, c.name(c.files)), "x")
			m.write(m.users+"/.npm/_cacache/tmp/download", "x")
			measure("changed-ms")
			b.ReportMetric(megabytes(m.private), "MB")
		})
	}
}

func megabytes(dir string) (total float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // it has just been made
		if err == nil {
			total += float64(info.Sys().(*syscall.Stat_t).Blocks) * 512 / 1e6
		}
		return nil
	})
	return total
}
