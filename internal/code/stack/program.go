package stack

import "strings"

// A Program tells the user's code from that of dependencies. The zero value goes by file paths alone.
type Program struct {
	// Main is the path of the main module. A program that was installed as
	// module@version has a version in its own files' paths, as a dependency does.
	Main string
}

// Owns reports whether f is in the user's own code.
func (p Program) Owns(f Frame) bool {
	return f.Own() || (p.Main != "" && strings.Contains(f.File, p.Main+"@v") && f.Module().Path == p.Main)
}

// Caller returns the innermost frame of s in the user's own code.
func (p Program) Caller(s Stack) (Frame, bool) {
	for _, f := range s {
		if p.Owns(f) && !f.Wrapper() {
			return f, true
		}
	}
	return Frame{}, false
}
