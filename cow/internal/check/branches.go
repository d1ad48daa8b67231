package check

import (
	"fmt"
	"os"
	"path"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/gc"
)

// checkBranches looks at what each stands on here. What it has written, its own store vouches for.
func (c *Checker) checkBranches(k *gc.Survey) (faults []string) {
	all, err := c.Branches.All()
	if err != nil {
		return []string{err.Error()}
	}
	for _, b := range all {
		if !b.Live() {
			continue
		}
		if _, err := os.Lstat(path.Join(path.Dir(b.Dir), folder.UpperDir)); err != nil {
			faults = append(faults, fmt.Sprintf("the files of branch %s are missing: %v", b.Name, err))
		}
		if b.Pos < k.Floor.Pos || b.Pos >= k.End {
			faults = append(faults, fmt.Sprintf("%s no longer has the moment that branch %s was made at", folder.JournalDir, b.Name))
		}
	}
	return faults
}
