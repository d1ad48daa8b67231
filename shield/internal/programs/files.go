package programs

import (
	"strconv"
	"strings"

	"parallax/internal/fspath"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// streamPrefix names the file of a process substitution, before its index.
const streamPrefix = "/dev/fd/100"

// Stream returns a name under which later programs can read out, as a process substitution does.
func (r *Reader) Stream(out value) string {
	r.streams = append(r.streams, out)
	return streamPrefix + strconv.Itoa(len(r.streams)-1)
}

// Read records the reading of a file, and returns what is known of its contents.
func (r *Reader) Read(name value, tags effect.Tags) effect.Value {
	if address, ok := socketOf(name.Text); ok {
		return r.openSocket(address, value{Taint: name.Taint})
	}
	if index, ok := strings.CutPrefix(name.Text, streamPrefix); ok {
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(r.streams) {
			return r.streams[i]
		}
	}
	if name.Text == "" || len(name.Text) > place.MaxPath || strings.Contains(name.Text, "\n") {
		return effect.Opaque(0)
	}
	if oneOf(name.Text, "/dev/zero /dev/random /dev/urandom") {
		return effect.Opaque(effect.Endless)
	}
	r.lastRead = r.File(effect.Read, name.Text, tags).Abs
	if contents, ok := r.files[r.lastRead]; ok {
		return contents
	}
	if holdsSecrets(name.Text) {
		return effect.Opaque(effect.FileData | effect.Sensitive)
	}
	return effect.Opaque(effect.FileData)
}

// readAll reads the named files, or the input if there are none, as a filter does.
func (r *Reader) readAll(names []value, tags effect.Tags, in value) value {
	switch {
	case len(names) == 0:
		return in
	case len(names) == 1 && names[0].Text != "-":
		return r.Read(names[0], tags)
	}
	var out effect.Output
	for _, name := range names {
		if name.Text == "-" {
			out.Add(in)
		} else {
			out.Add(r.Read(name, tags))
		}
	}
	return out.Value()
}

// Write records the writing of contents to a file.
func (r *Reader) Write(name, contents value, appends bool) {
	if address, ok := socketOf(name.Text); ok {
		contents.Taint |= name.Taint
		r.openSocket(address, contents)
		return
	}
	if name.Text == "" {
		return
	}
	p := r.File(effect.Write, name.Text, 0)
	if fspath.Within(p.Abs, "/dev") && !fspath.Within(p.Abs, "/dev/shm") {
		return
	}
	if contents.Taint&effect.Endless != 0 {
		r.Sign(effect.FillsDisk)
	}
	r.Written(p, contents.Text)
	old, seen := r.files[p.Abs]
	onlyAdded := appends && (!seen || r.appended[p.Abs])
	if appends && r.Spend(len(old.Text)/16) {
		contents = value{Text: old.Text + contents.Text, Taint: old.Taint | contents.Taint}
	}
	r.remember(p.Abs, contents)
	r.appended[p.Abs] = onlyAdded
}

func (r *Reader) remember(file string, contents value) {
	if r.files == nil {
		r.files, r.appended = map[string]value{}, map[string]bool{}
	}
	r.files[file] = contents
}

func (r *Reader) each(kind effect.Kind, names []value, tags effect.Tags) {
	for _, name := range names {
		if name.Text != "" {
			r.File(kind, name.Text, tags)
		}
	}
}

// edit records that files are changed in place.
func (r *Reader) edit(names []value) { r.each(effect.Write, names, 0) }
