package history

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

var (
	gitSeeds     = flag.Uint64("git-seeds", 4, "how many random git histories to undo")
	firstGitSeed = flag.Uint64("git-seed", 1, "the seed of the first random git history")
)

// gitMoves may fail, as a user's commands do. WHO is the actor, NEW is a word that is used once, and ANY is a branch.
var gitMoves = []string{
	"echo NEW > NEW; git add NEW; git commit -qm 'WHO NEW'",
	"echo NEW >> WHO; git add WHO; git commit -qm 'WHO NEW'",
	"echo NEW >> WHO; git add WHO; git commit -qm 'WHO NEW'",
	"echo NEW > NEW; git add NEW; git commit -q --amend -m 'WHO NEW'",
	"echo NEW > NEW; git add NEW",
	"git branch ANY",
	"git branch -qD ANY",
	"git branch -m ANY",
	"git switch -q ANY",
	"git switch -q ANY || git switch -qc ANY",
	"git switch -q --detach",
	"git reset -q --hard HEAD~",
	"git reset -q --soft ANY",
	"echo NEW >> b; git stash -qm 'WHO NEW'",
	"echo NEW >> b; git stash -qm 'WHO NEW'",
	"git stash drop -q stash@{1} || git stash drop -q",
	"git tag NEW",
	"git tag -fam NEW release",
	"git merge -q -m 'WHO NEW' ANY || git merge --abort",
	"git rebase -q ANY || git rebase --abort",
	"git -C ../origin branch -f main $(git -C ../origin commit-tree -p main -m NEW main^{tree}); git fetch -q",
	"git config WHO.NEW value",
	"git pack-refs --all",
	"git gc -q",
	"git reflog expire --expire-unreachable=now HEAD; git gc -q --prune=now",
}

// gitState has a value for each ref, stash entry, setting and index entry, under a key that begins with its kind.
type gitState map[string]string

const printGitState = `git for-each-ref --format='%(refname) %(objectname)' | grep -v ^refs/stash || true
	echo HEAD $(cat .git/HEAD)
	git stash list --format='stash:%H there'
	git config --local -l | sed -n 's/^\(mine\|theirs\).*/config:& there/p'
	git ls-files --format='index:%(path) %(objectname)'`

func parseGitState(text string) gitState {
	state := gitState{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		state[key] = value
	}
	return state
}

// A gitStep is one move, with the state around it.
type gitStep struct {
	mine          bool
	before, after gitState
}

func TestRandomGitHistoriesOfTwoActors(t *testing.T) {
	for seed := *firstGitSeed; seed < *firstGitSeed+*gitSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			hash := []string{"sha1", "sha256"}[seed%2]
			w := harness.MountedWith(t, "export GIT_DEFAULT_HASH="+hash+"; "+twoCommits+"; git branch x HEAD~; echo >> b; git stash -q; "+withOrigin)
			if seed%4 >= 2 { // with the harness's old date, every gc empties the logs
				w.Env = slices.DeleteFunc(w.Env, func(setting string) bool { return strings.HasPrefix(setting, "GIT_COMMITTER_DATE=") })
			}
			steps := playGit(t, w, rng)
			checkGitUndo(t, w, steps, rng)
		})
	}
}

func playGit(t *testing.T, w *harness.Workspace, rng *rand.Rand) (steps []gitStep) {
	state, mine := parseGitState(w.Sh(printGitState)), true
	w.InSession("agent", func() { w.Sh("echo > begun") })
	for i := range 6 + rng.IntN(14) {
		who := map[bool]string{true: "mine", false: "theirs"}[mine]
		branch := []string{"main", "x", "y", "y/z"}[rng.IntN(4)]
		script := strings.NewReplacer("WHO", who, "NEW", fmt.Sprint("n", i), "ANY", branch).Replace(gitMoves[rng.IntN(len(gitMoves))])
		t.Logf("%s: %s", who, script)
		step := gitStep{mine: mine, before: state}
		move := func() { step.after = parseGitState(w.Sh("(" + script + ") >/dev/null 2>&1 || true\n" + printGitState)) }
		if mine {
			w.InSession("agent", move)
		} else {
			move()
		}
		steps, state, mine = append(steps, step), step.after, mine != (rng.IntN(3) == 0)
	}
	return steps
}

