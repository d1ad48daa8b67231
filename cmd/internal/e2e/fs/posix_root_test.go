//go:build root

package fs

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

// Groups that are nobody's primary one. Subjects belong to staff.
const (
	staff  = 3000
	guests = 3001
)

const (
	posixContents = "contents"
	noDevice      = 60<<8 | 1 // a major number that is reserved for local use
)

var (
	ownerInGroup    = identity{"the owner", alice, []int{alice, staff, guests}}
	ownerOutOfGroup = identity{"the owner, out of the group", alice, []int{alice, guests}}
	groupMember     = identity{"a member of the group", bob, []int{bob, guests, staff}}
	stranger        = identity{"a stranger", bob, []int{bob}}
)

// A posixCase is one call, in a directory of its own.
type posixCase struct {
	posixCall
	caller       identity
	dir, subject uint32 // their modes
	links        int
}

func (c posixCase) String() string {
	return fmt.Sprintf("%s, by %s, on %#o with %d links in a directory of %#o", c.name, c.caller.name, c.subject, c.links, c.dir)
}

func posixCases(callers ...identity) (cases []posixCase) {
	add := func(calls []posixCall, dir uint32, links int, subjects ...uint32) {
		for _, subject := range subjects {
			for _, caller := range callers {
				for _, call := range calls {
					cases = append(cases, posixCase{call, caller, dir, subject, links})
				}
			}
		}
	}
	const file, dir, link = unix.S_IFREG, unix.S_IFDIR, unix.S_IFLNK | 0o777
	add(inodeCalls(), 0o777, 1, file|0o640, file|0o266, file|0o6777, file|0o2666, file|0o4666, dir|0o7775, unix.S_IFIFO|0o6575, link)
	add(nameCalls(), 0o777, 2, file|0o644)
	add(nameCalls(), 0o777, 1, dir|0o555, unix.S_IFSOCK|0o644, unix.S_IFBLK|0o600, link)
	for _, mode := range []uint32{0o1777, 0o575} {
		add(nameCalls(), mode, 1, file|0o644, dir|0o777)
	}
	for _, mode := range []uint32{0o777, 0o2777, 0o575} {
		add(makingCalls("new"), mode, 1, file|0o644)
	}
	callers = callers[:1]
	add(pathCalls(), 0o777, 1, file|0o644)
	return cases
}

// prepare makes the directory of the case. All in it is alice's, and was last used long ago.
func (c posixCase) prepare(dir string) error {
	subject := filepath.Join(dir, "subject")
	err := errors.Join(os.MkdirAll(dir+"/full", 0), os.Mkdir(dir+"/empty", 0),
		os.WriteFile(dir+"/other", []byte("other"), 0), os.WriteFile(dir+"/full/file", nil, 0))
	switch c.subject & unix.S_IFMT {
	case unix.S_IFREG:
		err = errors.Join(err, os.WriteFile(subject, []byte(posixContents), 0))
	case unix.S_IFDIR:
		err = errors.Join(err, os.Mkdir(subject, 0))
	case unix.S_IFLNK:
		err = errors.Join(err, os.Symlink("other", subject))
	default:
		err = errors.Join(err, unix.Mknod(subject, c.subject, noDevice))
	}
	if c.links > 1 {
		err = errors.Join(err, os.Link(subject, dir+"/hardlink"))
	}
	longAgo := []unix.Timespec{{Sec: 1e9}, {Sec: 1e9}}
	for name, mode := range map[string]uint32{".": c.dir, "subject": c.subject, "other": 0o666, "empty": 0o777, "full": 0o777, "full/file": 0o666} {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.Lchown(path, alice, staff), unix.UtimesNanoAt(unix.AT_FDCWD, path, longAgo, unix.AT_SYMLINK_NOFOLLOW))
		if mode&unix.S_IFMT != unix.S_IFLNK {
			err = errors.Join(err, unix.Chmod(path, mode&0o7777))
		}
	}
	return err
}

// observe makes the call, and returns what came of it, by aspect. The kernel has the old
// attributes cached, and descriptors follow the inodes wherever their names go.
func (c posixCase) observe(w *harness.Workspace, dir string, observer identity) map[string]string {
	w.Check(unix.Chdir(dir))
	held, before := map[string]int{}, map[string]*unix.Stat_t{}
	for _, name := range []string{".", "subject", "other", "empty", "full"} {
		fd, err := unix.Open(name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		w.Check(err)
		defer unix.Close(fd)
		held[name], before[name] = fd, new(unix.Stat_t)
		w.Check(unix.Fstat(fd, before[name]))
	}
	c.caller.assume(w)
	facts := map[string]string{"error": fmt.Sprint(c.do())}
	observer.assume(w)

	var st unix.Stat_t
	for name, fd := range held {
		w.Check(unix.Fstat(fd, &st))
		describeInode(facts, name, before[name], &st)
	}
	if unix.Lstat("new", &st) == nil && !slices.ContainsFunc(slices.Collect(maps.Values(before)), func(old *unix.Stat_t) bool { return old.Ino == st.Ino }) {
		describeInode(facts, "new", new(unix.Stat_t), &st)
	}
	entries, err := os.ReadDir(".")
	facts["listing"] = fmt.Sprint(entries, err)
	w.Check(unix.Chdir("/"))
	return facts
}

func describeInode(facts map[string]string, name string, old, st *unix.Stat_t) {
	facts[name+" mode"] = fmt.Sprintf("%#o", st.Mode)
	facts[name+" owner"] = fmt.Sprint(st.Uid, ":", st.Gid)
	facts[name+" links"] = fmt.Sprint(st.Nlink)
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		facts[name+" size"] = fmt.Sprint(st.Size, " on device ", st.Rdev)
	}
	for which, t := range map[string][2]unix.Timespec{" atime": {old.Atim, st.Atim}, " mtime": {old.Mtim, st.Mtim}, " ctime": {old.Ctim, st.Ctim}} {
		switch {
		case t[0] == t[1]:
			facts[name+which] = "kept"
		case time.Since(time.Unix(t[1].Unix())).Abs() < 24*time.Hour:
			facts[name+which] = "now"
		default:
			facts[name+which] = fmt.Sprint(t[1])
		}
	}
}

