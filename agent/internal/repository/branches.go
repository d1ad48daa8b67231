package repository

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"parallax/internal/fspath"
)

// Paths translates those that a session sees. In the main tree, both leave a path as it is.
type Paths struct {
	// InProject gives the path that the same file has in the main tree.
	InProject func(path string) string
	// Outside gives the path by which other processes reach it, as a branch may lie over its project.
	Outside func(path string) string
}

// A main tree and its branches share a ledger, so a mark says where its session ran.
const topPrefix, commonPrefix = "top ", "git "

// storeName shows at the top of a workspace only while that is not mounted.
const storeName = ".openparallax"

func (r *Repository) ranHere(mark map[string]bool) bool {
	return mark[commonPrefix+r.paths.Outside(r.Common)] || len(valuesOf(mark, commonPrefix)) == 0
}

// placeOf returns the repository with the work of a mark's session. If its own is gone, what is left has been merged here.
func (r *Repository) placeOf(ctx context.Context, mark map[string]bool) (*Repository, error) {
	top, common := strings.Join(valuesOf(mark, topPrefix), ""), strings.Join(valuesOf(mark, commonPrefix), "")
	switch {
	case r.ranHere(mark):
		return r, nil
	case r.paths.Outside(common) != common: // this branch lies over it
	case fspath.Exists(common):
		there := Open(ctx, r.runner, top, filepath.Dir(r.ledger.dir), r.paths)
		if there.ledger = r.ledger; there.Common == common {
			return there, nil
		}
	case isGone(common):
		return r, nil
	}
	return nil, fmt.Errorf("the repository in %s cannot be reached", top)
}

// isGone tells a path that was removed from one in a workspace that is unmounted, or whose daemon has died.
func isGone(path string) bool {
	for !fspath.Exists(path) {
		path = filepath.Dir(path)
	}
	_, err := os.Lstat(filepath.Join(path, storeName))
	return errors.Is(err, fs.ErrNotExist)
}
