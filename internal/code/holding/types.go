package holding

import (
	"go/ast"
	"go/token"
	"go/types"
)

// This file finds the type of an expression from the package's declarations, as far as that is easy.

// deepest bounds chains of declarations, which may be circular in code that does not build.
const deepest = 12

// A declaration is where a function's variable comes from.
type declaration struct {
	pos       token.Pos // NoPos if it is not the function's
	parameter bool
	typ       ast.Expr // if it is written
	value     ast.Expr
	result    int      // which of value's
	rangeOver ast.Expr // if it is an element of this
}

// declarationOf finds the last declaration of a name that is in scope.
func (f *function) declarationOf(use *ast.Ident) (found declaration) {
	note := func(name ast.Expr, from token.Pos, d declaration) {
		if id, ok := name.(*ast.Ident); ok && id.Name == use.Name && (from <= use.Pos() || id == use) {
			found, found.pos = d, id.Pos()
		}
	}
	given := func(values []ast.Expr, i, of int) declaration {
		switch len(values) {
		case of:
			return declaration{value: values[i]}
		case 1:
			return declaration{value: values[0], result: i}
		}
		return declaration{}
	}
	ast.Inspect(f.outer, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BlockStmt, *ast.FuncLit, *ast.IfStmt, *ast.ForStmt, *ast.SwitchStmt, *ast.CaseClause, *ast.CommClause:
			return n.Pos() <= use.Pos() && use.Pos() < n.End()
		case *ast.StructType, *ast.InterfaceType:
			return false
		case *ast.Field:
			for _, name := range n.Names {
				note(name, n.End(), declaration{parameter: true, typ: n.Type})
			}
			return false
		case *ast.RangeStmt:
			if use.Pos() >= n.End() {
				return false
			}
			note(n.Key, n.X.End(), declaration{rangeOver: n.X})
			note(n.Value, n.X.End(), declaration{rangeOver: n.X})
		case *ast.AssignStmt:
			for i, name := range n.Lhs {
				if n.Tok == token.DEFINE {
					note(name, n.End(), given(n.Rhs, i, len(n.Lhs)))
				}
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				d := given(n.Values, i, len(n.Names))
				d.typ = n.Type
				note(name, n.End(), d)
			}
		}
		return true
	})
	return found
}

// typeOf returns the type of e as some declaration writes it, or nil.
func (f *function) typeOf(e ast.Expr, depth int) ast.Expr {
	if depth++; depth > deepest {
		return nil
	}
	switch e := bare(e).(type) {
	case *ast.Ident:
		d := f.declarationOf(e)
		if global := f.pkg.variables[e.Name]; d.pos == token.NoPos && global != nil {
			if d.typ = global.Type; len(global.Values) == 1 {
				d.value = global.Values[0]
			}
		}
		switch call, isCall := d.value.(*ast.CallExpr); {
		case d.typ != nil:
			return d.typ
		case d.rangeOver != nil:
			return f.pkg.element(f.typeOf(d.rangeOver, depth))
		case isCall:
			return f.resultOf(call, d.result, depth)
		case d.result == 0:
			return f.typeOf(d.value, depth)
		}
	case *ast.SelectorExpr:
		_, typ := f.pkg.field(f.typeOf(e.X, depth), e.Sel.Name, 0)
		return typ
	case *ast.IndexExpr:
		return f.pkg.element(f.typeOf(e.X, depth))
	case *ast.UnaryExpr:
		return f.pkg.element(f.typeOf(e.X, depth))
	case *ast.CompositeLit:
		return e.Type
	case *ast.TypeAssertExpr:
		return e.Type
	case *ast.CallExpr:
		return f.resultOf(e, 0, depth)
	}
	return nil
}

func (f *function) resultOf(call *ast.CallExpr, i, depth int) ast.Expr {
	if isNew(call) && len(call.Args) > 0 {
		return call.Args[0]
	}
	if callee := f.callee(call, depth); callee != nil && callee.typ.Results != nil {
		for _, result := range callee.typ.Results.List {
			if i -= max(len(result.Names), 1); i < 0 {
				return result.Type
			}
		}
	}
	return nil
}

// callee returns the function that a call makes, if the package declares it.
func (f *function) callee(call *ast.CallExpr, depth int) *function {
	if x, name := method(call); x != nil {
		return f.pkg.named[typeName(f.typeOf(x, depth))+"."+name]
	}
	return f.pkg.named[types.ExprString(call.Fun)]
}

// field finds a field of a type, and the named type that declares it, through those that are embedded.
func (p *pkg) field(of ast.Expr, name string, depth int) (owner string, typ ast.Expr) {
	structure, ok := p.underlying(of).(*ast.StructType)
	if !ok || depth > deepest {
		return "", nil
	}
	for _, field := range structure.Fields.List {
		for _, id := range field.Names {
			if id.Name == name {
				return typeName(of), field.Type
			}
		}
		if field.Names == nil && lastWord(typeName(field.Type)) == name {
			return typeName(of), field.Type
		}
	}
	for _, field := range structure.Fields.List {
		if field.Names == nil && typeName(field.Type) != typeName(of) {
			if owner, typ := p.field(field.Type, name, depth+1); typ != nil {
				return owner, typ
			}
		}
	}
	return "", nil
}

func (p *pkg) element(of ast.Expr) ast.Expr {
	switch t := p.underlying(of).(type) {
	case *ast.ArrayType:
		return t.Elt
	case *ast.MapType:
		return t.Value
	case *ast.ChanType:
		return t.Value
	}
	return nil
}

func (p *pkg) underlying(t ast.Expr) ast.Expr {
	for range deepest {
		declared := p.types[typeName(t)]
		if declared == nil {
			break
		}
		t = declared
	}
	return bare(t)
}

// typeName returns T or pkg.T, without pointers and type arguments, or "" for a type without a name.
func typeName(t ast.Expr) string {
	switch t := bare(t).(type) {
	case *ast.Ident, *ast.SelectorExpr:
		return types.ExprString(t)
	case *ast.IndexExpr:
		return typeName(t.X)
	case *ast.IndexListExpr:
		return typeName(t.X)
	}
	return ""
}

func isPointer(t ast.Expr) bool {
	_, ok := t.(*ast.StarExpr)
	return ok
}
