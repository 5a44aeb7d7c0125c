package labels

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// recorderPackage takes in the code of package record. Every program that run builds links it,
	// and its frames are the standard library's, so no report takes them for the application's.
	recorderPackage = "runtime/trace"
	// prefix goes before each name that is added to a package.
	prefix = "lagwhy_"
)

// errShape says that a package is not as its hooks expect.
var errShape = errors.New("the hooks do not fit")

// A file is one of a package's Go files. Its name is the one that stacks show.
type file struct {
	name   string
	code   []byte
	edited bool

	syntax     *ast.File
	insertions []insertion
}

type insertion struct {
	at   token.Pos
	text string
}

// An editor returns the files to compile in place of a package's own.
type editor func([]file) ([]file, error)

// editorOf returns nil for a package that stays as it is.
func editorOf(path string) editor {
	if path == recorderPackage {
		return addRecorder
	}
	for _, l := range libraries {
		if slices.Contains(l.paths, path) {
			return l.addHooks
		}
	}
	return nil
}

func (f *file) parse() (err error) {
	f.syntax, err = parser.ParseFile(token.NewFileSet(), f.name, f.code, parser.SkipObjectResolution)
	return err
}

func (f *file) text(from, to token.Pos) []byte {
	return f.code[from-f.syntax.FileStart : to-f.syntax.FileStart]
}

// apply makes the insertions, after which the syntax no longer fits the code.
func (f *file) apply() {
	slices.SortStableFunc(f.insertions, func(a, b insertion) int { return cmp.Compare(b.at, a.at) })
	for _, in := range f.insertions {
		f.code, f.edited = slices.Insert(f.code, int(in.at-f.syntax.FileStart), []byte(in.text)...), true
	}
}

// A function is a declaration with a body, and the file that it is in.
type function struct {
	*file
	body *ast.BlockStmt
}

func (l library) addHooks(files []file) ([]file, error) {
	functions := map[string]function{}
	for i := range files {
		if files[i].parse() != nil {
			return nil, errShape
		}
		for _, declaration := range files[i].syntax.Decls {
			if d, ok := declaration.(*ast.FuncDecl); ok && d.Body != nil {
				name := d.Name.Name
				if d.Recv.NumFields() == 1 {
					receiver := d.Recv.List[0].Type
					name = strings.TrimPrefix(string(files[i].text(receiver.Pos(), receiver.End())), "*") + "." + name
				}
				functions[name] = function{&files[i], d.Body}
			}
		}
	}
	for _, p := range l.points {
		if !slices.ContainsFunc(p, func(h hook) bool { return holds(files, h.having) && h.insert(functions) }) {
			return nil, errShape
		}
	}
	for i := range files {
		files[i].apply()
	}
	links, err := recorderLinks()
	if err != nil {
		return nil, err
	}
	code := fmt.Appendf(nil, "package %s\n\nimport _ \"unsafe\"\n%s\n%s", files[0].syntax.Name, l.helpers, links)
	return append(files, file{name: filepath.Join(filepath.Dir(files[0].name), prefix+"labels.go"), code: code, edited: true}), nil
}

func holds(files []file, text string) bool {
	return slices.ContainsFunc(files, func(f file) bool { return bytes.Contains(f.code, []byte(text)) })
}

// insert adds the hook to all of its functions, or reports that it does not fit and adds it to none.
func (h hook) insert(functions map[string]function) bool {
	names := strings.Fields(h.in)
	places := make([]token.Pos, len(names))
	for i, name := range names {
		f, ok := functions[name]
		if !ok {
			return false
		}
		if places[i] = f.body.Lbrace + 1; h.before != "" {
			places[i] = f.statementWith(h.before)
		}
		if !places[i].IsValid() {
			return false
		}
	}
	for i, name := range names {
		f := functions[name]
		f.insertions = append(f.insertions, insertion{places[i], "if " + prefix + "On() { " + h.code + " }; "})
	}
	return true
}

// statementWith returns the start of the innermost statement of a block that holds
// the first expression or statement with the given text, or token.NoPos.
func (f function) statementWith(text string) (start token.Pos) {
	ast.PreorderStack(f.body, nil, func(node ast.Node, outer []ast.Node) bool {
		if !start.IsValid() && string(f.text(node.Pos(), node.End())) == text {
			for _, parent := range slices.Backward(outer) {
				if _, isBlock := parent.(*ast.BlockStmt); isBlock {
					start = node.Pos()
					break
				}
				node = parent
			}
		}
		return !start.IsValid()
	})
	return start
}

// recorderFiles returns the parsed files of package record.
func recorderFiles() ([]file, error) {
	names, err := fs.Glob(source, "record/*.go")
	if err != nil {
		return nil, err
	}
	files := make([]file, len(names))
	for i, name := range names {
		files[i].name = path.Base(name)
		if files[i].code, err = source.ReadFile(name); err != nil {
			return nil, err
		}
		if err := files[i].parse(); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// recorderLinks declares package record's exported functions for a package that cannot import them.
func recorderLinks() (string, error) {
	files, err := recorderFiles()
	var links strings.Builder
	for _, f := range files {
		for _, declaration := range f.syntax.Decls {
			if d, ok := declaration.(*ast.FuncDecl); ok && d.Recv == nil && d.Name.IsExported() {
				fmt.Fprintf(&links, "\n//go:linkname %[1]s %[2]s.%[1]s\n//go:noescape\nfunc %[1]s%[3]s\n",
					prefix+d.Name.Name, recorderPackage, f.text(d.Type.Params.Pos(), d.Type.End()))
			}
		}
	}
	return links.String(), err
}

// addRecorder adds package record's files to runtime/trace.
func addRecorder(files []file) ([]file, error) {
	added, err := recorderFiles()
	if err != nil {
		return nil, err
	}
	declared := topLevelNames(added)
	for _, f := range added {
		for node := range ast.Preorder(f.syntax) {
			if name, ok := node.(*ast.Ident); ok && declared[name.Name] {
				f.insertions = append(f.insertions, insertion{name.Pos(), prefix})
			}
		}
		f.apply()
		f.code = slices.Concat([]byte("package "+path.Base(recorderPackage)), f.text(f.syntax.Name.End(), f.syntax.FileStart+token.Pos(len(f.code))))
		f.name = filepath.Join(filepath.Dir(files[0].name), prefix+f.name)
		files = append(files, f)
	}
	return files, nil
}

func topLevelNames(files []file) map[string]bool {
	names := map[string]bool{}
	for _, f := range files {
		ast.Inspect(f.syntax, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.File, *ast.GenDecl:
				return true
			case *ast.FuncDecl:
				if node.Recv == nil {
					names[node.Name.Name] = true
				}
			case *ast.TypeSpec:
				names[node.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names[name.Name] = true
				}
			}
			return false
		})
	}
	return names
}
