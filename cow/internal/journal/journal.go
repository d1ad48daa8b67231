// Package journal owns the records of history and their checksummed frames.
//
// A frame is a length, a checksum and an encoded record. The checksum also
// covers the frame's position, so bytes inside a record never pass for a frame,
// and a reader can find its way again after damage.
package journal

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/seglog"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/wire"
)

const (
	headerSize  = 8
	maxRecord   = 16 << 20
	segmentSize = 8 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Journal takes one Append at a time. Scans and syncs may run beside it.
type Journal struct {
	log     *seglog.Log
	buf     []byte
	pending []Record
}

// Open takes over dir.
func Open(dir *os.Root) (*Journal, error) {
	log, err := seglog.Open(dir, segmentSize)
	return &Journal{log: log}, err
}

func checksum(pos int64, body []byte) uint32 {
	return crc32.Update(uint32(pos)^uint32(pos>>32), castagnoli, body)
}

// Append adds records, and sets the Pos and Frame of each. It adds all or none; to hold
// through a crash too, all but the last must be Continued.
func (j *Journal) Append(records ...*Record) error {
	if err := j.writePending(); err != nil {
		return err
	}
	return j.write(records...)
}

// Insist adds a record that reports what has already happened, and so cannot be
// refused. If it cannot be written now, nothing else is written before it, and
// recovery finds what it answers at the end of the journal.
func (j *Journal) Insist(kind Kind) {
	j.pending = append(j.pending, Record{Kind: kind})
	_ = j.writePending() // the next Append reports it
}

func (j *Journal) writePending() error {
	for ; len(j.pending) > 0; j.pending = j.pending[1:] {
		if err := j.write(&j.pending[0]); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) write(records ...*Record) error {
	// Or a power cut could keep the next file and lose the end of this one, which reads as damage.
	if j.log.Brimming() {
		if err := j.log.Sync(); err != nil {
			return fmt.Errorf("sync the journal: %w", err)
		}
	}
	j.buf = j.buf[:0]
	for _, r := range records {
		start := len(j.buf)
		j.buf = wire.Append(append(j.buf, make([]byte, headerSize)...), r)
		if len(j.buf)-headerSize > maxRecord {
			return fmt.Errorf("a journal record of %d bytes is over the limit of %d: %w", len(j.buf)-headerSize, maxRecord, unix.E2BIG)
		}
		r.Pos, r.Frame = j.log.End()+int64(start), j.buf[start:]
		body := r.Frame[headerSize:]
		binary.LittleEndian.PutUint32(r.Frame, uint32(len(body)))
		binary.LittleEndian.PutUint32(r.Frame[4:], checksum(r.Pos, body))
	}
	if _, err := j.log.Append(j.buf); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

// End is the position of the next record.
func (j *Journal) End() int64 { return j.log.End() }

// Missing names a file of the journal that another process has removed, or returns "".
func (j *Journal) Missing() string { return j.log.Missing() }

// Size is the room that the journal takes on the disk.
func (j *Journal) Size() int64 { return j.log.Size() }

// DropBefore erases the records before position floor.
func (j *Journal) DropBefore(floor int64) error { return j.log.Erase(spans.Span{End: floor}) }

// Sync makes the records so far survive a power cut.
func (j *Journal) Sync() error { return j.log.Sync() }

// Close releases the files without a sync.
func (j *Journal) Close() error { return j.log.Close() }
