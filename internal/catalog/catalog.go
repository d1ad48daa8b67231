// Package catalog owns the descriptions of coding agents: those that are built in, and the
// user's own, which add an agent or replace one.
package catalog

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

//go:embed agents/*.yaml
var embedded embed.FS

// BuiltIn returns the agents that parallax comes with.
var BuiltIn = sync.OnceValue(func() (all []*Agent) {
	entries, _ := embedded.ReadDir("agents")
	for _, entry := range entries {
		text, _ := embedded.ReadFile("agents/" + entry.Name())
		a, err := parse(entry.Name(), text)
		if err != nil {
			panic(fmt.Sprintf("%s: %v", entry.Name(), err))
		}
		all = append(all, a)
	}
	return all
})

// UserDir holds the user's descriptions.
func UserDir() string { return Expand("$XDG_CONFIG_HOME/parallax/agents") }

// Load returns all agents, the user's first. Beside an error, it returns those that it could read.
func Load() (all []*Agent, err error) {
	entries, err := os.ReadDir(UserDir())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, entry := range entries {
		if kind := strings.ToLower(filepath.Ext(entry.Name())); kind != ".yaml" && kind != ".yml" || entry.Name()[0] == '.' {
			continue
		}
		if a, failure := read(filepath.Join(UserDir(), entry.Name())); failure != nil {
			err = errors.Join(err, failure)
		} else {
			all = append(all, a)
		}
	}
	for _, a := range BuiltIn() {
		if Named(all, a.Name) == nil {
			all = append(all, a)
		}
	}
	return all, err
}

func read(path string) (*Agent, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	a, err := parse(filepath.Base(path), text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

// Named finds an agent, or returns nil.
func Named(all []*Agent, name string) *Agent {
	if i := slices.IndexFunc(all, func(a *Agent) bool { return a.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}
