// Package repository owns what a supervisor knows of its session's git repository: the settings,
// the places outside that they name, and which of all that is the user's own.
//
// A session writes to the git directory, and what it leaves there must not widen the next
// session. So whatever appears while one is open goes into a ledger, and is not trusted.
package repository

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"parallax/agent/internal/unconfined"
	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
)

// A Repository is that of one session. It is safe for concurrent use.
type Repository struct {
	gitrepo.Repository
	*knowledge
}

// knowledge is what the checkouts of a repository share.
type knowledge struct {
	paths  Paths
	runner *unconfined.Runner
	ledger *ledger
	start  survey // less what sessions have made
	// tipsElsewhere are those at which sessions in other branches began. A merge may have brought their commits since.
	tipsElsewhere [][]string

	mu             sync.Mutex
	history        map[blob]bool   // whether the user's commits have it
	seen           map[blob][]byte // what the checkout has had during this session
	addedWorktrees bool
}

// A survey is a repository at one moment.
type survey struct {
	tips      []string
	settings  []setting
	reads     []string // what git needs to read elsewhere, free of symlinks
	worktrees []worktree
	failure   error
}

// Open looks at the repository of a folder. If there is none, it stands for the one that may be made there.
// The ledgers lie in dir, each under a git directory's path in the main tree, since commits pass between a branch and its main tree.
func Open(ctx context.Context, runner *unconfined.Runner, folder, dir string, paths Paths) *Repository {
	found, exists := gitrepo.Find(folder)
	if !exists || !found.Verified {
		dotGit := filepath.Join(folder, ".git")
		found = gitrepo.Repository{Top: folder, Dir: dotGit, Common: dotGit}
	}
	r := &Repository{found, &knowledge{runner: runner, paths: paths, ledger: newLedger(dir, paths.InProject(found.Common)), history: map[blob]bool{}, seen: map[blob][]byte{}}}
	r.start = r.survey(ctx)
	return r
}

// At returns the checkout that has dir in it, or nil if that is another repository's.
func (r *Repository) At(dir string) *Repository {
	found, _ := gitrepo.Find(dir)
	if !found.Verified || found.Common != r.Common {
		return nil
	}
	return &Repository{found, r.knowledge}
}

// asStored is the option for a question of trust, on which a session's "git replace" must have no bearing.
const asStored = "--no-replace-objects"

// patience is for one run of git, any of whose files could be a pipe.
const patience = 2 * time.Minute

// Git runs plumbing that reads no file of the worktree, as that could start a filter of the session's making.
func (r *Repository) Git(ctx context.Context, dir, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := r.command(dir, args...)
	command.In = strings.NewReader(input)
	return r.runner.Output(ctx, command)
}

func (r *Repository) command(dir string, args ...string) unconfined.Command {
	return unconfined.Command{
		Args: slices.Concat([]string{"git", "--git-dir=" + r.Dir, "--work-tree=" + r.Top, "-c", "core.fsmonitor=", "-c", "core.commitGraph=false"}, args),
		Env:  []string{"GIT_GRAFT_FILE=/nonexistent", "GIT_ALLOW_PROTOCOL=", "GIT_OPTIONAL_LOCKS=0"},
		Dir:  dir,
	}
}

// survey finds nothing where git is missing, or cannot read the repository. Nothing is then opened or vouched for.
func (r *Repository) survey(ctx context.Context) (s survey) {
	var refs sync.WaitGroup
	if fspath.Exists(r.Dir) {
		refs.Go(func() {
			tips, _ := r.Git(ctx, "", "", "show-ref", "--head", "--hash")
			s.tips = slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(tips), r.stashes()...))))
		})
	}
	listed, err := r.Git(ctx, "", "", "config", "--list", "-z", "--show-scope", "--show-origin")
	s.settings, s.failure = parseSettings(listed), err
	s.reads, s.worktrees = r.reads(s.settings), r.worktrees()
	refs.Wait()
	return s
}

// stashes returns the entries that only the log of refs/stash names.
func (r *Repository) stashes() (ids []string) {
	for line := range strings.Lines(gitrepo.ReadStart(filepath.Join(r.Common, "logs/refs/stash"))) {
		if words := strings.Fields(line); len(words) > 1 && isID(words[1]) {
			ids = append(ids, words[1])
		}
	}
	return ids
}

func isID(word string) bool {
	return (len(word) == 40 || len(word) == 64) && strings.Trim(word, "0123456789abcdef") == ""
}

// Fields splits the output of a command that was given -z.
func Fields(output string) []string {
	return strings.FieldsFunc(output, func(c rune) bool { return c == 0 })
}
