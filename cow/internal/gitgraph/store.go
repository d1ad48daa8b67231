// Package gitgraph owns the reading and making of git's objects, and the walks over them.
// Ids are in hex, of SHA-1 or of SHA-256. The format of packs is that of gitformat-pack(5).
//
// The readers of go-git know one hash, which is chosen when they are compiled, so they cannot serve here.
package gitgraph

import (
	"bufio"
	"compress/zlib"
	"errors"
	"io"
	"strings"
)

// maxObject is the size of the largest object that is read.
const maxObject = 64 << 20

// Why an object cannot be read.
var (
	ErrMissing = errors.New("a git object is missing")
	ErrDamaged = errors.New("a git object is damaged")
)

// Files is a directory of objects.
type Files interface {
	Has(name string) bool
	List(dir string) []string
	Open(name string) (*io.SectionReader, error)
}

// A Store finds objects in one directory. It is not safe for concurrent use.
type Store struct {
	files  Files
	idSize int
	packs  []*pack
	listed bool
}

// NewStore takes the size of an id in bytes.
func NewStore(files Files, idSize int) *Store { return &Store{files: files, idSize: idSize} }

// IsID reports whether text has the form of an id, and is not the zeros that stand for none.
func IsID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == "" && strings.Trim(text, "0") != ""
}

func looseName(id string) string { return id[:2] + "/" + id[2:] }

func (s *Store) allPacks() []*pack {
	if s.listed {
		return s.packs
	}
	s.listed = true
	for _, base := range s.files.List("pack") {
		stem, isIndex := strings.CutSuffix("pack/"+base, ".idx")
		if !isIndex {
			continue
		}
		if p, err := openPack(s.files, stem, s.idSize); err == nil { // git passes over a bad one too
			s.packs = append(s.packs, p)
		}
	}
	return s.packs
}

// Holders names the files that it takes to read an object: one if it is loose, two
// if it is packed, and none if it is missing.
func (s *Store) Holders(id string) []string {
	if !IsID(id) {
		return nil
	}
	for _, p := range s.allPacks() {
		if _, found := p.find(id); found {
			return []string{p.stem + ".pack", p.stem + ".idx"}
		}
	}
	if s.files.Has(looseName(id)) {
		return []string{looseName(id)}
	}
	return nil
}

// Has reports whether an object is there.
func (s *Store) Has(id string) bool { return s.Holders(id) != nil }

// Covers reports whether s has all the objects in a loose file or a pack of other. For a
// large pack it says no, which is quicker than to find out.
func (s *Store) Covers(other *Store, name string) bool {
	const mostChecked = 100_000
	if !strings.HasPrefix(name, "pack/") {
		return s.Has(strings.Replace(name, "/", "", 1))
	}
	stem, _, _ := strings.Cut(name, ".")
	for _, p := range other.allPacks() {
		if p.stem == stem {
			return p.count() <= mostChecked && p.all(s.Has)
		}
	}
	return false
}

type object struct {
	kind string
	data []byte
}

func (s *Store) read(id string, blobs bool) (object, error) {
	if !IsID(id) {
		return object{}, ErrMissing
	}
	for _, p := range s.allPacks() {
		if offset, found := p.find(id); found {
			return p.read(offset, 0, blobs)
		}
	}
	if !s.files.Has(looseName(id)) {
		return object{}, ErrMissing
	}
	file, err := s.files.Open(looseName(id))
	if err != nil {
		return object{}, err
	}
	return readLoose(file, blobs)
}

// readLoose leaves out the contents of a blob, unless blobs are asked for.
func readLoose(file io.Reader, blobs bool) (object, error) {
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return object{}, errors.Join(ErrDamaged, err)
	}
	r := bufio.NewReader(io.LimitReader(inflated, maxObject))
	header, err := r.ReadSlice(0)
	if err != nil {
		return object{}, errors.Join(ErrDamaged, err)
	}
	var o object
	o.kind, _, _ = strings.Cut(string(header), " ")
	if o.kind != kindBlob || blobs {
		o.data, err = io.ReadAll(r)
	}
	return o, err
}
