package programs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"parallax/internal/fspath"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// pushesToFolder finds out whether the remote of a push is a folder on this machine.
func pushesToFolder(r *Reader, remote string) func() bool {
	dir := r.Dir
	return func() bool {
		if isFolder(remote) {
			return true
		}
		for ; fspath.Within(dir, r.World.Root) && dir != "/"; dir = path.Dir(dir) {
			if text, err := r.ProjectFile(r.Exact(dir+"/.git/config", false)); err == nil {
				return namesFolder(text, remote)
			}
		}
		return false
	}
}

// isThrowawayPush reports whether a started push goes from a repository in a temporary folder to a folder.
// Without a remote, git picks one of those that are set up.
func isThrowawayPush(r *Reader, remote string) bool {
	for dir := r.Dir; r.Starting && r.Common&effect.Contained == 0 && r.Exact(dir, false).Zone == place.Scratch && dir != "/"; dir = path.Dir(dir) {
		if text, err := r.TemporaryFile(r.Exact(dir+"/.git/config", false)); !errors.Is(err, fs.ErrNotExist) {
			return err == nil && (isFolder(remote) || namesFolder(text, remote))
		}
	}
	return false
}

// namesFolder looks at every remote if none is named.
func namesFolder(gitConfig, remote string) bool {
	settings := config.New()
	if config.NewDecoder(strings.NewReader(gitConfig)).Decode(settings) != nil || settings.HasSection("url") {
		return false
	}
	var urls []string
	for _, own := range settings.Section("remote").Subsections {
		if remote == "" || own.Name == remote {
			urls = slices.Concat(urls, own.OptionAll("url"), own.OptionAll("pushurl"))
		}
	}
	return len(urls) > 0 && !slices.ContainsFunc(urls, func(url string) bool { return !isFolder(url) })
}

func isFolder(url string) bool {
	return strings.IndexAny(url, "./") == 0 || strings.HasPrefix(url, "file://")
}
