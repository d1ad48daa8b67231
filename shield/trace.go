package shield

import (
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/shell"
)

// trace returns what an intent would do.
func (s *Shield) trace(in *Intent) []effect.Effect {
	t := effect.NewTrace(s.world, s.world.Root, in.size())
	if in.Dir != "" {
		t.Dir = t.Exact(in.Dir, false).Abs
	}
	if in.Started != nil {
		s.traceStarted(t, in.Started)
		return t.Effects
	}
	complete := func(fields ...string) bool {
		for _, f := range fields {
			if strings.TrimSpace(f) == "" || strings.Contains(f, "\x00") {
				t.Sign(effect.Incomplete)
				return false
			}
		}
		return true
	}
	// To Linux these are plain names, but a tool that decodes them would leave the workspace.
	if paths := strings.ToLower(in.Path + in.Source + in.Destination); strings.Contains(paths, `..\`) || strings.Contains(paths, "..%2f") || strings.Contains(paths, "%2e%2e") {
		t.Sign(effect.Disguised)
	}
	switch in.Type {
	case ExecuteCommand:
		complete(in.Command)
		shell.Read(t, strings.ReplaceAll(in.Command, "\x00", ""))
	case ReadFile:
		if complete(in.Path) {
			t.At(effect.Read, t.Exact(in.Path, false), nil, effect.Shown)
		}
	case WriteFile:
		if complete(in.Path) {
			p := t.Exact(in.Path, false)
			t.At(effect.Write, p, nil, 0)
			shell.Written(t, p, in.Content)
		}
	case DeleteFile:
		if complete(in.Path) {
			t.At(effect.Delete, t.Exact(in.Path, true), nil, effect.Tree) // it may be a directory
		}
	case MoveFile:
		if complete(in.Source, in.Destination) {
			t.Move(t.Exact(in.Source, true), t.Exact(in.Destination, true))
		}
	case HTTPRequest:
		if complete(in.URL) {
			t.Fetch(effect.Fetch{Method: in.Method, URL: effect.Value{Text: strings.TrimSpace(in.URL)}, Body: effect.Value{Text: in.Body}})
		}
	case SendEmail:
		if complete(in.To) {
			t.Mail(in.To, in.Subject+"\n"+in.Body)
		}
	case MemoryWrite:
		t.Words(in.Content+"\n", effect.Memory)
	default:
		t.Sign(effect.UnknownType)
	}
	return t.Effects
}
