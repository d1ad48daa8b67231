package audit

import (
	"bytes"
	"errors"
	"io"
	"math"
)

const (
	chunk = 64 << 10
	toEOF = math.MaxInt64
)

// span is a line of the file. Its text is valid until the scanner moves on.
type span struct {
	text       []byte // without the newline; only the beginning of a long line
	start, end int64  // offsets; end is past the newline
	long       bool   // exceeds maxLine
	unfinished bool   // has no newline
}

// scanner reads lines forwards in bounded memory.
//
// It never joins the results of two reads into one line: between them the
// writer may have replaced an unfinished line with another.
type scanner struct {
	r          io.ReaderAt
	pos, limit int64
	buf        []byte
	ahead      []byte // the bytes at pos that the last read returned
	span       span
	err        error
}

func newScanner(r io.ReaderAt, pos, limit int64) *scanner {
	return &scanner{r: r, pos: pos, limit: limit, buf: make([]byte, chunk)}
}

func (s *scanner) seek(pos int64) { s.pos, s.ahead = pos, nil }

// next moves to the next line. It returns false at the end, or with s.err set.
func (s *scanner) next() bool {
	i := bytes.IndexByte(s.ahead, '\n')
	for i < 0 {
		s.ahead = s.read(s.buf, s.pos)
		if len(s.ahead) == 0 {
			return false
		}
		i = bytes.IndexByte(s.ahead, '\n')
		switch {
		case i >= 0:
		case len(s.ahead) < len(s.buf):
			s.span = span{text: s.ahead, start: s.pos, end: s.pos + int64(len(s.ahead)), unfinished: true}
			s.seek(s.span.end)
			return true
		case len(s.buf) < maxLine:
			s.buf = make([]byte, maxLine)
		default:
			return s.skipLong()
		}
	}
	s.span = span{text: s.ahead[:i], start: s.pos, end: s.pos + int64(i) + 1}
	s.pos, s.ahead = s.span.end, s.ahead[i+1:]
	return true
}

func (s *scanner) skipLong() bool {
	s.span = span{text: s.buf, start: s.pos, end: s.pos + maxLine, long: true, unfinished: true}
	for scratch := make([]byte, chunk); s.span.unfinished; {
		b := s.read(scratch, s.span.end)
		if len(b) == 0 {
			break
		}
		if i := bytes.IndexByte(b, '\n'); i >= 0 {
			b, s.span.unfinished = b[:i+1], false
		}
		s.span.end += int64(len(b))
	}
	s.seek(s.span.end)
	return s.err == nil
}

func (s *scanner) read(buf []byte, off int64) []byte {
	n, err := s.r.ReadAt(buf[:max(0, min(int64(len(buf)), s.limit-off))], off)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
		return nil
	}
	return buf[:n]
}

// scanBack calls each with the finished lines before the offset end, newest
// first, until it returns false. It passes over lines that exceed maxLine.
func scanBack(r io.ReaderAt, end int64, each func(text []byte, end int64) bool) error {
	buf := make([]byte, chunk)
	skipping := false // end lies inside a line that is of no use
	for end > 0 {
		start := max(0, end-int64(len(buf)))
		b := buf[:end-start]
		n, err := r.ReadAt(b, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		b = b[:n]
		if skipping || !bytes.HasSuffix(b, []byte("\n")) {
			b = b[:bytes.LastIndexByte(b, '\n')+1]
			skipping = len(b) == 0
		}
		for len(b) > 0 {
			i := bytes.LastIndexByte(b[:len(b)-1], '\n') + 1
			if i == 0 && start > 0 {
				break // the line may begin before this window
			}
			if len(b)-i <= maxLine && !each(b[i:len(b)-1], start+int64(len(b))) {
				return nil
			}
			b = b[:i]
		}
		switch rest := start + int64(len(b)); {
		case rest < end:
			end = rest
		case len(buf) <= maxLine:
			buf = make([]byte, maxLine+1)
		default:
			end, skipping = start, true
		}
	}
	return nil
}

// position is an entry and the offset at which its line ends.
type position struct {
	link
	size int64
}

// findHead returns the last intact entry before the offset end.
func findHead(r io.ReaderAt, end int64) (position, error) {
	head := position{link: genesis}
	err := scanBack(r, end, func(text []byte, end int64) bool {
		var f frame
		text, _ = trimCR(text)
		if !f.parse(text) || !f.intact() {
			return true
		}
		head = position{f.link, end}
		return false
	})
	return head, err
}
