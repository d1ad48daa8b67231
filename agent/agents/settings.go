package agents

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"parallax/agent/internal/wiring"
	"parallax/internal/fspath"
)

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// copySettings brings in what the user has changed since the last start. What sessions have changed stays.
func (st *state) copySettings() (err error) {
	for i, f := range st.folders {
		patterns := slices.AppendSeq(slices.Clone(f.Settings), maps.Keys(f.LoginKeys))
		if i == 0 && st.Hooks.File != "" {
			patterns = append(patterns, st.Hooks.File)
		}
		for _, name := range st.names(f, patterns...) {
			err = cmp.Or(err, st.copySetting(f, name))
		}
	}
	return err
}

func (st *state) copySetting(f folder, name string) error {
	at := f.file(name)
	users, err := st.usersSetting(f, name)
	if err != nil {
		return err
	}
	base, err := read(st.bases.OpenFile, at.own)
	if err != nil {
		return err
	}
	own, _ := read(st.inside.OpenFile, at.own) // what is no file makes way for one
	if same(users, base) && (len(own) > 0 || users == nil) {
		return nil
	}
	wanted := users
	if len(own) > 0 && !same(own, base) && !same(own, users) {
		var merged bool
		if wanted, merged = mergeJSON(base, users, own); !merged {
			wanted, err = users, st.setAside(at.own)
		}
	}
	if err == nil && wanted == nil {
		err = write(st.inside, at.own, nil)
	} else if err == nil {
		err = st.Home.Put(at.own, wanted)
	}
	if err != nil {
		return err
	}
	return write(st.bases, at.own, users)
}

// usersSetting returns a file of the user's as a session should have it. Installed hooks go, or
// every call would be announced twice.
func (st *state) usersSetting(f folder, name string) (text []byte, err error) {
	path := f.file(name).users
	if text, err = read(os.OpenFile, path); text == nil || err != nil {
		return nil, err
	}
	if name == st.Hooks.File {
		if text, _, err = st.format.Without(text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, key := range f.ByProject[name] {
		if text, err = st.withoutOtherProjects(text, key); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if st.Hooks.Launch == "codex" {
		text = st.moveCodexTrust(f, text)
	}
	return text, nil
}

// withoutOtherProjects thins out an object with an entry for each project's path, since those hold the
// tokens of MCP servers. A folder above the project keeps its switches, as trust is inherited.
func (st *state) withoutOtherProjects(text []byte, key string) ([]byte, error) {
	settings, err := wiring.Parse(text)
	path := strings.Split(key, ".")
	var entries map[string]json.RawMessage
	if err != nil || !settings.Get(&entries, path...) {
		return text, err
	}
	kept := object{}
	for dir, entry := range entries {
		var switches object
		if st.owns(dir) || slices.Contains(st.checkouts, dir) {
			kept[dir] = entry
		} else if fspath.Within(st.Project, dir) && json.Unmarshal(entry, &switches) == nil {
			maps.DeleteFunc(switches, func(_ string, value any) bool { return value != true && value != false })
			kept[dir] = switches
		}
	}
	err = settings.Set(kept, path...)
	return settings.Bytes(), err
}

func (st *state) setAside(name string) error {
	return st.inside.Rename(name, name+".aside-"+strings.ToLower(rand.Text()[:6]))
}

type object = map[string]any

// mergeJSON joins two changed versions of an object. Where both change one value, the user's counts.
func mergeJSON(base, users, own []byte) (text []byte, merged bool) {
	var versions [3]object
	for i, text := range [][]byte{base, users, own} {
		settings, err := wiring.Parse(text)
		if err != nil || !settings.Get(&versions[i]) {
			return nil, false
		}
	}
	text, err := json.MarshalIndent(merge(versions[0], versions[1], versions[2]), "", "  ")
	return text, err == nil
}

func merge(base, users, own object) object {
	for key := range base {
		if _, kept := users[key]; !kept {
			delete(own, key)
		}
	}
	for key, value := range users {
		old, had := base[key]
		oldPart, _ := old.(object)
		usersPart, isObject := value.(object)
		ownPart, bothAre := own[key].(object)
		switch {
		case had && reflect.DeepEqual(old, value):
		case isObject && bothAre:
			own[key] = merge(oldPart, usersPart, ownPart)
		default:
			own[key] = value
		}
	}
	return own
}

// rewrite changes the session's version of a file in the first folder. If a session has left it so that
// this fails, it is set aside for the user's version.
func (st *state) rewrite(name string, change func([]byte) ([]byte, error)) error {
	at := st.folders[0].file(name)
	own, _ := read(st.inside.OpenFile, at.own) // what is no file makes way for one
	text, err := change(own)
	if err != nil {
		users, err := st.usersSetting(st.folders[0], name)
		if err != nil {
			return err
		} else if text, err = change(users); err != nil {
			return fmt.Errorf("%s: %w", at.users, err)
		} else if err := st.setAside(at.own); err != nil {
			return err
		}
	}
	return st.Home.Put(at.own, text)
}

// edit is rewrite for JSON.
func (st *state) edit(name string, change func(*wiring.Settings) error) error {
	return st.rewrite(name, func(text []byte) ([]byte, error) {
		settings, err := wiring.Parse(text)
		if err == nil {
			err = change(settings)
		}
		if err != nil {
			return nil, err
		}
		return settings.Bytes(), nil
	})
}
