// Package stack is the vocabulary that every source of evidence shares:
// frames, stacks, the modules they belong to, and which frame is to blame.
package stack

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Frame is one call. Any field may be empty when the evidence lacks it.
type Frame struct {
	Function string // the runtime's full name, such as net/http.(*conn).serve
	File     string // as the binary recorded it, with forward slashes
	Line     int
}

// Package returns the import path of the frame's function.
func (f Frame) Package() string {
	name := f.Function
	if i := strings.IndexByte(name, '['); i >= 0 {
		name = name[:i]
	}
	slash := strings.LastIndexByte(name, '/') + 1
	dot := strings.IndexByte(name[slash:], '.')
	if dot < 0 {
		return ""
	}
	return strings.ReplaceAll(name[:slash+dot], "%2e", ".")
}

// Short returns the function's name under its package's usual name, without
// the directories or the major version of its import path.
func (f Frame) Short() string {
	name := majorVersion().ReplaceAllString(withoutFields(f.Function), ".")
	name = name[strings.LastIndexByte(name, '/')+1:]
	// A closure is also named for each function that its maker was inlined into, which says nothing of it.
	if strings.Contains(name, ".func") {
		name = inlinedInto().ReplaceAllString(name, "$1$2")
	}
	return strings.ReplaceAll(name, "%2e", ".")
}

// withoutFields also shortens the compiler's functions for a struct type, whose names list its fields.
func withoutFields(function string) string {
	name, _, _ := strings.Cut(Identity(function), " {")
	return name
}

var inlinedInto = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^.]+\.).+\.(\(\*\w+\)\.\w+\.func\d+)`) })

var majorVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(/|%2e)v\d+\.`) })

// Base returns the last element of the function's name: Unlock for sync.(*Mutex).Unlock.
func (f Frame) Base() string {
	name := f.Function
	if strings.ContainsAny(name, "[{") {
		name = strings.ReplaceAll(withoutFields(name), "[...]", "")
	}
	return name[strings.LastIndexAny(name, "./")+1:]
}

// Position returns the file's base name and the line, or "" without a file.
func (f Frame) Position() string {
	if f.File == "" {
		return ""
	}
	if f.Line == 0 {
		return path.Base(f.File)
	}
	return path.Base(f.File) + ":" + strconv.Itoa(f.Line)
}

// Identity gives a generic function the one name that the runtime prints for
// it. Profiles spell out type arguments, and traces and dumps write [...].
func Identity(function string) string {
	if !strings.Contains(function, "[") {
		return function
	}
	var name strings.Builder
	depth := 0
	for _, r := range function {
		switch {
		case r == '[':
			if depth == 0 {
				name.WriteString("[...]")
			}
			depth++
		case r == ']' && depth > 0:
			depth--
		case depth == 0:
			name.WriteRune(r)
		}
	}
	return name.String()
}

// Closure reports whether the function is a function literal.
func (f Frame) Closure() bool {
	rest := strings.TrimPrefix(f.Base(), "func")
	return rest != "" && strings.Trim(rest, "0123456789") == ""
}

// Receiver returns the package and type of a method, such as "sync.(*Mutex)", or "" for a plain function.
func (f Frame) Receiver() string {
	if i := strings.Index(f.Function, ")."); i >= 0 {
		return f.Function[:i+1]
	}
	name := Identity(f.Function)
	if short := strings.ReplaceAll(name[strings.LastIndexByte(name, '/')+1:], "[...]", ""); strings.Count(short, ".") == 2 && !f.Closure() {
		return name[:strings.LastIndexByte(name, '.')]
	}
	return ""
}
