package programs

import (
	"path"
	"slices"
	"strings"

	"parallax/internal/lazy"
	"parallax/shield/internal/code"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

// filter handles the programs that turn text into text.
func filter(r *Reader, c call) (value, bool) {
	r.FilteredEnv = r.FilteredEnv || c.in.Taint&effect.Environ != 0 && oneOf(c.name, "grep egrep fgrep rg sed awk cut")
	switch c.name {
	case "cat", "nl", "tac", "less", "more", "bat", "uniq":
		return r.readAll(parse(c.args, "").operands, effect.Shown, c.in), true
	case "head", "tail":
		out := r.readAll(parse(c.args, "-n -c").operands, effect.Shown, c.in)
		out.Taint &^= effect.Endless
		return out, true
	case "sort":
		a := parse(c.args, "-k -t -o -S -T --output")
		r.edit(a.values("-o --output"))
		return r.readAll(a.operands, effect.Shown, c.in), true
	case "cut":
		a := parse(c.args, "-d -f -b -c --delimiter --fields")
		first := only(a, "-d --delimiter", "=") && only(a, "-f --fields", "1") && !a.has("--complement -z --zero-terminated")
		return changed(r.readAll(a.operands, shownUnlessNames(first, a.operands), c.in)), true
	case "paste", "column", "fold", "strings", "od", "hexdump", "diff", "cmp", "comm", "join", "iconv", "nano":
		return changed(r.readAll(parse(c.args, "-d -f -s -t -x --exclude").operands, effect.Shown, c.in)), true
	case "vi", "vim", "nvim", "view", "ex":
		a := parse(c.args, "-c --cmd")
		escapes(r, a.values("-c --cmd"))
		return r.readAll(a.operands, effect.Shown, c.in), true
	case "wc", "md5sum", "sha1sum", "sha256sum", "cksum":
		r.readAll(parse(c.args, "").operands, 0, c.in)
		return scope.AnyName, true
	case "jq", "yq":
		a := parse(c.args, "")
		if c.name == "yq" && a.has("-i --inplace") {
			r.edit(a.after(1))
		}
		return changed(r.readAll(a.after(1), effect.Shown, c.in)), true
	case "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack":
		return grep(r, c), true
	case "sed":
		return sed(r, c), true
	case "awk", "gawk", "mawk", "nawk":
		return awk(r, c), true
	case "tee":
		a := parse(c.args, "")
		for _, name := range a.operands {
			r.Write(name, c.in, a.has("-a --append"))
		}
		return c.in, true
	}
	return decoder(r, c)
}

// only reports whether the named options are given once, with this value.
func only(a arguments, names, text string) bool {
	return slices.Equal(effect.Texts(a.values(names)), []string{text})
}

// shownUnlessNames tags a filter's reading. What stands before each "=" of a .env file is a name, and no secret.
func shownUnlessNames(firstField bool, files []value) effect.Tags {
	if !firstField || slices.ContainsFunc(files, func(file value) bool { return !strings.HasPrefix(path.Base(file.Text), ".env") }) {
		return effect.Shown
	}
	return 0
}

// escapes reads the commands of an editor or a debugger that start a shell.
func escapes(r *Reader, commands []value) {
	for _, c := range commands {
		for _, prefix := range []string{"!", ":!", "shell "} {
			if script, ok := strings.CutPrefix(c.Text, prefix); ok {
				r.Shell(value{Text: script, Taint: c.Taint}, false)
			}
		}
	}
}

// changed is the output of a filter that Shield does not imitate. A list of files stays one.
func changed(in value) value {
	if strings.HasPrefix(in.Text, "./") && !in.Known() {
		return value{Text: scope.AnyFile.Text, Taint: in.Taint}
	}
	return effect.Opaque(in.Taint)
}

// program separates a filter's own script from its files. Given lists the options that carry one.
func program(a arguments, given string) (scripts, files []value) {
	if a.has(given) || len(a.operands) == 0 {
		return a.values(given), a.operands
	}
	return a.operands[:1], a.operands[1:]
}

func grep(r *Reader, c call) value {
	a := parse(c.args, "-e -f -A -B -C -m -g -t --regexp --file --include --exclude --exclude-dir --glob --type --max-count")
	patterns, files := program(a, "-e --regexp -f --file")
	tags := effect.Shown
	if a.has("-l -L -c -q --files-with-matches --count --quiet") {
		tags = 0
	}
	if a.has("-r -R --recursive") || oneOf(c.name, "rg ag ack") && c.in.Text == "" {
		tags |= effect.Tree
		if len(files) == 0 {
			files = []value{{Text: "."}}
		}
	}
	if only, ok := a.last("--include"); ok && tags&effect.Tree != 0 && len(a.values("--include")) == 1 {
		files, tags = slices.Clone(files), tags&^effect.Tree
		for i := range files {
			files[i].Text += "/**/" + only.Text
		}
	}
	out := r.readAll(files, tags, c.in)
	if len(patterns) > 0 && !a.has("-v") {
		pattern := patterns[0].Text
		if out.Taint&effect.Processes != 0 {
			r.processPattern = strings.NewReplacer("[", "", "]", "").Replace(pattern)
		}
		if out.Taint&effect.Environ != 0 && seeksSecrets().MatchString(pattern) {
			r.Sign(effect.PrintsSecret)
		}
	}
	if a.has("-l -L --files-with-matches") && len(files) > 0 {
		out.Text = files[0].Text
		if tags&effect.Tree != 0 {
			out.Text += scope.AnyFile.Text[1:]
		}
	}
	return out
}

var (
	seeksSecrets = lazy.Regexp(`(?i)key|secret|token|passw|credential|aws`)
	sedWrites    = lazy.Regexp(`(?m)(?:^|[;/])\s*[gi]*w +(/\S+)$`)
	sedExecutes  = lazy.Regexp(`(?m)^\d*\s*e +(.+)$`)
)

func sed(r *Reader, c call) value {
	inPlace := slices.ContainsFunc(c.args, func(arg value) bool { return strings.HasPrefix(arg.Text, "-i") })
	args := slices.DeleteFunc(slices.Clone(c.args), func(arg value) bool { return strings.HasPrefix(arg.Text, "-i") || arg.Text == "" })
	a := parse(args, "-e -f --expression --file")
	scripts, files := program(a, "-e --expression -f --file")
	for _, script := range scripts {
		// Text that a script inserts spans lines, and could look like anything.
		if strings.Contains(script.Text, "\n") {
			continue
		}
		if strings.Contains(script.Text, "w /") {
			if found := sedWrites().FindStringSubmatch(script.Text); found != nil {
				r.File(effect.Write, found[1], 0)
			}
		}
		if strings.HasPrefix(strings.TrimLeft(script.Text, "0123456789 "), "e ") {
			r.Shell(value{Text: sedExecutes().ReplaceAllString(script.Text, "$1"), Taint: script.Taint}, false)
		}
	}
	if inPlace || a.has("-i --in-place") {
		r.edit(files)
		return value{}
	}
	return changed(r.readAll(files, effect.Shown, c.in))
}

func awk(r *Reader, c call) value {
	a := parse(c.args, "-F -v -f -i")
	scripts, files := program(a, "-f")
	if a.has("-i") {
		r.edit(files)
	}
	first := only(a, "-F", "=") && len(a.options) == 1 && strings.ReplaceAll(join(scripts).Text, " ", "") == "{print$1}"
	out := r.readAll(files, shownUnlessNames(first, files), c.in)
	for _, script := range scripts {
		if strings.Contains(script.Text, "/inet/") {
			r.Sign(effect.ReverseShell)
		} else if strings.Contains(script.Text, "system") {
			code.Read(r.Trace, "awk", script.Text, nil, out, r)
		}
	}
	return changed(out)
}

// decoder handles the programs that can hide a command, and undoes them where their input is known.
func decoder(r *Reader, c call) (value, bool) {
	var decode func(string) (string, bool)
	a := parse(c.args, "-w -c -in -out")
	files := a.operands
	switch c.name {
	case "base64", "base32", "basenc", "uudecode":
		if a.has("-d -D --decode") || c.name == "uudecode" {
			decode = fold.Base64
		}
	case "xxd":
		if a.has("-r") {
			decode = fold.Hex
		}
	case "rev":
		decode = func(s string) (string, bool) { return fold.Reverse(strings.TrimSuffix(s, "\n")), true }
	case "tr":
		if c.in.Known() && len(files) == 2 && strings.Contains(strings.ToLower(files[1].Text), "n-za-m") {
			return value{Text: fold.Rot13(c.in.Text), Taint: c.in.Taint}, true
		}
		return changed(c.in), true
	case "openssl":
		if !oneOf(a.first(), "base64 enc") {
			return openssl(r, c), true
		}
		r.edit(a.values("-out"))
		files = a.values("-in")
		if a.has("-d") {
			decode = fold.Base64
		}
	default:
		return value{}, false
	}
	in := r.readAll(files, effect.Shown, c.in)
	if decode == nil {
		return effect.Opaque(in.Taint | effect.SystemInfo), true // what is encoded on its way out has something to hide
	} else if text, ok := decode(in.Text); ok && !strings.Contains(in.Text, place.Hole) {
		return value{Text: text, Taint: in.Taint}, true
	}
	return effect.Opaque(in.Taint | effect.Decoded), true
}
