package dump

import (
	"bytes"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A writer is one process in a text: the dump that it is printing, and the goroutine.
type writer struct {
	reader *reader
	source string

	dump      *Dump
	ids       idSet
	groups    map[*Group]int // a group's place in dump, by its entry in the stack table
	announced reason         // of the dump that the next goroutine starts
	repeats   int            // goroutines still to come that a crash may print a second time

	goroutine
}

// A goroutine is one being read. Its text is kept as a key, and turned into frames only if it is new.
type goroutine struct {
	open        bool
	aside       bool // the frames that follow are an ancestor's or the runtime's
	id          uint64
	wait        time.Duration
	running     bool
	locked      bool
	unavailable bool
	damaged     bool
	created     bool
	depth       int

	parent   uint64
	operands []uint64 // by frame

	key      []byte
	function []byte // of a call whose position is still to come
	creator  bool   // that call is the go statement
}

// A key is a line for the state, then two for each call: its function and its position. Marks start the first of each.
const (
	plainMark   = ' '
	leakedMark  = 'L'
	creatorMark = 'C'
)

func (w *writer) startGoroutine(h header, why reason) {
	w.finishGoroutine()
	if why.more && w.dump != nil && w.dump.Fatal {
		w.repeats = 1
	} else if why.text != "" {
		w.announced, w.repeats = why, 0
	}
	mark := byte(plainMark)
	if h.leaked {
		mark = leakedMark
	}
	w.goroutine = goroutine{
		// Goroutine 0 is a thread's own stack.
		open: h.id != 0, aside: h.id == 0,
		id: h.id, wait: h.wait, running: string(h.state) == "running", locked: h.locked, damaged: h.torn,
		key:      append(append(append(w.key[:0], mark), h.state[:min(len(h.state), 100)]...), '\n'),
		function: w.function[:0], operands: w.operands[:0],
	}
}

// setAside ends the goroutine before frames that are not its own.
func (w *writer) setAside() {
	w.finishGoroutine()
	w.aside = true
}

// call starts a frame. number is its operand, or the goroutine that ran the go statement.
func (w *writer) call(function []byte, creator bool, number uint64) {
	switch {
	case w.open:
		w.damaged = w.damaged || len(w.function) > 0
		w.addFrame(nil)
		w.function, w.creator = append(w.function, function...), creator
		if creator {
			w.parent = number
		} else if w.depth < MaxDepth {
			w.operands = append(w.operands, number)
		}
	case creator && !w.aside:
		w.reader.headless++
	}
}

// position completes a call, and reports whether the line was part of a stack.
func (w *writer) position(position []byte, addressed bool) bool {
	if !w.open {
		return addressed
	}
	if len(w.function) == 0 {
		w.damaged = w.damaged || addressed
		return addressed
	}
	w.addFrame(position)
	w.reader.reason = reason{} // whatever looked like one was other output
	if w.created {
		w.finishGoroutine()
	}
	return true
}

// addFrame moves the waiting call, if there is one, to the key.
func (w *writer) addFrame(position []byte) {
	if len(w.function) == 0 {
		return
	}
	mark := byte(plainMark)
	if w.creator {
		mark, w.created = creatorMark, true
	}
	if w.depth++; w.depth <= MaxDepth || w.creator && len(position) > 0 {
		w.key = append(append(append(w.key, mark), w.function...), '\n')
		w.key = append(append(w.key, position...), '\n')
	}
	w.function = w.function[:0]
}

func (w *writer) finishGoroutine() {
	if !w.open {
		return
	}
	w.open = false
	unfinished := len(w.function) > 0
	w.addFrame(nil)
	if w.damaged && w.depth == 0 && w.dump == nil {
		return // a sentence that starts like a header
	}
	// Only the main goroutine and those that C threads call in on have no creator.
	unfinished = unfinished || !w.unavailable && (w.depth == 0 || !w.created && w.id != 1 && !w.locked)

	seen := w.ids.has(w.id)
	switch {
	case w.repeats > 0 && w.running:
		if w.repeats--; seen {
			return
		}
	// The goroutine that prints a dump comes first, and is the only one whose stack is shown as it runs.
	case w.dump == nil || seen || w.announced.text != "" || w.running && w.depth > 0:
		w.startDump()
	}
	w.ids.add(w.id)
	w.count(w.reader.stacks.intern(w.key))
	w.dump.CutOff = unfinished
	if w.damaged || unfinished {
		w.reader.damaged++
	}
	if w.depth > MaxDepth+1 {
		w.reader.tooDeep++
	}
}

func (w *writer) startDump() {
	w.reader.retire(w.dump)
	w.dump = &Dump{Reason: w.announced.text, Fatal: w.announced.fatal, Source: w.source}
	w.reader.dumps = append(w.reader.dumps, w.dump)
	w.ids, w.groups, w.announced, w.repeats = idSet{}, map[*Group]int{}, reason{}, 0
}

func (w *writer) count(like *Group) {
	at, ok := w.groups[like]
	if !ok {
		at = len(w.dump.Groups)
		w.groups[like] = at
		w.dump.Groups = append(w.dump.Groups, *like)
		w.dump.Groups[at].Shortest, w.dump.Groups[at].First = w.wait, at == 0
		w.reader.groups++
	}
	group := &w.dump.Groups[at]
	if group.Count++; group.Count <= MaxExamples {
		example := Goroutine{ID: w.id, Parent: w.parent}
		if len(w.operands) == len(group.Stack) && slices.ContainsFunc(w.operands, func(n uint64) bool { return n != 0 }) {
			example.Operands = slices.Clone(w.operands)
		}
		group.Examples = append(group.Examples, example)
	}
	group.Longest, group.Shortest = max(group.Longest, w.wait), min(group.Shortest, w.wait)
	w.dump.Source = w.source
}

// An idSet holds goroutine numbers, 64 to a word, since they come in runs.
type idSet map[uint64]uint64

func (s idSet) has(id uint64) bool { return s[id/64]&(1<<(id%64)) != 0 }

func (s idSet) add(id uint64) { s[id/64] |= 1 << (id % 64) }

// A stackTable holds an empty group for each distinct key, so that all dumps share their stacks.
type stackTable struct {
	groups map[string]*Group
	names  map[string]string
	size   int
}

func (t *stackTable) intern(key []byte) *Group {
	if group, ok := t.groups[string(key)]; ok {
		return group
	}
	if t.groups == nil {
		t.groups, t.names = map[string]*Group{}, map[string]string{}
	}
	state, rest, _ := bytes.Cut(key, []byte{'\n'})
	group := &Group{State: t.name(state[1:]), Leaked: state[0] == leakedMark}
	group.Stack = make(stack.Stack, 0, bytes.Count(rest, []byte{'\n'})/2)
	for len(rest) > 0 {
		var function, position []byte
		function, rest, _ = bytes.Cut(rest, []byte{'\n'})
		position, rest, _ = bytes.Cut(rest, []byte{'\n'})
		file, line := splitPosition(position)
		frame := stack.Frame{Function: stack.Identity(t.name(function[1:])), File: t.name(file), Line: line}
		if function[0] == creatorMark {
			group.CreatedBy = frame
		} else {
			group.Stack = append(group.Stack, frame)
		}
	}
	t.groups[string(key)] = group
	const frameSize = 40
	t.size += len(key) + cap(group.Stack)*frameSize
	return group
}

func (t *stackTable) name(text []byte) string {
	name, ok := t.names[string(text)]
	if !ok {
		name = string(text)
		t.names[name] = name
	}
	return name
}