// mayDiffer is the list in docs/troubleshooting.md.
func (c posixCase) mayDiffer(daemon identity, aspect string) bool {
	setID, owns := c.subject&(unix.S_ISUID|unix.S_ISGID) != 0, c.caller.uid == alice || c.caller.uid == root
	inGroup := slices.Contains(c.caller.groups, staff)
	switch {
	case strings.HasSuffix(aspect, " atime"):
		return !strings.HasPrefix(c.name, "touch") && !strings.HasPrefix(c.name, "set the") && aspect != "new atime"
	case c.name == "chown -1:-1":
		return setID && !owns && (c.subject&0o002 != 0 || inGroup && c.subject&0o020 != 0)
	case c.name == "store":
		return setID && daemon.uid != root && (!owns || !inGroup) && aspect == "subject mode"
	}
	return false
}

// rollBackAll returns the paths that the rollback says it could not restore.
func rollBackAll(w *harness.Workspace, mark harness.ID) map[string]bool {
	var report struct{ Problems []harness.Remark }
	o := w.Try("rollback", mark.String(), "--json")
	if err := json.Unmarshal([]byte(o.Stdout), &report); err != nil {
		w.Check(fmt.Errorf("%w: %v", err, o))
	}
	named := map[string]bool{}
	for _, problem := range report.Problems {
		named[problem.Path] = true
	}
	return named
}

// observeCalls makes each call on the plain directory and on the mount, which were prepared for it.
func observeCalls(t *testing.T, w *harness.Workspace, daemon identity, cases []posixCase, inBranch bool) {
	outcomes := map[string]bool{}
	for i, c := range cases {
		plain, mounted := c.observe(w, filepath.Join(w.Plain, strconv.Itoa(i)), daemon), c.observe(w, w.Path(strconv.Itoa(i)), daemon)
		outcomes[plain["error"]] = true
		aspects := maps.Clone(plain)
		maps.Copy(aspects, mounted)
		var differences []string
		for _, aspect := range slices.Sorted(maps.Keys(aspects)) {
			name, isCount := strings.CutSuffix(aspect, " links")
			uncounted := inBranch && isCount && mounted[aspect] == "1" && strings.HasPrefix(mounted[name+" mode"], "04") // a hollow directory
			if plain[aspect] != mounted[aspect] && !uncounted && !c.mayDiffer(daemon, aspect) {
				differences = append(differences, fmt.Sprintf("%s is %.60q, want %.60q", aspect, mounted[aspect], plain[aspect]))
			}
		}
		if differences != nil {
			t.Errorf("%v: %s", c, strings.Join(differences, "; "))
		}
		w.ManifestOf(w.Outside("tmp")) // a sign of life
	}
	t.Logf("%d cases, with %d different outcomes", len(cases), len(outcomes))
	if len(outcomes) < 15 {
		t.Errorf("the calls ended only in %v", outcomes)
	}
}

// compareCalls makes each call on a plain directory and on the mount, and then rolls them all back.
func compareCalls(t *testing.T, daemon identity, callers ...identity) {
	ownThread(t)
	w := harness.New(t)
	t.Cleanup(func() { superuser.assume(w) })
	cases := posixCases(callers...)
	for i, c := range cases {
		w.Check(errors.Join(c.prepare(filepath.Join(w.Plain, strconv.Itoa(i))), c.prepare(w.Path(strconv.Itoa(i)))))
		w.ManifestOf(w.Outside("home")) // a sign of life
	}
	var flags []string
	if daemon.uid == root {
		flags = []string{"--allow-other"}
	} else {
		daemon.handOver(t, w)
	}
	before := w.Manifest()
	daemon.assume(w)
	w.Mount(flags...)
	mark := w.Mark()

	observeCalls(t, w, daemon, cases, false)

	// A user cannot give back an owner or a group that is not theirs, and is told so.
	named := rollBackAll(w, mark)
	if len(named) > 0 && (daemon.uid == root || daemon.name == ownerInGroup.name) {
		t.Errorf("the rollback could not restore %v", named)
	}
	w.Unmount()
	superuser.assume(w)
	after := w.ManifestOf(w.Dir)
	isNamed := func(e manifest.Entry) bool { return named[strings.Replace(e.Path, "hardlink", "subject", 1)] }
	w.Same("after the rollback", slices.DeleteFunc(before, isNamed), slices.DeleteFunc(after, isNamed))
}

func TestCallsByAnyUserEndAsOnAPlainDirectory(t *testing.T) {
	compareCalls(t, superuser, superuser, ownerInGroup, ownerOutOfGroup, groupMember, stranger)
}

func TestCallsEndAsOnAPlainDirectoryWithoutRoot(t *testing.T) {
	for _, user := range []identity{ownerInGroup, ownerOutOfGroup, groupMember} {
		t.Run(user.name, func(t *testing.T) { compareCalls(t, user, user) })
	}
}
