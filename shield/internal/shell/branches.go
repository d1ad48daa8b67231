package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

// Every branch of an agent's own command is read. In a script that the command names,
// a branch is skipped if the script's arguments surely do not lead there.

// maxRounds is how often a loop is followed while its condition surely holds.
const maxRounds = 32

// settle forgets the status unless a statement is of a kind that sets it.
func (w *walker) settle(s *syntax.Stmt) {
	known := false
	switch c := s.Cmd.(type) {
	case *syntax.CallExpr, *syntax.TestClause, *syntax.ArithmCmd, *syntax.Block:
		known = true
	case *syntax.BinaryCmd:
		known = !isPipe(c)
	}
	if !known || s.Background || w.Origin == nil {
		w.status = either
	} else if s.Negated {
		w.status = w.status.not()
	}
}

// when reads what runs only if a condition holds.
func (w *walker) when(condition outcome, work func()) {
	switch condition {
	case yes:
		work()
	case no:
		w.skipped++
	default:
		w.Branch(func() { w.perhaps(work) })
	}
}

// perhaps marks a script's effects as depending on a condition. If the script may end well there, so does all the rest.
func (w *walker) perhaps(work func()) {
	if w.Origin == nil {
		work()
		return
	}
	outer, dir := w.Common, w.Dir
	w.Common |= effect.Perhaps
	work()
	if dir != w.Dir && w.IsRisky(w.Dir) {
		w.Dir = dir // or all that follows would count as happening outside the workspace
	}
	if !w.mayBeDone {
		w.Common = outer
	}
}

// forgetFarFetched drops a path outside the workspace if both it and the branch that uses it are in doubt. The two
// seldom go together: a script that may have set file=/dev/null tests for that before it replaces the file.
func (w *walker) forgetFarFetched(args []value) {
	for i, arg := range args {
		if w.Common&effect.Perhaps != 0 && arg.Taint&effect.Unsure != 0 && strings.HasPrefix(arg.Text, "/") && w.IsRisky(arg.Text) {
			args[i].Text = place.Hole
		}
	}
}

// asks reports whether a statement is there only for its status, unlike the cd in "cd a && make".
func asks(s *syntax.Stmt) bool {
	c, ok := s.Cmd.(*syntax.CallExpr)
	return !ok || s.Negated || len(c.Args) > 0 && slices.Contains([]string{"[", "test", "command", "which", "type", "hash", "grep"}, c.Args[0].Lit())
}

// andOr reads a && b || c.
func (w *walker) andOr(c *syntax.BinaryCmd, in value) value {
	var out effect.Output
	parts := chain(c)
	operators := make([]syntax.BinCmdOperator, len(parts))
	for i := len(parts) - 1; i > 0; i-- {
		operators[i] = c.Op
		c, _ = c.X.Cmd.(*syntax.BinaryCmd)
	}
	next := 1
	step := func() {
		before, runs := w.status, w.status
		if operators[next] == syntax.OrStmt {
			runs = runs.not()
		}
		if runs == no {
			w.skipped++
			return
		}
		out.Add(w.stmt(parts[next], in))
		if operators[next] == syntax.OrStmt {
			w.status = before.or(w.status)
		} else {
			w.status = before.and(w.status)
		}
	}
	out.Add(w.stmt(parts[0], in))
	for ; next < len(parts) && w.status != either && w.Flow.Taken == 0; next++ {
		step()
	}
	if next < len(parts) && w.Flow.Taken == 0 {
		w.Branch(func() {
			for conditional := false; next < len(parts); next++ {
				if conditional = conditional || operators[next] == syntax.OrStmt || asks(parts[next-1]); conditional {
					w.mayJump(func() { w.perhaps(step) })
				} else {
					w.mayJump(step)
				}
			}
		})
	}
	return out.Value()
}

// mayJump reads what may be skipped, and keeps its variables for the rest of the branch.
func (w *walker) mayJump(work func()) {
	work()
	if w.Flow.Taken != 0 {
		w.Branch(func() {})
		w.status = either
	}
}

func (w *walker) ifClause(c *syntax.IfClause, in value) value {
	var out effect.Output
	for reached := yes; c != nil && reached != no; c = c.Else {
		holds := yes // as for else
		if len(c.Cond) > 0 {
			w.when(reached, func() { out.Add(w.stmts(c.Cond, in)) })
			holds = w.status
		}
		if w.Flow.Taken != 0 {
			break
		}
		w.when(reached.and(holds), func() { out.Add(w.stmts(c.Then, in)) })
		reached = reached.and(holds.not())
		if reached == no && c.Else != nil {
			w.skipped++
		}
	}
	return out.Value()
}

