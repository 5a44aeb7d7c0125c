package syntax

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Name is a variable, or a field of a type or of a variable.
type Name struct {
	Package  string // the import path, or main
	Type     string
	Function string // in full, if Variable is its own or one that it has captured
	Variable string
	Field    string // dotted through unnamed structs
	File     string // that of Function, or else any of the package
	Line     int    // in Function; 0 if unknown
}

// String returns the name as a function's is written: main.store.byID.
func (n Name) String() string {
	parts := []string{cmp.Or(outerFunction(n.Function), n.Package), n.Type, n.Variable, n.Field}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

func outerFunction(function string) string {
	outer, _, _ := strings.Cut(stack.Identity(function), ".func")
	return outer
}

// identifier returns what the source calls it.
func (n Name) identifier() string {
	return cmp.Or(n.Field[strings.LastIndexByte(n.Field, '.')+1:], n.Variable)
}

// A unit is a parsed file.
type unit struct {
	source source.File
	*ast.File
	files *token.FileSet
}

func (u unit) line(n ast.Node) int { return u.files.PositionFor(n.Pos(), false).Line }

// A declaration is where a Name is declared, and all the code that can use it.
type declaration struct {
	Name
	frame stack.Frame
	ident *ast.Ident
	kind  kind
	units []unit
	scope *ast.FuncDecl // of a function's variable
}

// Declared returns the line that declares a name, in a frame that is called by that name.
func Declared(finder *source.Finder, name Name) (stack.Frame, bool) {
	return source.Recall(finder, "declares "+name.String(), func() (stack.Frame, bool) {
		d := declarationOf(finder, name)
		return d.frame, d.ident != nil
	})
}

// declarationOf leaves ident nil if the source is not at hand, or lacks the name.
func declarationOf(finder *source.Finder, name Name) *declaration {
	d := &declaration{Name: name}
	if name.identifier() == "" {
		return d
	}
	for _, file := range finder.Mentioning(name.Package, name.File, name.identifier()) {
		u := unit{source: file, files: token.NewFileSet()}
		var err error
		if u.File, err = parser.ParseFile(u.files, "", file.Text, parser.SkipObjectResolution); err != nil {
			return &declaration{Name: name} // the part that does not parse may do anything
		}
		if d.units = append(d.units, u); d.ident == nil {
			d.findIn(u)
		}
	}
	return d
}

func (d *declaration) findIn(u unit) {
	for _, decl := range u.Decls {
		var ident *ast.Ident
		var typed ast.Expr
		switch function, isFunction := decl.(*ast.FuncDecl); {
		case d.Type != "":
			ident, typed = typeIn(decl, d.Type)
		case isFunction && d.Function != "" && u.source.Name == d.File && d.isIn(u, function):
			ident, typed = variableIn(function, d.Variable)
			d.scope = function
		case !isFunction && d.Function == "":
			ident, typed = variableIn(decl, d.Variable)
		}
		for field := range strings.FieldsFuncSeq(d.Field, func(r rune) bool { return r == '.' }) {
			ident, typed = fieldIn(typed, field)
		}
		if ident != nil {
			d.ident, d.kind, d.frame = ident, kindOf(typed), u.source.Frame(d.String(), u.line(ident))
			return
		}
	}
}

// isIn reports whether function is the one that has d. A closure that was inlined has its new callers' names in front.
func (d *declaration) isIn(u unit, function *ast.FuncDecl) bool {
	last := u.files.PositionFor(function.End(), false).Line
	if d.Line > 0 {
		return u.line(function) <= d.Line && d.Line <= last
	}
	return strings.HasSuffix(strings.ReplaceAll(outerFunction(d.Function), "[...]", ""), "."+functionName(function))
}

// functionName returns the runtime's name for a function, without its package.
func functionName(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return function.Name.Name
	}
	receiver := function.Recv.List[0].Type
	if _, pointer := receiver.(*ast.StarExpr); pointer {
		return "(*" + firstIdent(receiver) + ")." + function.Name.Name
	}
	return firstIdent(receiver) + "." + function.Name.Name
}

