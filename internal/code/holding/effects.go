package holding

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Kind is a kind of thing that must be given back.
type Kind uint8

// The kinds. The last three each keep a connection of database/sql's pool, or of pgx's.
const (
	Lock Kind = iota
	ReadLock
	Rows
	Transaction
	Connection
)

// IsLock reports whether k is a lock of either kind.
func (k Kind) IsLock() bool { return k <= ReadLock }

// A Hold is something that a function has taken.
type Hold struct {
	Name
	Kind  Kind
	At    stack.Frame // where
	Maybe bool        // only some of the paths to here hold it
}

var (
	locking   = map[string]Kind{"Lock": Lock, "RLock": ReadLock}
	trying    = map[string]Kind{"TryLock": Lock, "TryRLock": ReadLock}
	unlocking = map[string]Kind{"Unlock": Lock, "RUnlock": ReadLock}
	opening   = map[string]Kind{
		"Query": Rows, "QueryContext": Rows, "Queryx": Rows, "QueryxContext": Rows, "NamedQuery": Rows, "NamedQueryContext": Rows, "Rows": Rows,
		"Begin": Transaction, "BeginTx": Transaction, "Beginx": Transaction, "BeginTxx": Transaction, "Conn": Connection, "Acquire": Connection,
	}
	closing = []string{"Close", "Commit", "Rollback", "Release"}
	fatal   = []string{"panic", "os.Exit", "log.Fatal", "log.Fatalf", "log.Fatalln", "log.Panic", "log.Panicf", "log.Panicln"}
)

// apply returns the state after a statement or an expression.
func (w *walker) apply(n ast.Node, s *state) *state {
	switch n := n.(type) {
	case *ast.GoStmt:
		return w.handOver(n, s)
	case *ast.DeferStmt:
		return w.deferring(n.Call, s)
	case *ast.ExprStmt:
		if call, ok := n.X.(*ast.CallExpr); ok && slices.Contains(fatal, types.ExprString(call.Fun)) {
			return nil
		}
	}
	s = w.handOver(n, s)
	inspect(n, func(n ast.Node) {
		if x, name := method(n); slices.Contains(closing, name) {
			s = s.without(types.ExprString(x), false)
		} else if call, ok := n.(*ast.CallExpr); ok {
			taken, given := w.effect(call)
			for _, h := range given {
				s = s.unlock(h)
			}
			for _, h := range taken {
				s = s.with(held{Hold: h})
			}
		}
	})
	// rows, err := db.Query(…)
	if assignment, ok := n.(*ast.AssignStmt); ok && len(assignment.Lhs) == 2 && len(assignment.Rhs) == 1 {
		_, name := method(assignment.Rhs[0])
		variable, local := assignment.Lhs[0].(*ast.Ident)
		if kind, opens := opening[name]; opens && local {
			s = s.with(held{Hold{Name: Name{Text: variable.Name}, Kind: kind, At: w.frame(n.Pos())}, types.ExprString(assignment.Lhs[1])})
		}
	}
	return s
}

// effect returns the locks that a call takes and keeps, and those that it gives back.
func (f *function) effect(call *ast.CallExpr) (taken, given []Hold) {
	x, name := method(call)
	hold := func(kind Kind) []Hold {
		lock, shared := f.lockOf(x)
		if shared {
			kind = ReadLock
		}
		return []Hold{{Name: lock, Kind: kind, At: f.frame(call.Pos())}}
	}
	if kind, ok := locking[name]; ok && len(call.Args) == 0 {
		return hold(kind), nil
	} else if kind, ok := unlocking[name]; ok && len(call.Args) == 0 {
		return nil, hold(kind)
	}
	// Only helpers that say so are looked into: lockShard, unlockAndNotify.
	if id, ok := call.Fun.(*ast.Ident); ok {
		name = id.Name
	}
	if !mentionsLock(name) {
		return nil, nil
	}
	callee := f.callee(call, 0)
	if callee == nil {
		return nil, nil
	}
	var end *state
	for _, exit := range callee.walk().exits {
		end = merge(end, exit.state)
	}
	if end == nil {
		return nil, nil
	}
	here := func(h Hold) Hold {
		if h.At = f.frame(call.Pos()); h.Receiver && x != nil {
			h.Text, h.Receiver = types.ExprString(x)+strings.TrimPrefix(h.Text, callee.receiver), types.ExprString(x) == f.receiver
		}
		return h
	}
	for _, h := range end.held {
		if h.Kind.IsLock() && !h.Maybe && !slices.Contains(end.deferred, h.Text) {
			taken = append(taken, here(h.Hold))
		}
	}
	for _, h := range end.released {
		given = append(given, here(h))
	}
	return taken, given
}

