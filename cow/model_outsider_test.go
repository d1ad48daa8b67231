package cow_test

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A deed is one change that does not pass the store.
type deed struct {
	Verb        string
	Path, Other string
	Data        []byte
	Number      int64
}

func (d deed) String() string {
	return fmt.Sprintf("%s %s %s (%d bytes, %d)", d.Verb, d.Path, d.Other, len(d.Data), d.Number)
}

func (d deed) doIn(top string) error {
	at, other := filepath.Join(top, d.Path), filepath.Join(top, d.Other)
	write := func(fd int) error { return errorOf(unix.Pwrite(fd, d.Data, d.Number)) }
	switch d.Verb {
	case "fill":
		return os.WriteFile(at, d.Data, 0o644)
	case "write":
		return opened(0, write)(at)
	case "append":
		return opened(unix.O_APPEND, write)(at)
	case "sneak":
		return keepingMtime(at, opened(0, write))
	case "truncate":
		return unix.Truncate(at, d.Number)
	case "chmod":
		return unix.Chmod(at, uint32(d.Number))
	case "setxattr":
		return unix.Lsetxattr(at, xattrNames[d.Number], d.Data, 0)
	case "removexattr":
		return unix.Lremovexattr(at, xattrNames[d.Number])
	case "mkdir":
		return unix.Mkdir(at, 0o755)
	case "symlink":
		return unix.Symlink(string(d.Data), at)
	case "link":
		return unix.Link(at, other)
	case "rename":
		return unix.Rename(at, other)
	case "swap":
		return unix.Renameat2(unix.AT_FDCWD, at, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
	case "remove":
		return os.RemoveAll(at)
	}
	return fmt.Errorf("there is no deed called %q", d.Verb)
}

func keepingMtime(path string, change func(path string) error) error {
	var st unix.Stat_t
	return errors.Join(unix.Stat(path, &st), change(path), unix.UtimesNano(path, []unix.Timespec{st.Atim, st.Mtim}))
}

// An outsider is a process that does deeds. The watcher does not hear those of its own.
type outsider struct {
	orders  *gob.Encoder
	reports *gob.Decoder
}

const outsiderName = "outsider of the model"

func init() {
	if os.Args[0] != outsiderName {
		return
	}
	orders, reports := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var deeds []deed
		if orders.Decode(&deeds) != nil {
			unix.Exit(0)
		}
		failures := ""
		for _, d := range deeds {
			if err := d.doIn(os.Args[1]); err != nil {
				failures += fmt.Sprintf("%v: %v\n", d, err)
			}
		}
		_ = reports.Encode(failures) // the test has ended
	}
}

func (w *world) startOutsider() *outsider {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{outsiderName, w.workspace}}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	w.must(errors.Join(inErr, outErr, cmd.Start()))
	w.t.Cleanup(func() {
		if err := errors.Join(in.Close(), errorOf(io.ReadAll(out)), cmd.Wait()); err != nil {
			w.t.Error(err)
		}
	})
	return &outsider{gob.NewEncoder(in), gob.NewDecoder(out)}
}

func (o *outsider) do(deeds []deed) error {
	var failures string
	if err := errors.Join(o.orders.Encode(deeds), o.reports.Decode(&failures)); err != nil || failures == "" {
		return err
	}
	return errors.New(failures)
}

// planDeeds draws some, and does them in the plain directory. The paths that they name are their footprint.
func (w *world) planDeeds(count int) (deeds []deed, aim footprint) {
	defer func(now manifest) { w.now = now }(w.now)
	for len(deeds) < count {
		home := pick(w.rng, w.actors...).home
		if w.strays > 0 && w.rng.IntN(w.strays) == 0 {
			home = "."
		}
		drawn := []deed{{Verb: "remove", Path: home}, {Verb: "mkdir", Path: home}}
		if w.now[home].isDir() {
			drawn = w.drawDeeds(home)
		}
		for _, d := range drawn {
			w.logf("  beneath: %v", d)
			w.must(d.doIn(w.plain))
			deeds, aim.paths = append(deeds, d), append(aim.paths, d.Path)
			if d.Other != "" {
				aim.paths = append(aim.paths, d.Other)
			}
		}
		w.now = w.read(w.plain)
		// The kernel tells of a new link only by its name. If that goes at once, nothing explains the file's ctime.
		if len(drawn) == 1 && drawn[0].Verb == "link" && w.store != nil {
			break
		}
	}
	return deeds, aim
}

