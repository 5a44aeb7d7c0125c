// Package naming writes the paths that lead to things in memory, and says where their last steps are declared.
package naming

import (
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A Place is a path, and the declaration of its last variable or field.
type Place struct {
	Path     string
	Declared inspection.Declaration
}

// Global returns the declaration of a package-level variable.
func Global(name string) inspection.Declaration {
	pkg, variable := gotype.SplitName(name)
	return inspection.Declaration{Package: pkg, Variable: variable}
}

// Local returns the declaration of a variable of a function, or with no name of the function itself.
func Local(function stack.Frame, name string, line int) inspection.Declaration {
	return inspection.Declaration{Package: function.Package(), Function: function.Function, Variable: name, File: function.File, Line: line}
}

// Field returns the declaration of a field of owner, which is the type of what outer declares.
func Field(outer inspection.Declaration, owner *gotype.Type, field string) inspection.Declaration {
	if pkg, name := owner.Declared(); name != "" {
		return inspection.Declaration{Package: pkg, Type: name, Field: field}
	}
	outer.Field = strings.TrimPrefix(outer.Field+"."+field, ".")
	return outer
}

// Within continues from p, a value of type t, to the object at offset in it.
// It reports false if there is no object of that kind there.
func (p Place) Within(t *gotype.Type, offset uint64, kind inspection.Kind) (Place, bool) {
	steps, ok := t.Locate(offset, typeNames[kind])
	for _, step := range steps {
		if step.Owner == nil {
			p.Path += "[]"
		} else if pkg, _ := step.Owner.Declared(); pkg == "sync" || pkg == "internal/sync" {
			break // the lock of a Once or a Map goes by that one's name
		} else {
			p = p.Field(step.Owner, step.Field)
		}
	}
	return p, ok
}

var typeNames = map[inspection.Kind]string{
	inspection.Mutex: "sync.Mutex", inspection.RWMutex: "sync.RWMutex", inspection.Cond: "sync.Cond",
	inspection.WaitGroup: "sync.WaitGroup", inspection.Semaphore: "uint32",
}

// Field continues from p, a value of type owner, to one of its fields.
func (p Place) Field(owner *gotype.Type, name string) Place {
	return Place{inspection.Field.Join(p.Path, name), Field(p.Declared, owner, name)}
}

// Siblings knows a source file of each package that has code.
type Siblings map[string]string

// NewSiblings reads them from the table of functions.
func NewSiblings(functions *program.Table) Siblings {
	s := Siblings{}
	for i := range functions.Len() {
		f := functions.Func(i)
		name := f.Name()
		if pkg := (stack.Frame{Function: name}).Package(); s[pkg] == "" && pkg != "" {
			// Others may be closures inlined from another package, or be linked under another's name.
			if file := f.Declared().File; strings.HasSuffix(file, ".go") && !strings.Contains(name, ".func") &&
				(pkg == "runtime" || !strings.HasSuffix(file[:max(strings.LastIndexByte(file, '/'), 0)], "runtime")) {
				s[pkg] = file
			}
		}
	}
	return s
}

// Complete gives a declaration that has no file a Sibling.
func (s Siblings) Complete(d *inspection.Declaration) {
	if d.File == "" {
		d.Sibling = s[d.Package]
	}
}
