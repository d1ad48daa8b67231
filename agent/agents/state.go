package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallax/agent/internal/wiring"
	"parallax/internal/atomicfile"
	"parallax/internal/catalog"
	"parallax/internal/gitrepo"
)

// The limits and the intervals that docs/agents.md states.
const (
	maxSettings   = 256 << 20
	maxTranscript = 4 << 30
	maxResume     = 64 << 20 // of earlier transcripts, off the record

	loginInterval      = time.Second
	transcriptInterval = 30 * time.Second
)

const basesSuffix = ".bases"

// A state is one supervisor's hold on an agent's folders.
//
// A file has three versions: the user's, the session's, and the base, which is what they last had
// in common. The bases lie beside the home, out of the session's reach. A base is written last, so
// after a crash the next exchange finds two equal changes, and does no harm.
type state struct {
	match
	Place
	folders []folder
	format  wiring.Format

	inside *os.Root // the home, in which nothing is to be trusted
	bases  *os.Root
	slugs  map[string]string
	// checkouts are the project's and its repository's main one, by which an agent may know it.
	checkouts []string
	binary    string // opencode's, if it may run unconfined

	stop, stopped chan struct{}
}

// A folder is one of the agent's, on both sides.
type folder struct {
	catalog.Folder
	users string // absolute
	own   string // in the home
}

// A file is one in a folder, on both sides.
type file struct{ users, own string }

func (f folder) file(name string) file {
	if slices.Contains(f.Beside, name) && os.Getenv(f.Variable) == "" {
		own := filepath.Join(f.own, name) // a session has the variable set
		if f.Variable == "" {
			own = filepath.Join(filepath.Dir(f.own), name)
		}
		return file{filepath.Join(filepath.Dir(f.users), name), own}
	}
	return file{filepath.Join(f.users, name), filepath.Join(f.own, name)}
}

func openState(m match, place Place) (_ *state, err error) {
	st := &state{match: m, Place: place, slugs: map[string]string{"{project}": slug(place.Project), "{repository}": slug(place.Project)}}
	st.format, _ = wiring.Named(m.Hooks.Format)
	if repository, _ := gitrepo.Find(place.Project); repository.Verified {
		top, usual := strings.CutSuffix(repository.Common, "/.git")
		if !usual {
			top = repository.Top
		}
		st.slugs["{repository}"], st.checkouts = slug(top), []string{top, repository.Top}
	}
	for _, f := range m.Folders {
		st.folders = append(st.folders, folder{f, f.Dir(), catalog.InHome(f.Path)})
	}
	bases := place.Home.Path() + basesSuffix
	if err := os.MkdirAll(bases, 0o700); err != nil {
		return nil, err
	} else if st.bases, err = os.OpenRoot(bases); err != nil {
		return nil, err
	} else if st.inside, err = os.OpenRoot(place.Home.Path()); err != nil {
		return nil, errors.Join(err, st.bases.Close())
	}
	return st, nil
}

func (st *state) close() {
	if st != nil {
		_, _ = st.inside.Close(), st.bases.Close()
	}
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

// slug is the pattern of a path as Claude Code writes it in one name. A long one is cut, and ends in a hash.
func slug(path string) string {
	const longest = 200
	name := notAlphanumeric.ReplaceAllString(path, "-")
	if len(name) > longest {
		return name[:longest] + "-*"
	}
	return name
}

func (st *state) expand(pattern string) string {
	for placeholder, value := range st.slugs {
		pattern = strings.ReplaceAll(pattern, placeholder, value)
	}
	return pattern
}

// names returns what matches any of the patterns in a folder, on either side. One with no wildcard need not exist.
func (st *state) names(f folder, patterns ...string) (names []string) {
	own, _ := fs.Sub(noWait{st.inside}, f.own) // the name is valid
	for _, pattern := range patterns {
		if pattern = st.expand(pattern); strings.ContainsAny(pattern, `*?[\`) {
			names = slices.Concat(names, glob(os.DirFS(f.users), pattern), glob(own, pattern))
		} else {
			names = append(names, pattern)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// locked keeps other supervisors of this home out.
func (st *state) locked(work func() error) error {
	dir, err := st.bases.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	return work()
}

// furnish begins with what an earlier session could not carry out. Trouble with that does not keep this one from starting.
func (st *state) furnish(s *Setup) error {
	return st.locked(func() (err error) {
		for _, f := range st.folders {
			err = cmp.Or(err, st.Home.Mkdir(f.own))
			if f.Variable != "" {
				s.Env = append(s.Env, f.Variable+"="+filepath.Join(st.Home.Path(), strings.TrimSuffix(f.own, f.Below)))
			}
		}
		if err != nil {
			return err
		}
		err = errors.Join(st.exchangeLogins(), st.restoreLogins(), st.carryTranscriptsOut(), st.carryTranscriptsIn())
		if st.Home.Alone() {
			err = errors.Join(err, st.carryConversations(false), st.carryConversations(true))
		}
		if err != nil {
			s.Notices = append(s.Notices, fmt.Sprintf("not all of the login and the transcripts of %s are the same inside and outside: %v", st.Name, err))
		}
		if err := st.copySettings(); err != nil {
			return err
		} else if err := st.wire(s); err != nil {
			return err
		}
		return st.share(s)
	})
}

// watch keeps up the exchange while the session runs. A renewed login voids the one before it,
// on either side, and the supervisor may be killed before the end.
func (st *state) watch() {
	st.stop, st.stopped = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(st.stopped)
		logins, transcripts := time.Tick(loginInterval), time.Tick(transcriptInterval)
		for seen := ""; ; {
			select { // Finish reports what still fails then
			case <-st.stop:
				return
			case <-transcripts:
				_ = st.locked(st.carryTranscriptsOut)
			case <-logins:
				if now := st.loginStamps(); now != seen {
					seen, _ = now, st.locked(st.exchangeLogins)
				}
			}
		}
	}()
}

func (st *state) unwatch() {
	close(st.stop)
	<-st.stopped
}

// noWait is a root that does not wait for a pipe that lies in the place of a file or a folder.
type noWait struct{ root *os.Root }

func (n noWait) Open(name string) (fs.File, error) {
	return n.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

type opener func(name string, flags int, mode fs.FileMode) (*os.File, error)

func openRegular(open opener, name string, limit int64) (*os.File, fs.FileInfo, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || info.Size() > limit) {
		err = fmt.Errorf("%q is not a regular file of up to %d MiB", name, limit>>20)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// read returns nil for a file that is missing.
func read(open opener, name string) ([]byte, error) {
	file, _, err := openRegular(open, name, maxSettings)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSettings))
}

// write removes the file if text is nil.
func write(root *os.Root, name string, text []byte) error {
	if text == nil {
		if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	} else if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	dir, err := root.OpenRoot(filepath.Dir(name) + "/.") // in a branch it is a mount, which no rename can enter
	if err != nil {
		return err
	}
	defer dir.Close()
	return atomicfile.Write(dir, filepath.Base(name), text)
}

// stamp changes whenever a regular file does. It is "" for anything else.
func stamp(stat func(string) (fs.FileInfo, error), name string) string {
	info, err := stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return stampOf(info)
}

func stampOf(info fs.FileInfo) string { return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()) }
