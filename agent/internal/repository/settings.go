package repository

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A setting is one line of a config file.
type setting struct {
	key, value string
	file       string // "" if it comes from the environment
	local      bool   // it is the repository's, which a session can write
}

// parseSettings reads the output of "git config --list -z --show-scope --show-origin".
func parseSettings(listed string) (all []setting) {
	for entry := range slices.Chunk(strings.Split(listed, "\x00"), 3) {
		if len(entry) < 3 {
			break
		}
		s := setting{local: entry[0] == "local" || entry[0] == "worktree"}
		if file, found := strings.CutPrefix(entry[1], "file:"); found {
			s.file = file
		}
		var valued bool
		if s.key, s.value, valued = strings.Cut(entry[2], "\n"); !valued {
			s.value = "true"
		}
		all = append(all, s)
	}
	return all
}

// is reports whether the key is one of a section's, with or without a subsection.
func (s setting) is(section, name string) bool {
	return strings.HasPrefix(s.key, section+".") && strings.HasSuffix(s.key, "."+name)
}

// included returns the file that the setting includes, or "".
func (s setting) included() string {
	if s.key != "include.path" && !s.is("includeif", "path") {
		return ""
	}
	return absolute(filepath.Dir(s.file), s.value)
}

// choosesSigner reports whether the setting has a say in whether commits are signed, and with which key.
func (s setting) choosesSigner() bool {
	return strings.HasPrefix(s.key, "user.") || strings.HasPrefix(s.key, "committer.") || strings.HasPrefix(s.key, "gpg.") || strings.HasSuffix(s.key, ".gpgsign")
}

// Setting returns the value that the user had given a key when the session began. Section and name are in lower case.
func (r *Repository) Setting(key string) string {
	for _, s := range slices.Backward(r.start.settings) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

// Path makes the value of a setting an absolute path, as git does.
func (r *Repository) Path(value string) string { return absolute(r.Top, value) }

func absolute(dir, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		dir, path = os.Getenv("HOME"), rest
	} else if filepath.IsAbs(path) {
		dir = "/"
	}
	return filepath.Join(dir, path)
}
