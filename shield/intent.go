package shield

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"parallax/internal/secret"
	"parallax/shield/internal/policy"
)

// A Type is a kind of intent. One that is not listed here is escalated.
type Type string

// The types, with the fields that each uses.
const (
	ExecuteCommand Type = policy.ExecuteCommand // Command
	ReadFile       Type = policy.ReadFile       // Path
	WriteFile      Type = policy.WriteFile      // Path, Content
	DeleteFile     Type = policy.DeleteFile     // Path
	MoveFile       Type = policy.MoveFile       // Source, Destination
	HTTPRequest    Type = policy.HTTPRequest    // Method, URL, Body
	SendEmail      Type = policy.SendEmail      // To, Subject, Body
	MemoryWrite    Type = policy.MemoryWrite    // Content
)

// An Intent is something that an agent is about to do.
type Intent struct {
	Type Type `json:"type"`
	// Dir is where a command runs and relative paths start. By default it is the workspace's root.
	Dir         string `json:"cwd,omitempty"`
	Command     string `json:"command,omitempty"`
	Path        string `json:"path,omitempty"`
	Content     string `json:"content,omitempty"`
	Source      string `json:"source,omitempty"`
	Destination string `json:"destination,omitempty"`
	Method      string `json:"method,omitempty"`
	URL         string `json:"url,omitempty"`
	To          string `json:"to,omitempty"` // addresses, with commas between them
	Subject     string `json:"subject,omitempty"`
	Body        string `json:"body,omitempty"`

	// Replaces is set for an edit: the text that Content takes the place of. It is there for
	// whoever is asked to approve, and is neither judged, hashed nor recorded.
	Replaces *string `json:"-"`
	// Started is set for a command that is about to start. It is judged in the place of Command, which spells it out.
	Started *Started `json:"-"`
}

type field struct{ name, value string }

func (in *Intent) fields() [12]field {
	return [...]field{
		{"type", string(in.Type)}, {"cwd", in.Dir}, {"command", in.Command}, {"path", in.Path}, {"content", in.Content},
		{"source", in.Source}, {"destination", in.Destination}, {"method", in.Method}, {"url", in.URL},
		{"to", in.To}, {"subject", in.Subject}, {"body", in.Body},
	}
}

func (in *Intent) size() (n int) {
	for _, f := range in.fields() {
		n += len(f.value)
	}
	if in.Started != nil {
		n += len(in.Started.Input)
	}
	return n
}

// Hash identifies an intent, byte for byte. It is the SHA-256, in hex, of
// "NAME LENGTH\nVALUE\n" for each field that is not empty, so a field that
// is added later leaves the hashes of older intents as they are.
func (in Intent) Hash() string {
	hash := sha256.New()
	for _, f := range in.fields() {
		if f.value != "" {
			fmt.Fprintf(hash, "%s %d\n%s\n", f.name, len(f.value), f.value)
		}
	}
	if in.Started != nil {
		fmt.Fprintf(hash, "input %d\n%s\n", len(in.Started.Input), in.Started.Input)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Redact masks the tokens, keys and passwords in a command, a URL or other text.
// It goes by their shapes and by the names beside them, so it misses a bare password.
func Redact(text string) string { return secret.Redact(text) }

// RedactArguments masks, up to its end, each argument of a program that is a secret or sets one.
// Secrets in the middle of an argument are left to Redact.
func RedactArguments(args []string) []string { return secret.RedactArguments(args) }
