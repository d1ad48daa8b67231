package merge

import (
	"strings"
	"testing"
)

func TestMarkersEncloseOnlyWhatDiffers(t *testing.T) {
	spell := strings.NewReplacer("<", "<<<<<<< with later work", "=", "=======", ">", ">>>>>>> without the undone work")
	for _, c := range [][3]string{
		{"a\nb\nc\n", "a\nx\nc\n", "a\n<\nb\n=\nx\n>\nc\n"},
		{"a\r\nb\r\n", "a\r\nx\r\n", "a\r\n<\r\nb\r\n=\r\nx\r\n>\r\n"},
		{"a\r\nb", "a\r\nx", "a\r\n<\r\nb\r\n=\r\nx\r\n>\r\n"},
		{"a\nb\nc", "b\nc", "<\na\n=\n>\nb\nc"},
		{"a\nb\nc\n", "x\nb\ny\n", "<\na\n=\nx\n>\nb\n<\nc\n=\ny\n>\n"},
		{"a", "a", "a"},
	} {
		if got := string(Mark([]byte(c[0]), []byte(c[1]), Sides{"with later work", "without the undone work"})); got != spell.Replace(c[2]) {
			t.Errorf("%q and %q give %q", c[0], c[1], got)
		}
	}
}
