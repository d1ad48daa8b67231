package seglog

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// Size is the room that the log takes on the disk.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size
}

func (l *Log) measure() {
	l.size = 0
	for _, start := range l.starts {
		if info, err := l.dir.Stat(fileName(start)); err == nil {
			l.size += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
	}
}

// Erase destroys stretches of the log, given in order, and frees their room. It
// takes turns with itself.
func (l *Log) Erase(dead ...spans.Span) (err error) {
	segments := l.Segments(0)
	for i, segment := range segments {
		var parts []spans.Span
		for _, span := range dead {
			if part := (spans.Span{Start: max(span.Start, segment.Start), End: min(span.End, segment.End)}); part.Len() > 0 {
				parts = append(parts, part)
			}
		}
		switch {
		case len(parts) == 0:
		case parts[0] == spans.Span(segment) && i < len(segments)-1:
			err = errors.Join(err, l.remove(segment.Start))
		default:
			err = errors.Join(err, l.punch(segment.Start, parts))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.measure()
	return err
}

func (l *Log) remove(start int64) error {
	l.mu.Lock()
	l.removing = fileName(start)
	l.mu.Unlock()
	if err := l.dir.Remove(fileName(start)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.starts = slices.DeleteFunc(l.starts, func(s int64) bool { return s == start })
	return nil
}

func (l *Log) punch(start int64, parts []spans.Span) error {
	file, err := l.dir.OpenFile(fileName(start), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	for _, part := range parts {
		// Where the next file has been removed, this one ends early.
		if err == nil && part.Start-start < info.Size() {
			err = (&tree.File{FD: int(file.Fd())}).Punch(spans.Span{Start: part.Start - start, End: min(part.End-start, info.Size())})
		}
	}
	return errors.Join(err, syncAndClose(file))
}
