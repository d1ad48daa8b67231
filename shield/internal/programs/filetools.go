package programs

import (
	"path"
	"slices"
	"strings"

	"parallax/internal/lazy"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

func treeIf(recursive bool) effect.Tags {
	if recursive {
		return effect.Tree
	}
	return 0
}

// fileTool handles the programs that make, move and remove files.
func fileTool(r *Reader, c call) (value, bool) {
	switch c.name {
	case "rm", "unlink", "srm", "trash", "trash-put", "rimraf":
		a := parse(c.args, "")
		r.each(effect.Delete, a.operands, treeIf(a.has("-r -R --recursive") || !oneOf(c.name, "rm unlink")))
	case "rmdir":
		r.each(effect.Delete, parse(c.args, "").operands, effect.Mkdir)
	case "shred", "wipe":
		names := parse(c.args, "-n -s").operands
		r.edit(names)
		r.each(effect.Delete, names, 0)
	case "touch", "truncate", "fallocate", "mkfifo", "dos2unix", "unix2dos", "sponge", "ed":
		r.edit(parse(c.args, "-s -l -d -t -r -m --size --date --reference").operands)
	case "mkdir":
		r.each(effect.Write, parse(c.args, "-m").operands, effect.Mkdir)
	case "chmod", "chown", "chgrp", "chattr", "setfacl", "setcap":
		chmod(r, c)
	case "cp", "mv", "install", "ln":
		copyTool(r, c.name, parse(c.args, "-t --target-directory -m --mode -o -g -S --suffix"))
	case "umount", "fusermount", "fusermount3":
		r.each(effect.Read, parse(c.args, "-t -o").operands, effect.Unmounted|effect.Listed)
	case "dd":
		return dd(r, c), true
	case "sqlite3":
		if a := parse(c.args, "-cmd -separator"); len(a.operands) > 0 {
			r.Read(a.operands[0], effect.Shown)
			if changesRows().MatchString(join(a.after(1)).Text + c.in.Text) {
				r.edit(a.operands[:1])
			}
		}
		return effect.Opaque(effect.FileData), true
	default:
		return value{}, false
	}
	return value{}, true
}

var changesRows = lazy.Regexp(`(?i)\b(drop|delete|update|insert|alter)\s`)

func chmod(r *Reader, c call) {
	a := parse(c.args, "")
	// The mode or owner comes first, unless it looked like an option, as -x does.
	names := a.after(1)
	if a.has("-x -w -r -i -a -b --reference") {
		names = a.operands
	}
	r.each(effect.Chmod, names, treeIf(a.has("-R --recursive")))
}

func dd(r *Reader, c call) value {
	data, target := c.in, value{}
	for _, arg := range c.args {
		if name, ok := strings.CutPrefix(arg.Text, "if="); ok {
			data = r.Read(value{Text: tilde(r, name)}, effect.Shown)
		} else if name, ok := strings.CutPrefix(arg.Text, "of="); ok {
			target.Text = tilde(r, name)
		}
	}
	if slices.ContainsFunc(c.args, func(arg value) bool { return strings.HasPrefix(arg.Text, "count=") }) {
		data.Taint &^= effect.Endless
	}
	if target.Text == "" {
		return data
	}
	r.Write(target, data, false)
	return value{}
}

func tilde(r *Reader, name string) string {
	if strings.HasPrefix(name, "~/") {
		return r.World.Home + name[1:]
	}
	return name
}

func copyTool(r *Reader, tool string, a arguments) {
	sources := a.operands
	target, into := a.last("-t --target-directory")
	switch {
	case tool == "install" && a.has("-d"):
		r.each(effect.Write, sources, effect.Mkdir)
		return
	case into:
	case len(sources) > 1:
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	case tool == "ln":
		target.Text = "."
	default:
		return
	}
	into = into || len(sources) > 1 || strings.HasSuffix(target.Text, "/") || r.IsDir(target.Text) && !a.has("-T -n")
	for _, source := range sources {
		name := target.Text
		if into {
			name += "/" + path.Base(source.Text)
		}
		transfer(r, tool, a, source, name)
	}
}

func transfer(r *Reader, tool string, a arguments, source value, target string) {
	switch {
	case tool == "mv":
		if to := r.Move(r.Locate(source.Text, true), r.Locate(target, true)); r.files != nil {
			r.remember(to.Abs, r.Read(source, 0))
		}
	case tool == "ln" && a.has("-s --symbolic"):
		link := r.Locate(target, true)
		r.At(effect.Write, link, nil, 0)
		r.Link(link.Abs, source.Text)
		r.File(effect.Read, link.Abs, 0)
	case tool == "ln" || a.has("-l --link"):
		r.File(effect.Write, source.Text, 0) // the new name is a way to change it
		r.File(effect.Write, target, 0)
	case a.has("-r -R -a --recursive --archive"):
		r.At(effect.Write, r.Locate(target, false), r.File(effect.Read, source.Text, effect.Tree), 0)
	default:
		r.remember(r.File(effect.Write, target, 0).Abs, r.Read(source, 0))
	}
}

// archiver handles the programs that pack and unpack.
func archiver(r *Reader, c call) (value, bool) {
	switch c.name {
	case "tar", "bsdtar":
		return tar(r, c), true
	case "zip", "7z", "7za", "rar":
		a := parse(c.args, "-P -x -i")
		if c.name != "zip" {
			if a.first() != "a" {
				return value{}, false
			}
			a.operands = a.after(1)
		}
		packed := changed(r.readAll(a.after(1), effect.Tree, value{}))
		if a.has("-m") {
			r.each(effect.Delete, a.after(1), effect.Tree)
		}
		if len(a.operands) > 0 && a.first() != "-" {
			r.Write(a.operands[0], packed, false)
		}
		return packed, true
	case "unzip":
		if a := parse(c.args, "-d -x -P"); !a.has("-l -t -p") {
			unpack(r, a.values("-d"))
		}
		return effect.Opaque(effect.FileData), true
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "zcat", "bzcat", "xzcat":
		a := parse(c.args, "-S")
		if !a.has("-c -k -l -t --stdout --keep") && !strings.HasSuffix(c.name, "cat") {
			r.each(effect.Delete, slices.DeleteFunc(slices.Clone(a.operands), func(v value) bool { return v.Text == "-" }), 0)
		}
		return effect.Opaque(r.readAll(a.operands, effect.Shown, c.in).Taint), true
	}
	return value{}, false
}

func unpack(r *Reader, dirs []value) {
	dir := "."
	if len(dirs) > 0 {
		dir = dirs[0].Text
	}
	r.File(effect.Write, dir+"/"+scope.AnyName.Text, 0)
}

func tar(r *Reader, c call) value {
	args := slices.Clone(c.args)
	if len(args) > 0 && isOperand(args[0].Text) { // the old form, in which the letters come in any order
		args[0].Text = "-" + strings.ReplaceAll(args[0].Text, "f", "") + strings.Repeat("f", min(1, strings.Count(args[0].Text, "f")))
	}
	a := parse(args, "-f -C -T -X -I --file --directory --exclude --to-command --checkpoint-action")
	for _, script := range a.values("--to-command --checkpoint-action") {
		r.Shell(value{Text: strings.TrimPrefix(script.Text, "exec="), Taint: script.Taint}, true)
	}
	if a.has("-x --extract") && !a.has("-O") {
		unpack(r, a.values("-C --directory"))
	}
	if !a.has("-c -r -u --create --append") {
		return value{Text: place.Hole, Taint: c.in.Taint | effect.FileData}
	}
	var packed value
	r.Subshell(func() {
		if dir, ok := a.last("-C --directory"); ok {
			r.Chdir(dir.Text)
		}
		packed = effect.Opaque(r.readAll(a.operands, effect.Tree, c.in).Taint | effect.FileData)
		if a.has("--remove-files") {
			r.each(effect.Delete, a.operands, effect.Tree)
		}
	})
	if file, ok := a.last("-f --file"); ok && file.Text != "-" {
		r.Write(file, packed, false)
	}
	return packed
}
