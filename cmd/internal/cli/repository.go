package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"parallax/agent/sandbox"
	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

// chooseTarget returns what to mount in order to protect dir.
func chooseTarget(c *cli.Context, dir string) engine.Target {
	if c.Bool("only") {
		return engine.Target{Dir: dir}
	}
	return engine.Choose(dir)
}

// targetFlags tell a daemon for whose sake it mounts.
func targetFlags(target engine.Target) (flags []string) {
	if target.Folder != "" {
		flags = append(flags, "--folder="+target.Folder)
	}
	if target.Borrower != "" {
		flags = append(flags, "--borrower="+target.Borrower)
	}
	return flags
}

// mountInBackground protects dir and its commits.
func mountInBackground(c *cli.Context, dir string) error {
	target, err := ensureDaemon(c, dir)
	if err != nil {
		return err
	}
	commits, outside := engine.OutsideCommits(target.Dir, dir)
	return finishMount(c, target, commits, outside)
}

// mountInForeground looks at the repository first, since a daemon must not touch its own mount.
func mountInForeground(c *cli.Context, dir string) error {
	target := chooseTarget(c, dir)
	commits, outside := engine.OutsideCommits(target.Dir, dir)
	var place engine.Place
	err := serve(c, target, func(string) error {
		place, _ = engine.MountedAt(target.Dir) // without it, nothing is borrowed
		return finishMount(c, target, commits, outside)
	}, func(string) {})
	engine.ReturnBorrowed(c.Context, place.Store(), console.Notice)
	return err
}

func finishMount(c *cli.Context, target engine.Target, commits engine.Commits, outside bool) error {
	var gitWorkspace string
	if outside && commits.Verified && !c.Bool("only") {
		var err error
		gitWorkspace, err = borrow(c, target.Dir, commits)
		if err != nil {
			failure := ipc.AsError(err)
			console.Notice(fmt.Sprintf("cannot mount %s: %s; %s", commits.Target().Dir, failure.Message, failure.Hint))
		}
	} else if commits.Place.State == engine.Mounted {
		gitWorkspace = commits.Place.Dir
	}
	if err := reportMount(c, target.Dir, gitWorkspace); err != nil {
		return err
	}
	if target.Folder != "" {
		console.Notice(fmt.Sprintf("the workspace is more than the folder %s, so that git works there and its commits are protected", path(target.Folder)))
	}
	if outside && gitWorkspace == "" {
		console.Notice("not protected: " + unprotectedCommits(commits))
	}
	if outside && !fspath.Within(commits.Top, target.Dir) {
		console.Notice(fmt.Sprintf(`git does not look above this mount, unless you set GIT_DISCOVERY_ACROSS_FILESYSTEM=1; `+
			`or unmount it, and run "parallax mount %s", which has a history of its own`, console.ShellWord(commits.Top)))
	}
	return nil
}

// borrow has the commits of the workspace at root mounted, and returns where.
func borrow(c *cli.Context, root string, commits engine.Commits) (string, error) {
	borrower, err := engine.MountedAt(root)
	if err != nil {
		return "", err
	}
	if commits.Place.State == engine.Mounted {
		return commits.Place.Dir, commits.Place.LendTo(borrower)
	}
	target := commits.Target()
	target.Borrower = borrower.Store()
	defer engine.HoldResuming()()
	defer target.AwaitTurn()()
	failure := startDaemon(target, fmt.Sprintf("--allow-other=%t", c.Bool("allow-other")))
	place, _, err := engine.MountAbove(commits.Common) // another worktree may have been quicker
	if failure != nil && (err != nil || place.State != engine.Mounted) {
		return "", failure
	}
	return target.Dir, place.LendTo(borrower)
}

func unprotectedCommits(commits engine.Commits) string {
	text := fmt.Sprintf("the commits, in %s", path(commits.Common))
	if commits.Verified || commits.Place.State == engine.Dead {
		text += fmt.Sprintf(`, until "parallax mount %s"`, console.ShellWord(commits.Target().Dir))
	}
	return text
}