func (w *walker) caseClause(c *syntax.CaseClause, in value) value {
	var out effect.Output
	subject, reached, fallen := w.words.word(c.Word), yes, no
	for _, item := range c.Items {
		matches := no
		for _, pattern := range item.Patterns {
			matches = matches.or(w.matches(subject, pattern))
		}
		runs := fallen.or(reached.and(matches))
		w.when(runs, func() { out.Add(w.stmts(item.Stmts, in)) })
		if w.Flow.Taken != 0 {
			break
		}
		fallen = no
		switch item.Op {
		case syntax.Fallthrough:
			fallen = runs
		case syntax.Break:
			reached = reached.and(matches.not())
		}
	}
	return out.Value()
}

// round reads a loop's body once, and reports whether the loop may go on.
func (w *walker) round(body []*syntax.Stmt, in value, out *effect.Output) bool {
	out.Add(w.stmts(body, in))
	taken := w.Flow.Taken
	if taken <= scope.Break {
		w.Flow.Taken = 0
	}
	if w.Flow.Maybe == scope.Continue {
		w.Flow.Maybe = 0
	}
	return taken <= scope.Continue
}

// anyRounds reads a loop that runs any number of times. If the first round skips
// a branch, a second one reads it, with all that the first changed in doubt.
func (w *walker) anyRounds(round func()) {
	if w.Origin == nil {
		round()
		return
	}
	skipped := w.skipped
	w.Branch(round)
	if w.skipped > skipped {
		w.Branch(round)
	}
}

// leaveLoop takes the jumps that the loop was begun with, and those that lead out of it.
func (w *walker) leaveLoop(before scope.Jump) {
	if w.Flow.Maybe <= scope.Break {
		w.Flow.Maybe = 0
	}
	w.Flow.Maybe = max(w.Flow.Maybe, before)
}

func (w *walker) while(c *syntax.WhileClause, in value) value {
	var out effect.Output
	defer w.leaveLoop(w.Flow.Maybe)
	w.Flow.Maybe = 0
	holds := func() outcome {
		w.stmts(c.Cond, in)
		if c.Until {
			return w.status.not()
		}
		return w.status
	}
	start := len(w.Effects)
	runs := holds()
	endless := len(w.Effects) == start+1 && w.Effects[start].Kind == effect.Run && (w.Effects[start].Call.Program == "true" || w.Effects[start].Call.Program == ":")
	if endless && !c.Until && len(c.Do) == 1 && c.Do[0].Background {
		w.Sign(effect.ForkBomb)
	}
	// A loop that waits for something is no list of arguments to go through.
	for n := 0; runs == yes && w.Flow.Maybe == 0 && n < maxRounds && (n < 2 || len(w.Params) > 0); n++ {
		if !w.round(c.Do, in, &out) {
			return out.Value()
		}
		runs = holds()
	}
	if runs != no && w.Flow.Taken == 0 {
		w.anyRounds(func() {
			if w.round(c.Do, in, &out) && w.Origin != nil {
				holds()
			}
		})
	}
	return out.Value()
}

func (w *walker) loop(c *syntax.ForClause, in value) value {
	var out effect.Output
	defer w.leaveLoop(w.Flow.Maybe)
	w.Flow.Maybe = 0
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok || iter.Name == nil {
		w.nested(c.Loop, in)
		w.anyRounds(func() { w.round(c.Do, in, &out) })
		return out.Value()
	}
	items := w.words.fields(iter.Items)
	overParams := !iter.InPos.IsValid() && w.Sure
	if overParams {
		items = w.Params
	}
	if len(items) == 0 && (!w.Sure || len(iter.Items) == 0 && !overParams) {
		items = []value{{Text: place.Hole}}
	}
	for i, item := range items {
		if isNumber(item.Text) || c.Select {
			if i > 0 && !c.Select { // one number tells as much as all
				continue
			}
			item.Taint |= effect.Unsure
		}
		w.Set(iter.Name.Value, item)
		if !isSure(item) || w.Flow.Maybe != 0 {
			w.anyRounds(func() { w.round(c.Do, in, &out) })
		} else if !w.round(c.Do, in, &out) {
			break
		}
	}
	return out.Value()
}

// control follows the commands that steer a script, and returns whether a command succeeds.
func (w *walker) control(argv []value) outcome {
	if w.Origin == nil {
		return either
	}
	switch args := argv[1:]; argv[0].Text {
	case "true", ":":
		return truth(argv[0], true)
	case "false":
		return truth(argv[0], false)
	case "test":
		return test(args)
	case "[":
		return test(args[:max(len(args)-1, 0)])
	case "getopts":
		return w.getopts(args)
	case "exit", "exec":
		if argv[0].Text == "exit" || len(args) > 0 {
			w.Flow.Taken = scope.Exit
			w.mayBeDone = w.mayBeDone || argv[0].Text == "exec" || len(args) == 0 || args[0].Text == "0"
		}
	case "break":
		w.Flow.Taken = scope.Break
	case "continue":
		w.Flow.Taken = scope.Continue
	case "return":
		w.Flow.Taken = scope.Return
		if len(args) == 1 {
			return truth(args[0], args[0].Text == "0")
		}
	}
	return either
}
