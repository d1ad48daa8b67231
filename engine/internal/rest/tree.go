package rest

import (
	"context"
	"path"
	"slices"
	"strings"

	"parallax/ipc/apijson"
)

type treeRequest struct {
	subject
	scope
	Folder apijson.Path `query:"folder" doc:"By default, the top of the workspace."`
	Reuse  string       `query:"reuse" doc:"As for /changes, with which it shares comparisons."`
	window
}

// A treeEntry is a changed file, or a folder that changed or has changes in it.
type treeEntry struct {
	Path      apijson.Path        `json:"path"`
	Directory bool                `json:"directory,omitempty"`
	Files     int64               `json:"files" doc:"How many files changed at or below it."`
	Undone    int64               `json:"undone" doc:"How many of those changes are no longer there."`
	Change    *apijson.Difference `json:"change,omitempty" doc:"The change to the path itself, if there is one."`
}

type treePage struct {
	Entries []*treeEntry `json:"entries" doc:"Folders first."`
	Files   int64        `json:"files" doc:"How many files changed below the folder."`
	paging
}

func (s *Server) tree(ctx context.Context, in treeRequest) (page treePage, _ error) {
	all, err := s.listings.get(ctx, s.engine, in.narrow(in.comparison()), in.Reuse)
	entries := entriesOf(all, path.Clean(string(in.Folder)))
	for _, e := range entries {
		page.Files += e.Files
	}
	entries, page.paging = cut(entries, in.window)
	page.Entries = append([]*treeEntry{}, entries...)
	return page, err
}

func entriesOf(all []*apijson.Difference, folder string) []*treeEntry {
	prefix := ""
	if folder != "." {
		prefix = folder + "/"
	}
	var folders, files []*treeEntry
	byName := map[string]*treeEntry{} // of the folders; a file of the same name may have come or gone
	for _, d := range all {
		rest, inside := strings.CutPrefix(string(d.Path), prefix)
		if !inside || rest == "." {
			continue
		}
		name, _, deeper := strings.Cut(rest, "/")
		entry := byName[name]
		switch {
		case !deeper && !d.Directory && d.Fold == nil:
			entry = &treeEntry{Path: d.Path}
			files = append(files, entry)
		case entry == nil:
			entry = &treeEntry{Path: apijson.Path(prefix + name), Directory: true}
			folders, byName[name] = append(folders, entry), entry
		}
		if !deeper {
			entry.Change = d
		}
		entry.count(d)
	}
	return slices.Concat(folders, files)
}

func (e *treeEntry) count(d *apijson.Difference) {
	files := int64(1)
	if d.Fold != nil {
		files = d.Fold.Files
	} else if d.Directory {
		files = 0
	}
	e.Files += files
	if d.Undone {
		e.Undone += files
	}
}
