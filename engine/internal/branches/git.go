package branches

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/workspace"
	"parallax/internal/lazy"
)

var namesCheckout = lazy.Regexp(`(?mi)^\s*worktree\s*=\s*"?([/~][^"\r\n]*)`)

// checkGit refuses a project in a copy of which git would still work on the original.
func checkGit(project *workspace.Dir) error {
	gitDir, err := gitDirOf(project)
	if err != nil {
		return err
	} else if !filepath.IsLocal(gitDir) {
		return apierror.Failure("make the branch in the repository's main worktree, or in a clone",
			"a branch would share its commits and its index with the main tree, since .git leads to %s", gitDir)
	}
	for _, name := range []string{"config", "config.worktree"} {
		settings, _ := project.ReadSmall(filepath.Join(gitDir, name)) // there may be no repository
		if match := namesCheckout().FindSubmatch(settings); match != nil {
			return apierror.Failure(`remove it with "git config --unset core.worktree", or make it a relative path`,
				"git in a branch would change the main tree, since core.worktree is %s", match[1])
		}
	}
	return nil
}

// gitDirOf returns the path of the git directory as .git spells it.
func gitDirOf(project *workspace.Dir) (string, error) {
	const dotGit = ".git"
	info, err := project.Covered().Lstat(dotGit)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir():
		return dotGit, nil
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeSymlink != 0:
		return project.Covered().Readlink(dotGit)
	}
	text, err := project.ReadSmall(dotGit)
	if pointer, found := bytes.CutPrefix(text, []byte("gitdir: ")); found {
		return strings.TrimSpace(string(pointer)), nil
	}
	return dotGit, err
}
