package blobs

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// storeAndFile returns an empty store, and a file of so many random bytes with its contents.
func storeAndFile(t *testing.T, size int) (*Store, *tree.File, []byte) {
	t.Helper()
	contents, path := make([]byte, size), filepath.Join(t.TempDir(), "file")
	_, _ = rand.NewChaCha8([32]byte{}).Read(contents)
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	dir, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	store, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store, &tree.File{FD: int(file.Fd())}, contents
}

func TestThePiecesOfAStretchAddUpToIt(t *testing.T) {
	const start = 4096
	store, file, contents := storeAndFile(t, start+MaxSize)
	for _, size := range []int64{1, minParallel - 1, minParallel, PieceSize, PieceSize + 1, MaxSize - 1, MaxSize} {
		pieces, err := store.Put(file, spans.Span{Start: start, End: start + size})
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		for _, piece := range pieces {
			held, err := store.Get(piece.Ref, piece.Len())
			if err != nil || piece.Start != int64(start+len(got)) {
				t.Fatalf("of %d bytes, the piece after %d is %v: %v", size, len(got), piece.Span, err)
			}
			got = append(got, held...)
		}
		if !bytes.Equal(got, contents[start:start+size]) {
			t.Errorf("%d bytes came back as %d others", size, len(got))
		}
	}
}

func TestAStretchThatCannotBeReadWholeGivesNoPieces(t *testing.T) {
	store, file, _ := storeAndFile(t, 2*PieceSize+1)
	if pieces, err := store.Put(file, spans.Span{End: MaxSize}); err == nil || pieces != nil {
		t.Errorf("got %d pieces, and the error %v", len(pieces), err)
	}
}
