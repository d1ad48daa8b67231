package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
)

// An outcome says whether a condition holds.
type outcome int8

const (
	no outcome = iota - 1
	either
	yes
)

func (o outcome) not() outcome          { return -o }
func (o outcome) and(p outcome) outcome { return min(o, p) }
func (o outcome) or(p outcome) outcome  { return max(o, p) }

// isSure reports whether a value is exactly what the script would have. A wildcard is not, as it stands for files.
func isSure(v value) bool {
	return v.Known() && v.Taint&effect.Unsure == 0 && !strings.ContainsAny(v.Text, "*?")
}

// truth is the outcome of a condition that depends on v.
func truth(v value, holds bool) outcome {
	switch {
	case !isSure(v):
		return either
	case holds:
		return yes
	}
	return no
}

// test evaluates the arguments of the command test.
func test(args []value) outcome {
	for _, operator := range []string{"-o", "-a"} {
		if i := slices.IndexFunc(args, func(v value) bool { return v.Text == operator }); i > 0 && len(args) > 3 && len(args) < 32 {
			if operator == "-o" {
				return test(args[:i]).or(test(args[i+1:]))
			}
			return test(args[:i]).and(test(args[i+1:]))
		}
	}
	switch {
	case len(args) == 1:
		return unary("-n", args[0])
	case len(args) > 1 && len(args) < 5 && args[0].Text == "!":
		return test(args[1:]).not()
	case len(args) == 2:
		return unary(args[0].Text, args[1])
	case len(args) == 3:
		return compare(args[0], args[1].Text, args[2])
	}
	return either
}

func unary(operator string, v value) outcome {
	if operator != "-n" && operator != "-z" {
		return either
	}
	return truth(v, (v.Text == "") == (operator == "-z"))
}

func compare(x value, operator string, y value) outcome {
	if !isSure(y) {
		return either
	} else if operator == "=" || operator == "==" || operator == "!=" {
		return truth(x, (x.Text == y.Text) == (operator != "!="))
	}
	a, errA := strconv.Atoi(x.Text)
	b, errB := strconv.Atoi(y.Text)
	holds, ok := map[string]bool{"-eq": a == b, "-ne": a != b, "-lt": a < b, "-le": a <= b, "-gt": a > b, "-ge": a >= b}[operator]
	if !ok || errA != nil || errB != nil {
		return either
	}
	return truth(x, holds)
}

// extendedTest evaluates [[ … ]].
func (w *walker) extendedTest(node syntax.TestExpr) outcome {
	if w.Origin == nil || !w.Enter() {
		return either
	}
	defer w.Leave()
	switch e := node.(type) {
	case *syntax.Word:
		return unary("-n", w.words.word(e))
	case *syntax.ParenTest:
		return w.extendedTest(e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return w.extendedTest(e.X).not()
		} else if operand, ok := e.X.(*syntax.Word); ok {
			return unary(e.Op.String(), w.words.word(operand))
		}
	case *syntax.BinaryTest:
		return w.binaryTest(e)
	}
	return either
}

func (w *walker) binaryTest(e *syntax.BinaryTest) outcome {
	x, isWord := e.X.(*syntax.Word)
	y, both := e.Y.(*syntax.Word)
	switch operator := e.Op.String(); {
	case e.Op == syntax.AndTest:
		return w.extendedTest(e.X).and(w.extendedTest(e.Y))
	case e.Op == syntax.OrTest:
		return w.extendedTest(e.X).or(w.extendedTest(e.Y))
	case !isWord || !both:
		return either
	case operator == "=" || operator == "==":
		return w.matches(w.words.word(x), y)
	case operator == "!=":
		return w.matches(w.words.word(x), y).not()
	case operator == "=~" && y.Lit() != "":
		return w.search(y.Lit(), w.words.word(x))
	default:
		return compare(w.words.word(x), operator, w.words.word(y))
	}
}

// arithmetic reads (( … )), and evaluates it if it only compares two numbers.
func (w *walker) arithmetic(c *syntax.ArithmCmd) outcome {
	holds := either
	if e, ok := c.X.(*syntax.BinaryArithm); ok && w.Origin != nil {
		operator := map[string]string{"==": "-eq", "!=": "-ne", "<": "-lt", "<=": "-le", ">": "-gt", ">=": "-ge"}[e.Op.String()]
		holds = compare(w.number(e.X), operator, w.number(e.Y))
	} else if w.Origin != nil {
		holds = compare(w.number(c.X), "-ne", value{Text: "0"})
	}
	w.nested(c, value{})
	return holds
}

func (w *walker) number(e syntax.ArithmExpr) value {
	word, ok := e.(*syntax.Word)
	if !ok {
		return effect.Opaque(0)
	} else if syntax.ValidName(word.Lit()) {
		return w.Lookup(word.Lit()).Value
	}
	return w.words.word(word)
}

// matches compares a value with a pattern of case or [[.
func (w *walker) matches(subject value, word *syntax.Word) outcome {
	p := w.words.expandWith(expand.Pattern, word)
	switch {
	case w.Origin == nil || !p.Known() || p.Taint&effect.Unsure != 0 || strings.Contains(p.Text, "("):
		return either
	case p.Text == "*":
		return yes
	case !strings.ContainsAny(p.Text, `*?[\`):
		return truth(subject, subject.Text == p.Text)
	}
	expression, err := pattern.Regexp(p.Text, pattern.EntireString)
	if err != nil {
		return either
	}
	return w.search(expression, subject)
}

func (w *walker) search(expression string, subject value) outcome {
	if !isSure(subject) || len(expression) > maxPattern || strings.Contains(expression, "{") || !w.Spend(len(expression)*(16+len(subject.Text))) {
		return either
	}
	found, err := regexp.MatchString(expression, subject.Text)
	if err != nil {
		return either
	}
	return truth(subject, found)
}

// getopts takes the next option, where each is a word of its own.
func (w *walker) getopts(args []value) outcome {
	if len(args) < 2 {
		return either
	}
	index := w.Lookup("OPTIND")
	if !index.IsSet {
		index.Value = value{Text: "1"}
	}
	n, err := strconv.Atoi(index.Text)
	if err == nil && n > 0 && len(args) == 2 && w.Sure && isSure(index.Value) && isSure(value{Text: args[0].Text, Taint: effect.TaintOf(w.Params)}) {
		rest := w.Params[min(n-1, len(w.Params)):]
		if len(rest) == 0 || !strings.HasPrefix(rest[0].Text, "-") {
			w.Set("OPTIND", index.Value)
			return no
		}
		letter := rest[0].Text[1:]
		if len(letter) == 1 && strings.Contains(args[0].Text, letter) {
			if strings.Contains(args[0].Text, letter+":") && len(rest) > 1 {
				w.Set("OPTARG", rest[1])
				n++
			}
			w.Set(args[1].Text, value{Text: letter})
			w.Set("OPTIND", value{Text: strconv.Itoa(n + 1)})
			return yes
		}
	}
	for _, name := range []string{args[1].Text, "OPTARG", "OPTIND"} {
		w.Set(name, effect.Opaque(0))
	}
	return either
}
