package upper

import (
	"errors"
	"os"
	"testing"
)

func TestAReadingNoticesAFileThatSlippedPastIt(t *testing.T) {
	dir := t.TempDir()
	top, err := os.Open(dir)
	if err := errors.Join(err, os.Mkdir(dir+"/a", 0o700), os.Mkdir(dir+"/b", 0o700), os.WriteFile(dir+"/b/file", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	defer top.Close()
	r := Tree{top}.Read()
	_, err = r.List("a")
	if err := errors.Join(err, r.Verify(), os.Rename(dir+"/b/file", dir+"/a/file")); err != nil {
		t.Fatal(err)
	}
	if entries, err := r.List("b"); len(entries) > 0 || err != nil {
		t.Fatal(entries, err)
	}
	if err := r.Verify(); !errors.Is(err, ErrBusy) {
		t.Errorf("it gives %v", err)
	}
}
