package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallax/ipc"
)

func (j *job) search(ctx context.Context, task *ipc.Task) (string, error) {
	const longest = 400
	pattern, err := regexp.Compile(task.Pattern)
	if err != nil {
		return err.Error(), errors.New("the pattern is not valid")
	}
	matches, err := parseGlob(task.Glob)
	if err != nil {
		return "", err
	}
	top := string(task.Intent.Path)
	names, err := filesAt(ctx, top)
	names = slices.DeleteFunc(names, func(name string) bool { return !matches(name) })
	var skipped string
	if err == nil && task.Pattern != "" {
		names, skipped, err = j.withoutSensitive(ctx, top, names)
	}
	if err != nil {
		return "", err
	}
	out, fits := newPage(task), true
	for _, name := range names {
		if task.Pattern == "" {
			fits = out.add(oneLine(name), longest)
		} else {
			_ = eachLine(ctx, name, func(number int64, line string) bool { // what is not text, or not ours to read, has no match
				fits = !pattern.MatchString(line) || out.add(fmt.Sprintf("%s:%d:%s", oneLine(name), number, line), longest)
				return fits
			})
		}
		if !fits || ctx.Err() != nil {
			return out.String() + "[There is more. Narrow the search.]" + skipped, context.Cause(ctx)
		}
	}
	return cmp.Or(out.String(), "[Nothing matches.]") + skipped, nil
}

// withoutSensitive asks the engine, which has the labels. To open such a file would raise the session's level, match or not.
func (j *job) withoutSensitive(ctx context.Context, top string, names []string) (plain []string, note string, _ error) {
	const batch, named = 512, 10 // a message has at most 4 MiB
	target, err := filepath.EvalSymlinks(top)
	if err != nil {
		return nil, "", err
	}
	var skipped []string
	for some := range slices.Chunk(names, batch) {
		question := &ipc.TaskResult{}
		for _, name := range some {
			below, _ := filepath.Rel(top, name) // it was joined to top
			question.Candidates = append(question.Candidates, []byte(filepath.Join(target, below)))
		}
		_ = j.stream.Send(question) // Recv hears of a failure too, and cancels
		select {
		case <-ctx.Done():
			return nil, "", context.Cause(ctx)
		case clearance := <-j.clearances:
			for i, sensitive := range clearance.Sensitive {
				if sensitive {
					skipped = append(skipped, oneLine(some[i]))
				} else {
					plain = append(plain, some[i])
				}
			}
		}
	}
	if len(skipped) > 0 {
		note = fmt.Sprintf("\n[Files labelled as sensitive were not searched, %d in all: %s. Read one only if the task needs it.]",
			len(skipped), strings.Join(skipped[:min(len(skipped), named)], ", "))
	}
	return plain, note, nil
}

// filesAt asks git which files count. Without it, those that are hidden or installed do not.
// It follows no symlink, since Shield has judged only the top.
func filesAt(ctx context.Context, top string) (names []string, _ error) {
	if info, err := os.Stat(top); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{top}, nil
	}
	if listed, _ := exec.CommandContext(ctx, "git", "-C", top, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output(); len(listed) > 0 {
		for name := range strings.SplitSeq(string(listed), "\x00") {
			path := filepath.Join(top, name)
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				names = append(names, path)
			} else if err == nil && info.IsDir() && filepath.Clean(name) != "." { // a submodule, or another repository
				nested, _ := filesAt(ctx, path)
				names = append(names, nested...)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), nil
	}
	err := fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch skipped := name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"); {
		case skipped && entry.IsDir():
			return fs.SkipDir
		case !skipped && entry != nil && entry.Type().IsRegular():
			names = append(names, filepath.Join(top, name))
		}
		return context.Cause(ctx)
	})
	return names, err
}
