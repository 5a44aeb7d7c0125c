package syntax

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Uses are what a package does with a variable or a field, each in the order of the source.
// Without types, every field of the same name is taken for it, so there may be too many, but none is missed.
type Uses struct {
	Adds []stack.Frame `json:"adds,omitempty"`
	// Bounds remove or overwrite entries, replace the whole, or test its size.
	Bounds []stack.Frame `json:"bounds,omitempty"`
	// Shared says that code which was not read may change it: it is exported, passed on, or has methods of its own.
	Shared bool `json:"shared,omitempty"`
}

// OnlyGrows reports whether the source shows entries being added, and that nothing ever takes one out.
func (u Uses) OnlyGrows() bool { return len(u.Adds) > 0 && len(u.Bounds) == 0 && !u.Shared }

// UsesOf returns the uses of a name, if its package's source is at hand.
func UsesOf(finder *source.Finder, name Name) (Uses, bool) {
	return source.Recall(finder, "uses "+name.String(), func() (uses Uses, ok bool) {
		d := declarationOf(finder, name)
		if d.ident == nil {
			return uses, false
		}
		uses.Shared = d.kind == other || (d.ident.IsExported() && d.Package != "main" && d.scope == nil)
		for _, u := range d.units {
			for _, decl := range u.Decls {
				if d.scope == nil || decl == ast.Decl(d.scope) {
					d.addUses(&uses, u, decl)
				}
			}
		}
		return uses, true
	})
}

// An effect is what one use does to a container.
type effect uint8

const (
	reads effect = iota
	adds
	bounds
	shares
)

// A use is an expression that names the container, under the nodes around it, outermost first.
type use struct {
	*declaration
	ast.Expr
	around []ast.Node
}

func (d *declaration) addUses(uses *Uses, u unit, decl ast.Decl) {
	const most = 8
	function := d.Package + ".init"
	if f, ok := decl.(*ast.FuncDecl); ok {
		function = d.Package + "." + functionName(f)
	}
	note := func(list *[]stack.Frame, n ast.Node) {
		if frame := u.source.Frame(function, u.line(n)); len(*list) < most && !slices.Contains(*list, frame) {
			*list = append(*list, frame)
		}
	}
	ast.PreorderStack(decl, nil, func(n ast.Node, around []ast.Node) bool {
		if e, ok := n.(ast.Expr); ok && d.isNamedBy(e, around) {
			switch (use{d, e, around}).effect() {
			case adds:
				if note(&uses.Adds, n); limitIn(around) != nil {
					note(&uses.Bounds, limitIn(around))
				}
			case bounds:
				note(&uses.Bounds, n)
			case shares:
				uses.Shared = true
			}
		}
		return true
	})
}

func (d *declaration) isNamedBy(e ast.Expr, around []ast.Node) bool {
	if d.Field != "" {
		selector, ok := e.(*ast.SelectorExpr)
		return ok && selector.Sel.Name == d.ident.Name
	}
	if !isIdent(e, d.ident.Name) || e == ast.Expr(d.ident) {
		return false
	}
	switch parent := around[len(around)-1].(type) {
	case *ast.SelectorExpr:
		return parent.X == e
	case *ast.KeyValueExpr:
		return parent.Value == e
	case *ast.Field, *ast.FuncDecl, *ast.TypeSpec:
		return false
	}
	// A function may have a variable of its own by that name.
	if function, ok := around[0].(*ast.FuncDecl); ok && d.scope == nil {
		own, _ := variableIn(function, d.ident.Name)
		return own == nil || (own != e && !inScope(own, around))
	}
	return true
}

// inScope reports whether a variable is a parameter, or is declared earlier by one of the blocks around.
func inScope(variable *ast.Ident, around []ast.Node) (found bool) {
	ast.PreorderStack(around[0], nil, func(n ast.Node, outer []ast.Node) bool {
		if n != ast.Node(variable) {
			return true
		}
		for _, scope := range slices.Backward(outer) {
			switch scope.(type) {
			case *ast.BlockStmt, *ast.FuncDecl, *ast.FuncLit, *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.CaseClause, *ast.CommClause:
				found = slices.Contains(around, scope) && variable.Pos() < around[len(around)-1].End()
				return false
			}
		}
		return false
	})
	return found
}

