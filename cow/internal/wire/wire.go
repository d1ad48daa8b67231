// Package wire owns the binary encoding of the store's values.
//
// A type lists its fields once, in a method that takes a Codec. The same method
// then writes and reads them, so the two cannot drift apart.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports bytes that are not an encoding of the wanted value.
var ErrMalformed = errors.New("malformed value")

// A Value passes each of its fields to the codec, in their stored order.
type Value interface{ Fields(*Codec) }

// A Codec either appends fields to a buffer or fills them from one.
type Codec struct {
	buf     []byte
	reading bool
	failed  bool
}

// Append adds the encoding of v to buf.
func Append(buf []byte, v Value) []byte {
	c := Codec{buf: buf}
	v.Fields(&c)
	return c.buf
}

// Decode fills v from all of buf.
func Decode(buf []byte, v Value) error {
	c := Codec{buf: buf, reading: true}
	v.Fields(&c)
	if c.failed || len(c.buf) > 0 {
		return ErrMalformed
	}
	return nil
}

// Require makes decoding fail unless ok.
func (c *Codec) Require(ok bool) { c.failed = c.failed || !ok }

// Uint is a base-128 varint.
func Uint[T ~uint8 | ~uint32 | ~uint64](c *Codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	x, n := binary.Uvarint(c.buf)
	c.Require(n > 0 && uint64(T(x)) == x)
	*v, c.buf = T(x), c.buf[max(n, 0):]
}

// Int is a zigzag varint.
func Int[T ~int | ~int64](c *Codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	x, n := binary.Varint(c.buf)
	c.Require(n > 0)
	*v, c.buf = T(x), c.buf[max(n, 0):]
}

// Bool is one byte, 0 or 1.
func Bool(c *Codec, v *bool) {
	var b uint8
	if *v {
		b = 1
	}
	Uint(c, &b)
	*v = b != 0
}

// String is a length and that many bytes, of any kind.
func String(c *Codec, v *string) {
	n := c.length(len(*v))
	if !c.reading {
		c.buf = append(c.buf, *v...)
		return
	}
	*v, c.buf = string(c.buf[:n]), c.buf[n:]
}

// List is a count and that many items, each of at least one byte.
func List[T any](c *Codec, v *[]T, item func(*Codec, *T)) {
	if n := c.length(len(*v)); c.reading && n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		item(c, &(*v)[i])
	}
}

// length never reads as more than the bytes left, which bounds what damaged
// input can make a reader allocate.
func (c *Codec) length(n int) int {
	length := uint64(n)
	Uint(c, &length)
	if c.reading && length > uint64(len(c.buf)) {
		c.failed = true
		return 0
	}
	return int(length)
}
