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
	known, searched := r.history[blob{path, id}]
	if !searched {
		if known, err = r.inHistory(ctx, blob{path, id}); err == nil {
			r.history[blob{path, id}] = known
		}
	}
	return known && err == nil, err
}

func (r *Repository) inHistory(ctx context.Context, b blob) (bool, error) {
	made, err := r.ledger.read(commitsList)
	if err != nil {
		return false, err
	}
	for _, tips := range append([][]string{r.start.tips}, r.tipsElsewhere...) {
		if proved, err := r.isBelow(ctx, b, tips, made); !proved || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (r *Repository) isBelow(ctx context.Context, b blob, tips []string, made map[string]bool) (proved bool, _ error) {
	if len(tips) == 0 {
		return false, nil
	}
	listed, err := r.Git(ctx, r.Top, lines(tips), asStored, "--literal-pathspecs", "rev-list", "--ignore-missing", "--full-history", "--stdin", "--", b.path)
	changers := setOf(slices.DeleteFunc(strings.Fields(listed), func(id string) bool { return made[id] }))
	if err != nil || len(changers) == 0 {
		return false, err
	}
	err = r.readObjects(ctx, func(objects *objectReader) {
		holders := map[string]bool{}
		for id := range changers {
			if objects.blobAt(objects.read(id), b.path) == b.id {
				holders[id] = true
			}
		}
		if len(holders) > 0 {
			objects.walk(tips, made, func(id string, _ object) bool {
				proved = holders[id]
				return !proved
			})
		}
	})
	return proved, err
}
