package executable

import (
	"strings"
)

// Functions returns every function that has code of its own, by address.
func (f *File) Functions() []Function {
	functions := make([]Function, len(f.table.Funcs))
	for i, function := range f.table.Funcs {
		functions[i] = Function{function.Name, function.Entry, function.End}
	}
	return functions
}

// FileOf returns the source file that a function begins in.
func (f *File) FileOf(function Function) string {
	file, _, _ := f.table.PCToLine(function.Entry)
	return file
}

// Offset returns where the code at address is in the file.
func (f *File) Offset(address uint64) uint64 { return address - f.image.base }

// Names returns the name of every function that a stack trace could show. Even
// in a stripped binary, that includes those that exist only inlined.
func (f *File) Names() []string {
	start, end := nameTable(f.image.lineTable)
	return strings.FieldsFunc(string(f.image.lineTable[start:end]), func(r rune) bool { return r == 0 })
}

// nameTable returns the bounds of the names in a line table of Go 1.18 or later, and otherwise zeros.
func nameTable(lineTable []byte) (start, end uint64) {
	start, hasStart := tableOffset(lineTable, namesWord)
	end, hasEnd := tableOffset(lineTable, unitsWord)
	if !hasStart || !hasEnd || start > end {
		return 0, 0
	}
	return start, end
}
