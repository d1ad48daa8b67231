package cow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

// FolderName is the store's name at the top of the workspace.
const FolderName = ".openparallax"

const (
	formatName    = "parallax-store"
	formatVersion = 1

	chronicle  = "chronicle"
	formatFile = chronicle + "/format"
	spareDir   = chronicle + "/spare"
	gitignore  = ".gitignore"
)

// Errors of opening a folder.
var (
	ErrNoStore  = errors.New("there is no store")
	ErrForeign  = errors.New(FolderName + " is not a parallax store")
	ErrNoFormat = fmt.Errorf("%w: it has no %s", ErrForeign, formatFile)
	ErrNewer    = errors.New("the store was written by a newer parallax")
	ErrLocked   = errors.New("another parallax process is using the store")
)

type format struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	ID      string `json:"id"`
}

var validID = regexp.MustCompile(`^[0-9a-z]{1,64}$`)

// A Folder is the directory that holds a store, next to the files of other packages.
type Folder struct {
	// ID tells stores apart. It is a short string of lower-case letters and digits.
	ID string
	// Root is the folder itself.
	Root *os.Root

	workspace *os.Root
	lock      *os.File
	reserve   reserve
	marred    bool // the format file can be read, and is not as it was written
}

// OpenFolder checks the store's format, and changes nothing.
func OpenFolder(workspace *os.Root) (*Folder, error) {
	f, err := enterFolder(workspace)
	if err != nil {
		return nil, err
	}
	if err := f.readFormat(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// CreateFolder makes an empty store, where OpenFolder found none, and locks it.
func CreateFolder(workspace *os.Root, id string) (*Folder, error) {
	if err := workspace.Mkdir(FolderName, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	f, err := enterFolder(workspace)
	if err != nil {
		return nil, err
	}
	if err := f.create(id); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) create(id string) error {
	if err := f.Lock(); err != nil {
		return err
	}
	if err := f.readFormat(); !errors.Is(err, ErrNoStore) {
		return err // another process was quicker
	}
	if err := f.hideFromGit(); err != nil {
		return err
	}
	return f.SetID(id)
}

func enterFolder(workspace *os.Root) (*Folder, error) {
	switch info, err := workspace.Lstat(FolderName); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrNoStore
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%w: it is not a directory", ErrForeign)
	}
	root, err := workspace.OpenRoot(FolderName)
	if err != nil {
		return nil, err
	}
	f := &Folder{Root: root, workspace: workspace}
	f.reserve.folder = f
	return f, nil
}

func (f *Folder) readFormat() error {
	data, err := f.Root.ReadFile(formatFile)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		// The format file is written last, so this may be a store that was never finished.
		if f.holdsOnly(".", gitignore, chronicle) && f.holdsOnly(chronicle, ".git", "format.new") {
			return ErrNoStore
		}
		return ErrNoFormat
	} else if err != nil {
		return err
	}
	var have format
	switch err := json.Unmarshal(data, &have); {
	case err == nil && have.Format == formatName && have.Version > formatVersion:
		return fmt.Errorf("%w: its format is version %d, and this one reads %d", ErrNewer, have.Version, formatVersion)
	case err != nil || have.Format != formatName || have.Version < 1 || !validID.MatchString(have.ID):
		return fmt.Errorf("%w: %s is not ours", ErrForeign, formatFile)
	}
	usual, _ := json.Marshal(have) // it has just been read
	f.ID, f.marred = have.ID, string(data) != string(usual)+"\n"
	return nil
}

func (f *Folder) holdsOnly(dir string, names ...string) bool {
	entries, err := fs.ReadDir(f.Root.FS(), dir)
	return (err == nil || errors.Is(err, fs.ErrNotExist)) &&
		!slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(names, e.Name()) })
}

// SetID gives the store a new identity.
func (f *Folder) SetID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("%q is not a store id", id)
	}
	data, err := json.Marshal(format{formatName, formatVersion, id})
	if err == nil {
		err = f.replace(formatFile, data)
	}
	f.marred = f.marred && err != nil
	if err == nil && id != f.ID { // others read it meanwhile
		f.ID = id
	}
	return err
}

// replace gives a file of the chronicle one new line, which a power cut leaves whole or not at all.
func (f *Folder) replace(name string, line []byte) error {
	if err := f.Root.WriteFile(name+".new", append(line, '\n'), 0o600); err != nil {
		return err
	}
	if err := f.sync(name + ".new"); err != nil {
		return err
	}
	if err := f.Root.Rename(name+".new", name); err != nil {
		return err
	}
	return f.sync(chronicle)
}

// syncAll also makes the removal of files last.
func (f *Folder) syncAll() error { return unix.Syncfs(int(f.lock.Fd())) }

func (f *Folder) sync(name string) error {
	file, err := f.Root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Lock makes this process the store's only writer, until Close or its death.
func (f *Folder) Lock() error {
	if f.lock != nil {
		return nil
	}
	dir, err := f.Root.Open(".")
	if err != nil {
		return err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ErrLocked
		}
		return errors.Join(err, dir.Close())
	}
	f.lock = dir
	return nil
}

// Close releases the folder and its lock.
func (f *Folder) Close() error {
	err := f.Root.Close()
	if f.lock != nil {
		err = errors.Join(err, f.lock.Close())
	}
	return err
}

// hideFromGit has git ignore the folder, and take chronicle for a repository of
// its own, which is what git clean spares.
func (f *Folder) hideFromGit() error {
	if err := f.writeIfMissing(gitignore, "*\n"); err != nil {
		return err
	}
	for _, dir := range []string{"objects", "refs"} {
		if err := f.Root.MkdirAll(path.Join(chronicle, ".git", dir), 0o700); err != nil {
			return err
		}
	}
	return f.writeIfMissing(path.Join(chronicle, ".git", "HEAD"), "ref: refs/heads/main\n")
}

func (f *Folder) writeIfMissing(name, text string) error {
	if info, err := f.Root.Lstat(name); err == nil && info.Size() > 0 {
		return nil
	}
	return f.Root.WriteFile(name, []byte(text), 0o600)
}

// Swept reports whether git clean has taken the files beside chronicle.
func (f *Folder) Swept() bool {
	_, err := f.Root.Lstat(gitignore)
	return errors.Is(err, fs.ErrNotExist)
}

// PutBack restores those of the named files that are missing from their spare
// links, and returns their names.
func (f *Folder) PutBack(names ...string) (restored []string, err error) {
	for _, name := range names {
		err := f.Root.Link(path.Join(spareDir, name), name)
		if err == nil {
			restored = append(restored, name)
		} else if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return restored, err
		}
	}
	return restored, f.hideFromGit()
}

// KeepSpare keeps a second link to a file of the folder, where git clean does
// not reach. If the file was replaced, the one before it is kept as well.
func (f *Folder) KeepSpare(name string) error {
	spare := path.Join(spareDir, name)
	info, err := f.Root.Lstat(name)
	if err != nil {
		return err
	}
	if old, err := f.Root.Lstat(spare); err == nil {
		if os.SameFile(info, old) {
			return nil
		}
		if err := f.Root.Rename(spare, spare+".before"); err != nil {
			return err
		}
	}
	if err := f.Root.MkdirAll(spareDir, 0o700); err != nil {
		return err
	}
	return f.Root.Link(name, spare)
}
