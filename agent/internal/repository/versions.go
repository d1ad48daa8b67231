package repository

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// IDs returns those that a file with these contents can have as a blob: in either hash, and with either line ending.
func IDs(contents []byte) (ids []string) {
	for _, text := range [][]byte{contents, bytes.ReplaceAll(contents, []byte("\r\n"), []byte("\n"))} {
		object := append(fmt.Appendf(nil, "blob %d\x00", len(text)), text...)
		ids = append(ids, fmt.Sprintf("%x", sha1.Sum(object)), fmt.Sprintf("%x", sha256.Sum256(object)))
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// Saw notes that a guarded file has these contents in the checkout, where no session can have put them.
func (r *Repository) Saw(path string, contents []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var facts []string
	for _, id := range IDs(contents) {
		if _, known := r.seen[blob{path, id}]; !known {
			r.seen[blob{path, id}], facts = contents, append(facts, id+" "+path)
		}
	}
	return r.ledger.addNew(seenList, facts)
}

// A blob is one version of a file.
type blob struct{ path, id string }

// Remembered finds a version that this session has seen in the checkout, by the start of its id. Git may never have stored it.
func (r *Repository) Remembered(path, prefix string) (id string, contents []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for b, contents := range r.seen {
		if b.path == path && strings.HasPrefix(b.id, prefix) {
			return b.id, contents
		}
	}
	return "", nil
}

// Known reports whether a blob is a version of a guarded file that no session has made: one
// that it has had in the checkout, or in a commit of the user's from before this session.
func (r *Repository) Known(ctx context.Context, path, id string) (bool, error) {
	seen, err := r.ledger.read(seenList)
	if err != nil || seen[id+" "+path] {
		return err == nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, searched := r.history[path]; !searched {
		blobs, err := r.searchHistory(ctx, path)
		if err != nil {
			return false, err
		}
		r.history[path] = blobs
	}
	return slices.Contains(r.history[path], id), nil
}

func (r *Repository) searchHistory(ctx context.Context, path string) (blobs []string, _ error) {
	made, err := r.ledger.read(commitsList)
	if err != nil || len(r.start.tips) == 0 {
		return nil, err
	}
	listed, err := r.Git(ctx, r.Top, lines(r.start.tips), asStored, "--literal-pathspecs", "rev-list", "--ignore-missing", "--full-history", "--stdin", "--", path)
	if err != nil {
		return nil, err
	}
	commits := slices.DeleteFunc(strings.Fields(listed), func(id string) bool { return made[id] })
	changes, err := r.Git(ctx, r.Top, lines(commits), asStored, "--literal-pathspecs", "diff-tree", "--stdin", "--no-commit-id", "-z", "-r", "-m", "--root", "--", path)
	for change := range slices.Chunk(Fields(changes), 2) { // ":MODE MODE BEFORE AFTER STATUS", and the path
		if words := strings.Fields(change[0]); len(words) == 5 && change[len(change)-1] == path {
			blobs = append(blobs, words[3])
		}
	}
	return blobs, err
}
