package guarded

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/fusefs"
)

func TestOnlyStepsTowardsAVouchedVersionPass(t *testing.T) {
	const git, name = 7, ".claude/settings.json"
	chunk := strings.Repeat("x", gitChunk)
	s := NewSession()
	s.Vouch(git, name, []byte("short"))
	s.Vouch(git, name, []byte(chunk+"end"))
	change := func(op fusefs.Op, kind uint32) fusefs.Change {
		return fusefs.Change{Op: op, Path: name, Type: kind, Thread: git}
	}
	passes := func(c fusefs.Change, present string) bool {
		return s.Vouched(c, func(thread int) []int { return []int{thread} }, func(string) ([]byte, error) { return []byte(present), nil })
	}
	for _, w := range []struct {
		present, data string
		at            int64
		want          bool
	}{
		{"", "short", 0, true}, {"", chunk, 0, true}, {chunk, "end", gitChunk, true},
		{"", "sho", 0, false}, {"", "shorter", 0, false}, {"short", "short", 0, false}, {"", "end", gitChunk, false}, {chunk, "short", 0, false},
		{"short", "", 0, false}, // a truncation, or a change of mode
	} {
		c := change(fusefs.OpWrite, unix.S_IFREG)
		c.Wrote, c.At = []byte(w.data), w.at
		if passes(c, w.present) != w.want {
			t.Errorf("%.9q at %d over %.9q: want %v", w.data, w.at, w.present, w.want)
		}
	}
	link, stranger, other := change(fusefs.OpCreate, unix.S_IFREG), change(fusefs.OpRemove, unix.S_IFREG), change(fusefs.OpRemove, unix.S_IFREG)
	link.Linked, stranger.Thread, other.Path = true, git+1, ".mcp.json"
	for _, c := range []fusefs.Change{link, stranger, other, change(fusefs.OpCreate, unix.S_IFLNK), change(fusefs.OpCreate, unix.S_IFDIR), change(fusefs.OpMove, unix.S_IFREG)} {
		if passes(c, "") {
			t.Errorf("%+v passes", c)
		}
	}
}
