package gitrepo

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallax/internal/fspath"
)

// Covers reports whether dir, at or below Top, is a part of the repository. It is not if
// git ignores it, or has been told not to look that far up.
func (r Repository) Covers(dir string) bool {
	if dir == r.Top {
		return true
	}
	for _, ceiling := range filepath.SplitList(os.Getenv("GIT_CEILING_DIRECTORIES")) {
		if !filepath.IsAbs(ceiling) {
			continue
		}
		ceiling = resolve("/", ceiling)
		if ceiling != dir && fspath.Within(dir, ceiling) && fspath.Within(ceiling, r.Top) {
			return false
		}
	}
	return !r.ignores(dir)
}

// ignores asks git, which alone knows all the places that patterns come from.
func (r Repository) ignores(dir string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second) // an ignore file could be a pipe
	defer cancel()
	// Reading the index would start the monitor, which is any program that the repository names.
	git := exec.CommandContext(ctx, "git", "-C", r.Top, "-c", "core.fsmonitor=", "check-ignore", "-q", "--", "."+strings.TrimPrefix(dir, r.Top))
	git.Dir = "/"
	git.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { // as a hook of another repository has them
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"}, name)
	})
	return git.Run() == nil
}
