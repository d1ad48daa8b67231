package planning

import (
	"fmt"
	"slices"

	"parallax/cow/internal/past"
)

// A change follows its file or folder to where the main tree has moved it, and that place may be guarded.

const noteLandsGuarded = "it would change %s, which is guarded, so it is merged only if you name it"

func (m *merger) lands(at string, names ...*past.Entry) {
	m.landings[at] = append(m.landings[at], names...)
}

// withholdGuarded moves such changes from b.Changes to b.Withheld, and reports whether there were any.
// A move is withheld whole.
func (m *merger) withholdGuarded(b *Branch) bool {
	before := len(b.Withheld)
	b.Changes = slices.DeleteFunc(slices.Clone(b.Changes), func(d past.Difference) bool {
		for _, at := range []string{d.Path, d.From} {
			for _, e := range m.landings[at] {
				if landing := m.wantedPath(e); landing != at && b.Guards(at, landing) {
					b.Withheld = append(b.Withheld, Problem{at, fmt.Sprintf(noteLandsGuarded, landing)})
					return true
				}
			}
		}
		return false
	})
	return len(b.Withheld) > before
}
