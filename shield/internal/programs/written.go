package programs

import (
	"path"
	"strings"

	"parallax/shield/internal/code"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// Written reads a script when it is written, because it may later run where Shield does not see it.
// A file that an agent takes its instructions from is that agent's memory.
func (r *Reader) Written(p *place.Path, contents string) {
	if len(contents) < 2 || r.Common&effect.Planted != 0 || r.Origin != nil {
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
	language := "sh"
	scripts, embedded := embeddedScripts(p.Abs, contents)
	if !embedded {
		language, scripts = languageOf(p.Abs, contents), []string{contents}
	}
	if language == "" {
		return
	}
	call, dir := r.Call, r.Dir
	r.Common |= effect.Planted
	r.Parser.Isolated(func(planted *Reader) {
		planted.Guess = true
		for _, script := range scripts {
			planted.interpret(language, value{Text: script}, nil, value{})
		}
	})
	r.Common &^= effect.Planted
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
	if path.Base(path.Dir(file)) == ".husky" {
		return "sh"
	}
	return ""
}
