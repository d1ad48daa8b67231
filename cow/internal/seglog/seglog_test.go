package seglog

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

const testLimit = 64

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A pair is a log and a model of it: all its bytes, and where each file starts.
type pair struct {
	t      *testing.T
	dir    string
	log    *Log
	bytes  []byte
	starts []int64
}

func newPair(t *testing.T) *pair {
	p := &pair{t: t, dir: t.TempDir(), starts: []int64{0}}
	p.open()
	t.Cleanup(func() { check(t, p.log.Close()) })
	return p
}

func (p *pair) open() {
	root, err := os.OpenRoot(p.dir)
	check(p.t, err)
	p.log, err = Open(root, testLimit)
	check(p.t, err)
}

// reopen has meanwhile run while the log is closed.
func (p *pair) reopen(meanwhile func()) {
	check(p.t, p.log.Close())
	meanwhile()
	p.open()
}

func (p *pair) end() int64              { return int64(len(p.bytes)) }
func (p *pair) last() int64             { return p.starts[len(p.starts)-1] }
func (p *pair) path(start int64) string { return filepath.Join(p.dir, fileName(start)) }

func (p *pair) append(data []byte) {
	p.t.Helper()
	if pos, err := p.log.Append(data); err != nil || pos != p.end() {
		p.t.Fatalf("appended at %d (%v), want %d", pos, err, p.end())
	}
	if p.end()-p.last() >= testLimit {
		p.starts = append(p.starts, p.end())
	}
	p.bytes = append(p.bytes, data...)
}

func (p *pair) fill(files int) {
	for i := range files {
		p.append(bytes.Repeat([]byte{byte(i)}, testLimit))
	}
}

// expect compares all that lies at from or after it.
func (p *pair) expect(from int64) {
	p.t.Helper()
	var want []Segment
	for i, end := range append(slices.Clone(p.starts[1:]), p.end()) {
		if end > from {
			want = append(want, Segment{max(p.starts[i], from), end})
		}
	}
	if got := p.log.Segments(from); !slices.Equal(got, want) || p.log.End() != p.end() {
		p.t.Fatalf("from %d there are %v, ending at %d; want %v, ending at %d", from, got, p.log.End(), want, p.end())
	}
	for _, s := range want {
		got := make([]byte, s.End-s.Start+1) // one more than the file has
		if n, err := p.log.ReadAt(got, s.Start); !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], p.bytes[s.Start:s.End]) {
			p.t.Fatalf("%v reads as %x (%v), want %x", s, got[:n], err, p.bytes[s.Start:s.End])
		}
	}
}

func TestAgainstAModel(t *testing.T) {
	for seed := range byte(10) {
		t.Run(string('0'+seed), func(t *testing.T) {
			source := rand.NewChaCha8([32]byte{seed})
			r, p := rand.New(source), newPair(t)
			for range 100 {
				inLastFile := p.last() + r.Int64N(p.end()-p.last()+1)
				switch r.IntN(10) {
				case 0:
					check(t, p.log.Sync())
				case 1:
					check(t, p.log.Cut(inLastFile))
					p.bytes = p.bytes[:inLastFile]
				case 2:
					p.reopen(func() {})
				case 3: // a power cut takes the end of the last file
					p.reopen(func() { check(t, os.Truncate(p.path(p.last()), inLastFile-p.last())) })
					p.bytes = p.bytes[:inLastFile]
				default:
					data := make([]byte, r.IntN(2*testLimit)>>r.IntN(4))
					_, _ = source.Read(data)
					p.append(data)
				}
				p.expect(r.Int64N(p.end() + 2))
			}
			p.expect(0)
		})
	}
}

