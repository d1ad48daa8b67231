// Package gitobjects owns the reading of file contents out of git's loose objects and packs.
// It knows them by numbers that its user gives them, and so needs no repository around them.
package gitobjects

import (
	"bufio"
	"crypto/sha1" //nolint:gosec // it is how git names objects
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// maxIndex is the size of the largest index that is loaded, which is of about two million objects.
const maxIndex = 64 << 20

// ErrDamaged reports an object that does not have the contents that it is named for.
var ErrDamaged = errors.New("the git object is damaged")

// An ID names contents.
type ID = plumbing.Hash

// An Object is contents, and the files that have them.
type Object struct {
	ID    ID
	File  uint64
	Index uint64 // of a pack, or 0 if the object is loose
}

// IDOf reads size bytes.
func IDOf(r io.Reader, size int64, buf []byte) (ID, error) {
	hash := sha1.New() //nolint:gosec // as above
	fmt.Fprintf(hash, "blob %d\x00", size)
	n, err := io.CopyBuffer(hash, io.LimitReader(r, size), buf)
	if err == nil && n < size {
		err = io.ErrUnexpectedEOF
	}
	return ID(hash.Sum(nil)), err
}

// A Reader keeps packs open until Close. It is not safe for concurrent use.
type Reader struct {
	open  func(file uint64) (*os.File, error)
	packs map[uint64]*packfile.Packfile

	loose  map[ID]uint64
	packed map[string]*Object // by the path of a pack, without its ending
}

// NewReader returns one that has been offered no file.
func NewReader(open func(file uint64) (*os.File, error)) *Reader {
	return &Reader{open: open, packs: map[uint64]*packfile.Packfile{}, loose: map[ID]uint64{}, packed: map[string]*Object{}}
}

// Offer lets Find search a file, which has this path below a directory of objects.
func (r *Reader) Offer(name string, file uint64) {
	dir, base := path.Split(name)
	if id, err := hex.DecodeString(path.Base(dir) + base); err == nil && len(id) == len(ID{}) {
		r.loose[ID(id)] = file
		return
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	if r.packed[stem] == nil {
		r.packed[stem] = &Object{}
	}
	switch path.Ext(name) {
	case ".pack":
		r.packed[stem].File = file
	case ".idx":
		r.packed[stem].Index = file
	}
}

// Empty reports whether Find has nowhere to look.
func (r *Reader) Empty() bool { return len(r.loose)+len(r.packed) == 0 }

// Find returns nil unless one of the offered files has the object.
func (r *Reader) Find(id ID) *Object {
	if file, found := r.loose[id]; found {
		return &Object{ID: id, File: file}
	}
	for stem, files := range r.packed {
		pack, err := r.pack(files)
		if err != nil { // it is incomplete, too large, or of SHA-256
			delete(r.packed, stem)
			continue
		}
		if has, _ := pack.Contains(id); has {
			return &Object{id, files.File, files.Index}
		}
	}
	return nil
}

func (r *Reader) pack(o *Object) (*packfile.Packfile, error) {
	if pack := r.packs[o.File]; pack != nil {
		return pack, nil
	}
	list, err := r.open(o.Index)
	if err != nil {
		return nil, err
	}
	defer list.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(io.LimitReader(list, maxIndex)).Decode(index); err != nil {
		return nil, err
	}
	file, err := r.open(o.File)
	if err != nil {
		return nil, err
	}
	r.packs[o.File] = packfile.NewPackfileWithCache(index, nil, unlockedFile{file}, cache.NewObjectLRU(16*cache.MiByte), 0)
	return r.packs[o.File], nil
}

// An unlockedFile has the two further methods that the library asks for, and never calls.
type unlockedFile struct{ *os.File }

func (unlockedFile) Lock() error   { return errors.ErrUnsupported }
func (unlockedFile) Unlock() error { return errors.ErrUnsupported }

// Read returns the size bytes of an object, once they have been seen to match its id.
func (r *Reader) Read(o *Object, size int64) ([]byte, error) {
	data := make([]byte, size)
	read := r.readPacked
	if o.Index == 0 {
		read = r.readLoose
	}
	if err := read(o, data); err != nil {
		return nil, errors.Join(ErrDamaged, err)
	}
	if plumbing.ComputeHash(plumbing.BlobObject, data) != o.ID {
		return nil, ErrDamaged
	}
	return data, nil
}

func (r *Reader) readLoose(o *Object, data []byte) error {
	file, err := r.open(o.File)
	if err != nil {
		return err
	}
	defer file.Close()
	object, err := objfile.NewReader(bufio.NewReader(file))
	if err != nil {
		return err
	}
	defer object.Close()
	if _, _, err := object.Header(); err != nil {
		return err
	}
	_, err = io.ReadFull(object, data)
	return err
}

func (r *Reader) readPacked(o *Object, data []byte) error {
	pack, err := r.pack(o)
	if err != nil {
		return err
	}
	object, err := pack.Get(o.ID)
	if err != nil {
		return err
	}
	contents, err := object.Reader()
	if err != nil {
		return err
	}
	defer contents.Close()
	_, err = io.ReadFull(contents, data)
	return err
}

// Close releases the packs.
func (r *Reader) Close() {
	for _, pack := range r.packs {
		_ = pack.Close() // it was only read
	}
}
