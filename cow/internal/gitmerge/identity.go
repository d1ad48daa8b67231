package gitmerge

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
)

// identity returns the user's name and address as a commit has them, or "". Includes are not followed.
// Where one might count, the reflog tells what git made of all its settings the last time.
func identity(r *gitdir.Repo) string {
	own := r.Config("config")
	all := append(userSettings(), own...)
	isInclude := func(key string) bool { return strings.HasPrefix(key, "include") }
	if signature(own) == "" && slices.ContainsFunc(all.Changed(nil), isInclude) {
		return cmp.Or(lastSigner(r.Log("HEAD")), signature(all))
	}
	return cmp.Or(signature(all), lastSigner(r.Log("HEAD")))
}

func userSettings() (all gitdir.Config) {
	home := os.Getenv("HOME")
	files := []string{filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "git/config"), home + "/.gitconfig"}
	if file := os.Getenv("GIT_CONFIG_GLOBAL"); file != "" {
		files = []string{file}
	}
	for _, file := range files {
		text, _ := os.ReadFile(file) // git too does without one that it cannot read
		config, _ := gitdir.ParseConfig(text)
		all = append(all, config...)
	}
	return all
}

func signature(c gitdir.Config) string { return sign(c.Value("user.name"), c.Value("user.email")) }

func sign(name, address string) string {
	if name == "" || address == "" || strings.ContainsAny(name+address, "<>\n\x00") {
		return ""
	}
	return name + " <" + address + ">"
}

// lastSigner passes over the moves of parallax, which have no address.
func lastSigner(log gitdir.Log) string {
	for _, move := range slices.Backward(log) {
		name, rest, _ := strings.Cut(move.Signed, " <")
		address, _, _ := strings.Cut(rest, ">")
		if who := sign(name, address); who != "" {
			return who
		}
	}
	return ""
}
