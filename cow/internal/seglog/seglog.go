// Package seglog owns an append-only run of bytes that is spread over files.
//
// Each file is named after the position of its first byte, so a position stays
// valid for good, and the oldest end can be dropped a file at a time.
package seglog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sort"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// Log is safe for concurrent use. One append never spans two files.
type Log struct {
	dir   *os.Root
	limit int64

	syncing sync.Mutex // held across the slow calls, so that appends go on

	mu     sync.Mutex
	starts []int64
	active *os.File
	end    int64
	synced int64
	loaded int64  // the end that Open found
	sealed []part // full files that still wait for their sync
	newDir bool   // a file was made since the last sync
	failed bool   // the last sync did
	size   int64  // on the disk

	removing string // the file that Erase is at, which is not missing
}

// A part is an open file of the log.
type part struct {
	*os.File
	Segment
}

// Open takes over dir. A new file begins once the last one holds limit bytes.
func Open(dir *os.Root, limit int64) (*Log, error) {
	l := &Log{dir: dir, limit: limit}
	if err := l.load(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Log) load() error {
	files, err := fs.ReadDir(l.dir.FS(), ".")
	if err != nil {
		return err
	}
	for _, file := range files {
		if start, err := strconv.ParseInt(file.Name(), 16, 64); err == nil && file.Name() == fileName(start) {
			l.starts = append(l.starts, start)
		}
	}
	if len(l.starts) == 0 {
		return l.roll(0)
	}
	if l.active, err = l.dir.OpenFile(fileName(l.last()), os.O_RDWR, 0); err != nil {
		return err
	}
	info, err := l.active.Stat()
	if err != nil {
		return err
	}
	l.end = l.last() + info.Size()
	l.loaded = l.end
	l.measure()
	return nil
}

func fileName(start int64) string { return fmt.Sprintf("%016x", start) }

func (l *Log) last() int64 { return l.starts[len(l.starts)-1] }

// roll begins a new file at position start.
func (l *Log) roll(start int64) error {
	// Writeback would otherwise let a fast writer pile up descriptors.
	for len(l.sealed) >= maxSealed && l.syncing.TryLock() {
		oldest := l.sealed[0]
		err := oldest.sync(l.failed, max(l.synced, l.loaded))
		l.syncing.Unlock()
		if err != nil {
			l.failed = true
			return err
		}
		l.sealed = l.sealed[1:]
		_ = oldest.Close() // it is on the disk
	}
	file, err := l.dir.OpenFile(fileName(start), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if l.active != nil {
		l.sealed = append(l.sealed, part{l.active, Segment{l.last(), l.end}})
	}
	l.active, l.starts, l.end, l.newDir = file, append(l.starts, start), start, true
	return nil
}

// Skip goes on in a new file at pos, which is not before the end. What lies between is missing.
func (l *Log) Skip(pos int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if pos == l.last() {
		return nil
	}
	return l.roll(pos)
}

// Brimming reports whether the next append begins a new file.
func (l *Log) Brimming() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end-l.last() >= l.limit
}

const maxSealed = 4

// End is the position of the next append.
func (l *Log) End() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end
}

// Append writes all of p at the end, or nothing, and returns its position.
func (l *Log) Append(p []byte) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.rollIfFull(); err != nil {
		return 0, err
	}
	pos := l.end
	_, err := l.active.WriteAt(p, pos-l.last())
	return pos, l.advance(pos+int64(len(p)), err)
}

// AppendShared is Append for head and then a stretch of the file src, whose blocks
// it shares. It fails unless the filesystem has reflinks, and offset is aligned.
func (l *Log) AppendShared(head []byte, src int, offset, length int64) (int64, error) {
	const block = 4096
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.rollIfFull(); err != nil {
		return 0, err
	}
	body := (l.end - l.last() + int64(len(head)) + block - 1) &^ (block - 1)
	_, err := l.active.WriteAt(head, body-int64(len(head)))
	if err == nil {
		err = unix.IoctlFileCloneRange(int(l.active.Fd()), &unix.FileCloneRange{
			Src_fd: int64(src), Src_offset: uint64(offset), Src_length: uint64(length), Dest_offset: uint64(body),
		})
	}
	return l.last() + body - int64(len(head)), l.advance(l.last()+body+length, err)
}

func (l *Log) rollIfFull() error {
	if l.end-l.last() < l.limit {
		return nil
	}
	return l.roll(l.end)
}

// advance completes an append, or takes back one that failed.
func (l *Log) advance(end int64, failure error) error {
	if failure != nil {
		return errors.Join(failure, l.active.Truncate(l.end-l.last()))
	}
	l.size, l.end = l.size+end-l.end, end
	return nil
}

// Cut drops the bytes from pos on, which must lie in the last file.
func (l *Log) Cut(pos int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.active.Truncate(pos - l.last()); err != nil {
		return err
	}
	l.end, l.synced, l.loaded = pos, min(l.synced, pos), min(l.loaded, pos)
	return nil
}

// A Segment is the stretch of the log that one file should hold.
type Segment struct{ Start, End int64 }

// Segments lists the files from position from on. The first starts at from.
func (l *Log) Segments(from int64) []Segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	var segments []Segment
	for i, end := range append(slices.Clone(l.starts[1:]), l.end) {
		if end > from {
			segments = append(segments, Segment{max(l.starts[i], from), end})
		}
	}
	return segments
}

// ReadAt reads from the one file that holds pos, as io.ReaderAt does.
func (l *Log) ReadAt(p []byte, pos int64) (int, error) {
	l.mu.Lock()
	i := sort.Search(len(l.starts), func(i int) bool { return l.starts[i] > pos }) - 1
	start := l.starts[max(i, 0)]
	l.mu.Unlock()
	if i < 0 {
		return 0, fs.ErrNotExist
	}
	file, err := l.dir.Open(fileName(start))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(p, pos-start)
}

// Close releases the files without a sync.
func (l *Log) Close() error {
	err := l.dir.Close()
	for _, p := range append(l.sealed, part{File: l.active}) {
		if p.File != nil {
			err = errors.Join(err, p.Close())
		}
	}
	return err
}
