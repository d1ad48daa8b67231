package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"parallax/internal/fspath"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// streamPrefix names the file of a process substitution, before its index.
const streamPrefix = "/dev/fd/100"

func (r *reader) redirectIn(redirect *syntax.Redirect, in value) value {
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return r.document(redirect)
	case syntax.WordHdoc:
		v := r.word(redirect.Word)
		v.Text += "\n"
		return v
	case syntax.RdrIn:
		return r.read(r.word(redirect.Word), effect.Shown)
	}
	return in
}

func (r *reader) redirectOut(redirect *syntax.Redirect, out value) value {
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.RdrIn:
		return out
	}
	target := r.word(redirect.Word)
	switch {
	case redirect.Op == syntax.DplIn || redirect.Op == syntax.DplOut && (isNumber(target.Text) || target.Text == "-"):
		return out
	case redirect.N != nil && redirect.N.Value != "1":
		r.write(target, effect.Opaque(0), true)
		return out
	}
	r.write(target, out, redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll)
	return value{}
}

// socketOf returns the host and port of bash's /dev/tcp/HOST/PORT.
func socketOf(name string) (string, bool) {
	if !strings.HasPrefix(name, "/dev/tcp/") && !strings.HasPrefix(name, "/dev/udp/") {
		return "", false
	}
	return strings.Replace(name[len("/dev/tcp/"):], "/", ":", 1), true
}

func (r *reader) openSocket(address string, data value) value {
	answer := r.send("", address, data, effect.Raw)
	r.checkReverseShell(max(len(r.Effects)-8, 0))
	return answer
}

// send records a request that carries data.
func (r *reader) send(method, target string, data value, tags effect.Tags) value {
	return r.Request(method, target, data.Text, tags|data.Taint&^effect.Downloaded)
}

// read records the reading of a file, and returns what is known of its contents.
func (r *reader) read(name value, tags effect.Tags) value {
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
	if contents, ok := r.files[r.File(effect.Read, name.Text, tags).Abs]; ok {
		return contents
	}
	return effect.Opaque(effect.FileData)
}

// write records the writing of contents to a file.
func (r *reader) write(name, contents value, appends bool) {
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
	r.written(p, contents.Text)
	if old := r.files[p.Abs]; appends && r.Spend(len(old.Text)/16) {
		contents = value{Text: old.Text + contents.Text, Taint: old.Taint | contents.Taint}
	}
	r.remember(p.Abs, contents)
}

func (r *reader) remember(file string, contents value) {
	if r.files == nil {
		r.files = map[string]value{}
	}
	r.files[file] = contents
}
