package holding

import (
	"go/ast"
	"go/token"
	"slices"
)

// This file follows what is held along every path through a function.

// A state is what a function holds at one point. A nil one is of a point that no path reaches.
// States are shared: a change makes a new one.
type state struct {
	held     []held
	released []Hold   // locks that it has given back without taking them: a caller's
	deferred []string // the texts of what deferred calls will give back
}

type held struct {
	Hold
	check string // the error that, until it is found to be nil, says that nothing was taken
}

// A flow is the states of one function.
type flow struct {
	points []point
	exits  []point
}

// A point is a statement or a condition, and the state before it.
type point struct {
	node ast.Node
	*state
}

// merge joins two paths. What only one of them holds is held Maybe.
func merge(a, b *state) *state {
	if a == nil || a == b {
		return b
	} else if b == nil {
		return a
	}
	both := &state{released: slices.Clone(a.released), deferred: slices.Clone(a.deferred)}
	for _, h := range slices.Concat(a.held, b.held) {
		if i := slices.IndexFunc(both.held, h.is); i >= 0 {
			both.held[i].Maybe = both.held[i].Maybe || h.Maybe
			continue
		}
		h.Maybe = h.Maybe || !slices.ContainsFunc(a.held, h.is) || !slices.ContainsFunc(b.held, h.is)
		both.held = append(both.held, h)
	}
	for _, h := range b.released {
		if !slices.Contains(both.released, h) {
			both.released = append(both.released, h)
		}
	}
	for _, text := range b.deferred {
		if !slices.Contains(both.deferred, text) {
			both.deferred = append(both.deferred, text)
		}
	}
	return both
}

func (h held) is(other held) bool { return h.Text == other.Text && h.Kind == other.Kind }

// A walker makes a function's flow.
type walker struct {
	*function
	flow    *flow
	targets []*target
	label   string // of the next statement
	again   bool   // it is on a second time round some loop
}

// A target is a statement that break or continue can leave.
type target struct {
	label             string
	loop              bool
	broken, continued *state
}

func (f *function) walk() *flow {
	if f.flow == nil {
		f.flow = &flow{} // which a recursive call finds empty
		w := &walker{function: f, flow: &flow{}}
		if end := w.block(f.body.List, &state{}); end != nil {
			w.flow.exits = append(w.flow.exits, point{&ast.EmptyStmt{Semicolon: f.body.Rbrace, Implicit: true}, end})
		}
		f.flow = w.flow
	}
	return f.flow
}

func (w *walker) block(list []ast.Stmt, s *state) *state {
	for _, statement := range list {
		s = w.statement(statement, s)
	}
	return s
}

// step notes the state before a node that has no statements in it, and returns the state after.
func (w *walker) step(n ast.Node, s *state) *state {
	if n == nil || s == nil {
		return s
	}
	w.flow.points = append(w.flow.points, point{n, s})
	return w.apply(n, s)
}

func (w *walker) statement(n ast.Stmt, s *state) *state {
	if s == nil || n == nil {
		return s
	}
	switch n := n.(type) {
	case *ast.BlockStmt:
		return w.block(n.List, s)
	case *ast.LabeledStmt:
		w.label = n.Label.Name
		return w.statement(n.Stmt, s)
	case *ast.IfStmt:
		yes, no := w.decide(n.Cond, w.step(n.Cond, w.statement(n.Init, s)))
		return merge(w.block(n.Body.List, yes), w.statement(n.Else, no))
	case *ast.ForStmt:
		return w.loop(n.Cond, n.Body, w.statement(n.Init, s))
	case *ast.RangeStmt:
		return w.loop(n.X, n.Body, s)
	case *ast.SwitchStmt:
		return w.cases(n.Body, w.step(n.Tag, w.statement(n.Init, s)), true)
	case *ast.TypeSwitchStmt:
		return w.cases(n.Body, w.step(n.Assign, w.statement(n.Init, s)), true)
	case *ast.SelectStmt:
		w.flow.points = append(w.flow.points, point{&ast.EmptyStmt{Semicolon: n.Select, Implicit: true}, s})
		return w.cases(n.Body, s, false)
	case *ast.BranchStmt:
		return w.branch(n, s)
	case *ast.ReturnStmt:
		if s = w.step(n, s); s != nil {
			w.flow.exits = append(w.flow.exits, point{n, s})
		}
		return nil
	}
	return w.step(n, s)
}

func (w *walker) enter(loop bool) *target {
	t := &target{label: w.label, loop: loop}
	w.targets, w.label = append(w.targets, t), ""
	return t
}

func (w *walker) leave() { w.targets = w.targets[:len(w.targets)-1] }

func (w *walker) loop(head ast.Expr, body *ast.BlockStmt, s *state) *state {
	t := w.enter(true)
	defer w.leave()
	round := func(s *state) (next *state) {
		if head != nil {
			var done *state
			s, done = w.decide(head, w.step(head, s))
			t.broken = merge(t.broken, done)
		}
		s = w.block(body.List, s)
		return merge(s, t.continued)
	}
	// A second time shows what the first kept. Loops within it need no third.
	if s = round(s); !w.again {
		w.again = true
		round(s)
		w.again = false
	}
	return t.broken
}

// cases walks a switch, which may match no case, or a select.
func (w *walker) cases(body *ast.BlockStmt, s *state, mayMiss bool) (after *state) {
	t := w.enter(false)
	defer w.leave()
	for _, clause := range body.List {
		switch clause := clause.(type) {
		case *ast.CaseClause:
			mayMiss = mayMiss && clause.List != nil
			for _, e := range clause.List {
				w.step(e, s)
			}
			after = merge(after, w.block(clause.Body, s))
		case *ast.CommClause:
			after = merge(after, w.block(clause.Body, w.statement(clause.Comm, s)))
		}
	}
	if mayMiss {
		after = merge(after, s)
	}
	return merge(after, t.broken)
}

func (w *walker) branch(n *ast.BranchStmt, s *state) *state {
	if n.Tok == token.FALLTHROUGH || n.Tok == token.GOTO {
		return merge(s, &state{}) // it goes on somewhere, and nothing is sure any more
	}
	for _, t := range slices.Backward(w.targets) {
		switch {
		case n.Label != nil && n.Label.Name != t.label:
		case n.Tok == token.BREAK:
			t.broken = merge(t.broken, s)
			return nil
		case t.loop:
			t.continued = merge(t.continued, s)
			return nil
		}
	}
	return nil
}
