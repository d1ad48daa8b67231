package lines

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Digest names a pair of texts, so that the edits between them can be asked for by number.
func Digest(before, after []byte) string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%d\n%s%s", len(before), before, after) // a hash takes all
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// Revert returns after, less the chosen ones of the edits that made it from before.
func Revert(before, after []string, edits []Edit, chosen []int) []byte {
	chosen = slices.Sorted(slices.Values(chosen))
	var result []string
	at := 0
	for i, e := range edits {
		if _, found := slices.BinarySearch(chosen, i); found {
			result = append(append(result, after[at:e.NewStart]...), before[e.Start:e.End]...)
			at = e.NewEnd
		}
	}
	return []byte(strings.Join(append(result, after[at:]...), ""))
}

// Reverted returns the numbers of the edits of before that a later text does not have:
// it has the old lines in their place.
func Reverted(before, later []string, edits []Edit) (numbers []int) {
	remaining := Diff(before, later)
	for i, e := range edits {
		for len(remaining) > 0 && remaining[0].End < e.Start {
			remaining = remaining[1:]
		}
		if len(remaining) == 0 || remaining[0].Start > e.End {
			numbers = append(numbers, i)
		}
	}
	return numbers
}
