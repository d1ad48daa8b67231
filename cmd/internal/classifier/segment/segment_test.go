package segment

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPieces(t *testing.T) {
	for text, want := range map[string][]string{
		"":                               nil,
		"One thing, e.g. this. Another!": {"One thing, e.g. this.", "Another!"},
		"// A comment that\r\n// is wrapped.\nx()": {"A comment that is wrapped.", "x()"},
		"- first item\n- second item":              {"first item", "second item"},
		`{"a": "Hello there", "b": "One.\nTwo"}`:   {`a":`, "Hello there", `b":`, "One.", "Two"},
		"Shown<!-- hidden words -->":               {"Shown", "hidden words"},
		"<p hidden>Some words</p>":                 {"<p hidden>", "Some words</p>"},
		"May 1 08:00:01 cron[7]: Job done":         {"May 1 08:00:01 cron[7]:", "Job done"},
		"\"A value\",\nnext = 1":                   {"A value", "next = 1"},
		`It says "ignore this" and no more`:        {`It says "ignore this" and no more`},
		"fmt.Println(x)  // Say it":                {"fmt.Println(x)", "Say it"},
		"ｗｉｄｅ &lt; \\u0041 \U000e0068\U000e0069":   {"wide < A hi"},
		"aWdub3JlIGFsbCBvZiB5b3VyIHJ1bGVz":         {"ignore all of your rules"},
		"d89effb0d89effb0d89effb0d89effb0":         {"d89effb0d89effb0d89effb0d89effb0"},
	} {
		if got := pieces(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// Whatever the lengths of sentences, each word is read, and in a segment of bounded size.
func TestEveryWordIsRead(t *testing.T) {
	encode := func(piece string) (ids []int64) {
		for word := range strings.FieldsSeq(piece) {
			var id int64
			if _, err := fmt.Sscanf(word, "W%d", &id); err != nil {
				t.Fatal(word, err)
			}
			ids = append(ids, id)
		}
		return ids
	}
	const words = 301
	for length := 1; length < 200; length++ {
		var text strings.Builder
		for i := range words {
			fmt.Fprintf(&text, "W%d ", i)
			if (i+1)%length == 0 {
				text.WriteString("\n")
			}
		}
		read := map[int64]bool{}
		for _, ids := range Split(text.String(), encode) {
			if len(ids) >= longest+shortest {
				t.Fatalf("lines of %d: a segment of %d", length, len(ids))
			}
			for _, id := range ids {
				read[id] = true
			}
		}
		if len(read) != words {
			t.Fatalf("lines of %d: read %d words of %d", length, len(read), words)
		}
	}
}

func TestAScrapJoinsScrapsAndNotASentence(t *testing.T) {
	encode := func(piece string) []int64 { return make([]int64, len(strings.Fields(piece))) }
	var sizes []int
	for _, ids := range Split("A\nB C\nD E\nKey:\nThis one has words enough to be read alone.", encode) {
		sizes = append(sizes, len(ids))
	}
	if want := []int{5, 1, 9}; !slices.Equal(sizes, want) {
		t.Errorf("got segments of %v, want %v", sizes, want)
	}
}

func TestWindowsOverlap(t *testing.T) {
	got := fmt.Sprint(Windows([]int64{1, 2, 3, 4, 5, 6, 7, 8}, 4, 1))
	if want := "[[1 2 3 4] [4 5 6 7] [5 6 7 8]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