func (u use) parent() ast.Node { return u.around[len(u.around)-1] }

// outer returns the use of the expression that u is directly in.
func (u use) outer() use {
	return use{u.declaration, u.parent().(ast.Expr), u.around[:len(u.around)-1]}
}

func (u use) effect() effect {
	switch parent := u.parent().(type) {
	case *ast.ParenExpr:
		return u.outer().effect()
	case *ast.IndexExpr:
		return u.outer().ofElement(parent)
	case *ast.AssignStmt:
		if value, assigned := valueFor(parent, u.Expr); assigned {
			return u.ofAssigning(value)
		}
	case *ast.CallExpr:
		return u.ofArgument(parent)
	case *ast.SelectorExpr:
		return u.outer().ofMethod(parent.Sel.Name)
	case *ast.RangeStmt, *ast.BinaryExpr, *ast.SliceExpr:
		return reads
	case *ast.UnaryExpr:
		return shares
	case *ast.StarExpr:
		if u.outer().effect() == bounds {
			return bounds
		}
	}
	return u.ofCopying()
}

// ofCopying is for a use that hands the value on. Only its own variable can shorten a slice.
func (u use) ofCopying() effect {
	if u.kind == sliceKind {
		return reads
	}
	return shares
}

// valueFor reports whether an assignment is to e, and returns what it gives it, if that is one expression.
func valueFor(assignment *ast.AssignStmt, e ast.Expr) (ast.Expr, bool) {
	i := slices.Index(assignment.Lhs, e)
	if i >= 0 && len(assignment.Lhs) == len(assignment.Rhs) {
		return assignment.Rhs[i], true
	}
	return nil, i >= 0
}

// appends reports whether value is append(to, …).
func appends(value, to ast.Expr) bool {
	call, ok := value.(*ast.CallExpr)
	if !ok || !isIdent(call.Fun, "append") || len(call.Args) == 0 {
		return false
	}
	from := paths(call.Args[0])
	return len(from) > 0 && slices.Equal(from, paths(to))
}

func (u use) ofAssigning(value ast.Expr) effect {
	switch {
	case appends(value, u.Expr):
		return adds
	case u.initialises():
		return reads
	}
	return bounds
}

// initialises reports whether u is where the container is first made: while it is nil, or in a constructor's own body.
func (u use) initialises() bool {
	for _, n := range slices.Backward(u.around) {
		switch n := n.(type) {
		case *ast.IfStmt:
			if test, ok := n.Cond.(*ast.BinaryExpr); ok && test.Op == token.EQL && isIdent(test.Y, "nil") && slices.Equal(paths(test.X), paths(u.Expr)) {
				return true
			}
		case *ast.ForStmt, *ast.RangeStmt:
			// Each of several shards is made in a loop.
			if selector, ok := u.Expr.(*ast.SelectorExpr); !ok || !isIndexed(selector.X) {
				return false
			}
		case *ast.FuncLit:
			return false
		case *ast.FuncDecl:
			return n.Recv == nil && (isIdent(n.Name, "init", "main") || strings.HasPrefix(strings.ToLower(n.Name.Name), "new"))
		}
	}
	return false
}

func isIndexed(e ast.Expr) bool {
	_, ok := e.(*ast.IndexExpr)
	return ok
}

// ofElement is for u, which is container[key].
func (u use) ofElement(element *ast.IndexExpr) effect {
	switch parent := u.parent().(type) {
	case *ast.AssignStmt:
		value, assigned := valueFor(parent, u.Expr)
		switch {
		case !assigned:
		case appends(value, u.Expr):
			return adds
		case u.kind != mapKind && u.isFilling():
		case u.kind != mapKind || wraps(element.Index) || reslices(value) || isIdent(value, "nil"):
			return bounds
		default:
			return adds
		}
	case *ast.IncDecStmt:
		if u.kind == mapKind {
			return adds
		}
	case *ast.CallExpr:
		if isIdent(parent.Fun, "delete", "clear") && parent.Args[0] == u.Expr {
			return bounds
		}
	case *ast.IndexExpr: // a map of maps
		if parent.X == u.Expr && u.kind == mapKind {
			return u.outer().ofElement(parent)
		}
	}
	return reads
}

