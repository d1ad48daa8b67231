package gitobjects

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// versions are so alike that a pack keeps some as deltas.
var versions = []string{lines(400), lines(401), lines(402)}

func lines(count int) (text string) {
	for i := range count {
		text += fmt.Sprintln("line", i*i)
	}
	return text
}

// objectFiles commits the versions, and lists the files that git then has for them.
func objectFiles(t *testing.T, packed bool) []string {
	dir := t.TempDir()
	git := func(args ...string) {
		cmd := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "maintenance.auto=false"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %q: %v: %s", args, err, out)
		}
	}
	git("init")
	for _, text := range versions {
		must(t, os.WriteFile(filepath.Join(dir, "file"), []byte(text), 0o600))
		git("add", "file")
		git("commit", "-m", "work")
	}
	if packed {
		git("repack", "-ad")
	}
	files, err := filepath.Glob(filepath.Join(dir, ".git/objects/*/*"))
	must(t, err)
	return files
}

func readerOf(t *testing.T, files []string) *Reader {
	r := NewReader(func(file uint64) (*os.File, error) {
		if file == 0 {
			return nil, os.ErrNotExist
		}
		return os.Open(files[file-1])
	})
	t.Cleanup(r.Close)
	for i, name := range files {
		r.Offer(name, uint64(i+1))
	}
	return r
}

func idOf(t *testing.T, text string) ID {
	id, err := IDOf(strings.NewReader(text), int64(len(text)), nil)
	must(t, err)
	return id
}

func TestContentsComeBackFromLooseAndPackedObjects(t *testing.T) {
	for _, packed := range []bool{false, true} {
		r := readerOf(t, objectFiles(t, packed))
		for i, text := range versions {
			o := r.Find(idOf(t, text))
			if o == nil || (o.Index != 0) != packed {
				t.Fatalf("packed %t: version %d is found as %+v", packed, i, o)
			}
			if got, err := r.Read(o, int64(len(text))); err != nil || string(got) != text {
				t.Errorf("packed %t: version %d reads as %d bytes (%v)", packed, i, len(got), err)
			}
			if _, err := r.Read(o, int64(len(text))-1); !errors.Is(err, ErrDamaged) {
				t.Errorf("packed %t: a part of version %d passes for all (%v)", packed, i, err)
			}
		}
		if o := r.Find(idOf(t, "never committed")); o != nil {
			t.Errorf("packed %t: unknown contents are found as %+v", packed, o)
		}
	}
}

func TestADamagedFileGivesNoWrongBytes(t *testing.T) {
	for _, packed := range []bool{false, true} {
		files, text := objectFiles(t, packed), versions[0]
		o := readerOf(t, files).Find(idOf(t, text))
		for _, number := range []uint64{o.File, cmp.Or(o.Index, o.File)} {
			refused := 0
			eachDamage(t, files[number-1], func() {
				r := readerOf(t, files)
				defer r.Close()
				if got, err := r.Read(o, int64(len(text))); errors.Is(err, ErrDamaged) {
					refused++
				} else if err != nil || string(got) != text {
					t.Fatalf("with damage in %s, the object reads as %d other bytes (%v)", files[number-1], len(got), err)
				}
			})
			if refused == 0 {
				t.Errorf("no damage to %s has shown", files[number-1])
			}
		}
	}
}

// eachDamage flips a bit in some bytes of a file in turn, and calls try meanwhile.
func eachDamage(t *testing.T, name string, try func()) {
	must(t, os.Chmod(name, 0o600))
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	sound, err := io.ReadAll(file)
	must(t, err)
	for i := 0; i < len(sound); i += 1 + i/64 {
		_, err := file.WriteAt([]byte{sound[i] ^ 1<<(i%8)}, int64(i))
		must(t, err)
		try()
		_, err = file.WriteAt(sound[i:i+1], int64(i))
		must(t, err)
	}
}

func TestAPackWithoutItsIndexIsPassedOver(t *testing.T) {
	var packs []string
	for _, name := range objectFiles(t, true) {
		if filepath.Ext(name) == ".pack" {
			packs = append(packs, name)
		}
	}
	if o := readerOf(t, packs).Find(idOf(t, versions[0])); len(packs) != 1 || o != nil {
		t.Errorf("in %q, the object is found as %+v", packs, o)
	}
}

func TestAFileThatIsShorterThanItWasHasNoID(t *testing.T) {
	if _, err := IDOf(strings.NewReader("abc"), 4, nil); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
