package harness

import (
	"math/rand/v2"
	"os"
	"testing"

	"parallax/cmd/internal/e2e/opgen"
)

// Sizes in bytes. Block is the unit in which pre-images are saved.
const (
	KiB   = 1 << 10
	MiB   = 1 << 20
	GiB   = 1 << 30
	Block = 4 * KiB
)

// Noise defines the shell function "noise FILE KIB", which writes bytes that do not compress.
const Noise = `noise() { head -c "$2"K /dev/urandom > "$1"; }
`

// NodeProject makes the evidence that node_modules is regenerable.
const NodeProject = `git init -q; echo node_modules > .gitignore; echo {} > package.json
`

// Repository is a script that makes one with a commit, an edit, an untracked file and a secret.
const Repository = `
	git init -q
	mkdir src
	echo 'package main' > src/main.go
	echo '# Project' > README.md
	echo .env > .gitignore
	git add .
	git commit -qm first
	echo edited >> README.md
	echo untracked > notes.txt
	(umask 077; echo TOKEN=dummy > .env)
`

// OneCommit is a script that commits the files a and b to a new repository.
const OneCommit = "git init -q; seq 5 > a; seq 6 > b; git add .; git commit -qm first"

// MountedWith returns a mounted project that a script has filled beforehand.
func MountedWith(t *testing.T, script string) *Workspace {
	t.Helper()
	w := New(t)
	w.Sh(script)
	w.Mount()
	return w
}

// MountInWork mounts a project with a file as work/p.
func MountInWork(w *Workspace) {
	w.MoveTo("project", "work/p")
	w.Write("file", "old")
	w.Mount()
}

// MoveAndReplace moves a project to work.old/p, and mounts another where it was.
func MoveAndReplace(w *Workspace) (successor *Workspace) {
	w.MoveTo("work", "work.old")
	successor = w.Another("work/p")
	successor.Write("file", "new")
	successor.Mount()
	return successor
}

// MountedAndNot runs a test twice. It calls maybeUnmount once its changes are made,
// and in the second run that unmounts.
func MountedAndNot(t *testing.T, test func(t *testing.T, w *Workspace, maybeUnmount func())) {
	t.Run("mounted", func(t *testing.T) { test(t, New(t), func() {}) })
	t.Run("unmounted", func(t *testing.T) {
		w := New(t)
		test(t, w, w.Unmount)
	})
}

// WriteSparse makes a sparse file with size random bytes at each offset, and
// returns those bytes.
func WriteSparse(w *Workspace, name string, length int64, size int, offsets ...int64) []byte {
	extent := opgen.Bytes(rand.New(rand.NewPCG(1, 2)), size)
	file, err := os.Create(w.Path(name))
	w.Check(err)
	defer file.Close()
	w.Check(file.Truncate(length))
	for _, off := range offsets {
		_, err := file.WriteAt(extent, off)
		w.Check(err)
	}
	return extent
}
