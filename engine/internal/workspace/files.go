package workspace

import (
	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
)

// Files are the two files of settings. A policy file lies beside each.
type Files struct {
	Dir             string // where the workspace was when they were named
	User, Workspace config.File

	inherited []config.File // what the project of a branch shares
}

// Files names them by the workspace's present path.
func (d *Dir) Files() Files {
	cover := config.Cover{Path: d.Path(), Dir: d.Top}
	f := Files{Dir: cover.Path, User: config.UserFile(cover), Workspace: config.WorkspaceFile(cover, cow.FolderName)}
	for _, name := range sharedNames {
		if path := d.sharedByOrigin(name); path != "" {
			f.inherited = append(f.inherited, f.Workspace.Elsewhere(path))
		}
	}
	return f
}

// Pick returns the user's file or the workspace's.
func (f Files) Pick(user bool) config.File {
	if user {
		return f.User
	}
	return f.Workspace
}

// Watched lists all that a daemon follows. That ends with the workspace itself, as paths in the
// policy mean other files once it has moved.
func (f Files) Watched() []config.File {
	return append([]config.File{f.User, f.Workspace, policy.Beside(f.User), policy.Beside(f.Workspace), f.Workspace.Elsewhere(f.Dir + "/.")}, f.inherited...)
}

// InvalidSettings adds the command that mends a file to an error about it.
func InvalidSettings(file config.File, err error) error {
	if file.Origin == config.User {
		return apierror.Failure(`"parallax config edit --user" mends it`, "%v", err)
	}
	return apierror.Failure(`"parallax config edit" mends it`, "%v", err)
}
