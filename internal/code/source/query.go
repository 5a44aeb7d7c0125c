package source

import (
	"go/ast"
	"go/token"
	"regexp"
	"strconv"
	"sync"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var sqlStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*(--[^\n]*\s*)*(select|insert|update|delete|with|call|merge|replace)\s`)
})

// IsSQL reports whether text starts as a query does.
func IsSQL(text string) bool { return sqlStart().MatchString(text) }

// Query returns the SQL that a package-level name stands for in the frame's file.
// No other constant is looked up, so none can reach a capture this way.
func (f *Finder) Query(frame stack.Frame, name string) (string, bool) {
	if f == nil {
		return "", false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if kept := f.saved.Files[frame.File]; kept != nil && kept.Queries[name] != "" {
		return kept.Queries[name], true
	}
	m := f.find(frame)
	if m.err != nil || m.caveat != "" || m.file.queries[name] == "" {
		return "", false
	}
	f.shown.file(frame.File).Queries[name] = m.file.queries[name]
	return m.file.queries[name], true
}

// noteQueries keeps the constants and variables of a declaration that are SQL.
func (f *file) noteQueries(declaration *ast.GenDecl) {
	for _, spec := range declaration.Specs {
		values, ok := spec.(*ast.ValueSpec)
		if !ok || len(values.Values) != len(values.Names) {
			continue
		}
		for i, value := range values.Values {
			if literal, ok := value.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				if text, err := strconv.Unquote(literal.Value); err == nil && IsSQL(text) {
					f.queries[values.Names[i].Name] = text
				}
			}
		}
	}
}
