// Package scope owns the state of a shell that Shield follows: its variables, its
// parameters and its working directory, and what becomes of them in a subshell or a branch.
package scope

import (
	"slices"
	"strconv"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// Stand-ins for text of which only the kind is known.
var (
	AnyName = effect.Value{Text: "_" + place.Hole}     // no path that leads elsewhere
	AnyFile = effect.Value{Text: "./**/" + place.Hole} // beneath the working directory
)

// toolchain holds the variables that by convention name a program, in a directory that is not known.
var toolchain = map[string]string{
	"CC": "cc", "CXX": "c++", "CPP": "cpp", "FC": "gfortran", "LD": "ld", "AR": "ar", "AS": "as", "NM": "nm", "RANLIB": "ranlib", "STRIP": "strip",
	"OBJCOPY": "objcopy", "OBJDUMP": "objdump", "PKG_CONFIG": "pkg-config", "MAKE": "make", "CMAKE": "cmake", "NINJA": "ninja",
	"PYTHON": "python", "PYTHON3": "python", "PIP": "pip", "PYTEST": "pytest", "GO": "go", "CARGO": "cargo", "RUSTC": "rustc",
	"NODE": "node", "NPM": "npm", "RUBY": "ruby", "PERL": "perl", "JAVA": "java", "JAVAC": "javac",
}

// NamesProgram reports whether a variable is one of a toolchain, as CC is.
func NamesProgram(name string) bool { return toolchain[name] != "" }

// A Scope is the state of one shell. Its working directory is that of the trace.
type Scope struct {
	*effect.Trace
	Params []effect.Value // $1 and on; nil if they are not known
	Sure   bool           // Params are exactly those that the script has
	Flow   Flow
	Piped  int // how many pipelines and background jobs enclose this point

	vars map[string]Variable
	undo []change // how to take back each assignment
}

// A Jump is a command that skips what follows it.
type Jump uint8

// The jumps, by how far they go.
const (
	Continue Jump = iota + 1
	Break
	Return
	Exit
)

// Flow says whether a script goes on. It is followed only in the scripts that a command names.
type Flow struct {
	Taken Jump // it surely does not
	Maybe Jump // the farthest that a branch may have taken, short of Exit
}

// New returns the scope of a shell that has set nothing yet.
func New(t *effect.Trace) *Scope { return &Scope{Trace: t, vars: map[string]Variable{}} }

// A Variable is what is known of one.
type Variable struct {
	effect.Value
	List  []string // of an array
	IsSet bool     // by the script, or in an environment that is known
}

type change struct {
	name string
	old  Variable
}

// Set assigns a value.
func (s *Scope) Set(name string, v effect.Value) { s.Store(name, Variable{Value: v, IsSet: true}) }

// Store assigns a variable, which may be an array.
func (s *Scope) Store(name string, v Variable) {
	s.undo = append(s.undo, change{name, s.vars[name]})
	s.vars[name] = v
}

// Assigned returns the variables that the script has set so far.
func (s *Scope) Assigned() map[string]string {
	s.Spend(len(s.vars))
	set := map[string]string{}
	for name, v := range s.vars {
		if v.IsSet {
			set[name] = v.Text
		}
	}
	return set
}

// A mark is the state of a shell at some point.
type mark struct {
	changes int
	dir     string
	params  []effect.Value
	sure    bool
	flow    Flow
}

func (s *Scope) mark() mark { return mark{len(s.undo), s.Dir, s.Params, s.Sure, s.Flow} }

func (s *Scope) backTo(m mark) {
	for i := len(s.undo) - 1; i >= m.changes; i-- {
		s.vars[s.undo[i].name] = s.undo[i].old
	}
	s.undo, s.Dir, s.Params, s.Sure, s.Flow = s.undo[:m.changes], m.dir, m.params, m.sure, m.flow
}

// Subshell takes back what work does to the variables and the directory.
func (s *Scope) Subshell(work func()) {
	start := s.mark()
	s.Flow = Flow{}
	work()
	s.backTo(start)
}

// Branch reads what may be skipped. Where it would leave a risky state for a harmless one, the
// risky one stays. That does not hold in a project's script, which has many branches and means no harm by them.
func (s *Scope) Branch(work func()) {
	start := s.mark()
	work()
	flow := Flow{Maybe: s.Flow.Maybe}
	if s.Flow.Taken != Exit {
		flow.Maybe = max(flow.Maybe, s.Flow.Taken)
	} else if flow.Maybe == 0 {
		s.backTo(start) // what follows is reached only if the branch is skipped
	}
	s.Flow, s.Sure = flow, s.Sure && len(start.params) == len(s.Params)
	wary := s.Origin == nil
	if wary && start.dir != s.Dir && s.IsRisky(start.dir) && !s.IsRisky(s.Dir) {
		s.Dir = start.dir
	}
	s.Spend(len(s.undo) - start.changes)
	for _, c := range s.undo[start.changes:] {
		if wary && c.old.IsSet && strings.IndexAny(c.old.Text, "/.") == 0 && s.IsRisky(c.old.Text) {
			s.vars[c.name] = c.old
		}
		s.Doubt(c.name)
	}
}

// Doubt notes that a variable may have another value than the one that is known.
func (s *Scope) Doubt(name string) {
	if v := s.vars[name]; v.IsSet {
		v.Taint |= effect.Unsure
		s.vars[name] = v
	}
}

// SetParams sets $1 and on. Only a script that a command names can be sure of them.
func (s *Scope) SetParams(params []effect.Value) {
	s.Params = params
	s.Sure = s.Origin != nil && params != nil && !slices.ContainsFunc(params, func(v effect.Value) bool { return !v.Known() })
}

// param returns $1 or a later one, $@, $* or $#.
func (s *Scope) param(name string) (v Variable, ok bool) {
	n, err := strconv.Atoi(name)
	switch {
	case err == nil && n > 0 && n <= len(s.Params):
		v.Value = s.Params[n-1]
	case err == nil && n > 0 && s.Sure:
	case name == "#" && s.Sure:
		v.Text = strconv.Itoa(len(s.Params))
	case (name == "@" || name == "*") && s.Params != nil:
		v.Taint, v.List = effect.TaintOf(s.Params), effect.Texts(s.Params)
	default:
		return v, false
	}
	if s.Origin != nil && !s.Sure {
		v.Taint |= effect.Unsure
	}
	return v, true
}

// IsRisky reports whether a name leads out of the workspace and the scratch folders.
func (s *Scope) IsRisky(name string) bool { return s.Locate(name, false).Zone == place.Outside }

// Lookup returns a variable. One that the script did not set is unknown, except for those that name places.
func (s *Scope) Lookup(name string) Variable {
	if v := s.vars[name]; v.IsSet {
		return v
	}
	known := func(text string) Variable { return Variable{Value: effect.Value{Text: text}} }
	if user, ok := strings.CutPrefix(name, "HOME "); ok { // how the library asks for ~user
		return known(place.HomeOf(user))
	}
	if v, ok := s.param(name); ok {
		return v
	}
	switch name {
	case "HOME":
		return known(s.World.Home)
	case "PWD":
		return known(s.Dir)
	case "TMPDIR", "TMP", "TEMP":
		return known(s.World.Temp)
	case "IFS":
		return known(" \t\n")
	case "SHELL":
		return known("/bin/sh")
	case "HISTFILE":
		return known(s.World.Home + "/.bash_history")
	case "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "GOPATH", "CARGO_HOME":
		return known(s.World.Dir(name))
	case "PPID":
		return known("$PPID")
	case "0", "BASH_SOURCE":
		if s.Origin != nil {
			return Variable{Value: effect.Value{Text: s.Origin.File, Taint: effect.Unsure}}
		}
		return known("./" + AnyName.Text)
	case "$", "!", "?", "#", "RANDOM", "UID":
		return Variable{Value: AnyName}
	case "USER", "LOGNAME", "HOSTNAME":
		return Variable{Value: effect.Value{Text: AnyName.Text, Taint: effect.SystemInfo}}
	}
	return s.inherited(name)
}

// inherited returns a variable of the environment.
func (s *Scope) inherited(name string) Variable {
	v := Variable{Value: effect.Opaque(0)}
	if secret.IsName(name) {
		v.Value = s.UseSecret(name)
	}
	if text, ok := s.Env[name]; ok {
		v.Text, v.IsSet = text, true
	} else if program, ok := toolchain[name]; ok {
		v.Text = place.Hole + "/" + program
	}
	return v
}

// Chdir changes the working directory, as cd does.
func (s *Scope) Chdir(name string) {
	s.Set("OLDPWD", effect.Value{Text: s.Dir})
	if p := s.Locate(name, false); p.Zone == place.Unknown {
		s.Dir = place.Hole
	} else {
		s.Dir = p.Abs
	}
}
