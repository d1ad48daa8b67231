// Package patch owns git's diff format: it writes what "git apply" reads.
package patch

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sys/unix"
)

// A Side is a file before or after a change.
type Side struct {
	Path string
	// Mode is the st_mode of a regular file or a symlink.
	Mode uint32
	// Data is the contents, or a symlink's target.
	Data []byte
	Size int64
	// Opaque says that the contents are too large or not available. Data is then nil.
	Opaque bool
}

// A Stat sums up a diff. A binary one counts no lines.
type Stat struct {
	Added, Removed int
	Binary         bool
}

// Write writes one file's diff, or nothing if git would see no difference. A side is
// nil if the file is absent. Opaque contents are taken to differ, unless they are empty.
func Write(w io.Writer, before, after *Side, context int) (Stat, error) {
	p := printer{Writer: bufio.NewWriter(w), context: context}
	if before != nil && after != nil && before.isLink() != after.isLink() {
		// The format has no change of type.
		p.file(before, nil)
		p.file(nil, after)
	} else if before != nil || after != nil {
		p.file(before, after)
	}
	if p.stat.Binary {
		p.stat = Stat{Binary: true}
	}
	return p.stat, p.Flush()
}

// A printer leaves errors to its Writer, which keeps the first until Flush.
type printer struct {
	*bufio.Writer
	context int
	stat    Stat
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p *printer) file(before, after *Side) {
	known := !before.unknown() && !after.unknown()
	same := known && bytes.Equal(before.data(), after.data())
	switch {
	case before == nil:
		p.header(after, after)
		p.printf("new file mode %o\n", after.gitMode())
	case after == nil:
		p.header(before, before)
		p.printf("deleted file mode %o\n", before.gitMode())
	case same && before.Path == after.Path && before.gitMode() == after.gitMode():
		return
	default:
		p.header(before, after)
		p.modeAndName(before, after, same)
		if same {
			return
		}
	}
	if known {
		p.printf("index %s..%s", before.blob(), after.blob())
		if before.gitMode() == after.gitMode() {
			p.printf(" %o", after.gitMode())
		}
		p.printf("\n")
	}

	from, to := before.label("a/"), after.label("b/")
	if !known || before.binary() || after.binary() {
		p.stat.Binary = true
		p.printf("Binary files %s and %s differ\n", from, to)
	} else if !same {
		p.printf("--- %s\n+++ %s\n", delimit(from), delimit(to))
		p.hunks(before.data(), after.data())
	}
}

func (p *printer) header(before, after *Side) {
	p.printf("diff --git %s %s\n", before.label("a/"), after.label("b/"))
}

func (p *printer) modeAndName(before, after *Side, sameContents bool) {
	if before.gitMode() != after.gitMode() {
		p.printf("old mode %o\nnew mode %o\n", before.gitMode(), after.gitMode())
	}
	if before.Path != after.Path {
		if sameContents {
			p.printf("similarity index 100%%\n")
		}
		p.printf("rename from %s\nrename to %s\n", quote(before.Path), quote(after.Path))
	}
}

func (s *Side) isLink() bool  { return s.Mode&unix.S_IFMT == unix.S_IFLNK }
func (s *Side) unknown() bool { return s != nil && s.Opaque && s.Size > 0 }

func (s *Side) data() []byte {
	if s == nil {
		return nil
	}
	return s.Data
}

// binary looks as far for a NUL as git does.
func (s *Side) binary() bool {
	data := s.data()
	return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0
}

// gitMode is the mode as git sees it: of the permissions, only the owner's to execute.
func (s *Side) gitMode() uint32 {
	switch {
	case s == nil:
		return 0
	case s.isLink():
		return unix.S_IFLNK
	case s.Mode&unix.S_IXUSR != 0:
		return unix.S_IFREG | 0o755
	}
	return unix.S_IFREG | 0o644
}

// blob is the short object id, by which "git apply --3way" finds the base.
func (s *Side) blob() string {
	if s == nil {
		return "0000000"
	}
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", len(s.Data))
	h.Write(s.Data)
	return fmt.Sprintf("%x", h.Sum(nil))[:7]
}

func (s *Side) label(prefix string) string {
	if s == nil {
		return "/dev/null"
	}
	return quote(prefix + s.Path)
}

// delimit ends a name that has a space with a tab, or the rest could pass for a date.
func delimit(label string) string {
	if strings.Contains(label, " ") {
		return label + "\t"
	}
	return label
}

// quote makes a C string of a name that is not plain ASCII.
func quote(name string) string {
	const special, letters = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	var quoted []byte
	for _, c := range []byte(name) {
		switch i := strings.IndexByte(special, c); {
		case i >= 0:
			quoted = append(quoted, '\\', letters[i])
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	if len(quoted) == len(name) {
		return name
	}
	return `"` + string(quoted) + `"`
}
