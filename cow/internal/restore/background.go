package restore

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// A bare undo is for what a person or an agent did last. Loggers, watchers and dev
// servers write later than that, and are told apart by what they write, and when.

// A Presence says what has become of the process that a snapshot is named for.
type Presence int

// The kinds of presence.
const (
	Ended    Presence = iota // or it is the script that asks for the undo
	Spawned                  // by a loop that goes on: one that is older than the mount, or a job of the script that asks
	Running                  // with nobody known to be at it
	Job                      // it runs in the background of a terminal
	Attended                 // it is an editor, an agent or a shell that takes commands
)

var (
	outputNames = strings.Fields(`log logs tmp temp cache caches dist build out target coverage node_modules __pycache__ _build _site
		.cache .tmp .next .nuxt .output .vite .turbo .parcel-cache .svelte-kit .astro .angular .docusaurus .expo .wrangler
		.gradle .dart_tool .jekyll-cache .pytest_cache .mypy_cache .ruff_cache .eslintcache FETCH_HEAD`)
	outputEndings = []string{".log", ".out", ".err", ".pid", ".pyc", ".tsbuildinfo"}
)

// isOutput goes by names, which is enough to choose between commands. Nothing is dropped by it.
func isOutput(place string) bool {
	named := slices.ContainsFunc(strings.Split(place, "/"), func(name string) bool { return slices.Contains(outputNames, name) })
	return named || slices.Contains(outputEndings, path.Ext(place)) || strings.Contains(path.Base(place), ".log.")
}

func onlyOutput(s index.Snapshot) bool {
	fetching := strings.HasPrefix(s.Via, "git fetch") // as editors do by themselves
	return !s.More && !slices.ContainsFunc(s.Places, func(place string) bool {
		return !isOutput(place) && (!fetching || !strings.HasPrefix(place, ".git/"))
	})
}

// onlyAdds reports whether a snapshot made files or appended to them, and destroyed nothing.
func (a *attempt) onlyAdds(snapshot index.Snapshot) bool {
	if snapshot.Deleted+snapshot.Renamed > 0 {
		return false
	}
	destroys := errors.New("it has a pre-image")
	return a.Journal.Scan(snapshot.Start, min(cmp.Or(snapshot.End, past.Now), a.view.Pin.End), func(r *journal.Record) error {
		replaces := r.Kind == journal.Rename && r.Victim != 0 || r.Kind == journal.Remove && r.Flags&journal.Fresh == 0
		if r.Snapshot == snapshot.ID && (r.Kind == journal.Blocks || replaces) {
			return destroys
		}
		return nil
	}) == nil
}

// A classifier tells the work in the background from the rest.
type classifier struct {
	presence func(index.Snapshot) Presence
	onlyAdds func(index.Snapshot) bool
	next     func() (index.Snapshot, bool)
	commands []index.Snapshot // newest first, as far as they have been read
	habits   map[string]bool
}

// foregroundFirst yields commands, which come newest first, with the work in the background last.
// It adds that work to background, by its ids, as it passes over it.
func foregroundFirst(commands iter.Seq[index.Snapshot], presence func(index.Snapshot) Presence, onlyAdds func(index.Snapshot) bool, background map[uint64]index.Snapshot) iter.Seq[index.Snapshot] {
	return func(yield func(index.Snapshot) bool) {
		next, stop := iter.Pull(commands)
		defer stop()
		f := &classifier{presence: presence, onlyAdds: onlyAdds, next: next, habits: map[string]bool{}}
		for i := 0; f.has(i); i++ {
			if f.inBackground(i) {
				background[f.commands[i].ID] = f.commands[i]
			} else if !yield(f.commands[i]) {
				return
			}
		}
		for _, s := range f.commands {
			if _, passed := background[s.ID]; passed && !yield(s) {
				return
			}
		}
	}
}

func (f *classifier) has(i int) bool {
	if i == len(f.commands) {
		if s, more := f.next(); more {
			f.commands = append(f.commands, s)
		}
	}
	return i < len(f.commands)
}

func (f *classifier) inBackground(i int) bool {
	s := f.commands[i]
	onlyDeletes := s.Created+s.Modified == 0
	presence := Ended
	if f.presence != nil {
		presence = f.presence(s)
	}
	switch presence {
	case Attended:
		return s.Via != "" && onlyOutput(s) // by a language server, say
	case Job:
		return onlyOutput(s) || f.recurs(i) || f.onlyAdds(s)
	case Running:
		return onlyOutput(s) || !onlyDeletes && f.isHabit(i) || (f.recurs(i) || f.isContinued(i)) && f.onlyAdds(s)
	case Spawned:
		return !onlyDeletes && f.isHabit(i) || f.recurs(i) && f.onlyAdds(s)
	}
	return onlyOutput(s) && !onlyDeletes && f.isHabit(i)
}

// shortly is the longest pause between two writes that are taken for one activity.
const shortly = 10 * time.Minute

// recurs reports whether the same command wrote to the same places shortly before, or after.
func (f *classifier) recurs(i int) bool {
	for _, step := range []int{-1, 1} {
		for j := i + step; j >= 0 && f.has(j) && f.commands[i].Time.Sub(f.commands[j].Time).Abs() < shortly; j += step {
			if repeats(f.commands[j], f.commands[i]) {
				return true
			}
		}
	}
	return false
}

// isContinued reports whether later work, which was passed over, reached all the same places.
// A loop opens the log, for one, and its children write to it.
func (f *classifier) isContinued(i int) bool {
	return slices.ContainsFunc(f.commands[:i], func(later index.Snapshot) bool { return covers(later, f.commands[i]) })
}

// repeats reports whether s is the same command as other, and reaches all of its places.
func repeats(s, other index.Snapshot) bool {
	return s.Command == other.Command && covers(s, other)
}

func covers(s, other index.Snapshot) bool {
	return !slices.ContainsFunc(other.Places, func(place string) bool { return !reaches(s, place) })
}

// isHabit reports whether the same command wrote to the same places shortly before other work too.
func (f *classifier) isHabit(i int) bool {
	s := f.commands[i]
	habit := s.Command + "\x00" + strings.Join(s.Places, "\x00")
	last, otherWork := s.Time, false
	for j := i + 1; !f.habits[habit] && f.has(j) && last.Sub(f.commands[j].Time) < shortly; j++ {
		earlier := f.commands[j]
		if repeats(earlier, s) {
			last, f.habits[habit] = earlier.Time, otherWork
		}
		otherWork = otherWork || slices.ContainsFunc(earlier.Places, func(place string) bool { return !isOutput(place) && !reaches(s, place) })
	}
	return f.habits[habit]
}

// reaches reports whether one of the places of s is the given one, or a folder above it.
func reaches(s index.Snapshot, place string) bool {
	return slices.ContainsFunc(s.Places, func(own string) bool {
		return own == place || strings.HasSuffix(own, "/") && strings.HasPrefix(place, own)
	})
}
