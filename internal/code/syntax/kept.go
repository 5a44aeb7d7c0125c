package syntax

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// A Fate is what a function does with the value that one of its lines makes.
type Fate struct {
	// KeptIn is the container that it is put in, on the line At. It is the zero Name if there is none.
	KeptIn Name
	At     int
	// Lasting says that the container outlives every call: it is the package's, a handler has captured it, or its owner is made once.
	Lasting  bool
	Returned bool
	// Sliced says that its line takes only a part of the value.
	Sliced bool
}

// Fate follows the value made on a line through variables, literals and conversions, but into no call.
func (f *Function) Fate(line int) (fate Fate) {
	chain := f.around(line)
	if len(chain) == 0 {
		return fate
	}
	first := chain[len(chain)-1]
	if container, _ := stored(first); container != nil {
		return f.keptIn(container, line)
	}
	fate.Returned = isReturn(first)
	values := variables(results(first))
	for n := range ast.Preorder(f.root) {
		s, ok := n.(ast.Stmt)
		if !ok || s.Pos() < first.End() {
			continue
		}
		carried := func(e ast.Expr) bool { return carries(e, values) }
		if container, entry := stored(s); slices.ContainsFunc(entry, carried) {
			kept := f.keptIn(container, f.line(s.Pos()))
			if kept.Sliced = slicesResult(first); kept.At > 0 {
				return kept
			}
			fate.Returned = fate.Returned || kept.Returned
		}
		switch s := s.(type) {
		case *ast.AssignStmt:
			if slices.ContainsFunc(s.Rhs, carried) {
				values = append(values, variables(paths(s.Lhs...))...)
			}
		case *ast.ReturnStmt:
			fate.Returned = fate.Returned || slices.ContainsFunc(s.Results, carried)
		}
	}
	return fate
}

func slicesResult(s ast.Stmt) bool {
	assignment, ok := s.(*ast.AssignStmt)
	if ok {
		_, ok = assignment.Rhs[0].(*ast.SliceExpr)
	}
	return ok
}

// variables cuts the fields off paths: whoever has the variable has them too.
func variables(paths []string) []string {
	for i := range paths {
		paths[i], _, _ = strings.Cut(paths[i], ".")
	}
	return paths
}

// stored returns the container that a statement puts something in, and what it puts there.
func stored(s ast.Stmt) (container ast.Expr, entry []ast.Expr) {
	switch s := s.(type) {
	case *ast.AssignStmt:
		if element, ok := s.Lhs[0].(*ast.IndexExpr); ok {
			return element.X, append([]ast.Expr{element.Index}, s.Rhs...)
		} else if appends(s.Rhs[0], s.Lhs[0]) {
			return s.Lhs[0], s.Rhs[0].(*ast.CallExpr).Args[1:]
		}
	case *ast.IncDecStmt:
		if element, ok := s.X.(*ast.IndexExpr); ok {
			return element.X, []ast.Expr{element.Index}
		}
	case *ast.ExprStmt:
		if call, ok := s.X.(*ast.CallExpr); ok {
			if method, ok := call.Fun.(*ast.SelectorExpr); ok && isIdent(method.Sel, "Store", "LoadOrStore", "PushBack", "PushFront") {
				return method.X, call.Args
			}
		}
	}
	return nil, nil
}

// carries reports whether e's value keeps one of the variables' alive.
func carries(e ast.Expr, values []string) bool {
	carried := func(e ast.Expr) bool { return carries(e, values) }
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return slices.Contains(values, e.Name)
	case *ast.UnaryExpr:
		return e.Op == token.AND && carried(e.X)
	case *ast.SliceExpr:
		return carried(e.X)
	case *ast.KeyValueExpr:
		return carried(e.Value)
	case *ast.CompositeLit:
		return slices.ContainsFunc(e.Elts, carried)
	case *ast.CallExpr:
		return isIdent(e.Fun, "append") && slices.ContainsFunc(e.Args, carried)
	}
	return false
}

// keptIn names a container: a variable, or a field of the receiver. One that is the call's own has only its value's fate.
func (f *Function) keptIn(container ast.Expr, line int) Fate {
	var function *ast.FuncDecl
	if file := f.root.(*ast.File); len(file.Decls) > 0 {
		function, _ = file.Decls[0].(*ast.FuncDecl)
	}
	path := paths(container)
	if function == nil || len(path) != 1 {
		return Fate{}
	}
	variable, field, _ := strings.Cut(path[0], ".")
	name := Name{Package: f.frame.Package(), Variable: variable, Field: field, File: f.frame.File}
	switch declared, _ := variableIn(function, variable); {
	case declared == nil:
		return Fate{KeptIn: name, At: line, Lasting: true}
	case function.Recv != nil && declared.Pos() < function.Recv.End() && field != "":
		name.Type, name.Variable = firstIdent(function.Recv.List[0].Type), ""
		return Fate{KeptIn: name, At: line, Lasting: MadeOnce(f.finder, name)}
	case captures(function, container, declared):
		name.Function, name.Line = name.Package+"."+functionName(function), line
		return Fate{KeptIn: name, At: line, Lasting: true}
	}
	return Fate{Returned: returns(function, variable)}
}

// captures reports whether use is in a function literal that is not run on the spot, and its variable is declared outside that.
func captures(function *ast.FuncDecl, use ast.Node, declared *ast.Ident) (captured bool) {
	ast.PreorderStack(function, nil, func(n ast.Node, around []ast.Node) bool {
		if literal, ok := n.(*ast.FuncLit); ok && declared.Pos() < literal.Pos() && literal.Pos() < use.Pos() && use.End() < literal.End() {
			call, inCall := around[len(around)-1].(*ast.CallExpr)
			_, returned := around[len(around)-1].(*ast.ReturnStmt)
			captured = captured || returned || (inCall && call.Fun != ast.Expr(literal) && takesRequest(literal.Type))
		}
		return true
	})
	return captured
}

// takesRequest reports whether a function is a handler, and so is called for as long as a server runs.
func takesRequest(function *ast.FuncType) bool {
	return mentions(function, "ResponseWriter", "RequestCtx")
}

func returns(function *ast.FuncDecl, variable string) bool {
	for n := range ast.Preorder(function) {
		if s, ok := n.(*ast.ReturnStmt); ok && slices.ContainsFunc(s.Results, func(e ast.Expr) bool { return carries(e, []string{variable}) }) {
			return true
		}
	}
	return false
}

// DefersInLoop returns the line of a defer statement that each turn of the loop around a line runs, or 0.
// Its calls, and all that they are given, wait until the function returns.
func (f *Function) DefersInLoop(line int) int {
	chain := f.around(line)
	for i, s := range slices.Backward(chain) {
		body, isBlock := s.(*ast.BlockStmt)
		if !isBlock || i == 0 || !isLoop(chain[i-1]) {
			continue
		}
		for _, statement := range body.List {
			if _, ok := statement.(*ast.DeferStmt); ok {
				return f.line(statement.Pos())
			}
		}
	}
	return 0
}
