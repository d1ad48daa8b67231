package commands

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
)

// branched returns a mounted project, and its branch "try".
func branched(t *testing.T) (project, branch *harness.Workspace) {
	w := harness.New(t)
	w.Sh(`seq 30 >lines; echo old >old; mkdir src; echo a >src/a`)
	w.Mount()
	return w, w.Branch("try")
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%s", word, text)
		}
	}
}

func TestBranchIsComparedMergedAndTakenBack(t *testing.T) {
	w, b := branched(t)
	b.Sh(`sed -i s/^2$/two/ lines; rm old; echo new >new; echo b >>src/a`)
	w.Sh(`sed -i s/^29$/late/ lines`)
	before := w.Manifest()

	harness.Mentions(t, w.Run("branch", "diff", "try"), "+two", "-old", "+new")
	lacks(t, w.Run("branch", "diff", "try"), "late")
	lacks(t, w.Run("branch", "diff", "try", "--json"), "undone")
	harness.Mentions(t, w.Run("branch", "diff", "try", "--stat"), "4 files changed")
	harness.Mentions(t, b.Sh(`cd src; parallax branch diff try --stat a`), "src/a", "1 file changed")
	harness.Mentions(t, w.Run("branch", "merge", "try", "--dry-run"), "created   new", "deleted   old", "1 created, 1 deleted, 2 modified. Nothing was changed")
	w.Refuses(2, "no path comes after --", "branch", "merge", "try", "--")
	w.Refuses(2, "is empty", "branch", "merge", "")
	w.Refuses(1, "no such branch", "branch", "merge", "other")
	w.Refuses(2, "after branch comes one of: new, list", "branch", "try")
	w.Same("after a dry run", before, w.Manifest())

	said := b.Sh(`parallax branch merge try`)
	id := w.Newest().String()
	harness.Mentions(t, said, "Merged branch try", "parallax -C "+w.Dir+" undo "+id, "parallax branch drop try")
	w.Sh(`grep -q two lines; grep -q late lines; test -f new; test ! -e old`)
	harness.Mentions(t, w.Run("log", "-n", "1"), "parallax branch merge try", "1 created")
	harness.Mentions(t, w.Run("show", id), "(merge)", "new")
	harness.Mentions(t, w.Run("branch", "merge", "try"), "Nothing to do")
	harness.Mentions(t, w.Run("undo"), "Undid "+id)
	w.Same("after the undo", before.WithoutTimes(), w.Manifest().WithoutTimes())
}

func TestBranchMergesInPartAndReportsConflicts(t *testing.T) {
	w, b := branched(t)
	b.Sh(`sed -i 's/^2$/two/; s/^28$/branch/' lines; echo new >new`)
	w.Sh(`sed -i s/^28$/project/ lines`)
	before := w.Manifest()

	o := w.Refuses(3, "shows the project's side", "branch", "merge", "try")
	harness.Mentions(t, o.Stdout, "CONFLICT  lines")
	lacks(t, o.Stderr, "undo that", "later work")
	var outcome struct{ Conflicts []struct{ Path string } }
	w.Check(json.Unmarshal([]byte(w.Refuses(3, "", "branch", "merge", "try", "--json").Stdout), &outcome))
	if len(outcome.Conflicts) != 1 || outcome.Conflicts[0].Path != "lines" {
		t.Errorf("the conflicts are %v", outcome.Conflicts)
	}
	harness.Mentions(t, w.Sh(`echo q | parallax branch merge try -p`), "Nothing was chosen")
	w.Same("after conflicts", before, w.Manifest())

	said := w.Sh(`printf 'y\nn\nn\n' | parallax branch merge try -p`)
	harness.Mentions(t, said, "(1/2) Merge this hunk", "Merged part of branch try: 1 modified")
	lacks(t, said, "branch drop")
	w.Sh(`grep -q two lines; grep -q project lines; test ! -e new`)
	harness.Mentions(t, w.Run("branch", "merge", "try", "new"), "1 created")

	w.Refuses(3, "conflict markers are left", "branch", "merge", "try", "--merge")
	harness.Mentions(t, w.Read("lines"), "<<<<<<<", "project", "branch")
	w.Run("undo")
	w.Run("branch", "merge", "try", "--force")
	w.Holds("lines", b.Read("lines"))
}

func TestBranchIsDroppedRestoredAndErased(t *testing.T) {
	w, b := branched(t)
	b.Sh(`echo work >new`)
	w.Refuses(1, "exists already", "branch", "new", "try")
	harness.Mentions(t, w.Run("branch"), "try  mounted  made")
	harness.Mentions(t, w.Sh(`parallax __complete branch m; parallax __complete branch drop t; parallax __complete branch drop --e`), "merge\ntry\n--erase\n")

	harness.Mentions(t, w.Run("branch", "drop", "try"), "parallax branch restore try")
	o := w.Refuses(0, "1 dropped branch", "branch", "list")
	lacks(t, o.Stdout, "try")
	harness.Mentions(t, w.Run("branch", "list", "--all", "--json"), `"name":"try"`, `"dropped":`, `"mounted":false`)
	w.Refuses(1, "was dropped", "branch", "path", "try")
	w.Run("branch", "restore", "try")

	b.Write("stray", "mine")
	found := strings.Fields(w.Refuses(0, "no part of it", "branch", "path", "try").Stderr)
	stray := filepath.Join(found[len(found)-1], "stray")
	b.Follow()
	b.Holds("new", "work\n")
	b.Unmount()
	b.Write("second", "mine too")
	w.Refuses(0, "are left in", "branch", "drop", "try", "--erase")
	w.ShIn(w.Scratch, `test -s `+stray+`; test "$(ls -A `+b.Dir+`)" = second; test $(ls state/parallax/stores | wc -l) = 1`)
	w.Check(os.RemoveAll(b.Dir))

	clean := w.Branch("try")
	lacks(t, w.Refuses(0, "", "branch", "drop", "try", "--erase").Stderr, "are left")
	w.ShIn(w.Scratch, `test ! -e `+filepath.Dir(clean.Dir)+`; test $(ls state/parallax/stores | wc -l) = 1`)
}

