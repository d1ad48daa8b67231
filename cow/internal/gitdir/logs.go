package gitdir

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"parallax/cow/internal/gitgraph"
)

// A Log is the moves of a ref, the oldest first. That of refs/stash is the stash.
type Log []Move

// A Move is a line of a log. An id of zeros stands for none.
type Move struct {
	Old, New string
	Signed   string // by whom, and when
	Message  string
}

// key leaves out Old, which git rewrites when it drops the line before.
func (m Move) key() string { return m.New + m.Signed + m.Message }

// UndoMessage marks the moves that an undo makes.
const UndoMessage = "parallax: undo"

// NewMove returns one that parallax makes now, to an id. From may be empty.
func NewMove(from, to, message string) Move {
	if from == "" {
		from = zeros(to)
	}
	return Move{from, to, fmt.Sprintf("parallax <> %d +0000", time.Now().Unix()), message}
}

func zeros(id string) string { return strings.Repeat("0", len(id)) }

// LogName returns the file that has the log of a ref.
func LogName(ref string) string {
	checkout, rest := CheckoutOf(ref)
	return checkout + "logs/" + rest
}

// RefOfLog is the reverse of LogName.
func RefOfLog(name string) string {
	checkout, rest := CheckoutOf(name)
	return checkout + strings.TrimPrefix(rest, "logs/")
}

// Log returns the moves of a ref.
func (r *Repo) Log(ref string) Log { return parseLog(r.Text(LogName(ref))) }

// parseLog passes over a broken line, as git does.
func parseLog(text []byte) (log Log) {
	for line := range strings.Lines(string(text)) {
		head, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if words := strings.SplitN(head, " ", 3); len(words) == 3 && len(words[0]) == len(words[1]) {
			log = append(log, Move{words[0], words[1], words[2], message})
		}
	}
	return log
}

// Bytes returns the file.
func (l Log) Bytes() (text []byte) {
	for _, m := range l {
		text = fmt.Appendf(text, "%s %s %s", m.Old, m.New, m.Signed)
		if m.Message != "" {
			text = append(append(text, '\t'), m.Message...)
		}
		text = append(text, '\n')
	}
	return text
}

// Without returns the moves of l that other lacks.
func (l Log) Without(other Log) (rest Log) {
	counts := map[string]int{}
	for _, m := range other {
		counts[m.key()]++
	}
	for _, m := range l {
		counts[m.key()]--
		if counts[m.key()] < 0 {
			rest = append(rest, m)
		}
	}
	return rest
}

// Refilled returns l with those moves of before that after has lost, and that pass a test, in their old places.
func (l Log) Refilled(before, after Log, passes func(Move) bool) Log {
	lost := slices.DeleteFunc(before.Without(after).Without(l.Without(after)), func(m Move) bool { return !passes(m) })
	return refill(l, before, lost, Move.key)
}

// refill puts each of lost, which is a part of before, after the last that was ahead of it there and is in list.
func refill[T any](list, before, lost []T, key func(T) string) []T {
	place := map[string]int{}
	for i, item := range list {
		place[key(item)] = i + 1
	}
	added, at := map[int][]T{}, 0
	for _, item := range before {
		if len(lost) > 0 && key(lost[0]) == key(item) {
			added[at], lost = append(added[at], item), lost[1:]
		} else {
			at = max(at, place[key(item)])
		}
	}
	result := added[0]
	for i, item := range list {
		result = append(append(result, item), added[i+1]...)
	}
	return result
}

// Chained returns l with each move starting where the one before it ended, as in a stash.
func (l Log) Chained() Log {
	l = slices.Clone(l)
	for i := range l {
		l[i].Old = zeros(l[i].New)
		if i > 0 {
			l[i].Old = l[i-1].New
		}
	}
	return l
}

// Stash returns its entries, the oldest first.
func (r *Repo) Stash() Log {
	top := r.Refs()[Stash]
	if !gitgraph.IsID(top) {
		return nil
	}
	if log := r.Log(Stash); len(log) > 0 {
		return log
	}
	return Log{{zeros(top), top, "parallax <> 1 +0000", "a stash whose log was lost"}}
}
