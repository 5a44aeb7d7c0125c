package holding

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Leak is a way out of a function that keeps what the function took.
type Leak struct {
	Hold
	Exit stack.Frame // the return, or the closing brace
	// Uneven says that other ways out do give it back, so that keeping it is not the function's job.
	Uneven bool
}

// Leaks returns the first such way out for each thing that a function of the frame's package takes, the uneven ones first.
func (r *Reader) Leaks(frame stack.Frame, wanted func(Hold) bool) (leaks []Leak) {
	if r.at(frame) == nil {
		return nil
	}
	for _, f := range r.packageOf(frame).functions {
		if f.takesAny() {
			leaks = append(leaks, f.leaks(wanted)...)
		}
	}
	uneven := slices.DeleteFunc(slices.Clone(leaks), func(l Leak) bool { return !l.Uneven })
	return append(uneven, slices.DeleteFunc(leaks, func(l Leak) bool { return l.Uneven })...)
}

// Unguarded returns the places in the frame's package that take a lock and make a call before any unlock is
// deferred. A panic in that call, if something recovers from it, leaves the lock held.
func (r *Reader) Unguarded(frame stack.Frame, lock Name) (places []stack.Frame) {
	if r.at(frame) == nil {
		return nil
	}
	for _, f := range r.packageOf(frame).functions {
		if !f.takesAny() {
			continue
		}
		for _, p := range f.walk().points {
			if _, deferring := p.node.(*ast.DeferStmt); deferring || unlocks(p.node) {
				continue
			}
			for _, h := range p.held {
				if h.Kind.IsLock() && h.Same(lock) && !slices.Contains(p.deferred, h.Text) && !slices.Contains(places, h.At) {
					places = append(places, h.At)
				}
			}
		}
	}
	return places
}

func unlocks(n ast.Node) (found bool) {
	inspect(n, func(n ast.Node) {
		_, name := method(n)
		_, ok := unlocking[name]
		found = found || ok
	})
	return found
}

// takesAny spares most functions a walk.
func (f *function) takesAny() (found bool) {
	inspect(f.body, func(n ast.Node) {
		_, name := method(n)
		_, opens := opening[name]
		found = found || opens || mentionsLock(name)
	})
	return found
}

func (f *function) leaks(wanted func(Hold) bool) (leaks []Leak) {
	for _, exit := range f.walk().exits {
		for _, h := range exit.held {
			if !wanted(h.Hold) || slices.Contains(exit.deferred, h.Text) || slices.ContainsFunc(leaks, func(l Leak) bool { return l.At == h.At }) {
				continue
			}
			// Taking back a caller's lock is no leak.
			if slices.ContainsFunc(exit.released, func(r Hold) bool { return r.Text == h.Text }) {
				continue
			}
			gives, passes := f.givesBack(h.Hold)
			if h.Maybe && f.isConditional(h.Hold) || passes || h.Kind.IsLock() && !gives && f.isLockHelper() {
				continue
			}
			leaks = append(leaks, Leak{h.Hold, f.frame(exit.node.Pos()), gives})
		}
	}
	return leaks
}

// isConditional reports whether h is taken in a branch and nowhere given back in it, as in "if shared { mu.Lock() }".
// The same condition then decides the unlock, and the paths that mix the two are never run.
func (f *function) isConditional(h Hold) (found bool) {
	inspect(f.body, func(n ast.Node) {
		if branch, ok := n.(*ast.IfStmt); ok && h.Kind.IsLock() && f.spans(branch, h.At.Line) && !unlocks(branch) {
			found = true
		}
	})
	return found
}

// givesBack reports whether f itself gives h back anywhere, and whether it leaves that to a function value.
func (f *function) givesBack(h Hold) (gives, passes bool) {
	called := map[ast.Node]bool{}
	inspect(f.body, func(n ast.Node) {
		if call, ok := n.(*ast.CallExpr); ok {
			called[call.Fun] = true
			_, given := f.effect(call)
			gives = gives || slices.ContainsFunc(given, func(g Hold) bool { return g.Text == h.Text })
		}
	})
	for n := range ast.Preorder(f.body) {
		selector, ok := n.(*ast.SelectorExpr)
		if !ok || types.ExprString(selector.X) != h.Text {
			continue
		}
		if _, unlock := unlocking[selector.Sel.Name]; unlock || !h.Kind.IsLock() && slices.Contains(closing, selector.Sel.Name) {
			gives, passes = gives || called[n], passes || !called[n] && !f.inOwnLock(selector, h)
		}
	}
	return gives, passes
}

// inOwnLock reports whether an unlock is in a function literal that also takes the lock, and so is no part of h.
func (f *function) inOwnLock(unlock ast.Node, h Hold) (found bool) {
	for n := range ast.Preorder(f.body) {
		if literal, ok := n.(*ast.FuncLit); ok && literal.Pos() < unlock.Pos() && unlock.End() < literal.End() {
			inspect(literal.Body, func(n ast.Node) {
				x, name := method(n)
				_, locks := locking[name]
				found = found || locks && n.Pos() < unlock.Pos() && types.ExprString(x) == h.Text
			})
		}
	}
	return found
}

// isLockHelper reports whether f's name says that it returns holding a lock.
func (f *function) isLockHelper() bool {
	name := strings.ToLower(lastWord(f.name))
	return mentionsLock(name) || strings.HasPrefix(name, "acquire") || strings.HasPrefix(name, "begin")
}
