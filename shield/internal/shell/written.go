package shell

import (
	"path"
	"strings"

	"parallax/shield/internal/code"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/windows"
)

// Written records the effects of what a file is to hold.
func Written(t *effect.Trace, p *place.Path, contents string) {
	(&reader{Trace: t}).written(p, contents)
}

// written reads a script when it is written, because the command that later runs it shows only its name.
// A file that an agent takes its instructions from is that agent's memory.
func (r *reader) written(p *place.Path, contents string) {
	if len(contents) < 2 || r.Mark&effect.Planted != 0 {
		return
	}
	if instructsAgents(p.Abs) {
		r.Words(contents, effect.Content)
		return
	}
	if len(contents) > effect.MaxSize || !r.Spend(len(contents)) {
		return
	} else if path.Base(p.Abs) == "package.json" {
		r.Shell(value{Text: installScripts(contents)}, true)
	}
	language := languageOf(p.Abs, contents)
	if script, ok := embeddedScript(p.Abs, contents); ok {
		language, contents = "sh", script
	} else if language == "" {
		return
	}
	planted := &reader{Trace: r.Trace, guess: true}
	call, dir := r.Call, r.Dir
	r.Mark |= effect.Planted
	planted.interpret(language, value{Text: contents}, nil, value{})
	planted.uncalled()
	r.Mark &^= effect.Planted
	r.Call, r.Dir = call, dir
}

func instructsAgents(file string) bool {
	return oneOf(strings.ToLower(path.Base(file)), "claude.md claude.local.md agents.md gemini.md memory.md soul.md identity.md skill.md "+
		".cursorrules .windsurfrules .clinerules copilot-instructions.md") || strings.Contains(file, "/.cursor/rules/")
}

// languageOf returns the interpreter of a script, or "".
func languageOf(file, contents string) string {
	if line, ok := strings.CutPrefix(contents, "#!"); ok {
		line, _, _ = strings.Cut(line, "\n")
		for word := range strings.FieldsSeq(line) {
			if name := effect.ProgramName(word); isShell(name) || code.Reads(name) {
				return name
			}
		}
	}
	switch path.Ext(file) {
	case ".sh", ".bash", ".zsh", ".envrc":
		return "sh"
	case ".py":
		return "python"
	case ".js", ".mjs", ".cjs":
		return "node"
	case ".rb":
		return "ruby"
	case ".pl":
		return "perl"
	case ".php":
		return "php"
	case ".ps1", ".bat", ".cmd":
		return "powershell"
	}
	return ""
}

// interpret reads a script in the language of an interpreter.
func (r *reader) interpret(language string, script value, params []value, in value) value {
	switch {
	case isShell(language):
		return r.child(script, params, in)
	case !r.Executes(script):
	case code.Reads(language):
		r.subshell(func() { in.Taint |= code.Read(r.Trace, language, script.Text, params, in, r) })
	default:
		r.subshell(func() { windows.Read(r.Trace, script.Text, r) })
	}
	return effect.Opaque(in.Taint &^ effect.Endless)
}

// runFile reads a file that is run, if the script made it. An empty language leaves the choice to the file.
func (r *reader) runFile(language string, name value, params []value, in value) value {
	contents := r.read(name, 0)
	if contents.Text == place.Hole && contents.Taint&(effect.Downloaded|effect.Decoded) == 0 {
		return effect.Opaque(in.Taint &^ effect.Endless)
	}
	if language == "" {
		language = languageOf(name.Text, contents.Text)
	}
	if language == "" {
		language = "sh"
	}
	return r.interpret(language, contents, params, in)
}