// commitsOf looks from where the command starts, which may be a checkout inside the workspace.
func commitsOf(c *cli.Context, place engine.Place) (engine.Commits, bool) {
	dir, err := engine.Resolve(startDir(c))
	if err != nil || !fspath.Within(dir, place.Dir) {
		dir = place.Dir
	}
	return engine.OutsideCommits(place.Dir, dir)
}

// addCommits says whether those that lie outside a mounted workspace are protected.
func (r *statusReport) addCommits(c *cli.Context, place engine.Place) {
	if place.State != engine.Mounted {
		return
	}
	commits, outside := commitsOf(c, place)
	if outside && commits.Place.State == engine.Mounted {
		r.GitWorkspace = apijson.Path(commits.Place.Dir)
	} else if outside {
		r.Unprotected = append(r.Unprotected, unprotectedCommits(commits))
	}
}

// pointToCommits follows an undo or a rollback, which leaves those in another workspace alone.
func pointToCommits(c *cli.Context, place engine.Place) {
	commits, outside := commitsOf(c, place)
	if !outside {
		return
	}
	other, err := engine.Locate(commits.Common)
	if err == nil && fspath.Within(commits.Common, other.Dir) {
		console.Notice(fmt.Sprintf(`commits, branches and the index have a history of their own: see "parallax -C %s log"`, console.ShellWord(other.Dir)))
	}
}

// mountCommits is for a session, whose git directory only a mount can guard. It returns to dir.
func mountCommits(place engine.Place, dir string) error {
	if _, err := mountFor(place.Dir); err != nil {
		return err
	}
	return os.Chdir(dir)
}

// sessionFolder returns where a session that starts in dir may write, as a path from the top.
func sessionFolder(place engine.Place, dir string, readOnly bool) (string, error) {
	folder := place.SessionFolder(dir)
	if own, found := gitrepo.Find(dir); found && own.Dir != own.Common && fspath.Within(own.Top, folder) {
		folder = own.Top // a linked worktree, from which the others are out of reach
	}
	if !fspath.Within(folder, place.Dir) {
		return "", console.Failed("try again", "%s was moved while the session was starting", path(place.Dir))
	}
	if folder != place.Dir && !readOnly {
		console.Notice(fmt.Sprintf("of the workspace %s, the session can write only to %s and its git directory", path(place.Dir), path(folder)))
	}
	return "." + folder[len(place.Dir):], nil
}

// confineTo says where a session that starts in the current directory may write, and connects
// it to the workspace of its commits if that is another. Call disconnect after the session.
func confineTo(place engine.Place, options *sandbox.Options) (disconnect func(), _ error) {
	dir, err := engine.Resolve(".")
	if err != nil {
		return nil, err
	}
	options.Workspace = place.Dir
	if name := place.Branch(); name != "" {
		project, err := place.Project()
		if err != nil {
			return nil, err
		}
		options.Branch = &sandbox.Branch{Name: name, Dir: place.Dir, Project: project.Dir}
	}
	if options.Folder, err = sessionFolder(place, dir, options.OTR); err != nil {
		return nil, err
	}
	folder := filepath.Join(place.Dir, options.Folder)
	commits, outside := engine.OutsideCommits(place.Dir, folder)
	if options.Branch != nil { // which has no commits but its own
		return func() {}, nil
	} else if outside && commits.Verified && commits.Place.State != engine.Mounted && !options.OTR {
		if err := mountCommits(place, dir); err != nil {
			return nil, err
		}
		commits, outside = engine.OutsideCommits(place.Dir, folder)
	}
	if !outside || !commits.Verified || commits.Place.State != engine.Mounted {
		return func() {}, nil
	}
	client, err := engine.Connect(commits.Place, console.Notice)
	if err != nil {
		return nil, err
	}
	options.GitWorkspace, options.GitEngine = commits.Place.Dir, client
	return func() { _ = client.Close() }, nil
}