func mentionsLock(name string) bool {
	return strings.Contains(strings.ReplaceAll(strings.ToLower(name), "block", ""), "lock")
}

func (s *state) with(h held) *state {
	next := *s
	next.held = append(slices.DeleteFunc(slices.Clone(s.held), h.is), h)
	return &next
}

// without gives back a lock, or something else, by its text.
func (s *state) without(text string, lock bool) *state {
	next := *s
	next.held = slices.DeleteFunc(slices.Clone(s.held), func(h held) bool { return h.Text == text && h.Kind.IsLock() == lock })
	return &next
}

func (s *state) unlock(lock Hold) *state {
	for _, matches := range []func(held) bool{
		func(h held) bool { return h.Text == lock.Text },
		func(h held) bool { return h.Kind == lock.Kind && h.Same(lock.Name) },
	} {
		if i := slices.IndexFunc(s.held, matches); i >= 0 {
			return s.without(s.held[i].Text, true)
		}
	}
	next := *s
	next.released = append(slices.Clone(s.released), lock)
	return &next
}

// deferring notes all that a deferred call may give back.
func (w *walker) deferring(call *ast.CallExpr, s *state) *state {
	next := *w.handOver(call, s)
	next.deferred = slices.Clone(next.deferred)
	for n := range ast.Preorder(call) {
		if x, name := method(n); slices.Contains(closing, name) {
			next.deferred = append(next.deferred, types.ExprString(x))
		} else if inner, ok := n.(*ast.CallExpr); ok {
			taken, given := w.effect(inner)
			for _, h := range given {
				next.deferred = append(next.deferred, h.Text)
			}
			if inner == call.Fun { // defer s.lock()()
				for _, h := range taken {
					next = *next.with(held{Hold: h})
					next.deferred = append(next.deferred, h.Text)
				}
			}
		}
	}
	return &next
}

// handOver forgets the rows and the like that n returns, stores, captures or passes on: other code may close them.
func (w *walker) handOver(n ast.Node, s *state) *state {
	if !slices.ContainsFunc(s.held, func(h held) bool { return !h.Kind.IsLock() }) {
		return s
	}
	var visit func(n ast.Node, captured bool)
	visit = func(root ast.Node, captured bool) {
		ast.Inspect(root, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncLit:
				if !captured {
					visit(n.Body, true)
				}
				return captured
			case *ast.SelectorExpr:
				_, ofVariable := n.X.(*ast.Ident)
				return !ofVariable || slices.Contains(closing, n.Sel.Name) && captured
			case *ast.Ident:
				s = s.without(n.Name, false)
			}
			return true
		})
	}
	_, started := n.(*ast.GoStmt)
	visit(n, started)
	return s
}

// decide returns the states in which a condition is true and false.
func (w *walker) decide(condition ast.Expr, s *state) (yes, no *state) {
	if s == nil {
		return nil, nil
	}
	switch e := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			no, yes = w.decide(e.X, s)
			return yes, no
		}
	case *ast.CallExpr:
		x, name := method(e)
		if kind, ok := trying[name]; ok {
			return s.with(held{Hold: Hold{Name: w.nameOf(x), Kind: kind, At: w.frame(e.Pos())}}), s
		} else if name == "Next" {
			return s, s.without(types.ExprString(x), false) // rows close themselves at their end
		}
	case *ast.BinaryExpr:
		i := slices.IndexFunc(s.held, func(h held) bool { return h.check == types.ExprString(e.X) })
		if i >= 0 && types.ExprString(e.Y) == "nil" {
			failed, taken := s.without(s.held[i].Text, false), s.with(held{Hold: s.held[i].Hold})
			if e.Op == token.EQL {
				return taken, failed
			}
			return failed, taken
		}
	}
	return s, s
}