func firstIdent(e ast.Expr) string {
	for n := range ast.Preorder(e) {
		if ident, ok := n.(*ast.Ident); ok {
			return ident.Name
		}
	}
	return ""
}

func typeIn(root ast.Node, name string) (*ast.Ident, ast.Expr) {
	for n := range ast.Preorder(root) {
		if spec, ok := n.(*ast.TypeSpec); ok && spec.Name.Name == name {
			return spec.Name, spec.Type
		}
	}
	return nil, nil
}

// variableIn returns the first declaration of a variable under root, and its type or else its value.
func variableIn(root ast.Node, name string) (ident *ast.Ident, typed ast.Expr) {
	take := func(names []ast.Expr, typ ast.Expr, values []ast.Expr) {
		if i := slices.IndexFunc(names, func(e ast.Expr) bool { return isIdent(e, name) }); i >= 0 && ident == nil {
			if ident, typed = names[i].(*ast.Ident), typ; typ == nil && len(values) == len(names) {
				typed = values[i]
			}
		}
	}
	_, global := root.(*ast.GenDecl)
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.StructType, *ast.InterfaceType:
			return false
		case *ast.ValueSpec:
			take(expressions(n.Names), n.Type, n.Values)
			return !global
		case *ast.TypeSpec:
			return false
		case *ast.Field:
			take(expressions(n.Names), n.Type, nil)
		case *ast.AssignStmt:
			if n.Tok == token.DEFINE {
				take(n.Lhs, nil, n.Rhs)
			}
		case *ast.RangeStmt:
			if n.Tok == token.DEFINE {
				take([]ast.Expr{n.Key, n.Value}, nil, nil)
			}
		}
		return ident == nil
	})
	return ident, typed
}

// fieldIn returns a field of the struct that e spells out, and its type.
func fieldIn(e ast.Expr, name string) (*ast.Ident, ast.Expr) {
	if e == nil {
		return nil, nil
	}
	for n := range ast.Preorder(e) {
		fields, ok := n.(*ast.StructType)
		if !ok {
			continue
		}
		for _, field := range fields.Fields.List {
			names := field.Names
			if len(names) == 0 { // embedded, and so called by its type
				for part := range ast.Preorder(field.Type) {
					if ident, ok := part.(*ast.Ident); ok {
						names = append(names, ident)
					}
				}
			}
			if i := slices.IndexFunc(names, func(ident *ast.Ident) bool { return ident.Name == name }); i >= 0 {
				return names[i], field.Type
			}
		}
		break
	}
	return nil, nil
}

func isIdent(e ast.Node, names ...string) bool {
	ident, ok := e.(*ast.Ident)
	return ok && slices.Contains(names, ident.Name)
}

// A kind says by what syntax a container gains and loses entries.
type kind uint8

const (
	other kind = iota
	mapKind
	sliceKind
	methodKind // sync.Map or list.List
)

// kindOf takes a type, or the expression that makes a value of it.
func kindOf(e ast.Expr) kind {
	switch e := e.(type) {
	case *ast.MapType:
		return mapKind
	case *ast.ArrayType:
		return sliceKind
	case *ast.CompositeLit:
		return kindOf(e.Type)
	case *ast.StarExpr:
		return methodsOnly(kindOf(e.X))
	case *ast.UnaryExpr:
		return methodsOnly(kindOf(e.X))
	case *ast.CallExpr:
		if isIdent(e.Fun, "make") && len(e.Args) > 0 {
			return kindOf(e.Args[0])
		} else if isIdent(e.Fun, "new") && len(e.Args) > 0 {
			return methodsOnly(kindOf(e.Args[0]))
		}
		return methodsOnly(kindOf(e.Fun))
	case *ast.SelectorExpr:
		if isIdent(e.X, "sync") && isIdent(e.Sel, "Map") || isIdent(e.X, "list") && isIdent(e.Sel, "List", "New") {
			return methodKind
		}
	}
	return other
}

// methodsOnly is for a pointer, through which only methods are called as they are on the value.
func methodsOnly(k kind) kind {
	if k == methodKind {
		return k
	}
	return other
}
