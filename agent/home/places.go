package home

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"parallax/internal/fspath"
)

// A place is a folder of the home that a variable can move. A private home has it where it usually is.
type place struct{ variable, name string }

var places = []place{
	{"XDG_CONFIG_HOME", ".config"},
	{"XDG_CACHE_HOME", ".cache"},
	{"XDG_DATA_HOME", ".local/share"},
	{"XDG_STATE_HOME", ".local/state"},
}

// moved is where the user has put the place, or "".
func (p place) moved() string {
	if dir := os.Getenv(p.variable); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return ""
}

// Users returns where the user has what a private home has at name.
func Users(name string) string {
	nearest, dir := "", cmp.Or(os.Getenv("HOME"), "/nonexistent")
	for _, p := range places {
		if moved := p.moved(); moved != "" && len(p.name) > len(nearest) && fspath.Within("/"+name, "/"+p.name) {
			nearest, dir = p.name, moved
		}
	}
	return filepath.Join(dir, strings.TrimPrefix(name, nearest))
}

// Names returns where a path of the user's belongs in a private home. Most have one such name, or none.
func Names(path string) (names []string) {
	add := func(dir, name string) {
		if rest, err := filepath.Rel(dir, path); err == nil && dir != "/" && filepath.IsLocal(rest) {
			names = append(names, filepath.Join(name, rest))
		}
	}
	add(Users("."), ".")
	for _, p := range places {
		if moved := p.moved(); moved != "" && moved != filepath.Join(Users("."), p.name) {
			add(moved, p.name)
		}
	}
	return names
}

// Furnish makes the folders that programs expect in a home.
func (h *Home) Furnish() error {
	for _, p := range places {
		if err := h.Mkdir(p.name); err != nil {
			return err
		}
	}
	return nil
}

// Environment has the NAME=VALUE settings that lead programs to the home.
func (h *Home) Environment() []string {
	env := []string{"HOME=" + h.path}
	for _, p := range places {
		if os.Getenv(p.variable) != "" {
			env = append(env, p.variable+"="+filepath.Join(h.path, p.name))
		}
	}
	return env
}
