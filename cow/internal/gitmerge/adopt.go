package gitmerge

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
)

// A repository that only the tip has arrives as a copy of what is known to run nothing.

var (
	plainFiles = []string{"description", "shallow", "sharedindex.*", "info/exclude", "info/sparse-checkout", "reftable/*.ref", "reftable/tables.list"}
	// plainKeys have a star for the name of a remote, a branch or a submodule.
	plainKeys = []string{
		"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.symlinks", "core.ignorecase",
		"core.precomposeunicode", "core.autocrlf", "core.eol", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
		"user.name", "user.email", "remote.*.url", "remote.*.fetch", "remote.*.promisor", "remote.*.partialclonefilter",
		"branch.*.remote", "branch.*.merge", "submodule.active", "submodule.*.url", "submodule.*.active",
	}
)

func (m *merge) adopt(files []string) {
	var left []string
	m.Folders = []string{"objects/info", "objects/pack", "refs/heads", "refs/tags"}
	for _, name := range files {
		if isHook(name) {
			left = append(left, name)
		} else if isPlainFile(name) && !m.bring(m.tip, name) {
			m.Problems = append(m.Problems, name+" does not arrive, as it cannot be read")
		}
	}
	m.Writes["config"] = m.tip.Config("config").Only(func(key, value string) bool {
		plain := m.isPlainSetting(key, value)
		if !plain {
			left = append(left, gitdir.ShowKey(key))
		}
		return plain
	})
	m.noteLeft(left)
}

func isPlainFile(name string) bool {
	if strings.HasPrefix(name, "worktrees/") {
		return false
	}
	matches := func(pattern string) bool {
		match, _ := path.Match(pattern, name)
		return match
	}
	return slices.Contains([]gitdir.Part{gitdir.Ref, gitdir.Reflog, gitdir.Staging, gitdir.Stored}, gitdir.PartOf(name)) || slices.ContainsFunc(plainFiles, matches)
}

func (m *merge) isPlainSetting(key, value string) bool {
	first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
	if first < last {
		key = key[:first] + ".*" + key[last:]
	}
	switch key {
	case "core.worktree": // of a submodule
		dir := path.Join(m.path, value)
		return m.Module != "." && !path.IsAbs(value) && filepath.IsLocal(dir) && !slices.Contains(strings.Split(strings.ToLower(dir), "/"), ".git")
	case "remote.*.url", "submodule.*.url", "branch.*.remote": // "ext::" and its like name a program
		helper, _, found := strings.Cut(value, "::")
		return !found || strings.Contains(helper, "[")
	}
	return slices.Contains(plainKeys, key) || strings.HasPrefix(key, "extensions.")
}
