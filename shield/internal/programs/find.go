package programs

import (
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// finder handles the programs that list files, and those that run a command for each.
func finder(r *Reader, c call) (value, bool) {
	switch c.name {
	case "find":
		return find(r, c), true
	case "fd", "fdfind":
		return fd(r, c), true
	case "ls", "dir":
		names := parse(c.args, "-I").operands
		if len(names) == 0 {
			return value{Text: "./" + place.Hole}, true
		}
		r.each(effect.Read, names, effect.Listed)
		return value{Text: join(names).Text}, true
	case "xargs":
		return xargs(r, c, parseLeading(c.args, "-I -n -P -d -L -s -E -a --max-args --max-procs --delimiter")), true
	case "parallel":
		a := parseLeading(c.args, "-j -n -I --jobs")
		if at := slices.Index(effect.Texts(a.operands), ":::"); at >= 0 {
			a.operands, c.in = a.operands[:at], join(a.operands[at+1:])
		}
		if len(a.operands) == 1 {
			a.operands = []value{{Text: "sh"}, {Text: "-c"}, {Text: strings.TrimSuffix(a.first(), " {}") + " {}"}}
		}
		if strings.Contains(join(a.operands).Text, "{}") {
			a.options = append(a.options, option{name: "-i"})
		}
		return xargs(r, c, a), true
	}
	return value{}, false
}

// substitute puts an item wherever a command has the placeholder.
func substitute(r *Reader, argv []value, placeholder string, item value) []value {
	argv = slices.Clone(argv)
	for i, arg := range argv {
		if n := strings.Count(arg.Text, placeholder); n > 0 && placeholder != "" && r.Spend(n*len(item.Text)) {
			argv[i] = value{Text: strings.ReplaceAll(arg.Text, placeholder, item.Text), Taint: arg.Taint | item.Taint}
		}
	}
	return argv
}

func xargs(r *Reader, c call, a arguments) value {
	in := r.readAll(a.values("-a"), 0, c.in)
	if len(a.operands) == 0 {
		return in
	}
	if in.Text == "" {
		in.Text = place.Hole
	}
	placeholder, replaces := a.last("-I")
	if !replaces && a.has("-i --replace") {
		placeholder.Text, replaces = "{}", true
	}
	if !replaces {
		argv := slices.Clone(a.operands)
		if len(argv) == 2 && argv[1].Text == "-c" { // the input is the script
			return r.Run(append(argv, in), value{}, r.Call)
		}
		for item := range strings.FieldsSeq(in.Text) {
			argv = append(argv, value{Text: item, Taint: in.Taint})
		}
		return r.Run(argv, value{}, r.Call)
	}
	var out effect.Output
	for line := range strings.Lines(in.Text) {
		if !r.Spend(len(a.operands)) {
			break
		}
		item := value{Text: strings.TrimSpace(line), Taint: in.Taint}
		out.Add(r.Run(substitute(r, a.operands, placeholder.Text, item), value{}, r.Call))
	}
	return out.Value()
}

// find stands for what it finds by patterns: each name that it seeks, at any depth beneath each start.
func find(r *Reader, c call) value {
	args := c.args
	for len(args) > 0 && oneOf(args[0].Text, "-H -L -P -E -x") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg value) bool { return !isOperand(arg.Text) || oneOf(arg.Text, "( !") })
	if end < 0 {
		end = len(args)
	}
	starts, args := effect.Texts(args[:end]), args[end:]
	if len(starts) == 0 {
		starts = []string{"."}
	}
	var found []value
	for _, name := range soughtNames(args) {
		for i := 0; i < len(starts) && r.Spend(len(starts[i])+len(name)+8); i++ {
			found = append(found, value{Text: strings.TrimSuffix(starts[i], "/") + "/**/" + name})
		}
	}
	out := effect.Opaque(0)
	for i := 0; i < len(args) && r.Spend(1); i++ {
		switch args[i].Text {
		case "-delete":
			r.each(effect.Delete, found, 0)
		case "-fprint", "-fprintf", "-fls":
			r.edit(args[i+1 : min(i+2, len(args))])
		case "-exec", "-execdir", "-ok", "-okdir":
			start := i + 1
			for i < len(args) && args[i].Text != ";" && args[i].Text != "+" {
				i++
			}
			for j := 0; j < len(found) && r.Spend(i-start); j++ {
				out.Taint |= r.Run(substitute(r, args[start:i], "{}", found[j]), value{}, r.Call).Taint
			}
		}
	}
	out.Text = strings.Join(effect.Texts(found), "\n")
	return out
}

// fd is find with other options. Its pattern is an expression, so it may match any name.
func fd(r *Reader, c call) value {
	args, command := c.args, []value(nil)
	if at := slices.IndexFunc(args, func(arg value) bool { return oneOf(arg.Text, "-x -X --exec --exec-batch") }); at >= 0 {
		args, command = args[:at], args[at+1:]
	}
	a := parse(args, "-e -t -d -E -S -j -c -o --extension --type --max-depth --min-depth --exclude --size --threads --color --owner "+
		"--changed-within --changed-before --ignore-file --search-path --base-directory")
	argv := append(a.values("--search-path --base-directory"), a.after(1)...)
	for _, extension := range a.values("-e --extension") {
		argv = append(argv, value{Text: "-name"}, value{Text: "*." + extension.Text})
	}
	if len(command) > 0 {
		argv = append(argv, value{Text: "-exec"})
		for _, arg := range command {
			argv = append(argv, value{Text: fdPlaceholders.Replace(arg.Text), Taint: arg.Taint})
		}
		if !strings.Contains(join(argv).Text, "{}") {
			end := slices.Index(effect.Texts(argv), ";")
			if end < 0 {
				end = len(argv)
			}
			argv = append(argv[:end], value{Text: "{}"})
		}
	}
	return find(r, call{args: argv})
}

var fdPlaceholders = strings.NewReplacer("{.}", "{}", "{//}", "{}")

func soughtNames(args []value) (names []string) {
	text := func(i int) string {
		if i < 0 || i >= len(args) {
			return ""
		}
		return args[i].Text
	}
	for i := range args {
		if oneOf(text(i), "-name -iname") && !oneOf(text(i-1), "! -not") && text(i+2) != "-prune" && !strings.ContainsAny(text(i+1), "/ ") {
			names = append(names, text(i+1))
		}
	}
	if len(names) == 0 {
		return []string{place.Hole}
	}
	return names
}
