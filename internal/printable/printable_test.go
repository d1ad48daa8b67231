package printable

import "testing"

func TestString(t *testing.T) {
	for text, want := range map[string]string{
		`naïve "日本語" \n`:    `naïve "日本語" \n`,
		"\x1b[2J\r\n\t\x7f": `\x1b[2J\r\n\t\x7f`,
		"\u009b\u202e":      `\u009b\u202e`,
		"\xff\xc3 \uFFFD":   `\xff\xc3 ` + "\uFFFD",
	} {
		if got := String(text); got != want {
			t.Errorf("String(%+q) = %+q, want %+q", text, got, want)
		}
	}
}

func TestLinesAndTextKeepOnlyTheirLayout(t *testing.T) {
	const text = "a\tb\r\nc\rd\x1b\n"
	if got, want := Lines(text), `a\tb\r`+"\n"+`c\rd\x1b`+"\n"; got != want {
		t.Errorf("Lines gave %+q, want %+q", got, want)
	}
	if got, want := Text(text), "a\tb\n"+`c\rd\x1b`+"\n"; got != want {
		t.Errorf("Text gave %+q, want %+q", got, want)
	}
}

func TestMarshal(t *testing.T) {
	got, err := Marshal([]string{"a<b && é", "\x1b\x7f\u009b\u202e"})
	if want := `["a<b && é","\u001b\u007f\u009b\u202e"]`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
