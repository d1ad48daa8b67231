package effect

import (
	"iter"
	"slices"
	"strings"
)

const (
	maxReading      = 1024 // bytes of one reading
	maxInnerOptions = 4    // that may have a value, between the two words of a subcommand
	readingWork     = 256
)

func isOption(arg string) bool { return len(arg) > 1 && (arg[0] == '-' || arg[0] == '+') }

// isComplete reports whether an option surely takes no value from the next word.
func isComplete(option string) bool {
	switch option {
	case "--silent", "--quiet", "--verbose", "--recursive", "--offline", "--locked", "--":
		return true
	}
	return option[0] == '+' || strings.Contains(option, "=")
}

// operandStarts yields each index at which the operands may begin, if args begin with options.
// Only the program knows which options take a value, so the word after one may be either.
func operandStarts(args []string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, arg := range args {
			if isOption(arg) {
				continue
			}
			if i == 0 || !isOption(args[i-1]) {
				if i > 0 {
					yield(i)
				}
				return
			}
			if !yield(i) || isComplete(args[i-1]) {
				return
			}
		}
	}
}

// Operands yields each index that may be that of the first operand.
func Operands(args []string) iter.Seq[int] {
	if len(args) > 0 && !isOption(args[0]) {
		return slices.Values([]int{0})
	}
	return operandStarts(args)
}

// readingsWork is what the readings of a call may cost, beyond the few that any call has.
func (c *Call) readingsWork() int {
	n := 0
	for range operandStarts(c.Args) {
		n++
	}
	return max(n-2, 0) * readingWork
}

// Readings returns what Subject may be without the options that stand before the subcommand,
// or between its two words. They are guesses, so they may flag a call and never excuse one.
func (c *Call) Readings() []string {
	if c.readings != nil || len(c.Args) < 2 || !isOption(c.Args[0]) && !isOption(c.Args[1]) {
		return c.readings
	}
	c.readings = []string{}
	subject := c.Subject()
	var offsets []int // of the space before each argument, and after the last
	for i := range len(subject) {
		if subject[i] == ' ' {
			offsets = append(offsets, i)
		}
	}
	from := func(i int) string { return subject[offsets[i]:min(offsets[i]+maxReading, len(subject))] }
	addInner := func(first int) {
		word, n := from(first)[:min(offsets[first+1]-offsets[first], maxReading)], 0
		for second := range operandStarts(c.Args[first+1:]) {
			c.readings = append(c.readings, word+from(first+1+second))
			n++
			if n > maxInnerOptions {
				return
			}
		}
	}
	if !isOption(c.Args[0]) {
		addInner(0)
	}
	for first := range operandStarts(c.Args) {
		c.readings = append(c.readings, from(first))
		addInner(first)
	}
	return c.readings
}

// AsksForHelp reports whether the call is plain words that ask for help, as "help db reset" and "db reset -h" are.
func (c *Call) AsksForHelp() bool {
	n := len(c.Args)
	if n == 0 || slices.Contains(c.Args, "--") || c.Input != "" {
		return false
	}
	words := !slices.ContainsFunc(c.Args[:n-1], func(arg string) bool { return isOption(arg) || strings.ContainsAny(arg, " \t\n;&|#") })
	return words && (c.Args[0] == "help" || slices.Contains([]string{"--help", "-help", "-h"}, c.Args[n-1]))
}

// MayRead reports whether matches holds for one of the readings, written as Line writes the call.
func (c *Call) MayRead(matches func(line string) bool) bool {
	return slices.ContainsFunc(c.Readings(), func(reading string) bool { return matches(c.line(reading)) })
}
