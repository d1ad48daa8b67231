package rest

import (
	"cmp"
	"strings"

	"parallax/internal/pathspec"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

// A selection is the snapshots that meet all of its conditions.
type selection struct {
	First   id      `query:"first" doc:"Only snapshots from this one on."`
	Last    id      `query:"last" doc:"Only snapshots up to this one."`
	Since   instant `query:"since" doc:"Only snapshots that began since this time."`
	Session string  `query:"session" doc:"Only snapshots of this session. \"last\" is the newest."`
}

// comparison asks for what the snapshots did. The engine wants at least one condition.
func (s selection) comparison() *ipc.DiffRequest {
	request := &ipc.DiffRequest{From: uint64(s.First), Last: uint64(s.Last), Since: s.Since.at, Session: s.Session}
	switch {
	case s.First == s.Last:
		request.Last = 0
	case s.Last == 0: // or the engine would take the first alone
		request.Last = ipc.Now
	}
	return request
}

// A subject is what a comparison is about: some snapshots, or a branch.
type subject struct {
	selection
	Branch string `query:"branch" doc:"In place of snapshots, what this branch has changed since it was made. For the owner alone."`
}

func (s subject) comparison() *ipc.DiffRequest {
	request := s.selection.comparison()
	request.Branch = s.Branch
	return request
}

// oneSnapshot is the selection of the routes below a snapshot.
type oneSnapshot struct {
	ID id     `path:"id"`
	To moment `query:"to" doc:"Compare the moments at which the two began. Without it, the answer is what the snapshot itself did."`
}

func (s oneSnapshot) comparison() *ipc.DiffRequest {
	return &ipc.DiffRequest{From: uint64(s.ID), To: uint64(s.To)}
}

// A scope is the paths that a comparison covers.
type scope struct {
	Paths     []apijson.Path `query:"path" doc:"Only these files and folders, besides any pathspecs."`
	Pathspecs []apijson.Path `query:"pathspec" doc:"Only the paths that these match, as in git."`
	Fold      bool           `query:"fold" doc:"Give one item for each folder of dependencies, of build output or of git."`
}

func (s scope) narrow(request *ipc.DiffRequest) *ipc.DiffRequest {
	request.Pathspecs, request.Fold = append(literally(s.Paths...), asGiven(s.Pathspecs)...), s.Fold
	return request
}

// literally returns the pathspecs for some paths, less any that is empty.
func literally(paths ...apijson.Path) (pathspecs [][]byte) {
	for _, p := range paths {
		if p != "" {
			pathspecs = append(pathspecs, []byte(pathspec.Exactly(string(enginePath(p)))))
		}
	}
	return pathspecs
}

func asGiven(pathspecs []apijson.Path) [][]byte {
	return apijson.List(pathspecs, func(p apijson.Path) []byte { return []byte(p) })
}

// orSearch takes only one of the two, since a further pathspec would widen the others.
func orSearch(pathspecs [][]byte, search apijson.Path) ([][]byte, error) {
	switch {
	case search == "":
		return pathspecs, nil
	case len(pathspecs) > 0:
		return nil, invalid(`give either "search" or paths`)
	}
	return [][]byte{[]byte(pathspec.Containing(string(search)))}, nil
}

// enginePath drops the slash that ends a directory in a list, so that a caller can send it back as it came.
func enginePath(p apijson.Path) []byte {
	return []byte(cmp.Or(strings.TrimSuffix(string(p), "/"), string(p)))
}
