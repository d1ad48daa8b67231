package wiring

import (
	"bytes"
	"slices"

	"github.com/tailscale/hujson"
)

// AddHooks puts in the hooks that run program, in place of any earlier ones of parallax.
func (s *Settings) AddHooks(f Format, program string) error {
	s.RemoveHooks()
	if (f.Name == "cursor" || f.Name == "copilot") && member(&s.root, "version") == nil {
		if err := s.Set(1, "version"); err != nil {
			return err
		}
	}
	for _, event := range f.Events() {
		if err := s.Append(f.entry(program, event), "hooks", event); err != nil {
			return err
		}
	}
	return nil
}

// RemoveHooks takes out the hooks of parallax, and each list or object that held nothing
// else. It reports whether there were any.
func (s *Settings) RemoveHooks() (found bool) {
	var own func(*hujson.Value) bool
	own = func(entry *hujson.Value) bool {
		if command := member(entry, "command"); command != nil {
			text, ok := command.Value.(hujson.Literal)
			ok = ok && ownCommand.MatchString(text.String())
			found = found || ok
			return ok
		}
		return removeMatching(member(entry, "hooks"), own)
	}
	hooks := member(&s.root, "hooks")
	if removeMatching(hooks, func(list *hujson.Value) bool { return removeMatching(list, own) }) {
		removeMatching(&s.root, func(v *hujson.Value) bool { return v == hooks })
	}
	return found
}

// removeMatching removes the items of a list or an object that match, and reports whether that emptied it.
func removeMatching(v *hujson.Value, matches func(*hujson.Value) bool) bool {
	if v == nil {
		return false
	}
	switch c := v.Value.(type) {
	case *hujson.Array:
		return remove(&c.Elements, &c.AfterExtra, matches, func(e *hujson.Value) (*hujson.Extra, *hujson.Value) { return &e.BeforeExtra, e })
	case *hujson.Object:
		return remove(&c.Members, &c.AfterExtra, matches, func(m *hujson.ObjectMember) (*hujson.Extra, *hujson.Value) { return &m.Name.BeforeExtra, &m.Value })
	}
	return false
}

// remove keeps the comments around an item, and leaves no comma at the end.
func remove[T any](items *[]T, end *hujson.Extra, matches func(*hujson.Value) bool, parts func(*T) (*hujson.Extra, *hujson.Value)) (emptied bool) {
	for i := len(*items) - 1; i >= 0; i-- {
		before, value := parts(&(*items)[i])
		if !matches(value) {
			continue
		}
		next, comments := end, bytes.TrimRight(slices.Concat(*before, value.AfterExtra), " \t\r\n")
		if i+1 < len(*items) {
			next, _ = parts(&(*items)[i+1])
		} else if i > 0 {
			_, last := parts(&(*items)[i-1])
			comments, last.AfterExtra = slices.Concat([]byte(last.AfterExtra), comments), nil
		}
		if bytes.Contains(comments, []byte("//")) && !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
			comments = append(comments, '\n')
		}
		*next = slices.Concat(comments, []byte(*next))
		*items = slices.Delete(*items, i, i+1)
		emptied = len(*items) == 0 && len(bytes.TrimSpace(*end)) == 0
		if emptied {
			*end = nil
		}
	}
	return emptied
}
