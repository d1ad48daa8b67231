// Package ownhooks owns the git hooks that count only for a project's sessions.
//
// The user's git would run a hook in the repository unconfined, so a session cannot install one
// there. Hook managers ask git where hooks belong, and in a session the answer leads to its
// private home. Only the session's git hears of that place, through a variable.
package ownhooks

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/internal/shellword"
	"parallax/internal/gitrepo"
)

// Variable is the one that takes Parameters. Unlike GIT_CONFIG_KEY_0, agents do not drop it as a secret.
const Variable = "GIT_CONFIG_PARAMETERS"

// A Place is a folder of a private home, laid out like a git directory: a config, and hooks.
type Place struct {
	home, name string
	common     string   // the repository's git directory
	users      []string // the hooks that the user has installed
}

// New names the place after the user's own hooks, so that it is left behind when they change.
// hooksPath is the folder that the user has set, if any.
func New(home, common, hooksPath string) *Place {
	p, sum := &Place{home: home, common: common}, sha256.New()
	folder := cmp.Or(hooksPath, filepath.Join(common, "hooks"))
	fmt.Fprintf(sum, "%q", folder)
	entries, _ := os.ReadDir(folder) // there may be none
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".sample") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
			p.users = append(p.users, path)
			fmt.Fprintf(sum, "%q %d", path, info.ModTime().UnixNano())
		}
	}
	p.name = fmt.Sprintf(".local/state/git-hooks/%x", sum.Sum(nil)[:6])
	return p
}

func (p *Place) path() string { return filepath.Join(p.home, p.name) }

// Parameters makes git read the place's config, once there is one, in this repository alone.
// Every version of git takes this form, in which a key can have no "=".
func (p *Place) Parameters() string {
	pattern := strings.NewReplacer("*", "?", "[", "?", `\`, "?", "=", "?", "\n", "?").Replace(p.common)
	include := func(gitDirs string) string {
		return shellword.Quote("includeIf.gitdir:" + gitDirs + ".path=" + p.path() + "/config")
	}
	return include(pattern) + " " + include(pattern+"/worktrees/")
}

// use makes a folder that of the sessions' hooks, and reports whether it was not before.
func (p *Place) use(folder string) (changed bool, _ error) {
	config := "[core]\n\thooksPath = \"" + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(folder) + "\"\n"
	if gitrepo.ReadStart(p.path()+"/config") == config {
		return false, nil
	}
	return true, p.write("config", config, 0o600)
}

// useOwnFolder begins with the user's hooks, which go on running. A manager must find its own
// scripts as they are, or it would run them from the new ones.
func (p *Place) useOwnFolder() (changed bool, err error) {
	if _, absent := os.Lstat(p.path() + "/hooks"); absent != nil {
		for _, path := range p.users {
			script := gitrepo.ReadStart(path)
			if !slices.ContainsFunc(managers, func(m manager) bool { return strings.Contains(script, m.mark) }) {
				script = "#!/bin/sh\nexec " + shellword.Quote(path) + " \"$@\"\n"
			}
			err = errors.Join(err, p.write("hooks/"+filepath.Base(path), script, 0o700))
		}
	}
	if err != nil {
		return false, err
	}
	return p.use(p.path() + "/hooks")
}

// write stays inside the home, and opens no file that is there already: the session may have left anything.
func (p *Place) write(name, text string, mode fs.FileMode) error {
	home, err := os.OpenRoot(p.home)
	if err != nil {
		return err
	}
	defer home.Close()
	draft, name := filepath.Join(p.name, rand.Text()), filepath.Join(p.name, name)
	if err := home.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	} else if err := home.WriteFile(draft, []byte(text), mode); err != nil {
		return err
	}
	return home.Rename(draft, name)
}
