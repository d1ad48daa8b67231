package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"parallax/cow/internal/seglog"
	"parallax/cow/internal/wire"
)

// A frame is a stretch of a segment: one record, or damage if body is nil.
type frame struct {
	pos       int64
	raw, body []byte
}

func (f frame) record() *Record {
	r := &Record{}
	if f.body == nil || wire.Decode(f.body, r) != nil {
		*r = Record{Kind: Damage}
	}
	r.Pos, r.Frame = f.pos, f.raw
	return r
}

func (j *Journal) frames(segment seglog.Segment) ([]frame, error) {
	// A sound file ends within one record of the limit. Beyond it, a file is missing.
	size := segment.End - segment.Start
	data, err := j.read(segment.Start, min(size, segmentSize+headerSize+maxRecord))
	if err != nil {
		return nil, err
	}
	frames := split(data, segment.Start)
	if n := int64(len(data)); n < size {
		frames = append(frames, frame{pos: segment.Start + n})
	}
	return frames, nil
}

func split(data []byte, pos int64) []frame {
	var frames []frame
	for len(data) > 0 {
		size := frameSize(data, pos)
		switch {
		case size > 0:
			frames = append(frames, frame{pos, data[:size], data[headerSize:size]})
		case len(frames) == 0 || frames[len(frames)-1].body != nil:
			frames = append(frames, frame{pos: pos})
		}
		data, pos = data[max(size, 1):], pos+int64(max(size, 1))
	}
	return frames
}

// frameSize is 0 unless data starts with a sound frame.
func frameSize(data []byte, pos int64) int {
	if len(data) <= headerSize {
		return 0
	}
	size := headerSize + int(binary.LittleEndian.Uint32(data))
	if size == headerSize || size > len(data) ||
		binary.LittleEndian.Uint32(data[4:]) != checksum(pos, data[headerSize:size]) {
		return 0
	}
	return size
}

// Scan calls each for the records between two positions, oldest first, except
// that a loan may overtake the record before it.
func (j *Journal) Scan(from, to int64, each func(*Record) error) error {
	var previous *Record // held back, as the next record may void it
	for _, segment := range j.segments(from, to) {
		frames, err := j.frames(segment)
		if err != nil {
			return err
		}
		for _, f := range frames {
			r := f.record()
			if !r.Kind.IsLoan() {
				r, previous = previous, r
				if r == nil {
					continue
				}
				r.Voided = previous.Kind == Void
			}
			if err := each(r); err != nil {
				return err
			}
		}
	}
	if previous == nil {
		return nil
	}
	return each(previous)
}

func (j *Journal) segments(from, to int64) []seglog.Segment {
	segments := j.log.Segments(from)
	if len(segments) > 0 && segments[0].Start > from { // the first file is missing
		segments = slices.Insert(segments, 0, seglog.Segment{Start: from, End: segments[0].Start})
	}
	segments = slices.DeleteFunc(segments, func(s seglog.Segment) bool { return s.Start >= to })
	if n := len(segments); n > 0 {
		segments[n-1].End = min(segments[n-1].End, to)
	}
	return segments
}

// Rest returns the end, once no record before it waits for its Void. It takes
// turns with Append.
func (j *Journal) Rest() (int64, error) {
	err := j.writePending()
	return j.End(), err
}

// ScanBack calls each for the records between two positions, newest first. The
// later one comes from Rest, or is that of a Begin.
func (j *Journal) ScanBack(from, to int64, each func(*Record) error) error {
	voided := false
	for _, segment := range slices.Backward(j.segments(from, to)) {
		frames, err := j.frames(segment)
		if err != nil {
			return err
		}
		for _, f := range slices.Backward(frames) {
			r := f.record()
			if !r.Kind.IsLoan() {
				r.Voided, voided = voided, r.Kind == Void
			}
			if err := each(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// At returns the record at pos, which is Damage unless a sound frame starts there.
func (j *Journal) At(pos int64) (*Record, error) {
	data, err := j.read(pos, headerSize)
	if len(data) == headerSize {
		data, err = j.read(pos, headerSize+int64(min(binary.LittleEndian.Uint32(data), maxRecord)))
	}
	if frameSize(data, pos) == 0 {
		return frame{pos: pos}.record(), err
	}
	return frame{pos, data, data[headerSize:]}.record(), err
}

// read returns as much as is there. What is missing is damage, and what cannot be read is not.
func (j *Journal) read(pos, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := j.log.ReadAt(data, pos)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the journal: %w", err)
	}
	return data[:n], nil
}

// Has reports whether the bytes of a frame lie at pos.
func (j *Journal) Has(pos int64, frame string) (bool, error) {
	data, err := j.read(pos, int64(len(frame)))
	return string(data) == frame, err
}

// IsClosing reports whether a frame is that of a Closed record.
func IsClosing(frame string) bool {
	return len(frame) > headerSize && Kind(frame[headerSize]) == Closed
}

// MendTail drops a last frame that a crash left unfinished, and the records that
// count only together with it. Position from must start a frame.
//
// Unless it is 0, position durable had a record that was on the disk. No crash takes
// that, so if it is gone, the place is left to read as damage.
func (j *Journal) MendTail(from, durable int64) error {
	sound := j.End()
	if segments := j.log.Segments(from); len(segments) > 0 {
		frames, err := j.frames(segments[len(segments)-1])
		if err != nil {
			return err
		}
		for i, f := range slices.Backward(frames) {
			torn := f.body == nil && i == len(frames)-1
			if !torn && !f.record().Has(Continued) {
				break
			}
			sound = f.pos
		}
	}
	switch {
	case durable > 0 && sound <= durable:
		return j.log.Skip(max(j.End(), durable+1))
	case sound < j.End():
		return j.log.Cut(sound)
	}
	return nil
}
