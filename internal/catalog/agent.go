package catalog

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// An Agent is the description of one. docs/describe-an-agent.md explains each key.
type Agent struct {
	Name string `yaml:"-"` // that of its file

	Commands    []string          `yaml:"commands"`
	Packages    []string          `yaml:"packages"`
	Environment map[string]string `yaml:"environment"`
	Model       Model             `yaml:"model"`
	Folders     []Folder          `yaml:"folders"`
	Shared      []string          `yaml:"shared"`
	Above       []string          `yaml:"above"`
	Hooks       Hooks             `yaml:"hooks"`
	Refused     map[string]string `yaml:"refused"`
	Guarded     []string          `yaml:"guarded"`
}

// A Model says how an agent reaches its models.
type Model struct {
	Credentials []string `yaml:"credentials"`
	// OtherCredentials open more than a model, so no other program gets them.
	OtherCredentials []string `yaml:"other_credentials"`
	Hosts            []string `yaml:"hosts"`
	URLVariables     []string `yaml:"url_variables"`
	// With has what counts only while a variable is set.
	With map[string]Model `yaml:"with"`

	// These find more variables and addresses in the user's settings.
	CredentialPattern *regexp.Regexp `yaml:"credential_pattern"`
	URLPattern        *regexp.Regexp `yaml:"url_pattern"`
}

// A Folder is one in which an agent keeps its state. The names in it are relative to it.
type Folder struct {
	Path string `yaml:"path"`
	// Variable moves it to the variable's value, or to Below in there.
	Variable string `yaml:"variable"`
	Below    string `yaml:"below"`
	// Beside are files that lie next to it, unless Variable is set.
	Beside []string `yaml:"beside"`

	Settings    []string            `yaml:"settings"`
	ByProject   map[string][]string `yaml:"by_project"`
	Shared      []string            `yaml:"shared"`
	Logins      []string            `yaml:"logins"`
	LoginKeys   map[string][]string `yaml:"login_keys"`
	NotALogin   []string            `yaml:"not_a_login"`
	Transcripts []Transcripts       `yaml:"transcripts"`
}

// Transcripts are files or folders that each belong to one project.
type Transcripts struct {
	Path  string   `yaml:"path"`
	Files []string `yaml:"files"` // of a folder
	// Project finds the project's path in the start of the file, or of a Marker in the folder.
	Project *regexp.Regexp `yaml:"project"`
	Marker  string         `yaml:"marker"`
}

// Hooks say how an agent is made to call parallax.
type Hooks struct {
	Format string `yaml:"format"`
	// File is the one in its first folder that holds hooks.
	File string `yaml:"file"`
	// Launch is the built-in way to start it with hooks, if editing File will not do.
	Launch string `yaml:"launch"`

	OffFlags     []string `yaml:"off_flags"`
	OffVariables []string `yaml:"off_variables"`
	// OffSettings are KEY=VALUE pairs, by the project's file that may have them.
	OffSettings map[string][]string `yaml:"off_settings"`
}

// usualPlaces are the starts that a path may have, and where each leads in the home if no variable moves it.
var usualPlaces = map[string]string{
	"~": "", "$XDG_CONFIG_HOME": ".config", "$XDG_DATA_HOME": ".local/share", "$XDG_STATE_HOME": ".local/state", "$XDG_CACHE_HOME": ".cache",
}

// InHome returns the usual place of a path in a description, relative to a home.
func InHome(path string) string {
	start, rest, _ := strings.Cut(path, "/")
	return filepath.Join(usualPlaces[start], rest)
}

// Expand returns where this user has a path in a description. Without a home, that is nowhere.
func Expand(path string) string {
	start, rest, _ := strings.Cut(path, "/")
	if moved := os.Getenv(start[1:]); filepath.IsAbs(moved) {
		return filepath.Join(moved, rest)
	} else if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, InHome(path))
	}
	return filepath.Join("/nonexistent", InHome(path))
}

// Dir returns where this user has the folder.
func (f Folder) Dir() string {
	if moved := os.Getenv(f.Variable); moved != "" {
		if dir, err := filepath.Abs(filepath.Join(moved, f.Below)); err == nil {
			return dir
		}
	}
	return Expand(f.Path)
}
