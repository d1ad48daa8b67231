package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/internal/forecast"
	"parallax/agent/internal/ownhooks"
	"parallax/agent/internal/repository"
	"parallax/agent/internal/unconfined"
	"parallax/agent/signing"
	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
	"parallax/ipc"
)

// A gitDir is the repository of a session's folder, where that lies outside the folder.
type gitDir struct {
	gitrepo.Repository
	guarded bool // a mount captures its changes, and guards its hooks and settings
	hidden  bool // git would not look for it, as it lies beyond the mount
}

// outsideGit returns nil if the session's folder holds its repository, or has none.
func (r *run) outsideGit() *gitDir {
	found, exists := gitrepo.Find(r.folder())
	if !exists || !found.Verified || fspath.Within(found.Common, r.folder()) {
		return nil
	}
	return &gitDir{
		Repository: found, hidden: !fspath.Within(found.Top, r.Workspace),
		guarded: fspath.Within(found.Common, r.Workspace) || r.GitEngine != nil && fspath.Within(found.Common, r.GitWorkspace),
	}
}

// guardedDir returns the directory that a mount is to guard, if there is one.
func (g *gitDir) guardedDir() []byte {
	if g == nil || !g.guarded {
		return nil
	}
	return []byte(g.Common)
}

// gitWork is what the supervisor does for the git commands of its session.
type gitWork struct {
	*repository.Repository
	runner  *unconfined.Runner
	guarded []string                 // absolute paths
	remotes []string                 // bare repositories that the user has opened for writing
	modules []*repository.Repository // the submodules with hooks in their checkout
	hooks   *ownhooks.Place
	signer  *signing.Signer
	env     []string
	stop    func()
}

// openGit has the mounts guard the repository as it is now. Whatever it returns, the session needs closeGit.
func (r *run) openGit(ctx context.Context, outside *gitDir) error {
	var opened []string
	for _, path := range r.namedWrites() {
		opened = append(opened, fspath.Resolve(fromHome(path)))
	}
	runner := unconfined.New(append([]string{r.folder(), r.inProject(r.folder()), Homes(), r.path, "/dev/shm"}, opened...))
	ledgers := filepath.Join(string(r.session.Sealed[0]), "git")
	paths := repository.Paths{InProject: r.inProject, Outside: r.outside}
	g := &gitWork{Repository: repository.Open(ctx, runner, r.folder(), ledgers, paths), runner: runner, stop: func() {}}
	r.git = g
	if err := g.Begin(ctx, r.OTR); err != nil {
		return fmt.Errorf("keep track of the repository: %w", err)
	}
	if outside != nil && outside.hidden {
		g.env = append(g.env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	}
	g.hooks = ownhooks.New(r.home.Path(), g.Common, g.HooksFolder())
	g.signer = signing.New(runner, g)
	if r.OTR {
		return nil
	}
	for _, path := range opened {
		if repository.GitDirAt(path) == path && path != g.Common && !fspath.Within(path, r.folder()) {
			g.remotes = append(g.remotes, path)
		}
	}
	g.modules = g.HookedSubmodules(ctx)
	for _, module := range g.modules {
		if err := module.Begin(ctx, false); err != nil {
			return fmt.Errorf("keep track of the submodule %s: %w", module.Top, err)
		}
	}
	if err := r.guardGit(ctx, opened); err != nil {
		return err
	}
	return r.startSigning(ctx)
}

// fromHome expands the tilde with which a setting may begin.
func fromHome(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(homeDir(), rest)
	}
	return path
}

func (r *run) guardGit(ctx context.Context, opened []string) error {
	g := r.git
	request := &ipc.GuardGitRequest{Session: r.session.Name, Hooks: asBytes(g.Hooks()), Includes: asBytes(g.Includes()), Closed: asBytes(g.Closed(opened))}
	for _, module := range g.modules {
		request.Hooks = append(request.Hooks, asBytes(module.Hooks())...)
	}
	reply, err := r.engine.GuardGit(ctx, request)
	if err == nil && r.GitEngine != nil {
		_, err = r.GitEngine.GuardGit(ctx, request)
	}
	for _, name := range reply.GetGuarded() {
		g.guarded = append(g.guarded, filepath.Join(r.Workspace, string(name)))
	}
	return err
}

