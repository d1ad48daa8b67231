package sandbox

import (
	"encoding/binary"
	"math"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/agent/internal/complaint"
)

// complaintFilter shows the broker what is written to standard error.
func complaintFilter() program {
	return append(
		ifCall(unix.SYS_WRITE, ifArg(0, 2, ask), ifArg(0, complaint.Descriptor&math.MaxUint32, ask)),
		ifCall(unix.SYS_WRITEV, ifArg(0, 2, ask))...,
	)
}

// onWrite keeps the start of a line for each thread, since many programs write one in pieces.
func (b *broker) onWrite(c *call) error {
	const maxStart, maxThreads = 1024, 256
	text := b.lineStarts[c.thread] + c.written()
	if len(b.lineStarts) >= maxThreads {
		clear(b.lineStarts)
	}
	end := strings.LastIndexByte(text, '\n') + 1
	if delete(b.lineStarts, c.thread); end < len(text) {
		b.lineStarts[c.thread] = text[max(end, len(text)-maxStart):]
	}
	for _, found := range complaint.Find(text[:end]) {
		b.note(b.guesses(c, found)...)
	}
	if int32(c.args[0]) == complaint.Descriptor {
		return slow(func() error {
			b.refusals.flush()
			return errProceed
		})
	}
	return errProceed
}

// guesses lists the attempts that a complaint may be about.
func (b *broker) guesses(c *call, found complaint.Complaint) (all []attempt) {
	for _, name := range found.Paths {
		path := c.spell(operand{unix.AT_FDCWD, name})
		reading, writing := attempt{path, opOpen, false}, attempt{path, opOpen, true}
		switch {
		case found.Cause == complaint.ReadOnly, found.Cause == complaint.MissingFolder && b.view != nil:
			all = append(all, writing)
		case found.Cause == complaint.Denied && (b.view == nil || b.means.PartOfWorkspace): // no read-only mount is in the way
			all = append(all, reading, writing)
		default:
			all = append(all, reading)
		}
	}
	return all
}

// written returns the start of what a write or a writev is given.
func (c *call) written() string {
	if c.number == unix.SYS_WRITE {
		return string(c.bytesAt(c.args[1], min(c.args[2], complaint.MaxText)))
	}
	return string(c.gathered(c.args[1], c.args[2], complaint.MaxText))
}

// bytesAt returns what it can read of the caller's memory. The kernel reports a bad address.
func (c *call) bytesAt(address, size uint64) []byte {
	if size == 0 {
		return nil
	}
	data := make([]byte, size)
	n, _ := memoryOf(c.thread).ReadAt(data, int64(address))
	return data[:n]
}

// gathered joins the first pieces of an array of struct iovec, each up to a limit.
func (c *call) gathered(address, count, limit uint64) (data []byte) {
	const maxPieces, pieceSize = 8, 16
	for pieces := c.bytesAt(address, min(count, maxPieces)*pieceSize); len(pieces) >= pieceSize; pieces = pieces[pieceSize:] {
		data = append(data, c.bytesAt(binary.NativeEndian.Uint64(pieces), min(binary.NativeEndian.Uint64(pieces[8:]), limit))...)
	}
	return data
}
