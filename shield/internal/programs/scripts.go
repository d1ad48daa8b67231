package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/code"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

// opensScripts reports whether to look into what a command names. A script that is only written runs nothing yet.
func (r *Reader) opensScripts() bool {
	return r.Common&effect.Planted == 0 && !r.CanWait()
}

// load returns a file of commands, as it will be once the intent has written to it.
func (r *Reader) load(name string) (effect.Script, bool) {
	if !r.opensScripts() || strings.Contains(name, place.Hole) {
		return effect.Script{}, false
	}
	p := r.Exact(name, false)
	written, ok := r.files[p.Abs]
	if ok && written.Known() && !r.appended[p.Abs] {
		return effect.Script{File: p.Abs, Text: written.Text}, true
	}
	script, stored := r.Load(p)
	if ok && written.Known() && r.Spend(len(written.Text)) {
		return effect.Script{File: p.Abs, Text: script.Text + written.Text}, true
	}
	return script, stored
}

// find returns the first of the named files in the working directory, or else in the nearest one above it.
func (r *Reader) find(names string) (effect.Script, bool) {
	for dir := r.Dir; path.IsAbs(dir) && dir != "/" && r.opensScripts(); dir = path.Dir(dir) {
		for name := range strings.FieldsSeq(names) {
			if script, ok := r.load(dir + "/" + name); ok {
				return script, true
			}
		}
		if dir == r.World.Root {
			break
		}
	}
	return effect.Script{}, false
}

// once does work unless the same is under way, as it is when scripts call each other.
func (r *Reader) once(file string, args []string, work func()) {
	key := strings.Join(append([]string{file, r.Dir}, args...), "\x00")
	if slices.Contains(r.underWay, key) {
		return
	}
	r.underWay = append(r.underWay, key)
	work()
	r.underWay = r.underWay[:len(r.underWay)-1]
}

// narrow rewrites a script's call. To rules, a word that is not known may be
// everything, but in a script it is some one thing, unless it comes from a list of all.
func narrow(c *effect.Call, args []value) {
	for i, arg := range args {
		switch {
		case arg.Taint&effect.Processes != 0:
		case oneOf(c.Program, "pkill killall"):
			c.Args[i] = strings.ReplaceAll(arg.Text, place.Hole, "_")
		case arg.Text == place.Hole:
			c.Args[i] = scope.AnyName.Text
		}
	}
}

// runPath reads a program that is named by its path. Unless the intent has written it, that counts as no reading.
func (r *Reader) runPath(word value, c call) {
	if r.files != nil {
		r.runFile("", word, c.args, c.in)
	} else {
		r.runStored("", word.Text, c.args, c.in)
	}
}

// runFile reads a file that is run. An empty language leaves the choice to the file.
func (r *Reader) runFile(language string, name value, params []value, in value) value {
	contents := r.Read(name, 0)
	if contents.Text == place.Hole && contents.Taint&(effect.Downloaded|effect.Decoded) == 0 {
		r.runStored(language, name.Text, params, in)
		return effect.Opaque(in.Taint &^ effect.Endless)
	}
	if r.appended[r.Exact(name.Text, false).Abs] {
		r.runStored(language, name.Text, params, in)
	}
	language = cmp.Or(language, languageOf(name.Text, contents.Text), "sh")
	return r.interpret(language, contents, params, in)
}

// runStored reads a script that was there before the intent.
func (r *Reader) runStored(language, name string, params []value, in value) {
	if glob.IsWild(name) && r.Origin != nil { // as in a loop over a folder of scripts
		for _, match := range r.glob(name) {
			r.runScriptFile(language, match, params, in)
		}
	}
	r.runScriptFile(language, name, params, in)
}

func (r *Reader) runScriptFile(language, name string, params []value, in value) {
	script, ok := r.load(name)
	for _, ending := range []string{".js", "/index.js"} {
		if !ok && language == "node" {
			script, ok = r.load(name + ending)
		}
	}
	if !ok {
		return
	}
	language = cmp.Or(language, languageOf(script.File, script.Text))
	switch ending := path.Ext(script.File); {
	case language != "" || strings.HasPrefix(script.Text, "#!"):
	case oneOf(ending, ".ts .mts"):
		language = "node"
	case ending == "" && r.Common&effect.Guessed == 0:
		language = "sh"
	}
	r.once(script.File, effect.Texts(params), func() {
		if isShell(language) {
			r.runLines(script.File, 1, script.Text, params, in)
		} else if code.Reads(language) {
			r.Inside(script.File, 1, len(script.Text), func() {
				r.Parser.Process(func() { code.ReadScript(r.Trace, language, script.Text, params, in, r) })
			})
		}
	})
}

// runLines reads shell that begins on a line of a file, and runs as a process of its own.
func (r *Reader) runLines(file string, line int, text string, params []value, in value) {
	r.Inside(file, line, len(text), func() {
		r.Parser.Process(func() {
			r.SetParams(append([]value{}, params...))
			r.Parser.Script(text, line, in)
		})
	})
}

// include reads a file into the current shell, as source does. It leaves files of secrets closed.
func (r *Reader) include(name value, params []value, in value) {
	if contents := r.Read(name, 0); contents.Text != place.Hole || contents.Taint&(effect.Downloaded|effect.Decoded) != 0 {
		r.interpret("sh", contents, nil, in)
		return
	}
	if base := path.Base(name.Text); strings.HasPrefix(base, ".env.") || strings.HasSuffix(base, ".env") {
		return
	}
	script, ok := r.load(name.Text)
	if !ok {
		return
	}
	outer, sure, flow := r.Params, r.Sure, r.Flow
	r.once(script.File, nil, func() {
		r.Inside(script.File, 1, len(script.Text), func() {
			if len(params) > 0 || outer == nil {
				r.SetParams(append([]value{}, params...))
			}
			r.Parser.Script(script.Text, 1, in)
		})
	})
	r.Params, r.Sure, r.Flow = outer, sure, flow
}
