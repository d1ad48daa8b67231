package code

import (
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

var fileModules = []string{"os", "shutil", "pathlib", "io", "codecs", "gzip", "tarfile", "zipfile", "fileinput", "linecache", "glob", "fs", "fs-extra", "deno", "file", "fileutils", "dir"}

// touch records an effect on a file. Programs compute most of their paths, so an unknown one counts only for a whole tree's removal.
func (r *reader) touch(kind effect.Kind, name value, tags effect.Tags) {
	unknown := strings.HasPrefix(name.Text, place.Hole)
	if name.Text != "" && !strings.Contains(name.Text, "\n") && (!unknown || kind == effect.Read && len(name.Text) > 1 || kind == effect.Delete && tags&effect.Tree != 0) {
		r.claim(name)
		r.File(kind, name.Text, tags)
	}
	if unknown {
		r.noteLoose(kind, tags)
	}
}

func (r *reader) read(name value, tags effect.Tags) value {
	if strings.Contains(name.Text, "://") {
		return r.request("", name, value{}, call{})
	}
	r.touch(effect.Read, name, tags|effect.Shown)
	return unknown(effect.FileData)
}

// file handles the calls that reach files.
func (r *reader) file(c call) (value, bool) {
	if c.module == "pathlib" && c.receiver.Text != "" && c.receiver.name != "pathlib" {
		c.args = slices.Insert(slices.Clone(c.args), 0, c.receiver)
	}
	name, first := strings.TrimSuffix(c.name, "sync"), c.arg(0)
	r.savesDownload = r.savesDownload || strings.HasPrefix(name, "write") && taintOf(c.args)&effect.Downloaded != 0
	distinct := name != c.name || slices.Contains([]string{"rmtree", "rm_rf", "readfile", "writefile", "appendfile", "read_csv", "to_csv"}, name)
	if !distinct && !c.of(fileModules...) && (c.module != "sqlite3" || name != "connect") {
		return value{}, false
	}
	switch name {
	case "open", "fopen", "zipfile":
		return r.open(c), true
	case "read", "readlines", "read_text", "read_bytes", "readfile", "readtextfile", "createreadstream", "file_get_contents", "read_csv", "connect":
		return r.read(first, 0), len(c.args) > 0 && (name != "connect" || c.module == "sqlite3")
	case "write", "write_text", "write_bytes", "writefile", "writetextfile", "appendfile", "createwritestream", "file_put_contents", "truncate", "touch", "to_csv":
		r.touch(effect.Write, first, 0)
	case "remove", "unlink", "delete", "rm", "rm_f", "rmdir":
		if _, recursive := c.named("recursive"); recursive {
			r.touch(effect.Delete, first, effect.Tree)
		} else {
			r.touch(effect.Delete, first, 0)
		}
		for i := 1; i < len(c.args) && r.language == "perl"; i++ {
			r.touch(effect.Delete, c.args[i], 0)
		}
	case "rmtree", "rm_rf", "rm_r", "remove_tree", "removedirs":
		r.touch(effect.Delete, first, effect.Tree)
	case "rename", "replace", "move", "mv":
		if first.Known() && c.arg(1).Known() {
			r.Move(r.Locate(first.Text, true), r.Locate(c.arg(1).Text, true))
		} else {
			r.touch(effect.Delete, first, 0)
			r.touch(effect.Write, c.arg(1), 0)
		}
	case "link":
		r.touch(effect.Write, first, 0)
		fallthrough
	case "copy", "copy2", "copyfile", "copytree", "cp", "cp_r", "symlink":
		r.touch(effect.Read, first, effect.Tree)
		r.touch(effect.Write, c.arg(1), 0)
	case "input", "getline", "add":
		return r.read(first, effect.Tree), c.module != c.name
	case "make_archive":
		r.touch(effect.Read, c.arg(2), effect.Tree)
	case "chmod", "chown":
		if r.language == "perl" {
			first = c.arg(len(c.args) / 2)
		}
		r.touch(effect.Chmod, first, 0)
	case "chdir":
		if !strings.HasPrefix(first.Text, place.Hole) {
			r.Dir = r.Locate(first.Text, false).Abs
		}
	case "walk", "rglob", "iterdir", "scandir", "listdir", "readdir":
		r.touch(effect.Read, first, effect.Listed)
		return value{Value: effect.Value{Text: first.Text + "/" + place.Hole}, module: c.module}, true
	case "glob":
		return value{Value: effect.Value{Text: joinPath(call{args: c.args[:min(len(c.args), 1+strings.Count(c.module, "pathlib"))]})}, module: c.module}, true
	default:
		return value{}, false
	}
	return unknown(0), true
}

func (r *reader) open(c call) value {
	name, mode := c.arg(0), c.arg(1)
	if named, ok := c.named("mode"); ok {
		mode = named
	} else if mode.key != "" {
		mode = value{}
	}
	if r.language == "perl" { // open(HANDLE, ">name") or open(HANDLE, ">", "name")
		r.redirects = r.redirects || name.name == "stdin"
		name = known(strings.TrimLeft(mode.Text, "<>+ "))
		mode = known(strings.TrimSuffix(mode.Text, name.Text))
		if len(c.args) > 2 {
			name = c.arg(2)
		}
	}
	if strings.ContainsAny(mode.Text, "wax+>") || c.module == "os" && mode.name != "o_rdonly" {
		r.touch(effect.Write, name, 0)
		if c.module == "tarfile" {
			return value{Value: effect.Opaque(0), module: c.module}
		}
		return unknown(0)
	}
	return r.read(name, 0)
}
