package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyAByteOrderMarkChangesTheBytes(t *testing.T) {
	for raw, want := range map[string]string{
		"":                        "",
		"a\t\u00a0\r\n\xe9":       "a\t\u00a0\r\n\xe9",
		"\ufeffé\n":               "é\n",
		"\xff\xfe\xe9\x00\n\x00":  "é\n",
		"\xfe\xff\x00\xe9\x00\n":  "é\n",
		"\xff\xfea\x00\x00\xd8\n": "a\ufffd\ufffd",
	} {
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(raw))))
		if got := Decode([]byte(raw)); string(got) != want || string(streamed) != want || err != nil {
			t.Errorf("%q reads as %q, and from a stream as %q (%v), want %q", raw, got, streamed, err, want)
		}
	}
}
