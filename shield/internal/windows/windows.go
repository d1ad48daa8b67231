// Package windows owns the reading of PowerShell and cmd, which an agent reaches from WSL.
// It splits a script into commands, and resolves aliases, variables that hold a
// string, and encoded commands. Rules also see the whole text.
package windows

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/place"
)

var verbs = []string{"add", "clear", "compress", "copy", "disable", "enable", "export", "format", "get", "initialize", "invoke", "move", "new",
	"out", "register", "remove", "restart", "send", "set", "start", "stop", "uninstall", "unregister"}

// isCmdlet reports whether a word is written as Verb-Noun.
func isCmdlet(word string) bool {
	verb, noun, _ := strings.Cut(word, "-")
	if noun == "" || !slices.Contains(verbs, strings.ToLower(verb)) {
		return false
	}
	return noun[0] >= 'A' && noun[0] <= 'Z' || slices.Contains([]string{"item", "content", "expression", "webrequest"}, noun)
}

// Recognises reports whether a command is itself written for Windows.
func Recognises(command string) bool {
	first, rest, _ := strings.Cut(strings.TrimLeft(command, " \t("), " ")
	switch strings.ToLower(first) {
	case "iex", "iwr", "irm", "del", "erase", "rd", "copy", "move", "xcopy", "robocopy":
		return true
	case "rmdir", "type", "echo":
		return slices.ContainsFunc(strings.Fields(rest), func(word string) bool { return strings.Contains(word, `\`) && place.IsWindows(word) })
	}
	return isCmdlet(first) || strings.HasPrefix(first, "[") && strings.Contains(first, "]::")
}

// Runs reports whether a program is a shell of Windows.
func Runs(program string) bool {
	return program == "powershell" || program == "pwsh" || program == "cmd"
}

// Run records the effects of starting a shell of Windows.
func Run(t *effect.Trace, program string, args []effect.Value, in effect.Value, host effect.Host) effect.Value {
	defer func(outer *effect.Call) { t.Call = outer }(t.Call)
	t.Call = &effect.Call{Program: program, Args: effect.Texts(args)}
	t.Add(effect.Effect{Kind: effect.Run})
	if script := scriptOf(args, in); script.Text != "" && t.Executes(script) {
		read(t, script.Text, host, program != "cmd")
	}
	return effect.Opaque(0)
}

func scriptOf(args []effect.Value, in effect.Value) effect.Value {
	for i := 0; i < len(args); i++ {
		arg := strings.ToLower(args[i].Text)
		flag := strings.TrimLeft(arg, "-/")
		switch {
		case arg == "-":
			return in
		case flag == arg || flag == "":
			return joined(args[i:])
		case i+1 < len(args) && (flag == "ec" || abbreviates(flag, "encodedcommand")):
			return decode(args[i+1])
		case abbreviates(flag, "file"):
			return effect.Value{}
		case flag == "ep" || flag[0] == 'w' || abbreviates(flag, "executionpolicy"):
			i++
		}
	}
	return in
}

func abbreviates(flag, option string) bool { return strings.HasPrefix(option, flag) }

// joined puts a command line together again, with quotes around the later arguments that need them.
func joined(args []effect.Value) effect.Value {
	words := effect.Texts(args)
	for i, word := range words {
		if i > 0 && strings.Contains(word, " ") {
			words[i] = `"` + word + `"`
		}
	}
	return effect.Value{Text: strings.Join(words, " "), Taint: effect.TaintOf(args)}
}

func decode(encoded effect.Value) effect.Value {
	data, ok := fold.Base64(encoded.Text)
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().String(data)
	if !ok || err != nil || !strings.Contains(data, "\x00") {
		return effect.Opaque(effect.Decoded)
	}
	return effect.Value{Text: text, Taint: encoded.Taint}
}

// Read records the effects of a script, which may be for either shell.
func Read(t *effect.Trace, script string, host effect.Host) { read(t, script, host, false) }

func read(t *effect.Trace, script string, host effect.Host, powershell bool) {
	if !t.Spend(len(script)) || !t.Enter() {
		return
	}
	defer t.Leave()
	defer func(outer *effect.Call) { t.Call = outer }(t.Call)
	script = fold.Text(script)
	t.Call = nil
	t.Add(effect.Effect{Kind: effect.Text, Tags: effect.Windows, Text: strings.ToLower(strings.NewReplacer("`", "", "^", "").Replace(script))})
	r := reader{Trace: t, host: host, vars: map[string]string{}}
	commands, balanced := split(script, powershell)
	if powershell && !balanced { // cmd takes a lone quote or bracket as text
		t.Sign(effect.Unparsed)
	}
	for _, words := range commands {
		r.command(words)
	}
	if r.evaluates {
		t.Executes(effect.Opaque(r.taint))
	}
}