func TestBranchIsKnownToTheOtherCommands(t *testing.T) {
	w, b := branched(t)
	harness.Mentions(t, w.Sh(`parallax list`), "(branch try of "+w.Dir+")")
	harness.Mentions(t, w.Run("status"), "branches    try")
	harness.Mentions(t, b.Run("status"), "branch      try of "+w.Dir)
	lacks(t, b.Run("status"), "baseline", "pass the mount")
	harness.Mentions(t, w.Run("check"), "branch try:\nThe store is sound")
	b.Sh(`cd src; parallax run --branch try -- test -f a`)

	for _, busy := range []*harness.Workspace{w, b} {
		busy.Sh(`if parallax unmount ` + w.Dir + ` 2>` + w.Outside("said") + `; then exit 1; fi; grep -q 'is in use' ` + w.Outside("said"))
		if !w.Mounted() || !b.Mounted() {
			t.Fatal("an unmount that was refused has ended a mount")
		}
	}
	harness.Mentions(t, w.ShIn(w.Scratch, `parallax unmount --all`), "unmounted "+b.Dir+"\nunmounted "+w.Dir)
	harness.Mentions(t, w.Run("audit", "--verify", "--json"), `"branches":[{"name":"try","result":{"ok":true`)
	harness.Mentions(t, w.Run("check"), "branch try:\nThe store is sound")

	log := filepath.Join(".openparallax", "audit.jsonl")
	whole := b.Read(log)
	b.Write(log, strings.Replace(whole, `"seq":1`, `"seq":7`, 1))
	w.Refuses(1, "branch try: the audit chain is broken", "audit", "--verify")
	b.Write(log, whole)

	b.Mount()
	w.Follow()
	b.Holds("src/a", "a\n")
}

func TestBranchComesBackAfterItsProject(t *testing.T) {
	w, b := branched(t)
	b.Signal(unix.SIGTERM)
	w.Signal(unix.SIGTERM)
	harness.Mentions(t, w.ShIn(w.Scratch, `parallax resume`), "mounted "+w.Dir+"\nmounted "+b.Dir)
	w.Follow()
	b.Follow()
	b.Holds("src/a", "a\n")

	b.Signal(unix.SIGTERM)
	w.Unmount()
	if said := w.ShIn(w.Scratch, `parallax resume`); said != "" || b.Mounted() {
		t.Fatalf("a branch came back without its project: %s", said)
	}

	b.Mount()
	w.Follow()
	w.Kill()
	w.Unmount()
	if b.Mounted() {
		t.Fatal("a branch has outlived the dead mount of its project")
	}
}

func TestBranchIsRevivedWithItsProject(t *testing.T) {
	w := harness.New(t)
	mountReviving(w)
	b := w.Branch("try")
	b.Write("new", "work")
	b.Kill()
	w.Kill()
	harness.Soon(func() bool { return strings.Count(w.ShIn(w.Scratch, `parallax list --json`), `"state":"mounted"`) == 2 })
	w.Follow()
	b.Follow()
	b.Holds("file", "old")
	b.Holds("new", "work")
}

func TestBranchFollowsTheSettingsOfItsProject(t *testing.T) {
	w, b := branched(t)
	b.Run("config", "set", "chronicle.durability", "strict")
	harness.Mentions(t, w.Run("status"), "durability  strict")
	harness.Mentions(t, b.Run("status"), "durability  strict")

	setPreset := func(name string) {
		w.Check(os.WriteFile(w.Outside("draft"), []byte("version: 1\npreset: "+name+"\n"), 0o644))
		w.Sh(`VISUAL="cp ` + w.Outside("draft") + `" parallax config edit --policy`)
	}
	setPreset("strict")
	harness.Mentions(t, b.Run("status"), "strict preset")

	w.Unmount()
	setPreset("permissive")
	b.Mount()
	w.Follow()
	harness.Mentions(t, b.Run("status"), "permissive preset")
}

func TestBranchOutlivesTheStateDirectory(t *testing.T) {
	w := harness.MountedWith(t, "echo old >kept")
	branch := w.Branch("fix")
	branch.Sh("echo work >new")
	branch.Unmount()
	w.Unmount()
	w.Check(os.RemoveAll(w.Outside("state")))
	w.Mount("--adopt")
	w.Run("branch", "merge", "fix")
	w.Holds("new", "work\n")

	w.Refuses(1, "mount --adopt", "branch", "path", "fix")
	branch.Mount("--adopt")
	branch.Holds("kept", "old\n")
}

func TestErasingADroppedBranchSparesItsLiveNamesake(t *testing.T) {
	w, b := branched(t)
	b.Unmount()
	w.Run("branch", "drop", "try")
	live := w.Branch("try")
	live.Write("new", "work")
	harness.Mentions(t, w.Run("branch", "drop", "try", "--erase"), "the dropped branch")
	live.Holds("new", "work")
	w.Refuses(1, "has that name", "branch", "restore", "try")
}

func TestABranchIsMergedOnlyIntoAMountedProject(t *testing.T) {
	w, b := branched(t)
	b.Write("new", "work")
	b.Unmount()
	w.Unmount()
	w.Refuses(1, "not mounted", "branch", "merge", "try")
	w.Mount()
	w.Run("branch", "merge", "try")
	w.Holds("new", "work")
}
