package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// An Endpoint is a model behind an OpenAI-compatible API, and where its key is found.
type Endpoint struct {
	URL, Model      string
	KeyEnv, KeyFile string
}

// endpointKeys are the four of a section. The text of the first says what the model is for.
func endpointKeys(section, about string, of func(*Config) *Endpoint) []key {
	return []key{
		{
			name: section + ".url", preset: none, about: about,
			read: func(c *Config, v string) (string, error) {
				return readText(&of(c).URL, v, isEndpoint, "a URL such as http://localhost:11434/v1, without a password or a query")
			},
		},
		{
			name: section + ".model", preset: none,
			about: "The name of the model to use at the endpoint.",
			read:  func(c *Config, v string) (string, error) { return readText(&of(c).Model, v, isModel, "one word") },
		},
		{
			name: section + ".key_env", preset: none,
			about: "The environment variable of \"parallax mount\" that holds the endpoint's key.",
			read: func(c *Config, v string) (string, error) {
				return readText(&of(c).KeyEnv, v, isVariable, "the name of a variable, such as OPENAI_API_KEY, and not the key itself")
			},
		},
		{
			name: section + ".key_file", preset: none,
			about: "A file that holds the key. It takes precedence over the variable.",
			read: func(c *Config, v string) (string, error) {
				return readText(&of(c).KeyFile, v, isFile, "a path that starts with / or ~/")
			},
		},
	}
}

// Evaluator is the settings of Tier 2, which is off without a URL.
type Evaluator struct {
	Endpoint
	Timeout           time.Duration
	PerMinute, PerDay int
}

// none is the value of a text that is not set. Unlike an empty one, it can override another layer's.
const none = "none"

// readText never quotes a bad value, which may be a key in the wrong place.
func readText(into *string, value string, valid func(string) bool, want string) (string, error) {
	const maxText = 1024
	*into = ""
	if value == "" || strings.EqualFold(value, none) {
		return none, nil
	} else if len(value) > maxText || strings.ContainsFunc(value, unicode.IsControl) || !valid(value) {
		return "", errors.New("it must be " + want + ", or none")
	}
	*into = value
	return value, nil
}

// isEndpoint leaves no place for a key, since settings are shown and audited.
func isEndpoint(value string) bool {
	u, err := url.Parse(value)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && !strings.ContainsAny(value, "?#")
}

var (
	isModel    = regexp.MustCompile(`^\S+$`).MatchString
	isVariable = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`).MatchString
	isFile     = regexp.MustCompile(`^~?/.`).MatchString
)

func readPositive(into *int, value string) (_ string, err error) {
	*into, err = strconv.Atoi(ungroup(value))
	if err != nil || *into < 1 {
		return "", fmt.Errorf("%.80q is not a whole number of at least 1", value)
	}
	return strconv.Itoa(*into), nil
}

func readTimeout(into *time.Duration, value string) (string, error) {
	usual, err := readDuration(into, value)
	if err == nil && *into == 0 {
		err = errors.New("it must be longer than 0, such as 30s or 5m")
	}
	return usual, err
}
