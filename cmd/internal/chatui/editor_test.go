package chatui

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// prompts types keys a byte at a time, as a slow connection would bring them.
func prompts(e *lineEditor, keys string) (all []string) {
	var typed []byte
	for _, key := range []byte(keys) {
		var entered bool
		typed, entered, _ = e.press(append(typed, key))
		if entered {
			if text, whole := e.enter(); whole {
				all = append(all, text)
			}
		}
	}
	return all
}

func TestTheKeysOfTheEditor(t *testing.T) {
	for keys, want := range map[string]string{
		"ac\x1b[Db\x01>\x05<\r":             ">abc<",
		"日本e\u0301\x7f\x02\x1b[3~語\r":       "日語",
		"one two three\x17\x1bb\x0b2\r":     "one 2",
		"one two\x01\x1bf\x15\x1b[15~\r":    "two",
		"a\\\rb\ra\\\r\x03c\r":              "a\nb|c",
		"a\rb\rc\x1b[A\x1b[A\x1b[A\x1b[B\r": "a|b|b",
		"a\x1b[\rb\x1bO\x03c\r":             "a|c",
		"a\rdraft\x1b[A\x1b[B\r":            "a|draft",
		"\x1b[200~a\r\nb\\\x1b[201~\r":      "a\nb\\",
		"\x1b[200~no end\r\x03next\r":       "next",
	} {
		if got := strings.Join(prompts(&lineEditor{}, keys), "|"); got != want {
			t.Errorf("%q gives %q, not %q", keys, got, want)
		}
	}
}

func TestALoneEscTakesNoKeyWithIt(t *testing.T) {
	for _, c := range []struct {
		reads []string
		gap   time.Duration
		want  string
	}{
		{[]string{"\x1b", "fix it"}, time.Second, "fix it"},
		{[]string{"\x1b\x1b", "Okay"}, time.Second, "Okay"},
		{[]string{"ac", "\x1b", "[Db"}, time.Millisecond, "abc"},
		{[]string{"\x1b[200~slow\x1b", "[201~"}, time.Second, "slow"},
	} {
		terminal, now := &terminal{}, time.Now()
		for _, keys := range c.reads {
			now = now.Add(c.gap)
			terminal.keep(keys, now)
		}
		if got := prompts(&lineEditor{}, string(terminal.typed)+"\r"); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%q gives %q, not %q", c.reads, got, c.want)
		}
	}
}

func TestTheEditorForgetsWhatWasOffTheRecord(t *testing.T) {
	e := &lineEditor{}
	prompts(e, "open\r")
	e.setRecord(true)
	prompts(e, "\x1b[200~hidden\rtext\x1b[201~\r")
	e.setRecord(false)
	if got := prompts(e, "\x1b[A\r[paste 1: 2 lines]\r"); !slices.Equal(got, []string{"open", "[paste 1: 2 lines]"}) {
		t.Errorf("got %q", got)
	}
}

func TestALineIsDrawnByColumnsAndWithinTheScreen(t *testing.T) {
	v := lineView{prompt: "> ", before: "日本語日", after: "本語abcdef"}
	for _, step := range []struct {
		width, height int
		want          string
	}{
		{10, 24, "\r\x1b[J> 日本語\r\n日本語abc\r\ndef\r\x1b[1A\x1b[2C"},
		{10, 1, "\r\x1b[1A\x1b[J日本語abc\r\x1b[2C"},
		{40, 24, "\r\x1b[J> 日本語日本語abcdef\r\x1b[10C"},
		{8, 2, "\r\x1b[1A\x1b[J> 日本\r\n語日本\r\x1b[4C"},
	} {
		if got := v.draw(step.width, step.height); got != step.want {
			t.Errorf("in %d by %d: got %q, want %q", step.width, step.height, got, step.want)
		}
	}
}
