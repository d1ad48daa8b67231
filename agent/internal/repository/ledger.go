package repository

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The lists of a ledger.
const (
	madeList    = "made"    // the settings, paths and worktrees that appeared during sessions
	commitsList = "commits" // the commits that did, and those that are barred
	seenList    = "seen"    // the versions of guarded files that have been in a checkout
	openPrefix  = "open-"   // for each session, what it trusted. It is locked while the session lives.
)

// A ledger is a folder of lists that only grow, with one quoted fact a line. Sessions share it.
type ledger struct {
	dir  string
	mark *os.File
}

func newLedger(parent, common string) *ledger {
	sum := sha256.Sum256([]byte(common))
	return &ledger{dir: filepath.Join(parent, fmt.Sprintf("%x", sum[:12]))}
}

// read skips a line that a crash has cut short.
func (l *ledger) read(list string) (map[string]bool, error) {
	text, err := os.ReadFile(filepath.Join(l.dir, list))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	facts := map[string]bool{}
	for line := range strings.SplitSeq(string(text), "\n") {
		if fact, err := strconv.Unquote(line); err == nil {
			facts[fact] = true
		}
	}
	return facts, nil
}

func writeFacts(file *os.File, facts []string) error {
	var text []byte
	for _, fact := range facts {
		text = strconv.AppendQuote(append(text, '\n'), fact)
	}
	_, err := file.Write(text)
	return err
}

// addNew appends the facts that a list lacks.
func (l *ledger) addNew(list string, facts []string) error {
	if len(facts) == 0 {
		return nil
	}
	known, err := l.read(list)
	if facts = slices.DeleteFunc(facts, func(fact string) bool { return known[fact] }); err != nil || len(facts) == 0 {
		return err
	}
	file, err := os.OpenFile(filepath.Join(l.dir, list), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(writeFacts(file, facts), file.Close())
}

// open leaves the session's mark, which gets its name once it is locked and whole.
func (l *ledger) open(facts []string) (err error) {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	if l.mark, err = os.CreateTemp(l.dir, ""); err != nil {
		return err
	}
	if err := errors.Join(unix.Flock(int(l.mark.Fd()), unix.LOCK_EX), writeFacts(l.mark, facts)); err != nil {
		return errors.Join(err, os.Remove(l.mark.Name()))
	}
	return os.Rename(l.mark.Name(), filepath.Join(l.dir, l.ownMark()))
}

func (l *ledger) ownMark() string { return openPrefix + filepath.Base(l.mark.Name()) }

// marks lists those of sessions that are open, or have crashed.
func (l *ledger) marks() (names []string) {
	entries, _ := os.ReadDir(l.dir) // there may be no ledger yet
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), openPrefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (l *ledger) abandoned(mark string) bool {
	file, err := os.Open(filepath.Join(l.dir, mark))
	if err != nil {
		return false
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

func (l *ledger) remove(mark string) error {
	if err := os.Remove(filepath.Join(l.dir, mark)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
