package worker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/ipc"
)

// maxFile bounds what is read whole, and so a line too.
const maxFile = 16 << 20

// openRegular never waits for a pipe.
func openRegular(name string, flags int) (*os.File, error) {
	file, err := os.OpenFile(name, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0o666)
	if err != nil {
		return nil, err
	} else if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%q is not a regular file", name), file.Close())
	}
	return file, nil
}

// eachLine calls each until that returns false. Lines come without their ends.
func eachLine(ctx context.Context, name string, each func(number int64, line string) bool) error {
	file, err := openRegular(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	if start, _ := reader.Peek(reader.Size()); bytes.IndexByte(start, 0) >= 0 {
		return fmt.Errorf("%q is not UTF-8 text; a command can look into it", name)
	}
	lines := bufio.NewScanner(reader)
	lines.Buffer(nil, maxFile)
	for number := int64(1); ctx.Err() == nil && lines.Scan() && each(number, lines.Text()); {
		number++
	}
	return cmp.Or(lines.Err(), context.Cause(ctx))
}

func read(ctx context.Context, task *ipc.Task) (string, error) {
	const longest = 2000
	name, out := string(task.Intent.Path), newPage(task)
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return list(name, out)
	}
	first, seen := max(task.FirstLine, 1), int64(0)
	err := eachLine(ctx, name, func(number int64, line string) bool {
		seen = number
		if number < first || (task.Lines <= 0 || number-first < task.Lines) && out.add(fmt.Sprintf("%d\t%s", number, line), longest) {
			return true
		}
		fmt.Fprintf(out, "[The file goes on at line %d.]", number)
		return false
	})
	if err == nil && out.Len() == 0 {
		return fmt.Sprintf("[The file has %d lines.]", seen), nil
	}
	return out.String(), err
}

func list(dir string, out *page) (string, error) {
	entries, err := os.ReadDir(dir)
	for i, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if !out.add(oneLine(name), unix.PathMax) {
			fmt.Fprintf(out, "[And %d more.]", len(entries)-i)
			break
		}
	}
	return cmp.Or(out.String(), "[The directory is empty.]"), err
}

// oneLine quotes a name that could pass for several.
func oneLine(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return fmt.Sprintf("%q", name)
	}
	return name
}

func write(_ context.Context, task *ipc.Task) (string, error) {
	name := string(task.Intent.Path)
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return "", err
	}
	file, err := openRegular(name, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes.", len(task.Intent.Content)), errors.Join(replace(file, task.Intent.Content), file.Close())
}

// replace works in place, which keeps the file's mode and links.
func replace(file *os.File, text []byte) error {
	if _, err := file.WriteAt(text, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}

func remove(_ context.Context, task *ipc.Task) (string, error) {
	name := string(task.Intent.Path)
	if _, err := os.Lstat(name); err != nil {
		return "", err
	}
	return "Deleted.", os.RemoveAll(name)
}

func move(_ context.Context, task *ipc.Task) (string, error) {
	from, to := string(task.Intent.Source), string(task.Intent.Destination)
	if _, err := os.Lstat(from); err != nil {
		return "", err
	} else if err := os.MkdirAll(filepath.Dir(filepath.Clean(to)), 0o777); err != nil {
		return "", err
	} else if err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE); err != nil {
		return "", &os.LinkError{Op: "move", Old: from, New: to, Err: err}
	}
	return "Moved.", nil
}
