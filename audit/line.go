package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"parallax/internal/printable"
)

const (
	version = 1
	maxLine = 1 << 20 // with the newline

	// Fixed-width, so that times sort as text.
	timeLayout = "2006-01-02T15:04:05.000000000Z"

	versionField = `{"v":`
	seqField     = `{"v":1,"seq":`
	timeField    = `,"time":"`
	typeField    = `","type":"`
	prevField    = `,"prev":"`
	hashField    = `,"hash":"`

	hashLen   = 2 * sha256.Size
	prevWidth = len(prevField) + hashLen + len(`"`)
	hashWidth = len(hashField) + hashLen + len(`"}`)
)

// digest is a SHA-256 sum in lower-case hex, as the log spells it.
type digest [hashLen]byte

func digestOf(b []byte) (d digest) {
	sum := sha256.Sum256(b)
	hex.Encode(d[:], sum[:])
	return d
}

// link identifies an entry and, through its hash, all before it.
type link struct {
	seq  uint64
	hash digest
}

// genesis is what the first entry follows.
var genesis = link{hash: digest(bytes.Repeat([]byte("0"), hashLen))}

// encodeEvent returns the part of a line that does not depend on its place in
// the chain, so that a caller's marshaller never runs under the log's lock.
func encodeEvent(e Event) ([]byte, error) {
	if !validType(e.Type) {
		return nil, fmt.Errorf("entry type %q is not made of letters, digits, '.', '_' and '-'", e.Type)
	}
	body := []byte(typeField + e.Type + `"`)
	if e.Session != "" {
		session, err := printable.Marshal(e.Session)
		if err != nil {
			return nil, fmt.Errorf("session of %s: %w", e.Type, err)
		}
		body = append(append(body, `,"session":`...), session...)
	}
	data, err := printable.Marshal(e.Data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("data of %s: %w", e.Type, err)
	case string(data) == "null":
		return body, nil
	case data[0] != '{':
		return nil, fmt.Errorf("data of %s is a %T, not a JSON object", e.Type, e.Data)
	}
	return append(append(body, `,"data":`...), data...), nil
}

func validType(typ string) bool {
	for _, c := range []byte(typ) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '.', c == '_', c == '-':
		default:
			return false
		}
	}
	return typ != ""
}

// appendLine adds the line that follows prev to buf, and returns its link.
func appendLine(buf []byte, prev link, now time.Time, body []byte) ([]byte, link) {
	start := len(buf)
	next := link{seq: prev.seq + 1}
	buf = strconv.AppendUint(append(buf, seqField...), next.seq, 10)
	buf = now.UTC().AppendFormat(append(buf, timeField...), timeLayout)
	buf = append(buf, body...)
	buf = append(append(append(buf, prevField...), prev.hash[:]...), '"')
	next.hash = digestOf(buf[start:])
	return append(append(append(buf, hashField...), next.hash[:]...), "\"}\n"...), next
}

// frame is the part of a line that lies at known offsets from its two ends.
// It is all that checking the chain needs, and costs no JSON parse.
type frame struct {
	link
	prev   digest
	typ    []byte
	hashed []byte // the bytes that hash should cover
}

func (f *frame) intact() bool { return digestOf(f.hashed) == f.hash }

func (f *frame) follows(l link) bool { return f.seq == l.seq+1 && f.prev == l.hash }

// parse fills f from a line without its line ending.
func (f *frame) parse(line []byte) bool {
	hashAt := len(line) - hashWidth
	prevAt := hashAt - prevWidth
	if prevAt < 0 || line[hashAt-1] != '"' || string(line[len(line)-2:]) != `"}` {
		return false
	}
	prev, hasPrev := bytes.CutPrefix(line[prevAt:], []byte(prevField))
	hash, hasHash := bytes.CutPrefix(line[hashAt:], []byte(hashField))
	rest, hasSeq := bytes.CutPrefix(line[:prevAt], []byte(seqField))
	seq, rest := cutNumber(rest)
	rest, hasTime := bytes.CutPrefix(rest, []byte(timeField))
	if !hasPrev || !hasHash || !hasSeq || seq == 0 || !hasTime || len(rest) < len(timeLayout) {
		return false
	}
	rest, hasType := bytes.CutPrefix(rest[len(timeLayout):], []byte(typeField))
	end := bytes.IndexByte(rest, '"')
	if !hasType || end <= 0 {
		return false
	}
	f.seq, f.hash, f.prev = seq, digest(hash), digest(prev)
	f.typ, f.hashed = rest[:end], line[:hashAt]
	return true
}

// cutNumber reads a leading decimal number, or returns 0. It stops at 18
// digits, so that adding to the result cannot overflow.
func cutNumber(b []byte) (n uint64, rest []byte) {
	i := 0
	for ; i < len(b) && i < 18 && '0' <= b[i] && b[i] <= '9'; i++ {
		n = n*10 + uint64(b[i]-'0')
	}
	return n, b[i:]
}

// trimCR lets a log whose line endings were converted still be read.
func trimCR(line []byte) ([]byte, bool) { return bytes.CutSuffix(line, []byte("\r")) }

// parseEntry decodes a whole line, without checking its hash. The result
// shares no memory with line.
func parseEntry(line []byte) (Entry, bool) {
	e := Entry{Raw: bytes.Clone(line)}
	line, _ = trimCR(line)
	var f frame
	var fields struct {
		Time    time.Time
		Session string
		Data    json.RawMessage
	}
	if !f.parse(line) || json.Unmarshal(line, &fields) != nil {
		return e, false
	}
	e.Seq, e.Type, e.Prev, e.Hash = f.seq, string(f.typ), string(f.prev[:]), string(f.hash[:])
	e.Time, e.Session, e.Data = fields.Time, fields.Session, fields.Data
	return e, true
}

var errNewer = errors.New("a newer parallax is needed to read it")

// checkVersion fails for a line that declares a format newer than ours.
func checkVersion(line []byte) error {
	rest, ok := bytes.CutPrefix(line, []byte(versionField))
	if v, _ := cutNumber(rest); ok && v > version {
		return fmt.Errorf("%s has format version %d: %w", FileName, v, errNewer)
	}
	return nil
}
