package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"parallax/engine/internal/hosts"
	"parallax/internal/secret"
)

// Sandbox is what every "parallax run" starts from.
type Sandbox struct {
	Read, Write []string
	AllowHosts  hosts.List
	Env         []string
	SSHAgent    bool
	MaxABI      int

	TrustedHosts hosts.List
	NoNamespaces bool
}

func readPaths(into *[]string, value string) (string, error) {
	*into = items(value)
	for _, path := range *into {
		if !isFile(path) || !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return "", fmt.Errorf("%.80q is not a path that starts with / or ~/", path)
		}
	}
	return strings.Join(*into, ", "), nil
}

// readVariables never quotes a bad item, which may be the secret itself.
func readVariables(into *[]string, value string) (string, error) {
	*into = items(value)
	if i := slices.IndexFunc(*into, func(name string) bool { return !secret.IsVariablePattern(name) }); i >= 0 {
		return "", fmt.Errorf("item %d must be the name of a variable, such as GITHUB_TOKEN or AWS_*, without its value", i+1)
	}
	return strings.Join(*into, ", "), nil
}

func readHosts(into *hosts.List, value string) (string, error) {
	*into = nil
	var usual []string
	for _, item := range items(value) {
		pattern, err := hosts.Parse(item)
		if err != nil {
			return "", err
		}
		*into, usual = append(*into, pattern), append(usual, pattern.String())
	}
	return strings.Join(usual, ", "), nil
}

func readSwitch(into *bool, value string) (string, error) {
	var choice string
	usual, err := readChoice(&choice, value, "false", "true")
	*into = choice == "true"
	return usual, err
}

func readNamespaces(off *bool, value string) (string, error) {
	var choice string
	usual, err := readChoice(&choice, value, "auto", "off")
	*off = choice == "off"
	return usual, err
}

func readABI(into *int, value string) (string, error) {
	const oldest = 3
	usual, err := readCount(into, value)
	if err != nil || *into != 0 && *into < oldest {
		return "", errors.New("it must be 3 or more, or 0 for no limit")
	}
	return usual, nil
}
