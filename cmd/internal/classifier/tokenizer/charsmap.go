package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/rivo/uniseg"
)

// A charsmap is SentencePiece's compiled normaliser: a double-array trie,
// whose values are offsets into a list of replacements that each end with NUL.
type charsmap struct {
	trie         []uint32
	replacements string
}

func newCharsmap(data []byte) (normaliser, error) {
	if len(data) == 0 {
		return func(text string) string { return text }, nil
	}
	if len(data) < 8 {
		return nil, errors.New("precompiled_charsmap is cut short")
	}
	size, data := int(binary.LittleEndian.Uint32(data)), data[4:]
	if size < 4 || size > len(data) {
		return nil, errors.New("precompiled_charsmap is cut short")
	}
	m := charsmap{trie: make([]uint32, size/4), replacements: string(data[size:])}
	for i := range m.trie {
		m.trie[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	return m.normalise, nil
}

// normalise follows the reference, which tries a short grapheme whole and then its characters.
func (m charsmap) normalise(text string) string {
	var out strings.Builder
	for state := -1; text != ""; {
		var grapheme string
		grapheme, text, _, state = uniseg.FirstGraphemeClusterInString(text, state)
		if len(grapheme) < 6 {
			if replacement, ok := m.lookUp(grapheme); ok {
				out.WriteString(replacement)
				continue
			}
		}
		for _, r := range grapheme {
			if replacement, ok := m.lookUp(string(r)); ok {
				out.WriteString(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

// lookUp returns the replacement for the shortest prefix of key that has one.
func (m charsmap) lookUp(key string) (string, bool) {
	const isValue, hasValue = 1 << 31, 1 << 8
	children := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	at := children(m.unit(0))
	for _, b := range []byte(key) {
		at ^= uint32(b)
		unit := m.unit(at)
		if b == 0 || unit&(isValue|0xFF) != uint32(b) {
			break
		}
		at ^= children(unit)
		if unit&hasValue != 0 {
			start := min(int(m.unit(at)&^isValue), len(m.replacements))
			replacement, _, _ := strings.Cut(m.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

func (m charsmap) unit(at uint32) uint32 {
	if int(at) >= len(m.trie) {
		return 0
	}
	return m.trie[at]
}
