// Package syntax answers questions about one function's source, and about what a package does with one
// of its variables. It needs no types, so it works on what a capture keeps, and on a module that does not build.
package syntax

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Function is the parsed source of the function that a frame is in. A nil *Function knows nothing.
type Function struct {
	finder *source.Finder
	frame  stack.Frame
	files  *token.FileSet
	first  int // the line on which the text starts
	root   ast.Node
}

// At returns the function of a frame, or nil if its source is not at hand or may not be what ran.
func At(finder *source.Finder, frame stack.Frame) *Function {
	excerpt, ok := finder.Function(frame)
	if !ok || excerpt.Caveat != "" {
		return nil
	}
	f := &Function{finder: finder, frame: frame, files: token.NewFileSet(), first: excerpt.First}
	file, err := parser.ParseFile(f.files, "", "package p;"+strings.Join(excerpt.Lines, "\n"), parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	f.root = file
	return f
}

func (f *Function) line(pos token.Pos) int { return f.first + f.files.Position(pos).Line - 1 }

// around returns the statements that hold a line, outermost first.
func (f *Function) around(line int) (chain []ast.Stmt) {
	if f == nil {
		return nil
	}
	ast.Inspect(f.root, func(n ast.Node) bool {
		if n == nil || f.line(n.Pos()) > line || f.line(n.End()) < line {
			return false
		}
		// Of two statements on one line, as in the head of an if, the first makes the call.
		if s, ok := n.(ast.Stmt); ok && (len(chain) == 0 || s.End() <= chain[len(chain)-1].End()) {
			if block, isBlock := s.(*ast.BlockStmt); !isBlock || f.line(block.Lbrace) < line || f.line(block.Rbrace) == line {
				chain = append(chain, s)
			}
		}
		return true
	})
	return chain
}

// InLoop reports whether a line is in the body of a loop.
func (f *Function) InLoop(line int) bool {
	chain := f.around(line)
	for i, s := range slices.Backward(chain) {
		if _, isBlock := s.(*ast.BlockStmt); !isBlock || i == 0 {
			continue
		}
		switch parent := chain[i-1].(type) {
		case *ast.ForStmt:
			if parent.Body == s {
				return true
			}
		case *ast.RangeStmt:
			if parent.Body == s {
				return true
			}
		}
	}
	return false
}

// RunsOnce reports whether source shows that a line is in no loop, nor in the head of one.
func (f *Function) RunsOnce(line int) bool {
	chain := f.around(line)
	return len(chain) > 0 && !slices.ContainsFunc(chain, func(s ast.Stmt) bool { return isLoop(s) })
}

// TurnsOn returns the first line that sets one of the fields to true, by an assignment or in a literal, or 0.
func (f *Function) TurnsOn(fields ...string) int {
	return f.firstLine(func(n ast.Node) bool {
		var field, value ast.Expr
		switch n := n.(type) {
		case *ast.KeyValueExpr:
			field, value = n.Key, n.Value
		case *ast.AssignStmt:
			if selector, ok := n.Lhs[0].(*ast.SelectorExpr); ok {
				field, value = selector.Sel, n.Rhs[0]
			}
		}
		return field != nil && slices.Contains(fields, types.ExprString(field)) && types.ExprString(value) == "true"
	})
}

// Makes returns the first line with a literal of one of the types or a call of one of the functions, or 0.
func (f *Function) Makes(names ...string) int {
	return f.firstLine(func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CompositeLit:
			return n.Type != nil && slices.Contains(names, types.ExprString(n.Type))
		case *ast.CallExpr:
			return slices.Contains(names, types.ExprString(n.Fun))
		}
		return false
	})
}

// firstLine looks in the innermost function around the frame's line: what surrounds a closure does not run with it.
func (f *Function) firstLine(is func(ast.Node) bool) int {
	if f == nil {
		return 0
	}
	body := f.root
	for n := range ast.Preorder(f.root) {
		if literal, ok := n.(*ast.FuncLit); ok && f.line(n.Pos()) < f.frame.Line && f.frame.Line < f.line(n.End()) {
			body = literal
		}
	}
	for n := range ast.Preorder(body) {
		if f.line(n.Pos()) <= f.frame.Line && is(n) {
			return f.line(n.Pos())
		}
	}
	return 0
}

// Strings returns the constant strings that the statement on a line uses, directly or through
// a variable or a constant. A concatenation is one string, with … for each part that is not constant.
func (f *Function) Strings(line int) []string {
	chain := f.around(line)
	if len(chain) == 0 {
		return nil
	}
	var found []string
	ast.Inspect(chain[len(chain)-1], func(n ast.Node) bool {
		if e, ok := n.(ast.Expr); ok {
			if text, constant := f.text(e, line, 0); constant {
				found = append(found, text)
				return false
			}
		}
		_, isBlock := n.(*ast.BlockStmt)
		return !isBlock
	})
	return found
}

// text returns what is known of a string, and whether any of it is.
func (f *Function) text(e ast.Expr, line, depth int) (string, bool) {
	const deepest = 4
	switch e := e.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return text, err == nil && e.Kind == token.STRING
	case *ast.BinaryExpr:
		left, leftKnown := f.text(e.X, line, depth)
		right, rightKnown := f.text(e.Y, line, depth)
		return left + right, e.Op == token.ADD && (leftKnown || rightKnown)
	case *ast.CallExpr:
		if called, ok := e.Fun.(*ast.SelectorExpr); ok && len(e.Args) > 0 && called.Sel.Name == "Sprintf" {
			return f.text(e.Args[0], line, depth)
		}
	case *ast.Ident:
		if value := f.valueOf(e.Name, line); value != nil && depth < deepest {
			return f.text(value, line, depth+1)
		}
	}
	return "…", false
}

// valueOf returns the expression that was last given to a name before a line, or the query that it stands for.
func (f *Function) valueOf(name string, line int) (value ast.Expr) {
	declared, here := false, f.around(line)
	// What a branch gives it may not be what it had.
	always := func(at int) bool {
		return !slices.ContainsFunc(f.around(at), func(s ast.Stmt) bool {
			_, isBlock := s.(*ast.BlockStmt)
			return isBlock && !slices.Contains(here, s)
		})
	}
	take := func(names []ast.Expr, values []ast.Expr) {
		for i, n := range names {
			if id, ok := n.(*ast.Ident); ok && id.Name == name && f.line(id.Pos()) < line {
				if declared, value = true, nil; len(values) == len(names) && always(f.line(id.Pos())) {
					value = values[i]
				}
			}
		}
	}
	ast.Inspect(f.root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			if n.Tok != token.ADD_ASSIGN {
				take(n.Lhs, n.Rhs)
			}
		case *ast.ValueSpec:
			take(expressions(n.Names), n.Values)
		case *ast.Field:
			take(expressions(n.Names), nil)
		}
		return true
	})
	if declared {
		return value
	}
	if query, ok := f.finder.Query(f.frame, name); ok {
		return &ast.BasicLit{Kind: token.STRING, Value: strconv.Quote(query)}
	}
	return nil
}

func expressions(names []*ast.Ident) []ast.Expr {
	all := make([]ast.Expr, len(names))
	for i, name := range names {
		all[i] = name
	}
	return all
}
