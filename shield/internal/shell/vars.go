package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/secret"
)

// Stand-ins for text of which only the kind is known.
var (
	anyName = value{Text: "_" + place.Hole}     // no path that leads elsewhere
	anyFile = value{Text: "./**/" + place.Hole} // beneath the working directory
)

// toolchain holds the variables that by convention name a program, in a directory that is not known.
var toolchain = map[string]string{
	"CC": "cc", "CXX": "c++", "CPP": "cpp", "FC": "gfortran", "LD": "ld", "AR": "ar", "AS": "as", "NM": "nm", "RANLIB": "ranlib", "STRIP": "strip",
	"OBJCOPY": "objcopy", "OBJDUMP": "objdump", "PKG_CONFIG": "pkg-config", "MAKE": "make", "CMAKE": "cmake", "NINJA": "ninja",
	"PYTHON": "python", "PYTHON3": "python", "PIP": "pip", "PYTEST": "pytest", "GO": "go", "CARGO": "cargo", "RUSTC": "rustc",
	"NODE": "node", "NPM": "npm", "RUBY": "ruby", "PERL": "perl", "JAVA": "java", "JAVAC": "javac",
}

type variable struct {
	value
	list []string // of an array
	set  bool
}

type change struct {
	name string
	old  variable
}

func (r *reader) set(name string, v value) { r.store(name, variable{value: v, set: true}) }

func (r *reader) store(name string, v variable) {
	if r.vars == nil {
		r.vars = map[string]variable{}
	}
	r.trail = append(r.trail, change{name, r.vars[name]})
	r.vars[name] = v
}

// subshell takes back what work does to the variables and the directory.
func (r *reader) subshell(work func()) {
	mark, dir, params := len(r.trail), r.Dir, r.params
	work()
	for i := len(r.trail) - 1; i >= mark; i-- {
		r.vars[r.trail[i].name] = r.trail[i].old
	}
	r.trail, r.Dir, r.params = r.trail[:mark], dir, params
}

// perhaps reads what may be skipped. Where it would leave a risky state for a harmless one, the risky one stays.
func (r *reader) perhaps(work func()) {
	mark, dir := len(r.trail), r.Dir
	work()
	if dir != r.Dir && r.isRisky(dir) && !r.isRisky(r.Dir) {
		r.Dir = dir
	}
	r.Spend(len(r.trail) - mark)
	for _, c := range r.trail[mark:] {
		if c.old.set && strings.IndexAny(c.old.Text, "/.") == 0 && r.isRisky(c.old.Text) {
			r.vars[c.name] = c.old
		}
	}
}

func (r *reader) isRisky(name string) bool { return r.Locate(name, false).Zone == place.Outside }

func (r *reader) assign(a *syntax.Assign) {
	if a.Index != nil {
		r.within(a.Index, value{})
	}
	if a.Name == nil || a.Naked {
		r.word(a.Value)
		return
	}
	v := variable{value: r.word(a.Value), set: true}
	if a.Array != nil {
		for _, element := range a.Array.Elems {
			for _, field := range r.fields([]*syntax.Word{element.Value}) {
				v.list, v.Taint = append(v.list, field.Text), v.Taint|field.Taint
			}
		}
	}
	if old := r.lookup(a.Name.Value); a.Append && r.Spend(len(old.Text)+len(old.list)) {
		v.Text, v.Taint, v.list = old.Text+v.Text, old.Taint|v.Taint, append(old.list[:len(old.list):len(old.list)], v.list...)
	}
	r.export(a.Name.Value, v)
}

// export sets a variable, and shows rules the assignment as a call of "export" however it was written.
func (r *reader) export(name string, v variable) {
	r.store(name, v)
	if name == strings.ToUpper(name) || strings.HasSuffix(name, "_proxy") {
		r.begin("export", []value{{Text: name + "=" + v.Text}}, nil)()
	}
	if oneOf(name, "PROMPT_COMMAND GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_PAGER GIT_EDITOR PAGER EDITOR VISUAL") && v.Known() {
		r.Shell(v.value, true)
	}
}

func (r *reader) declaration(c *syntax.DeclClause) value {
	lists := c.Variant.Value == "export"
	for _, a := range c.Args {
		r.assign(a)
		lists = lists && a.Name == nil && a.Value.Lit() == "-p"
	}
	if lists {
		return effect.Opaque(effect.Environ)
	}
	return value{}
}

// lookup returns a variable. One that the script did not set is unknown, except for those that name places.
func (r *reader) lookup(name string) variable {
	if v := r.vars[name]; v.set {
		return v
	}
	known := func(text string) variable { return variable{value: value{Text: text}} }
	if user, ok := strings.CutPrefix(name, "HOME "); ok { // how the library asks for ~user
		return known(place.HomeOf(user))
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 && n <= len(r.params) {
		return variable{value: r.params[n-1]}
	}
	switch name {
	case "@", "*":
		if r.params != nil {
			return variable{value: value{Taint: taintOf(r.params)}, list: texts(r.params)}
		}
	case "HOME":
		return known(r.World.Home)
	case "PWD":
		return known(r.Dir)
	case "TMPDIR", "TMP", "TEMP":
		return known(r.World.Temp)
	case "IFS":
		return known(" \t\n")
	case "SHELL":
		return known("/bin/sh")
	case "HISTFILE":
		return known(r.World.Home + "/.bash_history")
	case "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "GOPATH", "CARGO_HOME":
		return known(r.World.Dir(name))
	case "PPID":
		return known("$PPID")
	case "0", "BASH_SOURCE":
		return known("./" + anyName.Text)
	case "$", "!", "?", "#", "RANDOM", "UID":
		return variable{value: anyName}
	case "USER", "LOGNAME", "HOSTNAME":
		return variable{value: value{Text: anyName.Text, Taint: effect.SystemInfo}}
	}
	if program, ok := toolchain[name]; ok {
		return known(place.Hole + "/" + program)
	} else if secret.IsName(name) {
		return variable{value: effect.Opaque(effect.Secret)}
	}
	return variable{value: effect.Opaque(0)}
}

// An environ shows the variables to the library's expansion, and gathers the taints of those that it uses.
type environ struct {
	r     *reader
	taint effect.Tags
}

func (e *environ) Get(name string) expand.Variable {
	v := e.r.lookup(name)
	size := len(v.Text)
	for _, item := range v.list {
		size += len(item) + 1
	}
	e.taint |= v.Taint
	if !e.r.Spend(size) {
		return expand.Variable{}
	} else if v.list != nil {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: v.list}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: v.Text}
}

func (e *environ) Set(name string, v expand.Variable) error {
	e.r.set(name, value{Text: v.Str, Taint: e.taint})
	return nil
}

func (*environ) Each(func(string, expand.Variable) bool) {}
