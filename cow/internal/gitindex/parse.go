package gitindex

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
)

type index struct {
	idSize      int
	entries     []entry
	resolveUndo []byte // the conflicts that were resolved: no cache, as nothing else holds them
	split       split
}

// An entry is what is staged for a path.
type entry struct {
	path, id        string
	mode            uint32
	flags, extended uint16
	stat            [statSize]byte // a cache, by which git takes the file for unchanged
}

// The stat data lie on both sides of the mode.
const statSize, statBeforeMode = 36, 24

// same leaves the stat data aside.
func (e entry) same(other entry) bool {
	e.stat = other.stat
	return e == other
}

// The bits of an entry's flags, and of its extended flags.
const (
	assumeUnchanged = 0x8000
	hasExtended     = 0x4000
	stageBits       = 0x3000
	lengthBits      = 0x0fff

	skipWorktree = 0x4000
	intentToAdd  = 0x2000
)

// maxExpansion bounds the paths of version 4, each of which can repeat all of the last.
const maxExpansion = 64

// parse returns nil for what is no index. Only the checksum tells which hash a file
// uses, and with index.skipHash, which leaves zeros there, only the layout does.
func parse(data []byte) *index {
	for _, size := range []int{sha1.Size, sha256.Size} {
		if len(data) < size {
			break
		}
		body, sum := data[:len(data)-size], data[len(data)-size:]
		if allZero(sum) || bytes.Equal(sum, checksum(body, size)) {
			if x := parseBody(body, size); x != nil {
				return x
			}
		}
	}
	return nil
}

func checksum(body []byte, size int) []byte {
	if size == sha1.Size {
		sum := sha1.Sum(body)
		return sum[:]
	}
	sum := sha256.Sum256(body)
	return sum[:]
}

func allZero(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }

func parseBody(body []byte, idSize int) *index {
	r := &reader{rest: body}
	signature, version, count := string(r.bytes(4)), r.uint32(), r.uint32()
	if signature != "DIRC" || version < 2 || version > 4 {
		return nil
	}
	const smallestEntry = 62
	x := &index{idSize: idSize, entries: make([]entry, 0, min(int64(count), int64(len(body)/smallestEntry)))}
	previous, room := "", maxExpansion*int64(len(body))
	for range count {
		e := r.entry(version, idSize, previous)
		room -= int64(len(e.path))
		if r.failed || room < 0 {
			return nil
		}
		x.entries, previous = append(x.entries, e), e.path
	}
	for len(r.rest) > 0 {
		name := string(r.bytes(4))
		if data := r.bytes(int(r.uint32())); r.failed || !x.extend(name, data) {
			return nil
		}
	}
	if r.failed {
		return nil
	}
	return x
}

// extend takes in an extension, and reports whether the index can be understood with it.
func (x *index) extend(name string, data []byte) (ok bool) {
	switch name {
	case "link":
		x.split, ok = parseSplit(data, x.idSize)
		return ok
	case "REUC":
		x.resolveUndo = data
		return true
	case "sdir": // it only allows entries for whole directories
		return true
	}
	return 'A' <= name[0] && name[0] <= 'Z' // git's mark for one that may be ignored
}

// A reader yields zeros once it has failed, so that a caller need only check at the end.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) require(condition bool) bool {
	if !condition {
		r.rest, r.failed = nil, true
	}
	return !r.failed
}

func (r *reader) bytes(n int) (taken []byte) {
	if r.require(0 <= n && n <= len(r.rest)) {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
	return taken
}

func (r *reader) number(size int) (n uint64) {
	for _, b := range r.bytes(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *reader) uint16() uint16 { return uint16(r.number(2)) }
func (r *reader) uint32() uint32 { return uint32(r.number(4)) }

// varint reads git's own encoding of a number, which must not exceed limit.
func (r *reader) varint(limit int) int {
	for n := 0; ; n = (n + 1) << 7 {
		b := int(r.number(1))
		n |= b & 0x7f
		if !r.require(n <= limit) {
			return 0
		}
		if b < 0x80 {
			return n
		}
	}
}

func (r *reader) entry(version uint32, idSize int, previous string) (e entry) {
	before := len(r.rest)
	copy(e.stat[:], r.bytes(statBeforeMode)) // ctime, mtime, device and inode
	e.mode = r.uint32()
	copy(e.stat[statBeforeMode:], r.bytes(statSize-statBeforeMode)) // owner, group and size
	e.id = string(r.bytes(idSize))
	flags := r.uint16()
	e.flags = flags & (assumeUnchanged | stageBits)
	if flags&hasExtended != 0 {
		e.extended = r.uint16()
		r.require(version > 2 && e.extended&^(skipWorktree|intentToAdd) == 0)
	}
	if version == 4 {
		e.path = previous[:len(previous)-r.varint(len(previous))]
	}
	e.path += string(r.bytes(bytes.IndexByte(r.rest, 0)))
	r.require(int(flags&lengthBits) == min(len(e.path), lengthBits))
	padding := 1
	if version < 4 {
		padding = 8 - (before-len(r.rest))%8
	}
	r.require(allZero(r.bytes(padding)))
	return e
}
