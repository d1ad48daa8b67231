package sandbox

import (
	"path/filepath"
	"strings"

	"parallax/internal/fspath"
	"parallax/ipc"
)

// A Branch is the workspace of a session that runs in one.
type Branch struct {
	Name    string
	Dir     string // where it is mounted
	Project string // where the main tree is. If that is Options.Workspace too, the branch lies over it.
}

func (r *run) overProject() bool { return r.Branch != nil && r.Workspace == r.Branch.Project }

// inProject returns the path that one of the workspace has in the main tree. What lasts from
// session to session is known by that, so that branches share it.
func (r *run) inProject(path string) string {
	if r.Branch == nil {
		return path
	}
	return rebased(path, r.Workspace, r.Branch.Project)
}

// outside returns the path by which other processes reach one of the workspace.
func (r *run) outside(path string) string {
	if !r.overProject() {
		return path
	}
	return rebased(path, r.Workspace, fspath.Resolve(r.Branch.Dir))
}

// allInBranch does the reverse of inProject, in place, to paths that the user has given with the main tree in mind.
func (r *run) allInBranch(paths []string) []string {
	for i, path := range paths {
		if resolved := fspath.Resolve(fromHome(path)); r.Branch != nil && fspath.Within(resolved, r.Branch.Project) {
			paths[i] = rebased(resolved, r.Branch.Project, r.Workspace)
		}
	}
	return paths
}

func rebased(path, from, to string) string {
	if !fspath.Within(path, from) {
		return path
	}
	return to + path[len(from):]
}

// apart lists what no grant opens, beyond the session's own workspace: branches, and the main tree of its own.
func (r *run) apart() []string {
	all := []string{fspath.Resolve(filepath.Join(dataHome(), "parallax", "branches"))}
	if r.Branch == nil {
		return all
	}
	all = append(all, filepath.Join(r.Branch.Dir, "../../.."))
	if !r.overProject() {
		all = append(all, r.Branch.Project)
	}
	return all
}

func (r *run) branchView() *ipc.BranchView {
	if r.Branch == nil {
		return nil
	}
	return &ipc.BranchView{Project: []byte(r.Branch.Project), AtProject: r.overProject()}
}

// branchVariables tell a session where it is.
func (r *run) branchVariables() []string {
	if r.Branch == nil {
		return []string{"PARALLAX_BRANCH", "PARALLAX_BRANCH_DIR"}
	}
	return []string{"PARALLAX_BRANCH=" + r.Branch.Name, "PARALLAX_BRANCH_DIR=" + r.Workspace}
}

// Redirect returns a path, or a list of them such as PATH, with those of the main tree leading to the branch's own directory.
func (b *Branch) Redirect(paths string) string {
	all := strings.Split(paths, ":")
	for i, path := range all {
		all[i] = rebased(path, b.Project, b.Dir)
	}
	return strings.Join(all, ":")
}
