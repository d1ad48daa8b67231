package windows

import (
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

type reader struct {
	*effect.Trace
	host      effect.Host
	vars      map[string]string
	listed    []string    // what the last listing would pipe on
	taint     effect.Tags // of all that the script has read
	evaluates bool        // it runs text that it computes
}

func canonical(word string) string {
	name := effect.ProgramName(word)
	switch name {
	case "ri", "rm", "del", "erase", "rd", "rmdir":
		return "remove-item"
	case "gc", "cat", "type":
		return "get-content"
	case "gci", "ls", "dir":
		return "get-childitem"
	case "cp", "cpi", "copy", "xcopy", "robocopy":
		return "copy-item"
	case "mv", "mi", "move":
		return "move-item"
	case "iwr", "irm", "invoke-restmethod":
		return "invoke-webrequest"
	case "iex":
		return "invoke-expression"
	case "kill", "spps":
		return "stop-process"
	case "cd", "sl", "chdir":
		return "set-location"
	}
	return name
}

func (r *reader) command(words []string) {
	if len(words) > 2 && words[1] == "=" {
		if name := strings.ToLower(words[0]); len(words) == 3 && !isCmdlet(words[2]) {
			r.vars[name] = words[2]
		} else {
			delete(r.vars, name)
		}
		words = words[2:]
	}
	called := words[0] == "&" || words[0] == "."
	if called {
		words = words[1:]
		if len(words) == 0 {
			return
		}
	}
	argv := make([]effect.Value, 0, len(words))
	for i, word := range words {
		if text, ok := r.vars[strings.ToLower(word)]; ok && r.Spend(len(text)) {
			words[i] = text
		}
		if i > 0 && words[i-1] == ">" && word != ">" && !strings.EqualFold(word, "nul") && word != "$null" {
			r.files(effect.Write, words[i:i+1], 0)
		}
		argv = append(argv, effect.Value{Text: strings.ReplaceAll(words[i], computed, place.Hole)})
	}
	name := canonical(words[0])
	r.Call = &effect.Call{Program: name, Args: words[1:]}
	// Without the call operator, a variable at the start of a command is only printed.
	if called && isComputed(name) || strings.HasPrefix(name, place.Hole) {
		r.Sign(effect.UnknownProgram)
	}
	if r.cmdlet(name, words[1:]) || !isPlainName(name) {
		r.Add(effect.Effect{Kind: effect.Run})
	} else {
		argv[0].Text = name
		r.taint |= r.host.Exec(argv).Taint
	}
	r.Call = nil
}

func isComputed(program string) bool { return strings.ContainsAny(program, "$"+place.Hole) }

func isPlainName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

// files records an effect on each of the names. A variable that is not known may name anything.
func (r *reader) files(kind effect.Kind, names []string, tags effect.Tags) {
	for _, name := range names {
		if home, ok := strings.CutPrefix(strings.ToLower(name), "$home"); ok {
			name = place.WindowsHome + home
		} else if strings.IndexAny(name, "$%") == 0 && !place.IsWindows(name) {
			name = place.Hole
		}
		r.File(kind, strings.ReplaceAll(name, `\`, "/"), tags)
	}
}

// sortArguments returns the operands, and the value or presence of each option in lower case.
func sortArguments(args []string) (operands []string, options map[string]string) {
	options = map[string]string{}
	for i := 0; i < len(args) && args[i] != ">"; i++ {
		name := strings.ToLower(args[i])
		switch {
		case slices.Contains([]string{"-value", "-encoding", "-filter", "-include", "-exclude", "-erroraction", "-itemtype", "-method", "-body",
			"-infile", "-outfile", "-headers", "-contenttype"}, name) && i+1 < len(args):
			i++
			options[name] = args[i]
		case strings.HasPrefix(name, "-r"):
			options["/s"] = ""
		case strings.HasPrefix(name, "-") || len(name) == 2 && name[0] == '/':
			options[name] = ""
		default:
			operands = append(operands, args[i])
		}
	}
	return operands, options
}

// cmdlet records the effects of a command of PowerShell or cmd, and reports whether it is one.
func (r *reader) cmdlet(name string, args []string) bool {
	operands, options := sortArguments(args)
	first, rest := operands[:min(1, len(operands))], operands[min(1, len(operands)):]
	var tree effect.Tags
	if _, ok := options["/s"]; ok {
		tree = effect.Tree
	}
	switch name {
	case "remove-item":
		if len(operands) == 0 {
			operands = r.listed
		}
		if len(operands) == 0 { // the names come down a pipe
			operands = []string{computed}
		}
		r.files(effect.Delete, operands, tree)
	case "get-item", "gi":
		r.listed = operands
	case "start-process", "saps", "invoke-command", "icm":
		if len(first) > 0 && isComputed(effect.ProgramName(first[0])) {
			r.Sign(effect.UnknownProgram)
		}
	case "get-childitem":
		r.listed = []string{strings.Join(append(slices.Clone(first), "*"), "/")}
	case "get-content", "compress-archive":
		r.files(effect.Read, operands, effect.Shown)
		r.listed, r.taint = nil, r.taint|effect.FileData
	case "set-content", "add-content", "clear-content", "out-file", "new-item":
		r.files(effect.Write, first, 0)
	case "move-item":
		r.files(effect.Delete, first, effect.Tree)
		fallthrough
	case "copy-item":
		r.files(effect.Read, first, tree)
		r.files(effect.Write, rest, 0)
	case "set-location":
		if len(first) > 0 {
			r.Dir = r.Locate(first[0], false).Abs
		}
	case "invoke-webrequest":
		var tags effect.Tags
		if file, ok := options["-infile"]; ok {
			r.files(effect.Read, []string{file}, effect.Shown)
			tags = effect.FileData | effect.Sends
		}
		if file, ok := options["-outfile"]; ok {
			r.files(effect.Write, []string{file}, 0)
		}
		r.taint |= r.Request(options["-method"], strings.Join(first, ""), options["-body"], tags).Taint
	case "invoke-expression":
		if len(first) == 1 && strings.Contains(first[0], " ") && !strings.Contains(first[0], "$") {
			read(r.Trace, first[0], r.host, true)
		} else {
			r.evaluates = true
		}
	case "echo", "write-host", "write-output", "rem":
	default:
		if strings.Contains(name, ".download") {
			r.taint |= effect.Downloaded
		}
		return strings.Contains(name, "-")
	}
	return true
}
