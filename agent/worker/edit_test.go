package worker

import "testing"

func TestAnEditKeepsTheEndsOfLines(t *testing.T) {
	for _, c := range [][4]string{
		{"a", "a", "b\nc", "b\nc"},
		{"a\r\nb", "b", "c\nd", "a\r\nc\r\nd"},
		{"a\r\nb\nc\r\n", "a\nb\n", "1\n2\n3\n", "1\r\n2\n3\nc\r\n"},
		{"x\r\ny\nx\n", "x\n", "", "y\n"},
		{"x\r\nx\n", "x", "1\n2", "1\r\n2\r\n1\n2\n"},
		{"a\r\r\nb\rc\n", "c", "d", "a\r\r\nb\rd\n"},
	} {
		if got := replaceLines(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}
