// Package source finds the source text of a frame.
//
// Evidence may come from a stranger, so a frame's path is only ever a hint.
// Files are read from the checkout, its vendor directory, the module cache and
// GOROOT, and only when they hold the frame's function at the frame's line.
package source

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"cmp"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Options say where else to look, and what is known of the program.
type Options struct {
	Dirs  []string // checkouts or GOROOTs to try before the working directory
	Saved []byte   // from Snapshot or SavedFromFS; it wins over files on disk
	Disk  *Disk    // nil for one of its own

	// The program's build information. Whatever is unknown is zero.
	GoVersion string
	Main      stack.Module
	Deps      []stack.Module
}

// A Finder looks up source. It is safe for concurrent use, and a nil *Finder finds nothing.
type Finder struct {
	options  Options
	warnings []string

	mu      sync.Mutex
	saved   saved            // as given
	shown   saved            // what has been looked up since
	starts  map[function]int // the line on which the evidence says a function starts
	files   map[string]*file // those that are saved whole
	matches map[stack.Frame]match
	places  *places // nil until the disk is needed
}

// A function is one function in the file that the evidence names.
type function struct{ name, file string }

// An Excerpt is consecutive lines of one file.
type Excerpt struct {
	First int // the number of Lines[0]
	Lines []string
	Path  string // on this machine; empty for saved source
	// Caveat, if not empty, says why the text may not be what ran. Show it with the text.
	Caveat string
}

// NewFinder returns a Finder. It does not touch the disk until it is asked for a frame.
func NewFinder(options Options) *Finder {
	options.Disk = cmp.Or(options.Disk, new(Disk))
	f := &Finder{options: options, starts: map[function]int{}, files: map[string]*file{}, matches: map[stack.Frame]match{}}
	if err := f.saved.decode(options.Saved); err != nil {
		f.warnings = append(f.warnings, fmt.Sprintf("the source saved in the capture is damaged, and is not used: %v", err))
	}
	return f
}

// Warnings says what was wrong with the options.
func (f *Finder) Warnings() []string {
	if f == nil {
		return nil
	}
	return f.warnings
}

// Expect records the line on which the frame's function starts, as profiles
// give it. That exposes edits above the function, and identifies the Go release
// when the evidence does not name it. Call it before looking anything up.
func (f *Finder) Expect(frame stack.Frame, startLine int) {
	if f == nil || startLine <= 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.starts[functionOf(frame)] = startLine
}

func functionOf(frame stack.Frame) function {
	return function{stack.Identity(frame.Function), frame.File}
}

// Line returns the text of the frame's line, with its indentation. It declines
// text that would need a caveat.
func (f *Finder) Line(frame stack.Frame) (string, bool) {
	excerpt, ok := f.Around(frame, 0)
	if !ok || excerpt.Caveat != "" {
		return "", false
	}
	return excerpt.Lines[0], true
}

// Around returns the frame's line and up to n lines on each side.
func (f *Finder) Around(frame stack.Frame, n int) (Excerpt, bool) {
	if f == nil || frame.Line <= 0 {
		return Excerpt{}, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	n = min(max(n, 0), math.MaxUint16)
	want := span{max(frame.Line-n, 1), frame.Line + n}
	kept, have := f.saved.around(frame, want)
	if have && len(kept.Lines) == want.Last-want.First+1 {
		return kept, true
	}
	if m := f.find(frame); m.err == nil {
		return f.show(frame, m, want), true
	}
	return kept, have
}

// Function returns the whole of the frame's function, or of the function
// around it if it is a closure. Frame.Line may be zero.
func (f *Finder) Function(frame stack.Frame) (Excerpt, bool) {
	if f == nil {
		return Excerpt{}, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if kept, ok := f.saved.function(frame); ok {
		return kept, true
	}
	m := f.find(frame)
	if m.err != nil {
		return Excerpt{}, false
	}
	if m.caveat == "" {
		f.shown.file(frame.File).Functions[stack.Identity(frame.Function)] = m.function
	}
	return f.show(frame, m, m.function), true
}

// Path returns where the frame's file is on this machine.
func (f *Finder) Path(frame stack.Frame) (string, bool) {
	if f == nil {
		return "", false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.find(frame)
	return m.path, m.path != "" && m.caveat == ""
}

// Module returns the path of the module that holds the frame's file, as its go.mod gives it.
func (f *Finder) Module(frame stack.Frame) (string, bool) {
	if f == nil {
		return "", false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if kept := f.saved.Files[frame.File]; kept != nil && kept.Module != "" {
		return kept.Module, true
	}
	m := f.find(frame)
	if m.module != "" {
		f.shown.file(frame.File).Module = m.module
	}
	return m.module, m.module != ""
}

// Why says why the frame's source cannot be shown, or returns "" if it can.
func (f *Finder) Why(frame stack.Frame) string {
	if f == nil {
		return "source is switched off"
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.find(frame).err; err != nil {
		return err.Error()
	}
	return ""
}

// Snapshot returns the saved source and all that has been looked up, for
// Options.Saved. It is nil if there is none.
func (f *Finder) Snapshot() []byte {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var all saved
	all.add(f.shown)
	all.add(f.saved)
	return all.encode()
}

func (f *Finder) show(frame stack.Frame, m match, want span) Excerpt {
	lines := m.file.lines[want.First-1 : min(want.Last, len(m.file.lines))]
	if m.caveat == "" {
		kept := f.shown.file(frame.File)
		kept.Module = m.module
		for i, line := range lines {
			kept.Lines[want.First+i] = line
		}
	}
	return Excerpt{First: want.First, Lines: append([]string(nil), lines...), Path: m.path, Caveat: m.caveat}
}

// A match is the file that holds a frame, or the reason that there is none.
type match struct {
	file     *file
	function span
	path     string
	module   string
	caveat   string
	err      error
}

func (f *Finder) find(frame stack.Frame) match {
	m, ok := f.matches[frame]
	if !ok {
		m = f.search(frame)
		f.matches[frame] = m
	}
	return m
}

func (f *Finder) search(frame stack.Frame) match {
	switch {
	case frame.File == "":
		return match{err: errors.New("the evidence names no file")}
	case !isSource(frame.File):
		return match{err: fmt.Errorf("%s is not a Go or assembly file", frame.File)}
	}
	if embedded := f.embedded(frame.File); embedded != nil {
		if function, ok := f.holds(embedded, frame); ok {
			return match{file: embedded, function: function}
		}
	}
	if f.places == nil {
		f.places = f.options.Disk.places(f.options.Dirs)
	}
	candidates, err := f.candidates(frame)
	for _, c := range candidates {
		file := f.options.Disk.open(c)
		if file == nil {
			continue
		}
		if function, ok := f.holds(file, frame); ok {
			return match{file: file, function: function, path: c.path(), module: c.modulePath(), caveat: c.caveat}
		}
		err = fmt.Errorf("%s is not the version that ran: check that version out, or name it with --source", c.path())
	}
	return match{err: err}
}

// holds returns the lines of the frame's function in file, if all that the
// evidence says of the function is true of the file.
func (f *Finder) holds(file *file, frame stack.Frame) (span, bool) {
	function, ok := file.locate(frame, f.starts[functionOf(frame)])
	if !ok {
		return span{}, false
	}
	if kept := f.saved.Files[frame.File]; kept != nil {
		for n := function.First; n <= function.Last; n++ {
			if line, ok := kept.Lines[n]; ok && line != file.lines[n-1] {
				return span{}, false
			}
		}
	}
	return function, true
}
