package repository

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// hookNames are those of githooks(5).
var hookNames = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
	post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
	reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman post-index-change
	p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit`)

// HuskyFolder has hooks that read the file h beside them, which runs the hook of the same name in the folder above.
const HuskyFolder = "_"

// HooksFolder returns the folder that core.hooksPath names, or "".
func (r *Repository) HooksFolder() string {
	if value := r.Setting("core.hookspath"); value != "" {
		return r.Path(value)
	}
	return ""
}

// Hooks lists the files that git runs as hooks, or would if they were made, each also by the path that it leads to.
func (r *Repository) Hooks() (files []string) {
	usual := filepath.Join(r.Common, "hooks")
	folders := []string{r.HooksFolder()}
	if filepath.Base(folders[0]) == HuskyFolder {
		folders, files = append(folders, filepath.Dir(folders[0])), []string{filepath.Join(folders[0], "h")}
	}
	if fspath.Resolve(usual) != usual {
		folders = append(folders, usual)
	}
	installed, _ := os.ReadDir(usual) // there may be none
	for _, name := range hookNames {
		for _, folder := range folders {
			if folder != "" {
				files = append(files, filepath.Join(folder, name))
			}
		}
		if slices.ContainsFunc(installed, func(e os.DirEntry) bool { return e.Name() == name }) {
			files = append(files, filepath.Join(usual, name))
		}
	}
	return withTargets(files)
}

// Includes lists the files that git reads as settings, or would if they were made.
func (r *Repository) Includes() (files []string) {
	for _, s := range r.start.settings {
		if file := s.included(); file != "" {
			files = append(files, file)
		}
	}
	for _, variable := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"} {
		if file := os.Getenv(variable); filepath.IsAbs(file) {
			files = append(files, file)
		}
	}
	return withTargets(files)
}

// withTargets resolves each folder once, as most of the files share theirs.
func withTargets(files []string) (all []string) {
	folders := map[string]string{}
	for _, file := range files {
		dir := filepath.Dir(file)
		if folders[dir] == "" {
			folders[dir] = fspath.Resolve(dir)
		}
		direct := filepath.Join(folders[dir], filepath.Base(file))
		all = append(all, file, direct)
		if target, err := os.Readlink(direct); err == nil {
			all = append(all, fspath.Resolve(absolute(folders[dir], target)))
		}
	}
	return slices.Compact(all)
}
