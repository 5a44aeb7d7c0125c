package holding

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Locks returns the locks that a frame's function has taken by its line and still holds, and those of
// its callers' that it has given back. ok is false without its source.
func (r *Reader) Locks(frame stack.Frame) (holds, released []Hold, ok bool) {
	f := r.at(frame)
	if f == nil {
		return nil, nil, false
	}
	var here *state
	var first ast.Node
	for _, p := range slices.Concat(f.walk().points, f.walk().exits) {
		// Of two statements on a line, as in the head of an if, the first makes the call.
		if f.spans(p.node, frame.Line) && (first == nil || first == p.node) {
			here, first = merge(here, p.state), p.node
		}
	}
	if here == nil {
		return nil, nil, true
	}
	// At the closing brace it runs its deferred calls, and the unlock may have been one of the first.
	ending := frame.Line == f.line(f.body.Rbrace) && frame.Line != f.line(f.body.Lbrace)
	for _, h := range here.held {
		if h.Kind.IsLock() {
			h.Maybe = h.Maybe || ending
			holds = append(holds, h.Hold)
		}
	}
	return holds, here.released, true
}

// Locking returns the lock that a frame's line takes.
func (r *Reader) Locking(frame stack.Frame) (lock Name, ok bool) {
	f := r.at(frame)
	if f == nil {
		return Name{}, false
	}
	inspect(f.body, func(n ast.Node) {
		if call, isCall := n.(*ast.CallExpr); isCall && !ok && f.spans(call, frame.Line) {
			if taken, _ := f.effect(call); len(taken) > 0 {
				lock, ok = taken[0].Name, true
			} else if x, name := method(call); name == "Wait" {
				lock, _ = f.lockOf(&ast.SelectorExpr{X: x, Sel: ast.NewIdent("L")}) // a sync.Cond has woken
				ok = true
			}
		}
	})
	return lock, ok
}

// A Side is one end of a channel, a WaitGroup or a sync.Cond.
type Side uint8

// The sides. Each is the other's partner.
const (
	Gives Side = iota // sends, closes, calls Done or signals
	Takes             // receives or waits
)

// A Use is an operation on a channel, a WaitGroup or a sync.Cond.
type Use struct {
	Name
	Side Side
	At   stack.Frame
}

// Timed reports whether the channel looks like a timer's or a context's, which needs no partner.
func (u Use) Timed() bool {
	return u.field == "C" || strings.HasSuffix(u.Text, ".C") || strings.HasSuffix(u.field, "()")
}

// Uses returns the operations in a frame's function, with those of the function literals that it does not start with go.
func (r *Reader) Uses(frame stack.Frame) []Use {
	f := r.at(frame)
	if f == nil {
		return nil
	}
	return f.uses(f.body)
}

// Awaiting returns the operations that a frame's line waits in: one, or the cases of a select.
func (r *Reader) Awaiting(frame stack.Frame) []Use {
	f := r.at(frame)
	if f == nil {
		return nil
	}
	var cases []Use
	inspect(f.body, func(n ast.Node) {
		if choice, ok := n.(*ast.SelectStmt); ok && f.line(n.Pos()) == frame.Line {
			for _, clause := range choice.Body.List {
				if operation := clause.(*ast.CommClause).Comm; operation != nil {
					cases = append(cases, f.uses(operation)...)
				}
			}
		}
	})
	if cases != nil {
		return cases
	}
	return slices.DeleteFunc(f.uses(f.body), func(u Use) bool { return u.At.Line != frame.Line })
}

func (f *function) uses(root ast.Node) (all []Use) {
	add := func(e ast.Expr, side Side, at ast.Node) { all = append(all, Use{f.nameOf(e), side, f.frame(at.Pos())}) }
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			return false
		case *ast.SendStmt:
			add(n.Chan, Gives, n)
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				add(n.X, Takes, n)
			}
		case *ast.RangeStmt:
			typ := f.pkg.underlying(f.typeOf(n.X, 0))
			if _, isChannel := typ.(*ast.ChanType); n.Value == nil && (isChannel || typ == nil) {
				add(n.X, Takes, n)
			}
		case *ast.ExprStmt:
			f.usesCall(n.X, add)
		case *ast.DeferStmt:
			f.usesCall(n.Call, add)
		case *ast.ReturnStmt:
			for _, result := range n.Results {
				if x, name := method(result); name == "Wait" {
					add(x, Takes, result)
				}
			}
		}
		return true
	})
	return all
}

func (f *function) usesCall(e ast.Expr, add func(ast.Expr, Side, ast.Node)) {
	call, ok := e.(*ast.CallExpr)
	if !ok {
		return
	}
	switch x, name := method(call); {
	case name == "Done" || name == "Signal" || name == "Broadcast":
		add(x, Gives, call)
	case name == "Wait":
		add(x, Takes, call)
	case len(call.Args) == 1 && types.ExprString(call.Fun) == "close":
		add(call.Args[0], Gives, call)
	}
}

// Deliberate reports whether a frame's line is written to wait for ever: it receives from a channel
// that its function makes for nothing else, or it is the send of a loop that does no more than offer values.
func (r *Reader) Deliberate(frame stack.Frame) (deliberate bool) {
	f := r.at(frame)
	if f == nil {
		return false
	}
	inspect(f.body, func(n ast.Node) {
		switch n := n.(type) {
		case *ast.UnaryExpr:
			if n.Op == token.ARROW && f.line(n.Pos()) == frame.Line {
				id, isVariable := n.X.(*ast.Ident)
				deliberate = isNew(n.X) || isVariable && isNew(f.declarationOf(id).value) && f.mentions(id.Name) == 2
			}
		case *ast.ForStmt:
			if n.Cond == nil && len(n.Body.List) == 1 && f.spans(n.Body.List[0], frame.Line) {
				send, ok := n.Body.List[0].(*ast.SendStmt)
				deliberate = deliberate || ok && len(f.uses(send.Value)) == 0
			}
		}
	})
	return deliberate
}

func (f *function) mentions(name string) (count int) {
	for n := range ast.Preorder(f.outer) {
		if id, ok := n.(*ast.Ident); ok && id.Name == name {
			count++
		}
	}
	return count
}
