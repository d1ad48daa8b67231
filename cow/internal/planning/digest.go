package planning

import (
	"fmt"

	"parallax/cow/internal/past"
)

// The digest of a plan covers the paths that it changes, and the present state of the files that
// it changes or removes. It so differs whenever a later plan would take back more.

func (p *planner) sign(values ...any) {
	if p.unsigned == 0 {
		_, _ = fmt.Fprintln(p.digest, values...) // a hash takes all
	}
}

// signFile goes by the last capture too, as a quick write need not move the mtime.
func (p *planner) signFile(n *past.Node) {
	if len(n.NamesIn(past.AsNow)) == 0 {
		return // gc may pack it at any time
	}
	var captured int64
	if len(n.Captures) > 0 {
		captured = n.Captures[0].Pos
	}
	now := n.Present()
	p.sign(p.Tree.Number(n.Inode), now.Size, now.Mtime, now.Mode, captured)
}

// unsignGenerated leaves out of an undo's digest what is in a generated folder that goes,
// until the returned call. A dev server writes there all the time.
func (p *planner) unsignGenerated(dir string) (resume func()) {
	if p.unsigned > 0 || p.Generated == nil || p.Generated(dir, true) == "" {
		return func() {}
	}
	p.unsigned++
	return func() { p.unsigned-- }
}