// isFilling reports whether a constructor gives an element its first value.
func (u use) isFilling() bool {
	u.around = slices.DeleteFunc(slices.Clone(u.around), isLoop)
	return u.initialises()
}

func isLoop(n ast.Node) bool {
	_, plain := n.(*ast.ForStmt)
	_, ranged := n.(*ast.RangeStmt)
	return plain || ranged
}

// wraps reports whether a key comes round again, as a ring's does.
func wraps(key ast.Expr) bool {
	operation, ok := ast.Unparen(key).(*ast.BinaryExpr)
	return ok && (operation.Op == token.REM || operation.Op == token.AND)
}

// reslices reports whether a value is a part of a slice, or is appended to one.
func reslices(value ast.Expr) bool {
	if call, ok := value.(*ast.CallExpr); ok && isIdent(call.Fun, "append") && len(call.Args) > 0 {
		value = call.Args[0]
	}
	part, ok := value.(*ast.SliceExpr)
	return ok && isIndexed(part.X)
}

func (u use) ofArgument(call *ast.CallExpr) effect {
	called, _ := call.Fun.(*ast.SelectorExpr)
	switch {
	case isIdent(call.Fun, "len", "cap"):
		return u.outer().ofSize()
	case isIdent(call.Fun, "delete", "clear", "copy") && call.Args[0] == u.Expr:
		return bounds
	case called != nil && isIdent(called.X, "fmt", "log", "slog", "json"),
		called != nil && isIdent(called.Sel, "Encode", "Keys", "Values", "All", "Clone"):
		return reads
	}
	return u.ofCopying()
}

// ofSize is for u, which is the container's length.
func (u use) ofSize() effect {
	for i, n := range slices.Backward(u.around) {
		switch n := n.(type) {
		case *ast.BinaryExpr:
			if _, walks := u.around[i-1].(*ast.ForStmt); compares(n) && !walks {
				return bounds
			}
		case *ast.IfStmt: // if n := len(all); n > limit
			if test, ok := n.Cond.(*ast.BinaryExpr); ok && compares(test) {
				return bounds
			}
		case *ast.BlockStmt:
			return reads
		}
	}
	return reads
}

// compares reports whether e sets two amounts against each other, and is no test for emptiness.
func compares(e *ast.BinaryExpr) bool {
	zero, isLiteral := e.Y.(*ast.BasicLit)
	return slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ, token.EQL}, e.Op) && (!isLiteral || zero.Value != "0")
}

// ofMethod is for u, which selects one of the container's methods or fields.
func (u use) ofMethod(name string) effect {
	if _, called := u.parent().(*ast.CallExpr); !called {
		return u.ofCopying()
	}
	switch name {
	case "Store", "Swap", "CompareAndSwap":
		if u.kind == methodKind {
			return adds
		} else if !u.initialises() {
			return bounds // an atomic pointer is given another value
		}
	case "LoadOrStore", "PushBack", "PushFront", "InsertBefore", "InsertAfter":
		return adds
	case "Delete", "LoadAndDelete", "CompareAndDelete", "Clear", "Remove", "Init", "Reset":
		return bounds
	case "Len":
		return u.outer().ofSize()
	}
	return reads
}

var limitName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)max|limit|capacity|budget|quota`) })

// limitIn returns a test of some count against a limit, in the innermost function around a use.
// A container need not be measured itself to be bounded: its owner may keep a sum.
func limitIn(around []ast.Node) ast.Node {
	function := around[0]
	for _, n := range around {
		if _, ok := n.(*ast.FuncLit); ok {
			function = n
		}
	}
	for n := range ast.Preorder(function) {
		test, ok := n.(*ast.BinaryExpr)
		if !ok || !compares(test) {
			continue
		}
		// The size of one request, as in len(body) > maxBody, bounds nothing here.
		if _, measured := test.X.(*ast.CallExpr); !measured && slices.ContainsFunc(paths(test.X, test.Y), limitName().MatchString) {
			return test
		}
	}
	return nil
}
