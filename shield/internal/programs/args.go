package programs

import (
	"slices"
	"strings"

	"parallax/shield/internal/effect"
)

// oneOf reports whether word is among the words of list.
func oneOf(word, list string) bool {
	for from := 0; word != ""; {
		at := strings.Index(list[from:], word)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return !strings.Contains(word, " ")
		}
		from = start + 1
	}
	return false
}

func isOperand(arg string) bool { return len(arg) < 2 || arg[0] != '-' }

func join(values []value) value {
	return value{Text: strings.Join(effect.Texts(values), " "), Taint: effect.TaintOf(values)}
}

type option struct {
	name string // with its dashes
	value
}

// arguments are those of a program, as getopt would sort them.
type arguments struct {
	options  []option
	operands []value
}

// parse sorts arguments. Valued lists the options that take a value.
func parse(args []value, valued string) arguments { return parseUntil(args, valued, false) }

// parseLeading is parse for a program whose options end at the first operand.
func parseLeading(args []value, valued string) arguments { return parseUntil(args, valued, true) }

func parseUntil(args []value, valued string, leading bool) (a arguments) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		take := func(name, attached string) {
			if attached == "" && oneOf(name, valued) && i+1 < len(args) {
				i++
				a.options = append(a.options, option{name, args[i]})
			} else {
				a.options = append(a.options, option{name, value{Text: attached, Taint: arg.Taint}})
			}
		}
		switch text := arg.Text; {
		case text == "--":
			a.operands = append(a.operands, args[i+1:]...)
			return a
		case isOperand(text) && leading:
			a.operands = args[i:]
			return a
		case isOperand(text):
			a.operands = append(a.operands, arg)
		case text[1] == '-' || oneOf(text, valued):
			name, attached, _ := strings.Cut(text, "=")
			take(name, attached)
		default:
			for at := 1; at < len(text) && at < 32; at++ {
				name := "-" + text[at:at+1]
				if oneOf(name, valued) {
					take(name, text[at+1:])
					break
				}
				take(name, "")
			}
		}
	}
	return a
}

// has reports whether any of the named options is given.
func (a arguments) has(names string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return oneOf(o.name, names) })
}

// values returns the values of the named options.
func (a arguments) values(names string) (list []value) {
	for _, o := range a.options {
		if oneOf(o.name, names) {
			list = append(list, o.value)
		}
	}
	return list
}

// last returns the value that the named options end up with.
func (a arguments) last(names string) (v value, ok bool) {
	if list := a.values(names); len(list) > 0 {
		return list[len(list)-1], true
	}
	return value{}, false
}

// after returns the operands past the first n.
func (a arguments) after(n int) []value { return a.operands[min(n, len(a.operands)):] }

func (a arguments) first() string {
	if len(a.operands) == 0 {
		return ""
	}
	return a.operands[0].Text
}
