package syntax

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/source"
)

// MadeOnce reports whether the source shows that values of the type that has a field are made only
// at start-up. A field of any other type may be dropped, entries and all, with the value that it is in.
func MadeOnce(finder *source.Finder, field Name) bool {
	once, _ := source.Recall(finder, "makes "+field.Package+"."+field.Type, func() (bool, bool) {
		once := atStartUp(finder, field, field.Type, 0, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.CompositeLit:
				return n.Type != nil && slices.ContainsFunc(slices.Collect(ast.Preorder(n.Type)), func(part ast.Node) bool { return isIdent(part, field.Type) })
			case *ast.CallExpr:
				return isIdent(n.Fun, "new") && len(n.Args) == 1 && firstIdent(n.Args[0]) == field.Type
			}
			return false
		})
		return once, once
	})
	return once
}

// atStartUp reports whether the package has nodes that match, and each runs once. All of them contain word.
func atStartUp(finder *source.Finder, in Name, word string, depth int, matches func(ast.Node) bool) bool {
	found, once := false, true
	for _, file := range finder.Mentioning(in.Package, in.File, word) {
		tree, err := parser.ParseFile(token.NewFileSet(), "", file.Text, parser.SkipObjectResolution)
		if err != nil {
			return false
		}
		for _, decl := range tree.Decls {
			ast.PreorderStack(decl, nil, func(n ast.Node, around []ast.Node) bool {
				if function, ok := decl.(*ast.FuncDecl); ok && n == function.Name {
					return false
				}
				if once && matches(n) {
					repeated := slices.ContainsFunc(around, func(n ast.Node) bool { _, literal := n.(*ast.FuncLit); return literal || isLoop(n) })
					found, once = true, !repeated && calledOnce(finder, in, decl, depth)
				}
				return once
			})
		}
	}
	return found && once
}

func calledOnce(finder *source.Finder, in Name, decl ast.Decl, depth int) bool {
	const deepest = 4
	function, ok := decl.(*ast.FuncDecl)
	switch {
	case !ok:
		return true
	case function.Recv != nil || depth == deepest:
		return false
	case isIdent(function.Name, "main", "init"):
		return true
	case function.Name.IsExported() && in.Package != "main":
		// Its callers are elsewhere, but nobody builds a service's handler for each request.
		return function.Type.Results != nil && mentions(function.Type.Results, "Handler", "ServeMux")
	}
	return atStartUp(finder, in, function.Name.Name, depth+1, func(n ast.Node) bool { return isIdent(n, function.Name.Name) })
}

func mentions(root ast.Node, names ...string) bool {
	for n := range ast.Preorder(root) {
		if isIdent(n, names...) {
			return true
		}
	}
	return false
}
