package escape

import (
	"path"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// line returns the compiler's decisions for the frame's line. It is nil when
// there are none, and when two files fit the frame equally well.
func (r *Report) line(frame stack.Frame) *line {
	var best []*file
	bestFit := 1
	for _, f := range r.files[path.Base(frame.File)] {
		switch fit := f.fit(frame); {
		case fit > bestFit:
			best, bestFit = []*file{f}, fit
		case fit == bestFit:
			best = append(best, f)
		}
	}
	var found *line
	for _, f := range best {
		// A generic function's file turns up, under one path, in each package that uses it.
		if f.path != best[0].path || (f.unit != best[0].unit && !strings.Contains(f.path, "/")) {
			return nil
		}
		if found == nil {
			found = f.lines[frame.Line]
		}
	}
	return found
}

// The grades of fit, above those that count a relative path's matching elements.
const (
	samePackage = 1000
	samePath    = 2000
)

// fit says how surely the frame is in this file, whose base name it has: 0 for
// not at all. The compiler names a file from where it ran, and a frame from the
// root of the build machine or, with -trimpath, by import path.
func (f *file) fit(frame stack.Frame) int {
	if f.path == frame.File && strings.Contains(f.path, "/") {
		return samePath
	}
	if ours, theirs := (stack.Frame{Function: frame.Function, File: f.path}).Module(), frame.Module(); ours.Version != "" &&
		theirs.Version != "" && ours.Version != theirs.Version {
		return 0
	}
	pkg := frame.Package()
	if pkg != "" && pkg == f.unit.importPath {
		return samePackage
	}
	// Package main has no import path in a frame, and an inlined closure bears another package's name.
	if f.unit.importPath != "" && pkg != "main" && pkg != "" && !strings.Contains(frame.Function, ".func") {
		return 0
	}
	elements := strings.Split(strings.TrimLeft(f.path, "./"), "/")
	shared := sharedTail(elements, strings.Split(frame.File, "/"))
	switch {
	case len(elements) == 1:
		inItsDirectory := path.Base(path.Dir(frame.File)) == path.Base(f.unit.importPath)
		if inItsDirectory {
			return 2
		}
		if f.unit.importPath == "" || (pkg == "main" && f.unit.main) {
			return 1
		}
	case shared == len(elements) || shared > 2:
		return shared + 1
	case pkg == "main" && f.unit.main && strings.HasPrefix(f.path, f.unit.importPath+"/"):
		return shared // compiled with -trimpath, and the frame without
	case frame.File == f.unit.importPath+"/"+path.Base(f.path):
		return samePackage // the other way round
	}
	return 0
}

// sharedTail counts the last elements that two paths have in common.
func sharedTail(a, b []string) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
