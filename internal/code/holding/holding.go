// Package holding reads from source what a function holds at a line, what it waits for there, and
// by which paths it returns without giving back a lock, rows or a transaction.
//
// It reads one package at a time and checks no types, so it works on a module that does not build.
// It follows names, not values: two Names that are Same may be fields of different objects.
package holding

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Reader parses each package once. It is not safe for concurrent use.
type Reader struct {
	finder   *source.Finder
	packages map[packageKey]*pkg
	found    map[stack.Frame]*function
}

type packageKey struct {
	dir   string
	tests bool
}

// NewReader returns a Reader of what finder finds. With a nil finder it knows nothing.
func NewReader(finder *source.Finder) *Reader {
	return &Reader{finder: finder, packages: map[packageKey]*pkg{}, found: map[stack.Frame]*function{}}
}

// A pkg is the declarations in one folder.
type pkg struct {
	finder    *source.Finder
	dir       string
	positions *token.FileSet
	functions []*function          // by file and line, each before its literals
	named     map[string]*function // "Parse", "Reader.Read"
	types     map[string]ast.Expr
	variables map[string]*ast.ValueSpec
	condLocks map[string]condLock // by the name of a sync.Cond
}

// A function is a declaration or a function literal.
type function struct {
	pkg      *pkg
	name     string // as the runtime gives it
	file     string
	outer    ast.Decl // that it is in, or is
	typ      *ast.FuncType
	body     *ast.BlockStmt
	receiver string // the variable; empty in a literal
	flow     *flow  // nil until it is needed
}

// at returns the innermost function that a frame is in, or nil without its source.
func (r *Reader) at(frame stack.Frame) *function {
	found, ok := r.found[frame]
	if ok || r.finder == nil {
		return found
	}
	// In a head such as "go func() {", the line is both the outer function's and the literal's.
	for _, f := range r.packageOf(frame).functions {
		first, last := f.line(f.typ.Pos()), f.line(f.body.End())
		if f.file == frame.File && first <= frame.Line && frame.Line <= last && (found == nil || frame.Closure() && (found.declared() || f.starts(frame.Line))) {
			found = f
		}
	}
	if found != nil && !r.finder.Has(frame) {
		found = nil // the file has changed
	}
	r.found[frame] = found
	return found
}

func (f *function) declared() bool {
	d, ok := f.outer.(*ast.FuncDecl)
	return ok && d.Body == f.body
}

// starts reports whether one of the function's statements spans a line.
func (f *function) starts(line int) bool {
	return slices.ContainsFunc(f.body.List, func(s ast.Stmt) bool { return f.spans(s, line) })
}

func (f *function) line(pos token.Pos) int { return f.pkg.positions.PositionFor(pos, false).Line }

func (f *function) spans(n ast.Node, line int) bool {
	return f.line(n.Pos()) <= line && line <= f.line(n.End())
}

func (f *function) frame(pos token.Pos) stack.Frame {
	return stack.Frame{Function: f.name, File: f.file, Line: f.line(pos)}
}

// inspect visits the nodes under root that are not in a function literal.
func inspect(root ast.Node, visit func(ast.Node)) {
	ast.Inspect(root, func(n ast.Node) bool {
		if _, literal := n.(*ast.FuncLit); literal || n == nil {
			return false
		}
		visit(n)
		return true
	})
}

func (r *Reader) packageOf(frame stack.Frame) *pkg {
	key := packageKey{path.Dir(frame.File), strings.HasSuffix(frame.File, "_test.go")}
	if p := r.packages[key]; p != nil {
		return p
	}
	p := &pkg{
		finder: r.finder, dir: key.dir, positions: token.NewFileSet(),
		named: map[string]*function{}, types: map[string]ast.Expr{}, variables: map[string]*ast.ValueSpec{},
	}
	files := r.finder.Package(frame)
	slash := strings.LastIndexByte(frame.Package(), '/') + 1
	prefix := frame.Package()[:slash] + strings.ReplaceAll(frame.Package()[slash:], ".", "%2e")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// A file that is being edited keeps what still parses.
		if tree, _ := parser.ParseFile(p.positions, name, files[name], parser.SkipObjectResolution); tree != nil {
			for _, d := range tree.Decls {
				p.declare(prefix, name, d)
			}
		}
	}
	// Another file of the folder may be one that is at hand.
	if len(files) > 0 {
		r.packages[key] = p
	}
	return p
}

func (p *pkg) declare(prefix, file string, d ast.Decl) {
	switch d := d.(type) {
	case *ast.FuncDecl:
		if d.Body == nil {
			return
		}
		f := &function{pkg: p, name: prefix + "." + d.Name.Name, file: file, outer: d, typ: d.Type, body: d.Body}
		short := d.Name.Name
		if d.Recv != nil && len(d.Recv.List) > 0 {
			receiver := d.Recv.List[0]
			short = typeName(receiver.Type) + "." + short
			if f.name = prefix + "." + short; isPointer(receiver.Type) {
				f.name = fmt.Sprintf("%s.(*%s).%s", prefix, typeName(receiver.Type), d.Name.Name)
			}
			if len(receiver.Names) > 0 {
				f.receiver = receiver.Names[0].Name
			}
		}
		p.functions, p.named[short] = append(p.functions, f), f
		p.declareLiterals(f.name+".func", file, d, d.Body)
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				p.types[spec.Name.Name] = spec.Type
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					p.variables[name.Name] = spec
				}
			}
		}
		p.declareLiterals(prefix+".init.func", file, d, d)
	}
}

// declareLiterals numbers the function literals under root as the compiler does.
func (p *pkg) declareLiterals(stem, file string, outer ast.Decl, root ast.Node) {
	count := 0
	ast.Inspect(root, func(n ast.Node) bool {
		literal, ok := n.(*ast.FuncLit)
		if ok {
			count++
			f := &function{pkg: p, name: fmt.Sprint(stem, count), file: file, outer: outer, typ: literal.Type, body: literal.Body}
			p.functions = append(p.functions, f)
			p.declareLiterals(f.name+".", file, outer, literal.Body)
		}
		return !ok
	})
}
