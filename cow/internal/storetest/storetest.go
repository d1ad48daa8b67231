// Package storetest gives tests a store on a scratch directory, with no mount, and a
// short way to spell changes and trees.
package storetest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow"
)

// A Store is closed when its test ends.
type Store struct {
	*cow.Store
	t   *testing.T
	dir string
}

// New starts with a tree that history has not seen, spelled as Tree gives it.
func New(t *testing.T, tree string) *Store {
	t.Helper()
	s := &Store{t: t, dir: t.TempDir()}
	for word := range strings.FieldsSeq(tree) {
		name, contents, isFile := strings.Cut(word, "=")
		s.Must(os.MkdirAll(filepath.Join(s.dir, path.Dir(name)), 0o755))
		if isFile {
			s.Must(os.WriteFile(filepath.Join(s.dir, name), lines(contents), 0o644))
		}
	}
	root, err := os.OpenRoot(s.dir)
	s.Must(err)
	folder, err := cow.CreateFolder(root, "test")
	s.Must(err)
	s.Store, _, err = cow.Open(folder, cow.Options{
		Report: func([]cow.Snapshot) error { return nil }, Erasing: func(cow.Erasure) error { return nil },
	})
	s.Must(err)
	t.Cleanup(func() {
		s.Must(s.Close())
		s.Must(folder.Close())
		s.Must(root.Close())
	})
	return s
}

// Must ends the test at an error.
func (s *Store) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Path is where a file of the workspace lies.
func (s *Store) Path(name string) string { return filepath.Join(s.dir, name) }

func lines(contents string) []byte { return []byte(strings.ReplaceAll(contents, ",", "\n")) }

// Tree spells the workspace, as in "a=text dir/ dir/b=two,lines". A comma stands for a newline.
func (s *Store) Tree() string {
	s.t.Helper()
	var words []string
	s.Must(fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case name == cow.FolderName:
			return fs.SkipDir
		case entry.IsDir():
			words = append(words, name+"/")
		default:
			var data []byte
			data, err = os.ReadFile(s.Path(name))
			words = append(words, name+"="+strings.ReplaceAll(string(data), "\n", ","))
		}
		return err
	}))
	return strings.Join(words, " ")
}

// Run makes one snapshot of each script, and returns the id of the last. A script is changes with
// "; " between them: write PATH TEXT, rm PATH, mv FROM TO, ln FROM TO, mkdir PATH and chmod PATH MODE.
// It may start with the name of its session and ": ".
func (s *Store) Run(scripts ...string) uint64 {
	s.t.Helper()
	for _, script := range scripts {
		cause := &cow.Cause{Key: script, Command: script}
		if session, rest, named := strings.Cut(script, ": "); named {
			cause.Session, script = session, rest
		}
		_, err := s.Begin(cause)
		s.Must(err)
		for change := range strings.SplitSeq(script, "; ") {
			words := append(strings.Fields(change), "")
			s.Must(s.change(cause, words[0], words[1], words[2]))
		}
		s.Must(s.End(cause))
	}
	return s.Index.LastID()
}

func (s *Store) change(cause *cow.Cause, verb, at, argument string) error {
	var found []*cow.Inode
	defer func() {
		for _, n := range found {
			s.Files.Release(n, 1)
		}
	}()
	// find returns a nil inode for a name that is free.
	find := func(at string) (name cow.Name, n *cow.Inode) {
		n = s.Files.Root()
		for base := range strings.SplitSeq(at, "/") {
			name = cow.Name{Dir: n, Base: base}
			var err error
			n, err = s.Files.Lookup(name, new(unix.Stat_t))
			if err == nil {
				found = append(found, n)
			}
		}
		return name, n
	}
	name, n := find(at)
	var other cow.Name
	if verb == "mv" || verb == "ln" {
		other, _ = find(argument)
	}
	return s.Change(cause, func(tx *cow.Tx) error {
		switch verb {
		case "write":
			return write(tx, name, n, lines(argument))
		case "rm":
			return tx.Remove(name, n.IsDir())
		case "mv":
			return tx.Rename(name, other, 0)
		case "ln":
			found = append(found, n)
			return tx.Link(n, other)
		case "mkdir":
			return create(tx, name, unix.S_IFDIR|0o755, nil)
		case "chmod":
			mode, err := strconv.ParseUint(argument, 8, 32)
			if err != nil {
				return err
			}
			return tx.Chmod(n, uint32(mode))
		}
		return fmt.Errorf("there is no change called %q", verb)
	})
}

func create(tx *cow.Tx, name cow.Name, mode uint32, data []byte) error {
	n, err := tx.Make(name, cow.Spec{Mode: mode}, new(unix.Stat_t))
	if err != nil {
		return err
	}
	defer tx.Release(n)
	if len(data) > 0 {
		_, err = tx.Write(n, data, 0)
	}
	return err
}

func write(tx *cow.Tx, name cow.Name, n *cow.Inode, data []byte) error {
	if n == nil {
		return create(tx, name, unix.S_IFREG|0o644, data)
	}
	if err := tx.Truncate(n, 0); err != nil {
		return err
	}
	_, err := tx.Write(n, data, 0)
	return err
}
