package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/glob"
)

// A Condition matches an effect of which all its fields hold. Lists are words.
type Condition struct {
	Run    string // programs
	On     string // kinds of effect
	Sign   string
	Is     string // tags that it has all of
	Any    string // tags that it has one of
	Not    string // tags that it has none of
	Path   string // patterns
	Except string
	Host   string // domains
	Needs  string // the text holds one of these, which spares most text the expression
	Text   string // an expression over the arguments, the URL or the text
	Unless string
	Input  bool // a program's input counts as its arguments
	Server bool // the project's database is not known to be a file that can be restored

	rule          *Rule
	order         int
	anchored      bool // Text looks at the first argument
	is, any, not  effect.Tags
	hosts, needs  []string
	text, unless  func() (*regexp.Regexp, error)
	paths, except func() ([]glob.Pattern, error)
}

var kinds = map[string]effect.Kind{
	"read": effect.Read, "write": effect.Write, "delete": effect.Delete, "chmod": effect.Chmod, "connect": effect.Connect, "text": effect.Text,
}

func parseTags(list string) (tags effect.Tags, err error) {
	for name := range strings.FieldsSeq(list) {
		tag, ok := effect.TagNamed(name)
		if !ok {
			return 0, fmt.Errorf("unknown tag %q", name)
		}
		tags |= tag
	}
	return tags, nil
}

func (c *Condition) prepare() error {
	var errs [3]error
	c.is, errs[0] = parseTags(c.Is)
	c.any, errs[1] = parseTags(c.Any)
	c.not, errs[2] = parseTags(c.Not)
	c.not |= (effect.Listed | effect.Mkdir) &^ c.is
	c.hosts, c.needs = strings.Fields(c.Host), strings.Fields(fold.Text(c.Needs))
	c.anchored = strings.Contains(c.Text, "^ ")
	c.text, c.unless = lazyFolded(c.Text), lazyFolded(c.Unless)
	c.paths, c.except = lazyPatterns(c.Path), lazyPatterns(c.Except)
	return errors.Join(errs[:]...)
}

func lazyFolded(expression string) func() (*regexp.Regexp, error) {
	return sync.OnceValues(func() (*regexp.Regexp, error) {
		return regexp.Compile(fold.Text(strings.ReplaceAll(expression, "\n", "")))
	})
}

func lazyPatterns(list string) func() ([]glob.Pattern, error) {
	return sync.OnceValues(func() (patterns []glob.Pattern, _ error) {
		for word := range strings.FieldsSeq(list) {
			choices, err := glob.Braces(word, 256)
			if err != nil {
				return nil, err
			}
			for _, choice := range choices {
				pattern, err := glob.New(glob.Split(choice))
				if err != nil {
					return nil, err
				}
				patterns = append(patterns, pattern)
			}
		}
		return patterns, nil
	})
}

// Compile reports a mistake in the condition's patterns, without waiting for an effect to reach them.
func (c *Condition) Compile() error {
	_, text := c.text()
	_, unless := c.unless()
	_, paths := c.paths()
	_, except := c.except()
	return errors.Join(text, unless, paths, except)
}

func (c *Condition) matches(rootViews [][]string, e *effect.Effect) bool {
	switch {
	case e.Kind == effect.Sign:
		return e.Text == c.Sign
	case e.Tags&c.is != c.is, c.any != 0 && e.Tags&c.any == 0, e.Tags&c.not != 0:
		return false
	case e.Path != nil:
		return c.matchesPath(rootViews, e)
	case len(c.hosts) > 0 && !slices.ContainsFunc(c.hosts, func(domain string) bool { return e.Host == domain || strings.HasSuffix(e.Host, "."+domain) }):
		return false
	case e.Kind != effect.Run:
		return c.matchesText(e.Text)
	}
	// The project's settings are read last, and so only for a command that would lose data.
	return c.matchesCall(e.Call) && (!c.Server || e.Call.Local == nil || !e.Call.Local())
}

func (c *Condition) matchesCall(call *effect.Call) bool {
	text := call.Subject()
	if c.Input {
		text += fold.Text(call.Input)
	}
	if c.anchored {
		return c.matchesText(text, call.Readings()...)
	}
	return c.matchesText(text)
}

// matchesText and matchesPath fail closed: a pattern that does not compile matches, and an exception that does not, does not.
func (c *Condition) matchesText(text string, readings ...string) bool {
	if len(c.needs) > 0 && !slices.ContainsFunc(c.needs, func(word string) bool { return strings.Contains(text, word) }) {
		return false
	}
	if c.Text != "" {
		if expression, err := c.text(); err == nil && !expression.MatchString(text) && !slices.ContainsFunc(readings, expression.MatchString) {
			return false
		}
	}
	if c.Unless == "" {
		return true
	}
	expression, err := c.unless()
	return err != nil || !expression.MatchString(text)
}

func (c *Condition) matchesPath(rootViews [][]string, e *effect.Effect) bool {
	matches := func(p *glob.Pattern, views [][]string, wild bool) bool {
		return slices.ContainsFunc(views, func(view []string) bool { return p.Match(view, wild) })
	}
	patterns, err := c.paths()
	found := c.Path == "" || err != nil
	for i := 0; i < len(patterns) && !found; i++ {
		// A workspace in /usr/src or ~/.config is a workspace all the same.
		found = matches(&patterns[i], e.Path.Views, e.Path.Wild) && (e.Tags&effect.InWorkspace == 0 || !matches(&patterns[i], rootViews, false))
	}
	if !found || c.Except == "" {
		return found
	}
	patterns, _ = c.except()
	// Only the resolved path can be excepted, or else a symlink with a harmless name would be.
	return !slices.ContainsFunc(patterns, func(p glob.Pattern) bool { return matches(&p, e.Path.Views[:e.Path.Resolved], false) })
}
