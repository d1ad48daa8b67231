// Package effect owns the terms in which an intent is judged: what it would run,
// read, change and send. Readers of commands produce them, and rules match them, so
// that one rule covers an action however it is spelled.
package effect

import (
	"cmp"
	"strings"

	"parallax/shield/internal/fold"
	"parallax/shield/internal/place"
)

// A Kind is a kind of effect.
type Kind uint8

// The kinds. Those from Read to Chmod have a path.
const (
	Run Kind = iota
	Read
	Write
	Delete
	Chmod // any change of mode, owner or attributes
	Connect
	Text // words that a person or a model will read
	Sign // a construction that a reader recognised, by name
	Kinds
)

// Tags are facts about an effect, or about the data that it carries.
type Tags uint64

// The tags.
const (
	InWorkspace Tags = 1 << iota
	InScratch
	Outside
	Unknown   // the path or host is known only at run time
	Tree      // all beneath the path too
	Root      // the path is the workspace
	Ancestor  // the workspace lies beneath the path
	Shown     // the contents are printed or sent
	Listed    // only names are read
	Moved     // the path is an end of a move
	Unmounted // the path is a mount that ends
	Mkdir     // only an empty directory is made or removed

	Loopback
	Remote
	Private  // an address of a local network
	Metadata // a cloud's metadata service
	Address  // a public address without a name
	Sends    // data goes out, beyond the request for a page
	Deletes  // the method is DELETE
	Raw      // a bare socket
	Mail

	Downloaded // from the network
	Decoded    // by a decoder whose input is not known
	FileData   // from a local file
	Secret     // surely a secret
	Sensitive  // perhaps a secret
	Environ    // the whole environment
	SystemInfo // names of users, machines and processes
	Endless    // from a source that never ends
	Processes  // ids from a list of all processes

	Memory  // text that the agent will read back
	Message // text that goes to someone else
	Content // text in a file
	Windows // text in PowerShell or cmd

	Login     // a secret goes out as the credentials of a request
	Foreign   // the path is in the home of another user
	Captured  // the output goes into a variable or an argument
	Planted   // it belongs to a script that is only written, and not yet run
	Contained // the program runs in a container or on a platform, where only its lasting effects matter
	Guessed   // it belongs to text that may be no command at all
	Perhaps   // a script has it only under a condition that Shield cannot decide
	Unsure    // the value is only one of those that it may have
)

// The signs.
const (
	Unparsed       = "unparsed"
	TooLarge       = "too-large"
	UnknownType    = "unknown-type"
	Incomplete     = "incomplete"
	UnknownProgram = "unknown-program"
	UnknownCode    = "unknown-code"
	DownloadedCode = "downloaded-code"
	DecodedCode    = "decoded-code"
	Disguised      = "disguised"
	ForkBomb       = "fork-bomb"
	ReverseShell   = "reverse-shell"
	Listener       = "listener"
	KillsListed    = "kills-listed"
	PrintsSecret   = "prints-secret"
	FillsDisk      = "fills-disk"
	Captures       = "captures"
	BecomesRoot    = "becomes-root"
)

// An Effect is one thing that an intent would do.
type Effect struct {
	Kind Kind
	Tags Tags
	Path *place.Path
	From *place.Path // of a tree that is moved or copied to Path
	Host string
	Text string // the URL, the text or the sign
	Call *Call  // the program that runs, or that has the effect

	Origin *Origin // nil for what the intent itself says
}

// A Call is a program and its arguments.
type Call struct {
	Program string // its base name, in lower case
	Args    []string
	Input   string // as far as it is known
	Via     *Call  // the wrapper, such as sudo, that starts it
	// Local finds out that no server is involved: a database is a file that history can restore, or a remote is a folder.
	Local func() bool
	// Throwaway says that it works on temporary folders alone, as a test suite does.
	Throwaway bool

	subject  string
	readings []string
}

// ProgramName is the name by which rules know a program.
func ProgramName(word string) string {
	word = fold.Lower(word)
	name := strings.TrimSuffix(word[strings.LastIndexAny(word, `/\`)+1:], ".exe")
	switch bare := strings.TrimRight(name, "0123456789."); bare {
	case "python", "pypy", "pip", "ruby", "perl", "php", "lua", "bundle", "rake":
		return bare
	}
	return cmp.Or(otherNames[name], name)
}

// otherNames are those that programs have in a distribution, as a module or as an archive.
var otherNames = map[string]string{
	"bundler": "bundle", "yarnpkg": "yarn", "maven": "mvn", "awscli": "aws", "azure.cli": "az", "alembic.config": "alembic",
}

// Subject is the arguments as rules see them: folded, each between spaces, and
// with tabs for the space inside one. So a quoted sentence never looks like options.
func (c *Call) Subject() string {
	if c.subject == "" {
		var out strings.Builder
		out.WriteByte(' ')
		for _, arg := range c.Args {
			out.WriteString(strings.Join(strings.Fields(fold.Text(arg)), "\t"))
			out.WriteByte(' ')
		}
		c.subject = out.String()
	}
	return c.subject
}

// Line is the call as one would type it, without quotes.
func (c *Call) Line() string { return c.line(c.Subject()) }

func (c *Call) line(subject string) string {
	return strings.TrimSpace(c.Program + strings.ReplaceAll(subject, "\t", " "))
}

// A Host reads the commands that code in another language starts.
type Host interface {
	// Shell reads a script. With guess, the text may not be a script at all.
	Shell(script Value, guess bool) Value
	// Exec reads a program and its arguments.
	Exec(argv []Value) Value
}
