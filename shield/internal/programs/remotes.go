package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"parallax/internal/fspath"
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

func namesFolder(gitConfig, remote string) bool {
	settings := config.New()
	if config.NewDecoder(strings.NewReader(gitConfig)).Decode(settings) != nil || settings.HasSection("url") {
		return false
	}
	own := settings.Section("remote").Subsection(remote)
	urls := append(own.OptionAll("url"), own.OptionAll("pushurl")...)
	return len(urls) > 0 && !slices.ContainsFunc(urls, func(url string) bool { return !isFolder(url) })
}

func isFolder(url string) bool {
	return strings.IndexAny(url, "./") == 0 || strings.HasPrefix(url, "file://")
}