func TestATornTailOfEveryLength(t *testing.T) {
	const torn = "never finished"
	for kept := range int64(len(torn)) {
		p := newPair(t)
		p.fill(2)
		p.append([]byte(torn))
		p.reopen(func() { check(t, os.Truncate(p.path(p.last()), kept)) })
		p.bytes = p.bytes[:p.last()+kept]
		p.expect(0)

		check(t, p.log.Cut(p.last()))
		p.bytes = p.bytes[:p.last()]
		p.append([]byte("next"))
		p.reopen(func() {})
		p.expect(0)
	}
}

// A power cut can keep a file and lose the end of the one before it.
func TestAShortFileMovesNoLaterPosition(t *testing.T) {
	p := newPair(t)
	p.fill(3)
	p.reopen(func() { check(t, os.Truncate(p.path(testLimit), 10)) })
	p.expect(2 * testLimit)
	if got, want := p.log.Segments(0)[1], (Segment{testLimit, 2 * testLimit}); got != want {
		t.Errorf("the short file should hold %v, want %v", got, want)
	}
	if n, err := p.log.ReadAt(make([]byte, testLimit), testLimit); n != 10 || !errors.Is(err, io.EOF) {
		t.Errorf("it gives %d bytes (%v), want 10 and EOF", n, err)
	}
}

func TestPositionsOutliveTheOldestFiles(t *testing.T) {
	p := newPair(t)
	p.fill(3)
	p.reopen(func() { check(t, os.Remove(p.path(0))) })
	p.starts = p.starts[1:]
	p.append([]byte("more"))
	p.expect(0)
	if _, err := p.log.ReadAt(make([]byte, 1), testLimit-1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading what is gone gives %v", err)
	}
}

func TestOtherFilesAreIgnored(t *testing.T) {
	p := newPair(t)
	p.fill(2)
	p.reopen(func() {
		for _, name := range []string{".DS_Store", "ff", "00000000000000FF", fileName(testLimit) + ".bak"} {
			check(t, os.WriteFile(filepath.Join(p.dir, name), []byte("stray"), 0o600))
		}
	})
	p.fill(1)
	p.expect(0)
}

func TestAFailedAppendLeavesNothing(t *testing.T) {
	p := newPair(t)
	p.append([]byte("before"))
	var usual unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	// The limit is high, since it holds for the files of the test binary too.
	const room = 16 << 20
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: usual.Max}))
	_, err := p.log.Append(make([]byte, room))
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual))
	if !errors.Is(err, unix.EFBIG) {
		t.Fatalf("an append that does not fit gives %v", err)
	}
	p.expect(0)
	p.append([]byte("after"))
	p.reopen(func() {})
	p.expect(0)
}

func TestDescriptorsAreBoundedWithoutASync(t *testing.T) {
	descriptors := func() int {
		all, err := os.ReadDir("/proc/self/fd")
		check(t, err)
		return len(all)
	}
	p := newPair(t)
	before := descriptors()
	p.fill(10 * maxSealed)
	if more := descriptors() - before; more > maxSealed {
		t.Errorf("%d more descriptors are open, want at most %d", more, maxSealed)
	}
	check(t, p.log.Sync())
	if more := descriptors() - before; more > 0 {
		t.Errorf("%d more descriptors are open after a sync", more)
	}
}

func TestAppendsReadsAndSyncsAtOnce(t *testing.T) {
	const writers, appends, size = 4, 100, 24
	log := newPair(t).log
	var running sync.WaitGroup
	for writer := range byte(writers) {
		running.Go(func() {
			for i := range byte(appends) {
				want, got := bytes.Repeat([]byte{writer, i}, size/2), make([]byte, size)
				pos, err := log.Append(want)
				if err == nil && i%10 == writer {
					err = log.Sync()
				}
				if err == nil {
					_, err = log.ReadAt(got, pos)
				}
				if err != nil || !bytes.Equal(got, want) {
					t.Errorf("position %d has %x (%v), want %x", pos, got, err, want)
					return
				}
			}
		})
	}
	running.Wait()
	if got, want := log.End(), int64(writers*appends*size); got != want {
		t.Errorf("the log ends at %d, want %d", got, want)
	}
}
