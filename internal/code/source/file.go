package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// maxFileBytes is above the largest generated files in common modules.
const maxFileBytes = 32 << 20

// A file is source text and the functions in it.
type file struct {
	pkg          string // the package clause; empty for assembly
	lines        []string
	declarations []declaration
	queries      map[string]string // by the name of a package-level constant or variable
}

// A declaration is a function, or a package's variables, which the runtime knows as init.
type declaration struct {
	span
	name     string // such as Parse or Reader.Read
	linkname string // the full name that //go:linkname gives it instead
	closures []span
}

func isSource(name string) bool {
	return path.Ext(name) == ".go" || path.Ext(name) == ".s"
}

// read returns the candidate's text, or nil unless it is a source file that
// lies under its root once links are followed.
func (c candidate) read() []byte {
	if !filepath.IsLocal(filepath.FromSlash(c.name)) {
		return nil
	}
	root, err := filepath.EvalSymlinks(c.root)
	if err != nil {
		return nil
	}
	target, err := filepath.EvalSymlinks(c.path())
	if err != nil {
		return nil
	}
	name, inside := under(root, target)
	info, err := os.Stat(target)
	if !inside || !isSource(name) || err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil
	}
	text, err := os.ReadFile(target)
	if err != nil {
		return nil
	}
	return text
}

// under returns target's name relative to root, with forward slashes.
func under(root, target string) (string, bool) {
	name, err := filepath.Rel(root, target)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// parse finds the functions in text. A file that is being edited keeps those that still parse.
func parse(name string, text []byte) *file {
	f := &file{queries: map[string]string{}}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		f.lines = append(f.lines, strings.TrimRight(line, "\r\n"))
	}
	if path.Ext(name) == ".s" {
		f.parseAssembly()
	} else {
		f.parseGo(text)
	}
	return f
}

func (f *file) parseGo(text []byte) {
	positions := token.NewFileSet()
	tree, _ := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	if tree == nil {
		return
	}
	f.pkg = tree.Name.Name
	linesOf := func(node ast.Node) span {
		first, last := positions.PositionFor(node.Pos(), false).Line, positions.PositionFor(node.End(), false).Line
		return span{max(first, 1), min(last, len(f.lines))}
	}
	linknames := map[string]string{}
	for _, line := range f.lines {
		if rest, ok := strings.CutPrefix(line, "//go:linkname"); ok {
			if words := strings.Fields(strings.TrimPrefix(rest, "std")); len(words) == 2 {
				linknames[words[0]] = words[1]
			}
		}
	}
	for _, node := range tree.Decls {
		d := declaration{span: linesOf(node), name: "init"}
		switch node := node.(type) {
		case *ast.FuncDecl:
			d.name = receiver(node) + node.Name.Name
			d.linkname = linknames[d.name]
		case *ast.GenDecl:
			if f.noteQueries(node); node.Tok != token.VAR {
				continue
			}
		default:
			continue
		}
		for inner := range ast.Preorder(node) {
			if _, ok := inner.(*ast.FuncLit); ok {
				d.closures = append(d.closures, linesOf(inner))
			}
		}
		if d.First <= d.Last {
			f.declarations = append(f.declarations, d)
		}
	}
}

// receiver returns the name of a method's type and a dot, or "" for a function.
func receiver(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return ""
	}
	for node := range ast.Preorder(function.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name + "."
		}
	}
	return ""
}

var assemblyFunction = regexp.MustCompile(`^TEXT\s+(?:\S*·)?(\w+)`)

func (f *file) parseAssembly() {
	for i, line := range f.lines {
		if m := assemblyFunction.FindStringSubmatch(line); m != nil {
			f.declarations = append(f.declarations, declaration{span: span{First: i + 1}, name: m[1]})
		}
		if len(f.declarations) > 0 && isCode(line) {
			f.declarations[len(f.declarations)-1].Last = i + 1
		}
	}
}

func isCode(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && !strings.HasPrefix(line, "//")
}

// locate returns the declaration that has the frame's name and holds its line.
// start is the line on which the frame's function must start, or 0.
func (f *file) locate(frame stack.Frame, start int) (span, bool) {
	if frame.Line < 0 || frame.Line > len(f.lines) || (frame.Line > 0 && !isCode(f.lines[frame.Line-1])) {
		return span{}, false
	}
	name := parseName(frame)
	if !name.nested && frame.Package() == "main" && f.pkg != "" && f.pkg != "main" {
		return span{}, false
	}
	for _, d := range f.declarations {
		if frame.Line > 0 && !d.has(frame.Line) || !name.names(d) {
			continue
		}
		if name.literal {
			if slices.ContainsFunc(d.closures, func(c span) bool {
				return (frame.Line == 0 || c.has(frame.Line)) && (start == 0 || c.First == start)
			}) {
				return d.span, true
			}
		} else if start == 0 || start == d.First || d.name == "init" || name.nested && d.has(start) {
			return d.span, true
		}
	}
	return span{}, false
}

// A functionName is the runtime's name for a function, taken apart.
type functionName struct {
	full    string // up to any closure's part
	outer   string // the same without package or punctuation: Reader.Read
	nested  bool   // it is a closure, a loop's body, or the wrapper of a go or defer statement
	literal bool   // the source spells it as a function literal
}

var (
	nestedSuffix  = regexp.MustCompile(`(\.+func\d+|\.\d+|\.gowrap\d+|\.deferwrap\d+|-range\d+|#\d+)+$`)
	literalSuffix = regexp.MustCompile(`\.func\d+(\.\d+)*$`)
	punctuation   = strings.NewReplacer("[...]", "", "(*", "", ")", "")
)

func parseName(frame stack.Frame) functionName {
	full := strings.TrimSuffix(stack.Identity(frame.Function), ".abi0")
	pkg := full[:strings.LastIndexByte(full, '/')+1]
	if dot := strings.IndexByte(full[len(pkg):], '.'); dot >= 0 {
		pkg = full[:len(pkg)+dot+1]
	}
	local := full[len(pkg):]
	outer := nestedSuffix.ReplaceAllString(local, "")
	name := functionName{full: pkg + outer, outer: punctuation.Replace(outer), nested: outer != local, literal: literalSuffix.MatchString(local)}
	if name.outer == "glob" || name.outer == "map.init" {
		name.outer = "init"
	}
	return name
}

func (n functionName) names(d declaration) bool {
	// A closure that was inlined has the names of its new callers in front.
	return n.outer == d.name || d.linkname != "" && n.full == d.linkname || n.nested && strings.HasSuffix(n.outer, "."+d.name)
}
