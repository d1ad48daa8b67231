package policy

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/place"
)

// normalise checks one value of a rule, and returns the patterns that it stands for.
func normalise(key, text string) ([]string, error) {
	switch key {
	case "type":
		text = strings.ToLower(text)
		if !slices.Contains(types, text) {
			return nil, fmt.Errorf("the types are: %s", strings.Join(types, ", "))
		}
	case "host":
		text = strings.ToLower(text)
		if strings.ContainsAny(text, "/@ ") || effect.HostOf(text) != strings.TrimSuffix(text, ".") {
			return nil, errors.New("give only a name, such as example.com or *.example.com")
		}
		text = effect.HostOf(text)
	case "path":
		if strings.HasPrefix(text, "!") || strings.Contains(text, `\`) && !strings.ContainsAny(text, "*?[") {
			return nil, errors.New(`write it with / between names, and with no ! before it`)
		}
		patterns, err := glob.Braces(text, maxPatterns)
		for i := 0; err == nil && i < len(patterns); i++ {
			_, err = glob.New(glob.Split(patterns[i]))
		}
		return patterns, err
	}
	return []string{text}, nil
}

// wildcards compiles patterns in which * is any text. More may follow a match after the boundary.
func wildcards(patterns []string, boundary string) (*regexp.Regexp, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	choices := make([]string, len(patterns))
	for i, pattern := range patterns {
		choices[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(fold.Text(pattern)), " ")), `\*`, ".*")
	}
	return regexp.Compile(`(?s)^(?:` + strings.Join(choices, "|") + `)` + boundary)
}

// commandPatterns name each program as a call does.
func commandPatterns(patterns []string) []string {
	named := make([]string, len(patterns))
	for i, pattern := range patterns {
		program, rest, _ := strings.Cut(pattern, " ")
		named[i] = effect.ProgramName(program) + " " + rest
	}
	return named
}

func programPatterns(commands []string) []string {
	programs := commandPatterns(commands)
	for i, command := range programs {
		programs[i], _, _ = strings.Cut(command, " ")
	}
	return programs
}

// pathPattern resolves a pattern as far as it has no wildcard. It covers all beneath what it matches.
func pathPattern(world *place.World, pattern string) (glob.Pattern, error) {
	switch name := strings.TrimSuffix(pattern, "/"); {
	case name == "~" || strings.HasPrefix(name, "~/") || path.IsAbs(pattern):
	case !strings.Contains(name, "/") && name != "." && name != "..":
		pattern = "./**/" + name
	}
	plain, wild := pattern, ""
	if at := strings.IndexAny(pattern, `*?[\`); at >= 0 {
		cut := strings.LastIndexByte(pattern[:at], '/') + 1
		plain, wild = pattern[:cut], pattern[cut:]
	}
	names := escaped(world.Locate(plain, place.Lookup{Dir: world.Root}).Names)
	return glob.New(slices.Concat(names, glob.Split(wild), []string{glob.AnyDepth}))
}

// escaped returns patterns that match just those names.
func escaped(names []string) (patterns []string) {
	for _, name := range names {
		patterns = append(patterns, escaper.Replace(name))
	}
	return patterns
}

var escaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
