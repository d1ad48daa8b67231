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

func search(ctx context.Context, task *ipc.Task) (string, error) {
	const longest = 400
	pattern, err := regexp.Compile(task.Pattern)
	if err != nil {
		return err.Error(), errors.New("the pattern is not valid")
	}
	glob := strings.TrimPrefix(task.Glob, "**/")
	if _, err := filepath.Match(glob, ""); err != nil || strings.Contains(glob, "/") {
		return "", errors.New("the glob must be a pattern for a file's name, such as *.go; give the directory as the path")
	}
	names, err := filesAt(ctx, string(task.Intent.Path))
	out, fits := newPage(task), true
	for _, name := range names {
		if matches, _ := filepath.Match(cmp.Or(glob, "*"), filepath.Base(name)); !matches {
			continue
		} else if task.Pattern == "" {
			fits = out.add(oneLine(name), longest)
		} else {
			_ = eachLine(ctx, name, func(number int64, line string) bool { // what is not text, or not ours to read, has no match
				fits = !pattern.MatchString(line) || out.add(fmt.Sprintf("%s:%d:%s", oneLine(name), number, line), longest)
				return fits
			})
		}
		if !fits || ctx.Err() != nil {
			return out.String() + "[There is more. Narrow the search.]", context.Cause(ctx)
		}
	}
	return cmp.Or(out.String(), "[Nothing matches.]"), err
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
			if info, err := os.Lstat(filepath.Join(top, name)); err == nil && info.Mode().IsRegular() {
				names = append(names, filepath.Join(top, name))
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