// drawDeeds returns what one command might do below home, or nothing.
func (w *world) drawDeeds(home string) []deed {
	regular, file := w.choose(home, entry.isRegular), w.choose(home, entry.isFile)
	some, other, vacant := w.choose(home, entry.exists), w.choose(home, entry.exists), w.vacant(home)
	unrelated := some != "" && !isUnder(some, other) && !isUnder(other, some)
	switch n := w.rng.IntN(100); {
	case n < 25 && regular != "":
		return []deed{w.drawEdit(regular)}
	case n < 33 && some != "" && !w.now[some].isSymlink():
		return []deed{w.drawAttrs(pick(w.rng, some, some, home))}
	case n < 41 && some != "":
		return []deed{{Verb: "remove", Path: some}}
	case n < 49 && some != "":
		return append([]deed{{Verb: "remove", Path: some}}, w.drawNew(some)...)
	case n < 54 && unrelated && w.now[some].isFile() && w.now[other].isFile():
		return []deed{{Verb: "rename", Path: some, Other: other}}
	case n < 60 && unrelated:
		return []deed{{Verb: "swap", Path: some, Other: other}}
	case vacant == "":
	case n < 72 && some != "" && !isUnder(vacant, some):
		return []deed{{Verb: "rename", Path: some, Other: vacant}}
	case n < 77 && file != "":
		return []deed{{Verb: "link", Path: file, Other: vacant}}
	case n < 83 && regular != "": // as an editor saves
		return []deed{{Verb: "fill", Path: vacant, Data: w.text(w.size())}, {Verb: "rename", Path: vacant, Other: regular}}
	default:
		return w.drawNew(vacant)
	}
	return nil
}

func (w *world) drawEdit(at string) deed {
	size, offset := len(w.now[at].contents), w.offset(target{path: at})
	if !w.unheard && w.rng.IntN(6) == 0 {
		return deed{Verb: "sneak", Path: at, Data: w.text(size)}
	}
	return pick(w.rng,
		deed{Verb: "fill", Path: at, Data: w.text(w.size())},
		deed{Verb: "write", Path: at, Data: w.text(w.size()), Number: offset},
		deed{Verb: "write", Path: at, Data: w.text(size)},
		deed{Verb: "append", Path: at, Data: w.text(w.size())},
		deed{Verb: "truncate", Path: at, Number: offset})
}

func (w *world) drawAttrs(at string) deed {
	i := w.rng.IntN(len(xattrNames))
	switch {
	case w.rng.IntN(2) == 0:
		return deed{Verb: "chmod", Path: at, Number: pick[int64](w.rng, 0o700, 0o750, 0o755, 0o775)}
	case w.now[at].xattrs[i] != "" && w.rng.IntN(2) == 0:
		return deed{Verb: "removexattr", Path: at, Number: int64(i)}
	}
	return deed{Verb: "setxattr", Path: at, Number: int64(i), Data: w.text(6)}
}

func (w *world) drawNew(at string) []deed {
	switch w.rng.IntN(6) {
	case 0:
		return []deed{{Verb: "symlink", Path: at, Data: []byte(pick(w.rng, "a", "../b", "nowhere"))}}
	case 1:
		return []deed{{Verb: "mkdir", Path: at}}
	case 2:
		return append([]deed{{Verb: "mkdir", Path: at}}, w.drawNew(at+"/a")...)
	}
	return []deed{{Verb: "fill", Path: at, Data: w.text(w.size())}}
}
