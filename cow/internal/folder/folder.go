// Package folder owns the directory that holds a store: its layout, its format, its lock, and
// what keeps git from seeing or removing it.
package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/reserve"
	"parallax/internal/atomicfile"
)

// Name is the store's name at the top of the workspace.
const Name = ".openparallax"

const (
	formatName    = "parallax-store"
	formatVersion = 2
)

// The layout of the folder, which docs/store.md describes.
const (
	Chronicle    = "chronicle"
	FormatFile   = Chronicle + "/format"
	FloorFile    = Chronicle + "/floor"
	JournalDir   = Chronicle + "/journal"
	BlobsDir     = Chronicle + "/blobs"
	HeldDir      = Chronicle + "/held"
	LimboDir     = Chronicle + "/limbo"
	RosterDir    = Chronicle + "/names"
	MountsFile   = Chronicle + "/mounts"
	BaselineFile = Chronicle + "/baseline"
	LinksDir     = Chronicle + "/links"
	CountsFile   = Chronicle + "/counts"
	BranchesFile = Chronicle + "/branches"
	OriginFile   = Chronicle + "/origin"

	spareDir  = Chronicle + "/spare"
	gitignore = ".gitignore"
)

// Errors of opening a folder.
var (
	ErrNoStore  = errors.New("there is no store")
	ErrForeign  = errors.New(Name + " is not a parallax store")
	ErrNoFormat = fmt.Errorf("%w: it has no %s", ErrForeign, FormatFile)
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
	// Root is the folder itself, and Workspace the directory above it.
	Root, Workspace *os.Root
	// Marred says that the format file can be read, and is not as it was written.
	Marred  bool
	Reserve *reserve.Reserve
	Monitor *Monitor

	dir     *os.File // Root again, to lock and to sync
	version int
}

// Open checks the store's format, and changes nothing.
func Open(workspace *os.Root) (*Folder, error) {
	f, err := enter(workspace)
	if err != nil {
		return nil, err
	}
	if err := f.readFormat(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Create makes an empty store, where Open found none, and locks it.
func Create(workspace *os.Root, id string) (*Folder, error) {
	if err := workspace.Mkdir(Name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	f, err := enter(workspace)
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

func enter(workspace *os.Root) (*Folder, error) {
	switch info, err := workspace.Lstat(Name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrNoStore
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%w: it is not a directory", ErrForeign)
	}
	root, err := workspace.OpenRoot(Name)
	if err != nil {
		return nil, err
	}
	dir, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	f := &Folder{Root: root, Workspace: workspace, Reserve: reserve.New(root, dir), dir: dir}
	f.Monitor = &Monitor{folder: f}
	return f, nil
}

func (f *Folder) readFormat() error {
	data, err := f.Root.ReadFile(FormatFile)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		// The format file is written last, so this may be a store that was never finished.
		if f.holdsOnly(".", gitignore, Chronicle) && f.holdsOnly(Chronicle, ".git", "*format?*") {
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
		return fmt.Errorf("%w: %s is not ours", ErrForeign, FormatFile)
	}
	usual, _ := json.Marshal(have) // it has just been read
	f.ID, f.version, f.Marred = have.ID, have.Version, string(data) != string(usual)+"\n"
	return nil
}

// holdsOnly reports whether each name in dir matches one of the patterns.
func (f *Folder) holdsOnly(dir string, patterns ...string) bool {
	entries, err := fs.ReadDir(f.Root.FS(), dir)
	for _, pattern := range patterns {
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
			matches, _ := path.Match(pattern, e.Name())
			return matches
		})
	}
	return (err == nil || errors.Is(err, fs.ErrNotExist)) && len(entries) == 0
}

// SetID gives the store a new identity.
func (f *Folder) SetID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("%q is not a store id", id)
	}
	data, err := json.Marshal(format{formatName, formatVersion, id})
	if err == nil {
		err = f.Replace(FormatFile, append(data, '\n'))
	}
	if err == nil {
		f.Marred, f.version = false, formatVersion
	}
	if err == nil && id != f.ID { // others read it meanwhile
		f.ID = id
	}
	return err
}

// Upgrade comes before anything is written that an earlier release would misread, or erase.
func (f *Folder) Upgrade() error {
	if f.version == formatVersion {
		return nil
	}
	marred := f.Marred // which is for a check to report
	err := f.SetID(f.ID)
	f.Marred = marred
	return err
}

// Replace gives a file of the chronicle new contents, which a power cut leaves whole or not at all.
func (f *Folder) Replace(name string, data []byte) error {
	dir, err := f.Root.OpenRoot(path.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := atomicfile.Write(dir, path.Base(name), data); err != nil {
		return err
	}
	return atomicfile.SyncDir(dir)
}

// SyncAll also makes the removal of files last.
func (f *Folder) SyncAll() error { return unix.Syncfs(int(f.dir.Fd())) }

// Lock makes this process the store's only writer, until Close or its death.
func (f *Folder) Lock() error {
	err := unix.Flock(int(f.dir.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// Close releases the folder and its lock.
func (f *Folder) Close() error { return errors.Join(f.Root.Close(), f.dir.Close()) }

// Link is a path that leads to the folder, even while the workspace is covered by a mount.
func (f *Folder) Link() string { return fmt.Sprintf("/proc/self/fd/%d", f.dir.Fd()) }

// Scratch returns a new file in the store, which vanishes when it is closed.
func (f *Folder) Scratch() (*os.File, error) {
	return os.OpenFile(path.Join(f.Link(), LimboDir), os.O_RDWR|unix.O_TMPFILE, 0o600)
}

// Arrived returns when the store was made here, or copied here: the ctime of a file that
// is written once.
func (f *Folder) Arrived() int64 {
	info, err := f.Root.Lstat(Chronicle + "/.git/HEAD")
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Ctim.Nano()
}

// MakeRoom gives up the store's reserve if the disk is full, so that the files beside
// the history can be written. The folder must be locked.
func (f *Folder) MakeRoom() { f.Reserve.ReleaseIfFull() }

// MakeRoomForGC is MakeRoom with the last of the reserve. It needs no lock, as it comes
// before the store is opened, which itself takes room.
func (f *Folder) MakeRoomForGC() { f.Reserve.ReleaseForGC() }
