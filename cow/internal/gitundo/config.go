package gitundo

import (
	"bytes"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
)

// undoConfig takes back the work's changes to a file of settings, key by key.
func (u *undo) undoConfig(name string, base *gitdir.Repo) {
	checkout, _ := gitdir.CheckoutOf(name)
	turns := slices.DeleteFunc(slices.Clone(u.turns), func(t *turn) bool { return !u.lasts(checkout, t) || len(t.changed(name)) == 0 })
	if len(turns) == 0 {
		return
	}
	text := base.Text(name)
	var clashes []string
	for _, t := range turns {
		was, is := t.before.Config(name), t.after.Config(name)
		keys := was.Changed(is)
		if bytes.Equal(text, t.after.Text(name)) && !slices.ContainsFunc(keys, u.ofLeftBranch) {
			text = t.before.Text(name) // with its comments and its layout
			continue
		}
		config, ok := gitdir.ParseConfig(text)
		if !ok {
			base.Err = gitdir.ErrFormat
			return
		}
		for _, key := range slices.DeleteFunc(keys, u.ofLeftBranch) {
			config, ok = config.Revert(key, was, is)
			if !ok {
				clashes = append(clashes, gitdir.ShowKey(key))
			}
		}
		text = config.Bytes()
	}
	if !bytes.Equal(text, base.Text(name)) {
		u.Writes[name] = text
	}
	if len(clashes) > 0 {
		u.Conflicts[name] = "had " + strings.Join(slices.Compact(slices.Sorted(slices.Values(clashes))), ", ") + " changed again"
	}
}

// ofLeftBranch reports a setting, such as the upstream, of a branch that the work made and that stays.
func (u *undo) ofLeftBranch(key string) bool {
	rest, found := strings.CutPrefix(key, "branch.")
	end := strings.LastIndexByte(rest, '.')
	if !found || end < 0 {
		return false
	}
	branch := gitdir.Branches + rest[:end]
	return u.left[branch] && u.refs[branch] != "" && u.turns[len(u.turns)-1].before.Refs()[branch] == ""
}
