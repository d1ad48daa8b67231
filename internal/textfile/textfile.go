// Package textfile is the one place where bytes that a person saved become text. A byte
// order mark selects UTF-8 or UTF-16 and is dropped. All other input passes unchanged.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a whole file.
func Decode(raw []byte) []byte {
	// It cannot fail: what is not valid UTF-16 becomes U+FFFD.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text
}

// NewReader decodes a stream. It yields nothing before the third byte, or the end.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
