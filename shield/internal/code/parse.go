package code

import (
	"slices"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

func (r *reader) peek() token {
	if len(r.tokens) == 0 {
		return token{}
	}
	return r.tokens[0]
}

func (r *reader) next() token {
	t := r.peek()
	r.tokens = r.tokens[min(1, len(r.tokens)):]
	return t
}

// list reads expressions up to and with a closing bracket. In a block, "=" assigns; elsewhere it names an argument.
func (r *reader) list(block bool) (values []value) {
	if !r.Enter() {
		r.tokens = nil
		return nil
	}
	defer r.Leave()
	for {
		switch t := r.peek(); {
		case t.kind == end || t.is(")", "]", "}"):
			r.next()
			return values
		case t.is(",", ";", "\n"):
			r.next()
			if t.text != "," && block {
				r.from = ""
			}
		default:
			values = append(values, r.expression(block))
		}
	}
}

func (r *reader) atBreak() bool {
	t := r.peek()
	return t.kind == end || t.is(")", "]", "}", ",", ";", "\n")
}

func (r *reader) expression(block bool) value {
	var sum value
	var operator, name, key string
	var targets []string
	var earlier effect.Tags // of what stood before a keyword
	started := false
	for !r.atBreak() {
		if !r.Spend(1 + len(sum.Text)/16) {
			r.tokens = nil
			break
		}
		switch t := r.peek(); {
		case t.is("=", ":", "=>"):
			r.next()
			if t.text == "=" && block {
				targets = append(targets, name)
			} else {
				r.bind(targets, sum)
				targets, key = nil, strings.ToLower(name)
			}
			sum, started = value{}, false
		case t.is("+=") && block:
			targets, operator = append(targets, name), r.next().text[:1]
		case t.kind == symbol && !t.is("(", "[", "{"):
			operator = r.next().text
		case t.kind == word && r.keyword(&sum, &targets):
			started, earlier = false, earlier|sum.Taint
		default:
			name = t.text
			v := r.operand(operator == "." && r.language != "php" && r.language != "perl")
			if started {
				v = combine(sum, operator, v, t.kind == text)
			} else if operator == "-" {
				v.name = operator
			}
			sum, operator, started = v, "", true
		}
	}
	r.bind(targets, sum)
	sum.key, sum.Taint = key, sum.Taint|earlier
	return sum
}

func (r *reader) bind(names []string, v value) {
	for _, name := range names {
		if strings.HasPrefix(name, " ") { // a loop's variable takes each item
			name = name[1:]
			if len(v.items) > 0 && v.module == "" && r.Spend(len(v.items)) {
				each := r.riskiest(v.items)
				each.others = v.items
				r.vars[name] = each
				continue
			}
		}
		r.vars[name] = v
	}
}

// keyword reads the words that bind a name, and reports whether the next token was one.
func (r *reader) keyword(sum *value, targets *[]string) bool {
	switch w := r.peek().text; {
	case w == "as":
		r.next()
		r.vars[r.next().text] = *sum
	case w == "from" && r.language == "python":
		r.next()
		r.from = strings.ToLower(r.next().text)
	case w == "for" && r.language != "node":
		for r.next(); r.peek().is(",") || r.peek().kind == word && r.peek().text != "in"; {
			*targets = append(*targets, " "+r.next().text)
		}
		if r.peek().text == "in" {
			r.next()
		}
	case w == "while":
		r.next()
		r.endless = r.endless || r.peek().text == "True" || r.peek().text == "1" || r.peek().text == "fork" || r.forks
	case w == "in": // a test says nothing of what it looks in
		r.next()
		if r.peek().kind == word {
			r.operand(false)
			*sum = unknown(0)
		}
	case w == "return" || w == "and" || w == "or" || w == "await": // a bracket after these is no call
		r.next()
	case defines(w):
		r.next()
		r.define()
	default:
		return false
	}
	return true
}

// define binds the parameters of a function to what its callers pass.
func (r *reader) define() {
	if r.peek().kind != word {
		return
	}
	passed := r.passed[strings.ToLower(r.next().text)]
	if !r.peek().is("(") {
		return
	}
	r.next()
	for i := 0; len(r.tokens) > 0 && !r.peek().is(")", "]", "}"); {
		if r.atBreak() {
			r.next()
			continue
		}
		name := r.peek().text
		delete(r.vars, name)
		if v := r.expression(false); name != "self" {
			if i < len(passed) {
				v = passed[i]
			}
			r.vars[name] = v
			i++
		}
	}
	r.next()
}

func combine(left value, operator string, right value, literal bool) value {
	taint := left.Taint | right.Taint
	switch {
	case operator == "+" || operator == "." || operator == "" && literal && left.name == "":
		return value{Value: effect.Value{Text: left.Text + right.Text, Taint: taint}, items: joined(left.items, right.items)}
	case operator == "/" && left.module == "pathlib":
		return value{Value: effect.Value{Text: left.Text + "/" + right.Text, Taint: taint}, module: left.module}
	case operator == "%":
		return value{Value: effect.Value{Text: strings.ReplaceAll(strings.Replace(left.Text, "%s", right.Text, 1), "%s", place.Hole), Taint: taint}}
	case operator == "":
		right.Taint = taint
		return right
	}
	return unknown(taint)
}

// joined is the sum of two lists, as far as a command could be that long.
func joined(left, right []value) []value {
	const maxWords = 256
	if len(left) == 0 || len(left)+len(right) > maxWords {
		return left
	}
	return slices.Concat(left, right)
}

// operand reads a literal, a name or a bracket, and all the fields, calls and indexes after it.
// A method is a name that belongs to something that was not understood.
func (r *reader) operand(method bool) value {
	if r.isFile && !r.inHelper {
		defer func(outer *effect.Origin) { r.Origin = outer }(r.Origin)
		r.AtLine(int(r.peek().line))
	}
	v := r.atom()
	if method {
		v.module = ""
	}
	for receiver := (value{}); r.Spend(1); {
		switch t := r.peek(); {
		case (t.is("::", "->") || t.is(".") && r.language != "php" && r.language != "perl") && len(r.tokens) > 1 && r.tokens[1].kind == word && r.tokens[1].text[0] != '$':
			r.next()
			receiver, v = v, r.field(v, strings.ToLower(r.next().text))
		case t.is("("):
			r.next()
			v = r.call(call{v.module, v.name, receiver, r.list(false)})
		case t.is("[") || t.is("{") && v.name == "$env":
			r.next()
			v = r.index(v, r.list(false))
		case t.kind == template && v.name == "$" && r.language == "node": // as in zx, execa and Bun
			v = r.shell(r.interpolate(r.next().text))
		case r.takesBareArguments(v):
			return r.call(call{v.module, v.name, receiver, r.bareArguments()})
		default:
			return v
		}
	}
	return v
}

// takesBareArguments reports whether v is called without brackets, as Perl and Ruby allow.
func (r *reader) takesBareArguments(v value) bool {
	t := r.peek()
	if r.language == "perl" && t.kind == word && slices.Contains([]string{"unlink", "rmdir", "rmtree", "remove_tree"}, v.name) {
		return true // as in unlink glob "*"
	}
	return (r.language == "perl" || r.language == "ruby") && v.name != "" && v.name[0] != '$' && (t.kind == text || t.kind == template || strings.HasPrefix(t.text, "$"))
}

func (r *reader) bareArguments() (args []value) {
	if !r.Enter() {
		r.tokens = nil
		return nil
	}
	defer r.Leave()
	for args = append(args, r.expression(false)); r.peek().is(","); args = append(args, r.expression(false)) {
		r.next()
	}
	return args
}

func (r *reader) atom() value {
	switch t := r.next(); t.kind {
	case text:
		return known(t.text)
	case template:
		return r.interpolate(t.text)
	case command:
		return r.shell(r.interpolate(t.text))
	case word:
		return r.variable(t.text)
	default:
		items := r.list(t.text == "{")
		if len(items) == 1 && t.text == "(" {
			return items[0]
		} else if len(items) == 2 && items[0].name == "system" && items[0].module == "os" { // what unpickling would call
			r.shell(items[1])
		}
		return value{Value: effect.Opaque(taintOf(items)), items: items}
	}
}

func taintOf(values []value) (taint effect.Tags) {
	for _, v := range values {
		taint |= v.Taint
	}
	return taint
}
