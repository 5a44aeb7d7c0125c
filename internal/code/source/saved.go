package source

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// saved is the source part of a capture.
type saved struct {
	// Files holds excerpts, by the path that the evidence gives.
	Files map[string]*savedFile `json:"files,omitempty"`
	// Whole holds complete files, by the end of that path.
	Whole map[string]string `json:"whole,omitempty"`
	// Fields holds the types of the fields that lead to locks, by folder and then as "Store.mu".
	Fields map[string]map[string]string `json:"fields,omitempty"`
	// Answers holds what was found in whole packages, by question: see Recall.
	Answers map[string]json.RawMessage `json:"answers,omitempty"`
}

type savedFile struct {
	Module    string            `json:"module,omitempty"`
	Lines     map[int]string    `json:"lines,omitempty"`
	Functions map[string]span   `json:"functions,omitempty"` // those whose lines are all here
	Queries   map[string]string `json:"queries,omitempty"`
}

// A span is the lines from First to Last, both included.
type span struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

func (s span) has(line int) bool { return s.First <= line && line <= s.Last }

// SavedFromFS returns the source files of fsys for Options.Saved. A file serves
// the frames whose path ends in dir and its name: dir is where fsys lies in its
// module, such as "internal/app/demo".
func SavedFromFS(fsys fs.FS, dir string) ([]byte, error) {
	all := saved{Whole: map[string]string{}}
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isSource(name) {
			return err
		}
		text, err := fs.ReadFile(fsys, name)
		all.Whole[path.Join(dir, name)] = string(text)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all.encode(), nil
}

func (s *saved) decode(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	var decoded saved
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	s.add(decoded)
	return nil
}

func (s *saved) encode() []byte {
	if len(s.Files)+len(s.Whole)+len(s.Answers) == 0 {
		return nil
	}
	data, _ := json.Marshal(s) // strings and numbers always marshal
	return data
}

// file returns the entry for name, adding it if need be.
func (s *saved) file(name string) *savedFile {
	if s.Files == nil {
		s.Files = map[string]*savedFile{}
	}
	if s.Files[name] == nil {
		s.Files[name] = &savedFile{Lines: map[int]string{}, Functions: map[string]span{}, Queries: map[string]string{}}
	}
	return s.Files[name]
}

// add copies other into s. Where they differ, other wins.
func (s *saved) add(other saved) {
	for name, from := range other.Files {
		if from == nil {
			continue
		}
		to := s.file(name)
		if from.Module != "" {
			to.Module = from.Module
		}
		maps.Copy(to.Lines, from.Lines)
		maps.Copy(to.Functions, from.Functions)
		maps.Copy(to.Queries, from.Queries)
	}
	if s.Whole == nil {
		s.Whole, s.Answers = map[string]string{}, map[string]json.RawMessage{}
	}
	maps.Copy(s.Whole, other.Whole)
	for dir, fields := range other.Fields {
		for name, typ := range fields {
			s.addField(dir, name, typ)
		}
	}
	maps.Copy(s.Answers, other.Answers)
}

// around returns the unbroken run of saved lines, within want, that holds the frame's line.
func (s *saved) around(frame stack.Frame, want span) (Excerpt, bool) {
	kept := s.Files[frame.File]
	has := func(n int) bool {
		_, ok := kept.Lines[n]
		return ok && want.has(n)
	}
	if kept == nil || !has(frame.Line) {
		return Excerpt{}, false
	}
	excerpt := Excerpt{First: frame.Line}
	for has(excerpt.First - 1) {
		excerpt.First--
	}
	for n := excerpt.First; has(n); n++ {
		excerpt.Lines = append(excerpt.Lines, kept.Lines[n])
	}
	return excerpt, true
}

func (s *saved) function(frame stack.Frame) (Excerpt, bool) {
	kept := s.Files[frame.File]
	if kept == nil {
		return Excerpt{}, false
	}
	lines, ok := kept.Functions[stack.Identity(frame.Function)]
	if frame.Line == 0 {
		frame.Line = lines.First
	}
	if ok && lines.has(frame.Line) {
		return s.around(frame, lines)
	}
	// Another closure may have saved the function that is around both.
	for _, lines := range kept.Functions {
		if lines.has(frame.Line) {
			return s.around(frame, lines)
		}
	}
	return Excerpt{}, false
}

// embedded returns the whole saved file whose name is the longest ending of recorded.
func (f *Finder) embedded(recorded string) *file {
	for name, more := recorded, true; more; _, name, more = strings.Cut(name, "/") {
		text, ok := f.saved.Whole[name]
		if !ok {
			continue
		}
		key := "saved:" + name
		if _, parsed := f.files[key]; !parsed {
			f.files[key] = parse(name, []byte(text))
		}
		return f.files[key]
	}
	return nil
}
