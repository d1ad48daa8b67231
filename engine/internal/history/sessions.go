package history

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"parallax/cow"
	"parallax/engine/internal/auditindex"
	"parallax/engine/internal/event"
	"parallax/engine/internal/workspace"
)

// A Session is what history and the audit log know of one.
type Session struct {
	auditindex.Author
	Prompt string // the first that led to a snapshot

	Created, Modified, Deleted, Renamed int

	changed time.Time // when its newest command began
	kept    int       // snapshots that history has
	// These count its commands that left a change. One that is partly undone is in both.
	standing, undone int
}

// Undone is "yes", "partly" or "no".
func (s *Session) Undone() string {
	switch {
	case s.undone == 0:
		return "no"
	case s.standing == 0:
		return "yes"
	}
	return "partly"
}

// Sessions adds history to what the audit log says of sessions. They come newest first, in the sense of SessionNamed.
func Sessions(w *workspace.Workspace, authors []auditindex.Author) ([]*Session, error) {
	byName := map[string]*Session{}
	for _, author := range authors {
		byName[author.Session] = &Session{Author: author}
	}
	err := Each(w, Query{Quick: true}, func(snapshot cow.Snapshot) error {
		name := snapshot.Session
		if name == "" {
			return nil
		}
		if byName[name] == nil { // the log hears of a snapshot only when it closes
			byName[name] = &Session{Author: auditindex.Author{Session: name, First: snapshot.Time}}
		}
		byName[name].add(snapshot)
		return nil
	})
	return slices.SortedFunc(maps.Values(byName), func(a, b *Session) int {
		return cmp.Or(b.newness().Compare(a.newness()), strings.Compare(a.Session, b.Session))
	}), err
}

func (s *Session) newness() time.Time { return latest(s.First, s.Opened, s.changed) }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// add takes snapshots newest first.
func (s *Session) add(snapshot cow.Snapshot) {
	s.kept++
	s.Snapshots, s.Last = max(s.Snapshots, s.kept), latest(s.Last, snapshot.Time)
	if snapshot.Time.Before(s.First) {
		s.First = snapshot.Time
	}
	if snapshot.Kind != cow.KindCommand {
		return
	}
	s.changed, s.Prompt = latest(s.changed, snapshot.Time), cmp.Or(event.LabelOf(snapshot).Prompt, s.Prompt)
	s.Created += snapshot.Created
	s.Modified += snapshot.Modified
	s.Deleted += snapshot.Deleted
	s.Renamed += snapshot.Renamed
	if snapshot.Changed() && snapshot.UndoneBy != 0 {
		s.undone++
	}
	if snapshot.Changed() && (snapshot.UndoneBy == 0 || snapshot.PartlyUndone) {
		s.standing++
	}
}

// HighestCount returns the highest number that follows a prefix in the name of a session so far, or 0.
// It goes by the audit log in a store's folder, since that outlasts pruning.
func HighestCount(folder *os.Root, store *cow.Store, prefix string) (highest uint64, _ error) {
	openings, err := auditindex.Openings(folder)
	if err != nil {
		return 0, err
	}
	for _, opening := range openings {
		digits, ours := strings.CutPrefix(opening.Session, prefix)
		count, err := strconv.ParseUint(digits, 10, 63)
		if ours && err == nil {
			highest = max(highest, count)
		}
	}
	for ; ; highest++ { // a session that PARALLAX_SESSION names is never opened
		taken, err := store.Index.HasSession(fmt.Sprint(prefix, highest+1))
		if !taken {
			return highest, err
		}
	}
}
