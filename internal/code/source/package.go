package source

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Package returns the text of the Go files beside the frame's, by the paths that stacks would
// give them. Test files come only with a frame in one. Of a file that the capture has excerpts
// of, it returns the whole functions, on their own lines. Nothing of it enters a Snapshot.
func (f *Finder) Package(frame stack.Frame) map[string]string {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	dir, files := path.Dir(frame.File), map[string]string{}
	wanted := func(name string) bool {
		return path.Ext(name) == ".go" && (!strings.HasSuffix(name, "_test.go") || strings.HasSuffix(frame.File, "_test.go"))
	}
	switch m := f.find(frame); {
	case m.err != nil || m.caveat != "":
		for name, kept := range f.saved.Files {
			if path.Dir(name) == dir && wanted(name) && len(kept.Functions) > 0 {
				files[name] = kept.text()
			}
		}
		if len(files) > 0 {
			files[dir] = f.saved.structs(dir)
		}
	case m.path == "":
		for name, text := range f.saved.Whole {
			if recorded := path.Join(dir, path.Base(name)); wanted(name) && strings.HasSuffix("/"+recorded, "/"+name) {
				files[recorded] = text
			}
		}
	default:
		entries, _ := os.ReadDir(filepath.Dir(m.path))
		for _, entry := range entries {
			if info, err := entry.Info(); err != nil || !wanted(entry.Name()) || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
				continue
			}
			if text, err := os.ReadFile(filepath.Join(filepath.Dir(m.path), entry.Name())); err == nil {
				files[path.Join(dir, entry.Name())] = string(text)
			}
		}
	}
	return files
}

// KeepField adds the type of a struct's field to the Snapshot, so that Package can declare it where the checkout is not.
func (f *Finder) KeepField(dir, structure, field, typ string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shown.addField(dir, structure+"."+field, typ)
}

func (s *saved) addField(dir, name, typ string) {
	if s.Fields == nil {
		s.Fields = map[string]map[string]string{}
	}
	if s.Fields[dir] == nil {
		s.Fields[dir] = map[string]string{}
	}
	s.Fields[dir][name] = typ
}

// structs returns a file that declares the saved fields of a folder.
func (s *saved) structs(dir string) string {
	bodies := map[string]string{}
	for name, typ := range s.Fields[dir] {
		structure, field, _ := strings.Cut(name, ".")
		bodies[structure] += field + " " + typ + ";"
	}
	text := "package p\n"
	for structure, body := range bodies {
		text += "type " + structure + " struct{" + body + "}\n"
	}
	return text
}

// text returns a file that has only the saved functions.
func (s *savedFile) text() string {
	const longest = 1 << 20 // lines; a capture may come from anyone
	var lines []string
	for n, line := range s.Lines {
		for _, function := range s.Functions {
			if function.has(n) && n > 0 && n < longest {
				lines = append(lines, make([]string, max(n-len(lines), 0))...)
				lines[n-1] = line
				break
			}
		}
	}
	return "package p;" + strings.Join(lines, "\n")
}

// Has reports whether the frame's function is at hand, as it ran.
func (f *Finder) Has(frame stack.Frame) bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, ok := f.saved.function(frame); ok {
		return true
	}
	m := f.find(frame)
	return m.err == nil && m.caveat == ""
}
