package history

import (
	"fmt"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/past"
)

// GitActivity tells in git's terms what happened between two moments in the git directory at dir,
// such as "committed 3f2a1c9 on main (Fix the parser)". It is empty for housekeeping, and for
// what cannot be read. The phrases quote names and subjects as they are, so a terminal needs them escaped.
func GitActivity(v *past.View, before, after past.Moment, dir string) []string {
	const most = 6
	phrases := gitdir.Activity(gitdir.Open(v.FolderAt(before, dir)), gitdir.Open(v.FolderAt(after, dir)))
	if len(phrases) > most+1 {
		phrases = append(phrases[:most], fmt.Sprintf("and %d more", len(phrases)-most))
	}
	return phrases
}
