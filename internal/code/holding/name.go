package holding

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// A Name is how source refers to a lock, a channel or a WaitGroup.
type Name struct {
	Text string // as written: r.store.mu
	// Receiver says that it is the method's receiver, or a field of that, so that the receiver's address identifies it.
	Receiver bool
	// Global says that it is a package's variable, or a field of one, of which there is no other.
	Global bool

	owner string // the type that has the field, or where the variable is declared; empty if unknown
	field string // or the variable
	typ   string // its own type, if that is one of the program's with a lock inside
}

// Same reports whether two names are, as far as source tells, of one variable or of one field of a type.
func (n Name) Same(other Name) bool {
	switch {
	case n.owner != "" && other.owner != "":
		return n.owner == other.owner && n.field == other.field
	case n.typ != "" && other.typ != "":
		return n.typ == other.typ
	case n.typ != "" && n.owner == "" || other.typ != "" && other.owner == "":
		return n.field == other.field && n.owner == other.owner
	}
	// A parameter is often named after the field that is passed for it.
	return n.field != "" && strings.EqualFold(lastWord(n.field), lastWord(other.field))
}

// Exported reports whether code in another package could name it.
func (n Name) Exported() bool { return n.typ != "" || token.IsExported(lastWord(n.field)) }

// String names it apart from any one function: Store.mu.
func (n Name) String() string {
	if _, owner, isType := strings.Cut(n.owner, typeMark); isType && !n.Global {
		return owner + "." + n.field
	}
	if n.owner == "" && n.typ != "" {
		return lastWord(n.typ)
	}
	return n.Text
}

const typeMark = " type "

func lastWord(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// nameOf says what an expression in f refers to.
func (f *function) nameOf(e ast.Expr) Name {
	e = bare(e)
	n := Name{Text: types.ExprString(e)}
	if name := typeName(f.typeOf(e, 0)); name != "" && !strings.HasPrefix(name, "sync.") {
		if _, isChannel := f.pkg.types[name].(*ast.ChanType); !isChannel {
			n.typ = lastWord(name)
		}
	}
	switch e := e.(type) {
	case *ast.Ident:
		n.field, n.Receiver = e.Name, e.Name == f.receiver
		switch d := f.declarationOf(e); {
		case d.pos == token.NoPos:
			n.owner, n.Global = f.pkg.dir, true
		case d.value != nil && isField(d.value):
			same := f.nameOf(d.value) // mu := &s.mu
			same.Text = n.Text
			return same
		case !d.parameter && n.typ == "" && (d.value == nil && d.typ != nil || isNew(d.value)):
			n.owner = f.pkg.positions.Position(d.pos).String()
		}
	case *ast.SelectorExpr:
		if e.Sel.Name == "Mutex" || e.Sel.Name == "RWMutex" {
			return f.nameOf(e.X) // embedded
		}
		base := f.nameOf(e.X)
		_, direct := bare(e.X).(*ast.Ident)
		n.field, n.Receiver, n.Global = e.Sel.Name, base.Receiver && direct, base.Global && direct
		if owner, typ := f.pkg.field(f.typeOf(e.X, 0), e.Sel.Name, 0); owner != "" {
			f.pkg.finder.KeepField(f.pkg.dir, owner, e.Sel.Name, types.ExprString(typ))
			n.owner, n.Receiver = f.pkg.dir+typeMark+owner, n.Receiver && !isPointer(typ) // several may share what it points to
		} else if base.typ == "" && base.owner != "" {
			n.owner, n.field, n.Receiver = base.owner, base.field+"."+n.field, base.Receiver // in a struct without a name
		}
	case *ast.IndexExpr:
		base := f.nameOf(e.X)
		if n.field = base.field; n.typ == "" {
			n.owner = base.owner
		}
	case *ast.CallExpr:
		n.field = lastWord(types.ExprString(e.Fun)) + "()"
	}
	return n
}

// bare strips what does not change which object an expression means.
func bare(e ast.Expr) ast.Expr {
	switch inner := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return bare(inner.X)
	case *ast.UnaryExpr:
		if inner.Op == token.AND {
			return bare(inner.X)
		}
	}
	return ast.Unparen(e)
}

func isField(e ast.Expr) bool {
	_, ok := bare(e).(*ast.SelectorExpr)
	return ok
}

// isNew reports whether e makes an object.
func isNew(e ast.Expr) bool {
	switch e := bare(e).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.CallExpr:
		name := types.ExprString(e.Fun)
		return name == "make" || name == "new"
	}
	return false
}

// method splits a call of the form x.Name(…).
func method(n ast.Node) (x ast.Expr, name string) {
	if call, ok := n.(*ast.CallExpr); ok {
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
			return selector.X, selector.Sel.Name
		}
	}
	return nil, ""
}

// A condLock is what a sync.Cond's L stands for.
type condLock struct {
	name   Name
	shared bool // it is the RLocker of an RWMutex
}

// lockOf is nameOf for the receiver of a Lock or an Unlock.
func (f *function) lockOf(e ast.Expr) (name Name, shared bool) {
	if selector, ok := e.(*ast.SelectorExpr); ok && selector.Sel.Name == "L" {
		if lock, ok := f.pkg.findCondLocks()[f.nameOf(selector.X).field]; ok {
			lock.name.Text, lock.name.Receiver = types.ExprString(e), false
			return lock.name, lock.shared
		}
	}
	return f.nameOf(e), false
}

func (p *pkg) findCondLocks() map[string]condLock {
	if p.condLocks != nil {
		return p.condLocks
	}
	p.condLocks = map[string]condLock{}
	for _, f := range p.functions {
		given := func(to, value ast.Expr) {
			if _, name := method(value); name == "NewCond" && len(value.(*ast.CallExpr).Args) == 1 {
				value = value.(*ast.CallExpr).Args[0]
			} else if selector, ok := to.(*ast.SelectorExpr); ok && selector.Sel.Name == "L" {
				to = selector.X
			} else {
				return
			}
			lock, name := method(value)
			if name != "RLocker" {
				lock = value
			}
			if !isNew(lock) {
				p.condLocks[lastWord(types.ExprString(to))] = condLock{f.nameOf(lock), name == "RLocker"}
			}
		}
		inspect(f.body, func(n ast.Node) {
			if assignment, ok := n.(*ast.AssignStmt); ok && len(assignment.Lhs) == 1 {
				given(assignment.Lhs[0], assignment.Rhs[0])
			} else if pair, ok := n.(*ast.KeyValueExpr); ok {
				given(pair.Key, pair.Value)
			}
		})
	}
	return p.condLocks
}
