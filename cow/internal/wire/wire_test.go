package wire

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A sample has every kind of field.
type sample struct {
	Small  uint8
	Medium uint32
	Large  uint64
	Signed int64
	Flag   bool
	Text   string
	Lists  [][]string
}

const forbidden = 13

func (s *sample) Fields(c *Codec) {
	Uint(c, &s.Small)
	Uint(c, &s.Medium)
	Uint(c, &s.Large)
	Int(c, &s.Signed)
	Bool(c, &s.Flag)
	String(c, &s.Text)
	List(c, &s.Lists, func(c *Codec, list *[]string) { List(c, list, String) })
	c.Require(s.Small != forbidden)
}

func draw(r *rand.Rand) *sample {
	number := func() uint64 { return r.Uint64() >> r.IntN(65) } // of any length
	text := func() string {
		b := make([]byte, r.IntN(200)>>r.IntN(8))
		for i := range b {
			b[i] = byte(r.Uint32())
		}
		return string(b)
	}
	s := &sample{uint8(number()) &^ 1, uint32(number()), number(), int64(r.Uint64()) >> r.IntN(64), r.IntN(2) == 0, text(), nil}
	for range r.IntN(4) {
		var list []string
		for range r.IntN(3) {
			list = append(list, text())
		}
		s.Lists = append(s.Lists, list)
	}
	return s
}

// Stores on disk hold these bytes, so they may never change.
var vectors = map[string]sample{
	"\x00\x00\x00\x00\x00\x00\x00":                              {},
	"\x01\xac\x02\x7f\x03\x01\x02\x00\xff\x02\x00\x02\x01a\x00": {1, 300, 127, -2, true, "\x00\xff", [][]string{nil, {"a", ""}}},
	"\xff\x01" + "\xff\xff\xff\xff\x0f" + allOnes + allOnes + "\x00\x00\x00": {
		Small: math.MaxUint8, Medium: math.MaxUint32, Large: math.MaxUint64, Signed: math.MinInt64,
	},
}

var allOnes = strings.Repeat("\xff", 9) + "\x01"

var malformed = map[string]string{
	"nothing":                 "",
	"a uint8 of 256":          "\x80\x02\x00\x00\x00\x00\x00\x00",
	"a uint32 of 1<<32":       "\x00\x80\x80\x80\x80\x10\x00\x00\x00\x00\x00",
	"a uint64 of 65 bits":     "\x00\x00" + strings.Repeat("\xff", 9) + "\x02\x00\x00\x00\x00",
	"an int64 of 65 bits":     "\x00\x00\x00" + strings.Repeat("\xff", 9) + "\x02\x00\x00\x00",
	"a string beyond the end": "\x00\x00\x00\x00\x00\x03a\x00",
	"the longest string":      "\x00\x00\x00\x00\x00" + allOnes + "\x00",
	"a list of 1<<40 items":   "\x00\x00\x00\x00\x00\x00\x80\x80\x80\x80\x80\x20",
	"a value that is refused": "\x0d\x00\x00\x00\x00\x00\x00",
}

func expectRoundTrip(t *testing.T, want *sample) []byte {
	t.Helper()
	encoded := Append(nil, want)
	if got := new(sample); Decode(encoded, got) != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%+v is written as %x, and read as %+v", want, encoded, got)
	}
	return encoded
}

func TestVectors(t *testing.T) {
	for want, value := range vectors {
		expectRoundTrip(t, &value)
		if got := string(Append([]byte("kept"), &value)); got != "kept"+want {
			t.Errorf("%+v is written as %x, want %x", value, got, "kept"+want)
		}
	}
}

func TestOnlyTheWholeEncodingIsRead(t *testing.T) {
	for seed := range uint64(500) {
		encoded := expectRoundTrip(t, draw(rand.New(rand.NewPCG(seed, 0))))
		longer := slices.Concat(encoded, []byte{0})
		for n := range len(longer) + 1 {
			if err := Decode(longer[:n], new(sample)); n != len(encoded) && !errors.Is(err, ErrMalformed) {
				t.Fatalf("seed %d: reading %d bytes for %d gives %v", seed, n, len(encoded), err)
			}
		}
	}
}

func TestMalformed(t *testing.T) {
	for name, encoded := range malformed {
		if err := Decode([]byte(encoded), new(sample)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

// FuzzDecode checks that any bytes are either refused or a value that can be written again.
func FuzzDecode(f *testing.F) {
	for encoded := range vectors {
		f.Add([]byte(encoded))
	}
	for _, encoded := range malformed {
		f.Add([]byte(encoded))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var value sample
		if err := Decode(encoded, &value); errors.Is(err, ErrMalformed) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if again := expectRoundTrip(t, &value); len(again) > len(encoded) {
			t.Errorf("%x is written again as the longer %x", encoded, again)
		}
	})
}
