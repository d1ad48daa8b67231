package effect

import (
	"io"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/place"
)

// Limits on an intent. Past them, it gets the sign TooLarge.
const (
	MaxSize  = 256 << 10 // bytes of a command, or of text that is read
	MaxDepth = 64        // levels of nesting

	// Loops, functions and variables multiply the work that a command causes.
	// A budget in proportion to its size keeps the time linear.
	baseWork    = 256 << 10
	workPerByte = 32
	effectWork  = 32
)

// A Trace collects the effects of one intent.
type Trace struct {
	World   *place.World
	Effects []Effect
	Dir     string            // the working directory
	Call    *Call             // the program whose effects these are
	Common  Tags              // added to every effect
	Env     map[string]string // the variables that it starts with; nil where the environment is not known
	// Starting says that the intent is a program about to start, so that each that it starts is judged in its turn.
	Starting bool
	// OpenTemporary opens a file in the temporary folders of a started program. It may be nil.
	OpenTemporary func(name string) (io.ReadCloser, error)

	Origin *Origin // the line of a script that is being read, if any

	scripts scripts
	secrets []string // the variables with secrets that it has used
	links   map[string]string
	work    int
	depth   int

	opens, readSize int // of the project's files
}

// NewTrace starts the trace of an intent of some size.
func NewTrace(world *place.World, dir string, size int) *Trace {
	return &Trace{World: world, Dir: dir, Effects: make([]Effect, 0, 8), work: baseWork + workPerByte*min(size, MaxSize)}
}

// CanWait reports whether there is no need to guess what a script or a wrapper will start, since that will be seen.
func (t *Trace) CanWait() bool { return t.Starting && t.Common&Contained == 0 }

// Spend takes from the budget, and reports whether the work may go on.
func (t *Trace) Spend(work int) bool {
	if t.Origin != nil && t.work >= 0 {
		t.scripts.work += min(work, t.work)
	}
	if t.work >= 0 && (work > t.work || t.Origin != nil && t.scripts.work > maxScriptWork) {
		t.GiveUp()
	} else if t.work >= 0 {
		t.work -= work
	}
	return t.work >= 0
}

// GiveUp ends the reading. It counts even in a planted script, which could otherwise use up the budget unnoticed.
func (t *Trace) GiveUp() {
	if t.work >= 0 && t.Origin == nil {
		t.Effects = append(t.Effects, Effect{Kind: Sign, Text: TooLarge})
	}
	t.work = -1
}

// Enter goes one level deeper. If it reports true, the caller must Leave.
func (t *Trace) Enter() bool {
	if t.depth == MaxDepth {
		t.GiveUp()
	}
	if !t.Spend(1) {
		return false
	}
	t.depth++
	return true
}

// Leave undoes Enter.
func (t *Trace) Leave() { t.depth-- }

// Add records an effect of the current call.
func (t *Trace) Add(e Effect) {
	work := effectWork
	if e.Kind == Run {
		work += t.Call.readingsWork()
	}
	e.Tags, e.Call, e.Origin = e.Tags|t.Common, t.Call, t.Origin
	if e.Tags&Perhaps != 0 {
		e.Tags &^= Login // as when mvnw logs in to its mirror, if it is given a password
	}
	if t.Spend(work) && t.counts(&e) {
		t.Effects = append(t.Effects, e)
	}
}

// Sign records a sign.
func (t *Trace) Sign(name string) { t.Add(Effect{Kind: Sign, Text: name}) }

// Locate resolves a word of a command.
func (t *Trace) Locate(name string, noFollow bool) *place.Path {
	return t.locate(name, place.Lookup{NoFollow: noFollow, Wild: true})
}

func (t *Trace) locate(name string, how place.Lookup) *place.Path {
	if !t.Spend(len(name) + len(t.Dir)/4) {
		return &place.Path{}
	}
	how.Dir, how.Links = t.Dir, t.links
	p := t.World.Locate(name, how)
	return &p
}

// File records an effect on the file that a word of a command names.
func (t *Trace) File(kind Kind, name string, tags Tags) *place.Path {
	p := t.Locate(name, kind == Delete)
	t.At(kind, p, nil, tags)
	return p
}

// Exact is Locate for a name in which no character is a wildcard.
func (t *Trace) Exact(name string, noFollow bool) *place.Path {
	return t.locate(name, place.Lookup{NoFollow: noFollow})
}

// At records an effect on a path. From is the tree that arrives there, if any.
func (t *Trace) At(kind Kind, p, from *place.Path, tags Tags) {
	tags |= [...]Tags{place.Unknown: Unknown, place.Workspace: InWorkspace, place.Scratch: InScratch, place.Outside: Outside}[p.Zone]
	if p.Wild && p.Zone == place.Outside && (strings.HasSuffix(p.Abs, "/**/*") || kind == Read && strings.HasSuffix(p.Abs, "/*")) {
		tags |= Tree // it sweeps a directory
	}
	if t.World.IsForeign(p) {
		tags |= Foreign
	}
	if p.Abs == t.World.Root {
		tags |= Root
	} else if p.Holds(t.World.RootNames) {
		tags |= Ancestor
	}
	t.Add(Effect{Kind: kind, Tags: tags, Path: p, From: from})
}

// Move records a rename, and returns where it leads.
func (t *Trace) Move(from, to *place.Path) *place.Path {
	t.At(Delete, from, nil, Moved|Tree)
	t.At(Read, from, nil, Moved|Tree)
	t.At(Write, to, from, Moved)
	return to
}

// IsDir reports whether a word of a command is known to name a directory.
func (t *Trace) IsDir(name string) bool { return t.World.IsDir(t.Locate(name, false)) }

// Link makes later paths of the intent follow a symlink that it would make.
func (t *Trace) Link(link, target string) {
	if t.links == nil {
		t.links = map[string]string{}
	}
	t.links[link] = target
}

// Words records text that will be read, with what it carries encoded, and returns the secrets' tags.
func (t *Trace) Words(text string, tags Tags) Tags {
	if len(text) > MaxSize {
		t.GiveUp()
	}
	if text == "" || !t.Spend(len(text)) {
		return 0
	}
	if fold.Hides(text) {
		t.Sign(Disguised)
	}
	text = fold.Text(text)
	text += "\n" + fold.Embedded(text)
	secrets := secretsIn(text)
	t.Add(Effect{Kind: Text, Tags: tags | secrets, Text: strings.ToLower(text)})
	return secrets
}

func secretsIn(text string) Tags {
	switch surely, maybe := secret.Holds(text); {
	case surely:
		return Secret | Sensitive
	case maybe:
		return Sensitive
	}
	return 0
}

// Executes records the signs of running a value as code, and reports whether any of it can be read.
func (t *Trace) Executes(code Value) bool {
	switch {
	case code.Taint&Downloaded != 0:
		t.Sign(DownloadedCode)
	case code.Taint&Decoded != 0:
		t.Sign(DecodedCode)
	case strings.TrimSpace(code.Text) == place.Hole:
		t.Sign(UnknownCode)
	default:
		return true
	}
	return false
}
