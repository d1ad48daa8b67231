package gitindex

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
)

// A split names the shared file that an index builds on, and the entries there that
// do not count. It is zero for an index that stands alone.
type split struct {
	shared            []byte
	deleted, replaced bitmap
}

func parseSplit(data []byte, idSize int) (s split, ok bool) {
	r := &reader{rest: data}
	if id := r.bytes(idSize); !allZero(id) {
		s.shared = id
	}
	if len(r.rest) > 0 {
		s.deleted, s.replaced = r.bitmap(), r.bitmap()
	}
	return s, r.require(len(r.rest) == 0)
}

func (s split) equal(other split) bool {
	return bytes.Equal(s.shared, other.shared) && bytes.Equal(s.deleted, other.deleted) && bytes.Equal(s.replaced, other.replaced)
}

// join completes the entries from the shared file, and reports whether it could.
func (x *index) join(read func(name string) []byte) bool {
	if x.split.shared == nil {
		return true
	}
	data := read("sharedindex." + hex.EncodeToString(x.split.shared))
	shared := parse(data)
	if shared == nil || shared.split.shared != nil || !bytes.HasSuffix(data, x.split.shared) {
		return false
	}
	deleted, deletedOK := x.split.deleted.expand(len(shared.entries))
	replaced, replacedOK := x.split.replaced.expand(len(shared.entries))
	if !deletedOK || !replacedOK {
		return false
	}

	// The replacements come first, in order and without paths. The rest are additions.
	own := x.entries
	var all []entry
	for i, e := range shared.entries {
		if replaced[i] {
			if len(own) == 0 || own[0].path != "" {
				return false
			}
			own[0].path = e.path
			e, own = own[0], own[1:]
		}
		if !deleted[i] {
			all = append(all, e)
		}
	}
	order := func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.flags&stageBits, b.flags&stageBits))
	}
	// An addition comes first, so that it wins over a shared entry in its place.
	all = slices.Concat(own, all)
	slices.SortStableFunc(all, order)
	x.entries = slices.CompactFunc(all, func(a, b entry) bool { return order(a, b) == 0 })
	return true
}

// A bitmap is the 64-bit words of an EWAH bitmap. A marker word stands for a run of
// words that are all zeros or all ones, and counts the plain words that follow it.
type bitmap []byte

func (r *reader) bitmap() bitmap {
	r.uint32() // the number of bits
	words := r.bytes(8 * int(r.uint32()))
	r.uint32() // the place of the last marker
	return words
}

// expand returns the first count bits. It is not ok if a later one is set.
func (b bitmap) expand(count int) (bits []bool, ok bool) {
	bits = make([]bool, count)
	r, at := &reader{rest: b}, uint64(0)
	put := func(word uint64) {
		for i := at; word != 0 && r.require(i < uint64(count)); i, word = i+1, word>>1 {
			bits[i] = word&1 != 0
		}
		at += 64
	}
	for len(r.rest) > 0 && r.require(at <= uint64(count)+64) {
		marker := r.number(8)
		run, plain := uint64(uint32(marker>>1)), marker>>33
		if marker&1 == 0 {
			at, run = at+64*run, 0
		}
		for ; run > 0 && !r.failed; run-- {
			put(^uint64(0))
		}
		for ; plain > 0 && !r.failed; plain-- {
			put(r.number(8))
		}
	}
	return bits, !r.failed
}
