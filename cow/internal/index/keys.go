package index

import (
	"encoding/binary"
	"io"

	"parallax/cow/internal/wire"
)

// The keys of the database. Numbers are 8 bytes and big-endian.
const (
	listPrefix     = "l"  // then a name, a zero byte, and the last position in this part of its list
	snapshotPrefix = "s"  // then the id
	cursorKey      = "v3" // it carries the version of the index
)

var (
	listSpan   = span{From: listPrefix, To: "m"}
	cursorSpan = span{From: "v", To: "w"} // of any version
)

func numbered(prefix string, n uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(prefix), n))
}

func snapshotKey(id uint64) string { return numbered(snapshotPrefix, id) }

func listKey(name string, last int64) string { return numbered(listPrefix+name+"\x00", uint64(last)) }

// listSince has the parts of a list that reach a position.
func listSince(name string, pos int64) span {
	return span{From: listKey(name, pos), To: listPrefix + name + "\x01"}
}

// listsBelow has the lists of all the paths below a directory.
func listsBelow(dir string) span {
	return span{From: listPrefix + dir + "/", To: listPrefix + dir + string(rune('/'+1))}
}

func listName(key string) string { return key[len(listPrefix) : len(key)-len("\x00")-8] }

func lastPosition(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

// A cursor says how much of the journal the index covers.
type cursor struct {
	Anchor anchor
	Listed place // the last record that the lists have; it is a dated one
	Swept  int64 // the floor when pruned lists were last deleted
	Loose  looseness
}

// A looseness is what has been written since the tables were last merged. It lies in tables that
// span all keys, and so every reader has to verify it.
type looseness struct{ Updates, Bytes int }

// An anchor is a record from which a replay finds all the snapshots that the index lacks.
type anchor struct {
	place
	LastID uint64
}

// A place is a record, with its bytes to tell whether the journal still has it.
type place struct {
	Pos   int64
	Frame string
}

func (p place) end() int64 { return p.Pos + int64(len(p.Frame)) }

func (c *cursor) Fields(w *wire.Codec) {
	for _, p := range []*place{&c.Anchor.place, &c.Listed} {
		wire.Int(w, &p.Pos)
		wire.String(w, &p.Frame)
	}
	wire.Uint(w, &c.Anchor.LastID)
	wire.Int(w, &c.Swept)
	wire.Int(w, &c.Loose.Updates)
	wire.Int(w, &c.Loose.Bytes)
}

// A span is the keys from From on that are less than To.
type span struct {
	From, To string
	First    bool // only the first of them is wanted
}

// A question asks a keeper for the pairs in some spans.
type question []span

func (q *question) Fields(c *wire.Codec) {
	wire.List(c, (*[]span)(q), func(c *wire.Codec, s *span) {
		wire.String(c, &s.From)
		wire.String(c, &s.To)
		wire.Bool(c, &s.First)
	})
}

type pair struct{ Key, Value string }

type pairs []pair

func (p *pairs) Fields(c *wire.Codec) {
	wire.List(c, (*[]pair)(p), func(c *wire.Codec, p *pair) {
		wire.String(c, &p.Key)
		wire.String(c, &p.Value)
	})
}

func (p pairs) size() (bytes int) {
	for _, one := range p {
		bytes += len(one.Key) + len(one.Value)
	}
	return bytes
}

// are reports whether p, which is all of cursorSpan, is the cursor c.
func (p pairs) are(c *cursor) bool { return len(p) == 1 && p[0] == pair{cursorKey, encode(c)} }

// An update adds pairs, and deletes what has been pruned.
type update struct {
	Anew          bool // nothing else is kept
	Merge         bool
	FirstID       uint64
	Before, After cursor
	Put           pairs
}

func (u *update) Fields(c *wire.Codec) {
	wire.Bool(c, &u.Anew)
	wire.Bool(c, &u.Merge)
	wire.Uint(c, &u.FirstID)
	u.Before.Fields(c)
	u.After.Fields(c)
	u.Put.Fields(c)
}

func encode(v wire.Value) string { return string(wire.Append(nil, v)) }

// send writes a message to or from a keeper, after its length.
func send(w io.Writer, v wire.Value) error {
	message := wire.Append(make([]byte, 8), v)
	binary.BigEndian.PutUint64(message, uint64(len(message)-8))
	_, err := w.Write(message)
	return err
}

func receive(r io.Reader, v wire.Value) error {
	var length uint64
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return err
	}
	message := make([]byte, length)
	if _, err := io.ReadFull(r, message); err != nil {
		return err
	}
	return wire.Decode(message, v)
}