func (g *gitWork) repositories() []*repository.Repository {
	return append([]*repository.Repository{g.Repository}, g.modules...)
}

// checkoutAt returns nil unless dir lies in one of those.
func (g *gitWork) checkoutAt(dir string) *repository.Repository {
	for _, repo := range g.repositories() {
		if checkout := repo.At(dir); checkout != nil {
			return checkout
		}
	}
	return nil
}

// guardedIn lists the guarded paths of a checkout, from its top.
func (g *gitWork) guardedIn(top string) (paths []string) {
	for _, path := range g.guarded {
		ofModule := func(m *repository.Repository) bool { return !fspath.Within(top, m.Top) && fspath.Within(path, m.Top) }
		if name, inside := strings.CutPrefix(path, top+"/"); inside && !slices.ContainsFunc(g.modules, ofModule) {
			paths = append(paths, name)
		}
	}
	return paths
}

func (r *run) signingDir() string { return filepath.Join(r.path, "sign") }

func (r *run) startSigning(ctx context.Context) error {
	g := r.git
	if g.signer == nil {
		return nil
	}
	env, stop, err := g.signer.Serve(ctx, r.signingDir(), r.self)
	if err != nil {
		return fmt.Errorf("offer to sign commits: %w", err)
	}
	g.env = append(g.env, env...)
	g.stop = func() {
		stop()
		if err := g.signer.Failure(); err != nil {
			r.Notice("a signature was refused: " + err.Error())
		}
	}
	return nil
}

// closeGit comes after the session's processes have ended. The result may be nil.
func (r *run) closeGit(ctx context.Context, result *Result) {
	r.git.stop()
	idle := result != nil && result.Summary != nil && result.Summary.Snapshots == 0 && len(r.namedWrites()) == 0 &&
		(r.GitEngine == nil || result.GitSummary != nil && result.GitSummary.Snapshots == 0)
	var err error
	for _, repo := range r.git.repositories() {
		if !idle && !r.OTR { // the user's commits of this time count as the session's, but what they have checked out is theirs
			err = errors.Join(err, forecast.NoteCheckout(repo, r.git.guardedIn(repo.Top)))
		}
		err = errors.Join(err, repo.End(context.WithoutCancel(ctx), !idle))
	}
	if err != nil {
		r.Notice("cannot note what the session added to the repository, so later sessions take nothing newer for yours: " + err.Error())
	}
}

// signingSecrets are cut out of the wider grants.
func (r *run) signingSecrets() (paths []string) {
	if r.git.signer == nil {
		return nil
	}
	for _, path := range r.git.signer.Secrets() {
		paths = append(paths, fspath.Resolve(path))
	}
	return paths
}

// grantGit opens a git directory for writing only where a mount guards it. Landlock cannot
// close the hooks and the settings in a directory where git must make its lock files.
func (r *run) grantGit(p *plan, outside *gitDir) {
	p.addDefaults(read, r.git.Reads()...)
	p.add(r.signingDir(), list, nil)
	p.add(ipc.SocketIn(r.signingDir()), own, nil)
	if outside == nil {
		return
	}
	p.addDefaults(read, outside.Top, outside.Common)
	if holder := outside.Holder(); outside.Dir != outside.Common && fspath.Within(outside.Top, holder) { // tools look for their settings and packages further up
		p.addDefaults(read, holder)
	}
	if !r.OTR && outside.guarded {
		p.add(outside.Common, write, p.sealed) // and so through no symlink
	} else if !r.OTR {
		r.Notice("the git directory " + outside.Common + " is not mounted, so the session can only read it; --write opens it, with its hooks and settings")
	}
}

// grantWrites leaves a remote's hooks and settings closed: the supervisor receives the pushes.
func (r *run) grantWrites(p *plan) error {
	paths := slices.DeleteFunc(r.namedWrites(), func(path string) bool { return slices.Contains(r.git.remotes, fspath.Resolve(fromHome(path))) })
	if err := p.addNamed(read, r.git.remotes...); err != nil {
		return err
	}
	return p.addNamed(write, paths...)
}
