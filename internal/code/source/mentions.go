package source

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A File is one whole file of a package.
type File struct {
	Name string // as the evidence would spell it
	Text string

	finder *Finder
	match  match
}

// Frame returns a frame for one of the file's lines, which the Finder can then show though it may be in no function.
func (file File) Frame(name string, line int) stack.Frame {
	frame, m := stack.Frame{Function: name, File: file.Name, Line: line}, file.match
	m.function = span{line, line}
	if i := slices.IndexFunc(m.file.declarations, func(d declaration) bool { return d.has(line) }); i >= 0 {
		m.function = m.file.declarations[i].span
	}
	file.finder.mu.Lock()
	defer file.finder.mu.Unlock()
	file.finder.matches[frame] = m
	return frame
}

// Mentioning returns the files of a package that contain a word, without its tests: all of them, or none.
// member is any one of its files, as the evidence spells it. None of their text is saved.
func (f *Finder) Mentioning(importPath, member, word string) []File {
	if f == nil || path.Ext(member) != ".go" {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	own, all := f.embeddedPackage(member)
	if own == nil {
		own, all = f.packageOnDisk(importPath, member, word)
	}
	var files []File
	for _, name := range slices.Sorted(maps.Keys(all)) {
		m := all[name]
		if text := strings.Join(m.file.lines, "\n"); m.file.pkg == own.pkg && strings.Contains(text, word) {
			files = append(files, File{Name: member[:strings.LastIndexByte(member, '/')+1] + name, Text: text, finder: f, match: m})
		}
	}
	return files
}

func isCompiled(name string) bool {
	return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
}

// embeddedPackage returns member's saved file, and those beside it by their base names.
func (f *Finder) embeddedPackage(member string) (*file, map[string]match) {
	all := map[string]match{}
	for name := range f.saved.Whole {
		if beside := path.Join(path.Dir(member), path.Base(name)); isCompiled(name) && strings.HasSuffix("/"+beside, "/"+name) {
			all[path.Base(name)] = match{file: f.embedded(beside)}
		}
	}
	return f.embedded(member), all
}

func (f *Finder) packageOnDisk(importPath, member, word string) (*file, map[string]match) {
	if f.places == nil {
		f.places = findPlaces(f.options.Dirs)
	}
	candidates, _ := f.candidates(stack.Frame{Function: importPath + ".init", File: member})
	for _, c := range candidates {
		own := f.options.Disk.open(c)
		if own == nil || c.caveat != "" || (own.pkg == "main") != (importPath == "main") {
			continue
		}
		all, module := map[string]match{}, c.modulePath()
		entries, _ := os.ReadDir(filepath.Dir(c.path())) // a folder that cannot be listed has no files
		for _, entry := range entries {
			c.name = path.Join(path.Dir(c.name), entry.Name())
			// Most files lack the word, and are not worth parsing.
			if isCompiled(c.name) && strings.Contains(string(c.read()), word) && f.options.Disk.open(c) != nil {
				all[entry.Name()] = match{file: f.options.Disk.open(c), path: c.path(), module: module}
			}
		}
		return own, all
	}
	return nil, nil
}

// Recall returns the answer to a question about whole packages, which a capture is too small to keep.
// It keeps the answer in their place, and find is asked only if there is none yet.
func Recall[T any](f *Finder, question string, find func() (T, bool)) (answer T, ok bool) {
	if f == nil {
		return answer, false
	}
	f.mu.Lock()
	kept, found := f.saved.Answers[question], f.shown.Answers[question]
	f.mu.Unlock()
	if json.Unmarshal(kept, &answer) == nil || json.Unmarshal(found, &answer) == nil {
		return answer, true
	}
	if answer, ok = find(); ok {
		data, _ := json.Marshal(answer) // one that does not marshal is found again
		f.mu.Lock()
		defer f.mu.Unlock()
		f.shown.add(saved{Answers: map[string]json.RawMessage{question: data}})
	}
	return answer, ok
}
