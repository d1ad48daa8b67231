package repository

import (
	"context"
	"errors"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

const (
	tipPrefix = "tip "
	// whole is in every mark, and so tells one that has just been removed from one with no other fact.
	whole = "mark"
)

func (s setting) fact() string    { return "setting " + s.key + "=" + s.value }
func readFact(path string) string { return "read " + path }

// doubtful reports whether a session could have made a setting, and gain by it. The guard keeps it from those that name programs.
func (s setting) doubtful() bool { return s.local && s.choosesSigner() }

// facts lists what a session could have added in order to widen the next.
func (s survey) facts() (facts []string) {
	for _, one := range s.settings {
		if one.doubtful() {
			facts = append(facts, one.fact())
		}
	}
	for _, path := range s.reads {
		facts = append(facts, readFact(path))
	}
	return facts
}

func (s *survey) keep(trusted func(fact string) bool) {
	s.settings = slices.DeleteFunc(s.settings, func(one setting) bool { return one.doubtful() && !trusted(one.fact()) })
	s.reads = slices.DeleteFunc(s.reads, func(path string) bool { return !trusted(readFact(path)) })
}

func valuesOf(mark map[string]bool, prefix string) (values []string) {
	for fact := range mark {
		if value, found := strings.CutPrefix(fact, prefix); found {
			values = append(values, value)
		}
	}
	return values
}

// Begin drops from the survey what sessions have made. Unless this one can change nothing, it needs End.
//
// A session adds to the lists before it removes its mark. So: survey, marks, lists.
func (r *Repository) Begin(ctx context.Context, readOnly bool) error {
	for _, name := range r.ledger.marks() {
		if !readOnly && r.ledger.abandoned(name) && r.settle(ctx, name) == nil {
			continue
		}
		mark, err := r.ledger.read(name)
		if err != nil {
			return err
		} else if mark[whole] { // what is newer than that session may be its work
			r.start.keep(func(fact string) bool { return mark[fact] })
			if tips := valuesOf(mark, tipPrefix); r.ranHere(mark) {
				r.start.tips = tips
			} else {
				r.tipsElsewhere = append(r.tipsElsewhere, tips)
			}
		}
	}
	made, err := r.ledger.read(madeList)
	if err != nil {
		return err
	}
	r.start.keep(func(fact string) bool { return !made[fact] })
	r.start.worktrees = slices.DeleteFunc(r.start.worktrees, func(w worktree) bool { return made[w.fact(r.Top)] })
	if readOnly {
		return nil
	}
	facts := append(r.start.facts(), whole, topPrefix+r.paths.Outside(r.Top), commonPrefix+r.paths.Outside(r.Common))
	for _, tip := range r.start.tips {
		facts = append(facts, tipPrefix+tip)
	}
	return r.ledger.open(facts)
}

// End notes what has appeared since Begin, once the session's processes have ended. If that
// fails, the mark stays, and later sessions trust no more than this one did.
func (r *Repository) End(ctx context.Context, changed bool) error {
	if r.ledger.mark == nil {
		return nil
	}
	defer r.ledger.mark.Close()
	if !changed {
		return r.ledger.remove(r.ledger.ownMark())
	}
	return errors.Join(r.noteWorktrees(), r.settle(ctx, r.ledger.ownMark()))
}

func (r *Repository) noteWorktrees() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var facts []string
	for _, w := range r.worktrees() {
		if r.addedWorktrees && !slices.Contains(r.start.worktrees, w) {
			facts = append(facts, w.fact(r.Top))
		}
	}
	return r.ledger.addNew(madeList, facts)
}

// settle takes all that is newer than a mark for the work of its session, and removes the mark.
func (r *Repository) settle(ctx context.Context, name string) error {
	mark, err := r.ledger.read(name)
	if err != nil || !mark[whole] {
		return err
	}
	if r, err = r.placeOf(ctx, mark); err != nil {
		return err
	}
	now := r.survey(ctx)
	if now.failure != nil && fspath.Exists(r.Dir) {
		return now.failure
	}
	commits, err := r.commitsSince(ctx, valuesOf(mark, tipPrefix), now.tips)
	if err != nil {
		return err
	}
	made := slices.DeleteFunc(now.facts(), func(fact string) bool { return mark[fact] })
	if err := errors.Join(r.ledger.addNew(madeList, made), r.ledger.addNew(commitsList, commits)); err != nil {
		return err
	}
	return r.ledger.remove(name)
}

// commitsSince returns the facts for the ledger about the commits that the old tips do not reach.
func (r *Repository) commitsSince(ctx context.Context, old, tips []string) (facts []string, _ error) {
	if !fspath.Exists(r.Dir) {
		return nil, nil
	}
	revisions, isOld := slices.Clone(tips), setOf(old)
	for _, tip := range old {
		revisions = append(revisions, "^"+tip)
	}
	listed, err := r.Git(ctx, "", lines(revisions), asStored, "rev-list", "--ignore-missing", "--all", "--stdin")
	facts, tips = strings.Fields(listed), slices.DeleteFunc(slices.Clone(tips), func(tip string) bool { return isOld[tip] })
	if err != nil || len(tips) == 0 {
		return facts, err
	}
	made, err := r.ledger.read(commitsList)
	if err != nil {
		return nil, err
	}
	err = r.readObjects(ctx, func(objects *objectReader) {
		for _, id := range objects.unaccounted(facts, tips, old, made) {
			facts = append(facts, barredPrefix+id)
		}
	})
	return facts, err
}

func lines(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return strings.Join(words, "\n") + "\n"
}