func checkGitUndo(t *testing.T, w *harness.Workspace, steps []gitStep, rng *rand.Rand) {
	const reachable = "git log --format='%H %s' --all $(git stash list --format=%H)"
	before, commits := steps[len(steps)-1].after, w.Sh(reachable)
	undo := w.TryUndo("--session", "agent")
	for _, c := range undo.Conflicts {
		if strings.HasPrefix(c.Path, ".git") {
			t.Fatalf("git is in conflict: %+v", c)
		}
	}
	if undo.Code == 3 {
		undo = w.TryUndo("--session", "agent", "--force")
	}
	t.Logf("%+v", undo)
	if undo.Code != 0 {
		t.Fatal("the undo failed")
	}
	expectSoundGit(t, w, "after the undo")
	left := w.Sh(reachable)
	for line := range strings.Lines(commits) {
		if isTheirs(line, steps) && !strings.Contains(left, line) {
			t.Errorf("no ref leads to %s", line)
		}
	}
	compareWithModel(t, steps, parseGitState(w.Sh(printGitState)), fmt.Sprint(undo.Notes))

	if rng.IntN(3) > 0 {
		w.Sh("git pack-refs --all; git config later.key value")
	}
	w.Undo(undo.ID.String())
	expectSoundGit(t, w, "after undoing the undo")
	if got := parseGitState(w.Sh(printGitState)); !maps.Equal(got, before) {
		t.Errorf("after undoing the undo, git has\n%v\nand not\n%v", got, before)
	}
}

// isTheirs takes a line of a log. A rebase by the work makes copies, which have the same subjects.
func isTheirs(line string, steps []gitStep) bool {
	var number int
	_, subject, found := strings.Cut(line, "theirs n")
	if _, err := fmt.Sscan(subject, &number); !found || err != nil {
		return false
	}
	id, _, _ := strings.Cut(line, " ")
	after := steps[number].after
	return after["stash:"+id] != "" || slices.Contains(slices.Collect(maps.Values(after)), id)
}

// compareWithModel expects what only one actor has changed to be as if the work had never been.
func compareWithModel(t *testing.T, steps []gitStep, got gitState, notes string) {
	first, last := steps[0].before, steps[len(steps)-1].after
	changed := map[bool]map[string]bool{true: {}, false: {}}
	for _, step := range steps {
		for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(step.before)), maps.Keys(step.after)) {
			changed[step.mine][key] = changed[step.mine][key] || step.before[key] != step.after[key]
		}
	}
	for key := range changed[true] {
		_, branch, _ := strings.Cut(key, "refs/heads/")
		obstructed := strings.HasPrefix(branch, "y") && strings.Contains(notes, "in its way")
		why := "others have checked it out since"
		if first[key] == "" {
			why = "it is checked out"
		}
		checkedOut := branch != "" && isLeft(notes, "branch "+branch, why)
		switch {
		case !changed[true][key]:
			if got[key] != last[key] {
				t.Errorf("the work never changed %s, which went from %q to %q", key, last[key], got[key])
			}
		case changed[false][key] || obstructed || checkedOut:
		case key == "HEAD" && isLeft(notes, "HEAD", ""):
		case strings.HasPrefix(key, "index:") && (headOf(got) != headOf(first) || othersMovedHead(steps)): // it follows HEAD
		case got[key] != first[key]:
			t.Errorf("only the work changed %s, which is %q and not %q", key, got[key], first[key])
		}
	}
	for key, is := range changed[false] {
		if is && !changed[true][key] && got[key] != last[key] {
			t.Errorf("only others changed %s, which went from %q to %q", key, last[key], got[key])
		}
	}
}

// isLeft reports whether a note says that a ref did not go all the way back, and why.
func isLeft(notes, ref, why string) bool {
	return regexp.MustCompile(regexp.QuoteMeta(ref) + ` (stays|goes back only to \S+), as ` + why).MatchString(notes)
}

func headOf(state gitState) string {
	if branch, found := strings.CutPrefix(state["HEAD"], "ref: "); found {
		return state[branch]
	}
	return state["HEAD"]
}

func othersMovedHead(steps []gitStep) bool {
	return slices.ContainsFunc(steps, func(s gitStep) bool { return !s.mine && headOf(s.before) != headOf(s.after) })
}
