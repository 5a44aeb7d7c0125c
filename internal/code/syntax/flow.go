package syntax

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// Independent reports whether the source shows that the call on a later line needs nothing
// from the call on an earlier one: no value that comes from its answer, and no decision made by one.
//
// A call that gives back only an error is there for its effect, or as a guard, and so is needed.
func (f *Function) Independent(earlier, later int) bool {
	first, second := f.around(earlier), f.around(later)
	if len(first) == 0 || len(second) == 0 || earlier >= later || f.InLoop(earlier) || f.InLoop(later) {
		return false
	}
	answers := results(first[len(first)-1])
	if len(answers) == 0 || (len(results(second[len(second)-1])) == 0 && !isReturn(second[len(second)-1])) {
		return false
	}
	independent := true
	ast.Inspect(f.root, func(n ast.Node) bool {
		if n == nil || n.End() <= first[len(first)-1].End() || n.Pos() >= second[len(second)-1].End() {
			return false
		}
		switch n := n.(type) {
		case *ast.IfStmt:
			independent = independent && !uses(n.Cond, answers)
		case *ast.SwitchStmt:
			independent = independent && (n.Tag == nil || !uses(n.Tag, answers))
		case *ast.RangeStmt:
			if uses(n.X, answers) {
				answers = append(answers, paths(n.Key, n.Value)...)
			}
		case *ast.AssignStmt, *ast.ExprStmt, *ast.DeclStmt, *ast.ReturnStmt:
			if s := n.(ast.Stmt); s == second[len(second)-1] {
				independent = independent && !usesInCall(s, answers)
			} else if usesInCall(s, answers) {
				answers = append(answers, results(s)...)
			}
		}
		return true
	})
	return independent
}

func isReturn(s ast.Stmt) bool {
	r, ok := s.(*ast.ReturnStmt)
	return ok && len(r.Results) > 0
}

// results returns the variables and fields that a statement gives values to, or passes the address of, but for errors.
func results(s ast.Stmt) (written []string) {
	ast.Inspect(s, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			written = append(written, paths(n.Lhs...)...)
		case *ast.ValueSpec:
			written = append(written, paths(expressions(n.Names)...)...)
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				written = append(written, paths(n.X)...)
			}
		}
		return true
	})
	return slices.DeleteFunc(written, func(path string) bool { return path == "_" || strings.HasSuffix(strings.ToLower(path), "err") })
}

// paths spells the expressions that name a variable or a field of one, as "page.user". An element stands for its whole.
func paths(expressions ...ast.Expr) (all []string) {
	for _, e := range expressions {
		switch e := e.(type) {
		case *ast.Ident:
			all = append(all, e.Name)
		case *ast.SelectorExpr:
			for _, base := range paths(e.X) {
				all = append(all, base+"."+e.Sel.Name)
			}
		case *ast.IndexExpr:
			all = append(all, paths(e.X)...)
		case *ast.StarExpr:
			all = append(all, paths(e.X)...)
		}
	}
	return all
}

// usesInCall is uses, without the left side of an assignment.
func usesInCall(s ast.Stmt, values []string) bool {
	if assignment, ok := s.(*ast.AssignStmt); ok {
		return slices.ContainsFunc(assignment.Rhs, func(e ast.Expr) bool { return uses(e, values) })
	}
	return uses(s, values)
}

// uses reports whether n reads one of the values, a part of one, or something that holds one.
func uses(n ast.Node, values []string) (found bool) {
	ast.Inspect(n, func(n ast.Node) bool {
		e, ok := n.(ast.Expr)
		if _, indexed := n.(*ast.IndexExpr); !ok || indexed {
			return true
		}
		read := paths(e)
		for _, path := range read {
			found = found || slices.ContainsFunc(values, func(v string) bool { return strings.HasPrefix(path+".", v+".") || strings.HasPrefix(v, path+".") })
		}
		return len(read) == 0
	})
	return found
}
