package history

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/worker"
)

func TestTheStoreCannotBeReachedThroughTheMount(t *testing.T) {
	const store = manifest.Store
	w := harness.New(t)
	w.Sh(`mkdir dir; echo text > file`)
	w.Mount()
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()

	for _, op := range []worker.Op{
		{Kind: worker.Stat, Path: store},
		{Kind: worker.List, Path: store},
		{Kind: worker.List, Path: "dir/../" + store + "/chronicle"},
		{Kind: worker.Read, Path: store + "/audit.jsonl"},
		{Kind: worker.Truncate, Path: store + "/audit.jsonl"},
		{Kind: worker.Open, Path: store, Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o644},
		{Kind: worker.Open, Path: store + "/config.yaml", Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o644},
		{Kind: worker.Mkdir, Path: store, Mode: 0o755},
		{Kind: worker.Mknod, Path: store, Mode: unix.S_IFIFO | 0o644},
		{Kind: worker.Symlink, Path: store, To: "dir"},
		{Kind: worker.Link, Path: "file", To: store},
		{Kind: worker.Link, Path: store + "/audit.jsonl", To: "audit"},
		{Kind: worker.Rename, Path: "file", To: store},
		{Kind: worker.Rename, Path: "dir", To: store},
		{Kind: worker.Rename, Path: "dir", To: store, Flags: unix.RENAME_NOREPLACE},
		{Kind: worker.Rename, Path: "dir", To: store, Flags: unix.RENAME_EXCHANGE},
		{Kind: worker.Rename, Path: store, To: "taken"},
		{Kind: worker.Chmod, Path: store, Mode: 0o777},
		{Kind: worker.Unlink, Path: store},
		{Kind: worker.Rmdir, Path: store},
	} {
		if result := p.Do(op); result.Errno == 0 || slices.Contains(faults, result.Errno) {
			t.Errorf("%v: %v, want a refusal", op, result)
		}
	}
	if names := p.Must(worker.Op{Kind: worker.List, Path: "."}); names != "dir/file" {
		t.Errorf("the top lists %q", names)
	}
	w.Expect("after the refusals", before)

	w.Sh(`find . -mindepth 1 -delete`)
	w.RoundTrip(mark, before)
}

func TestTheStoresNameIsOrdinaryBelowTheTop(t *testing.T) {
	w := harness.New(t)
	w.Mount()
	w.Write("dir/"+manifest.Store+"/file", "text")
	before, mark := w.Manifest(), w.Mark()
	if _, ok := before.Find("dir/" + manifest.Store + "/file"); !ok {
		t.Fatalf("the tree lists only %v", before)
	}
	w.Sh(`rm -r dir`)
	w.RoundTrip(mark, before)
}

func TestGitNeitherShowsNorCleansTheStore(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Repository)
	useStrictDurability(w)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm notes.txt .env; echo oops > README.md`)
	w.Unmount()
	log := w.Log(0)
	audit, config := w.Read(manifest.Store+"/audit.jsonl"), w.Read(manifest.Store+"/config.yaml")

	expectHidden := func(when string) {
		t.Helper()
		// With an index of its own, git changes nothing while parallax is not watching.
		if out := w.Sh(`cp .git/index ../index; export GIT_INDEX_FILE="$PWD/../index"
			git status --porcelain --untracked-files=all; git add --all --dry-run`); strings.Contains(out, manifest.Store) {
			t.Errorf("%s, git shows the store:\n%s", when, out)
		}
	}
	expectHidden("before the clean")
	w.Sh(`git clean -qfdx`)
	_, err := os.Stat(w.Path(manifest.Store + "/chronicle"))
	w.Check(err)

	// The next command puts back the files that lay beside chronicle/.
	w.Verify()
	expectHidden("after the clean")
	w.Holds(manifest.Store+"/config.yaml", config)
	if !strings.HasPrefix(w.Read(manifest.Store+"/audit.jsonl"), audit) {
		t.Error("the audit log has lost entries")
	}
	if got := w.Log(0); !slices.Equal(got, log) {
		t.Errorf("log is %+v, want %+v", got, log)
	}
	w.Mount()
	w.RoundTrip(mark, before)
}
