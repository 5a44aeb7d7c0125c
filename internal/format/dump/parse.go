package dump

import (
	"bytes"
	"strconv"
	"time"
)

// A header is the line above a goroutine's stack.
type header struct {
	id     uint64
	status []byte // all between the brackets, but for labels
	state  []byte
	wait   time.Duration
	leaked bool
	locked bool // to its thread
	torn   bool // its end is missing
}

// Matches reports whether an unwrapped line is the header of a goroutine.
func Matches(line []byte) bool {
	h, ok := parseHeader(bytes.TrimSpace(line))
	return ok && !h.torn
}

// parseHeader reads "goroutine 7 gp=0x1 m=nil [chan receive (leaked), 5 minutes, locked to thread]:".
func parseHeader(line []byte) (h header, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte("goroutine "))
	if !ok {
		return h, false
	}
	h.id, rest, ok = cutNumber(rest)
	before, status, bracket := bytes.Cut(rest, []byte("["))
	if before = bytes.TrimSpace(before); !ok || len(before) > 0 && !bytes.HasPrefix(before, []byte("gp=")) {
		return h, false
	}
	status, after, closed := bytes.Cut(status, []byte("]"))
	if !closed || !bytes.HasPrefix(after, []byte(":")) && !bytes.HasSuffix(after, []byte(":")) {
		h.torn = true
		return h, bracket || len(before) > 0
	}
	status, _, _ = bytes.Cut(status, []byte(" labels:{"))
	h.status = status
	h.state, status, _ = bytes.Cut(status, []byte(","))
	h.state = bytes.TrimSuffix(h.state, []byte(" (durable)"))
	h.state = bytes.TrimSuffix(h.state, []byte(" (scan)"))
	h.state, h.leaked = bytes.CutSuffix(h.state, []byte(" (leaked)"))
	for len(status) > 0 {
		var note []byte
		note, status, _ = bytes.Cut(status, []byte(","))
		note = bytes.TrimSpace(note)
		if minutes, unit, ok := cutNumber(note); ok && bytes.HasPrefix(unit, []byte(" minute")) && minutes < 1<<26 {
			h.wait = time.Duration(minutes) * time.Minute
		}
		h.locked = h.locked || string(note) == "locked to thread"
	}
	return h, true
}

func cutNumber(text []byte) (n uint64, rest []byte, ok bool) {
	digits := 0
	for digits < len(text) && text[digits] >= '0' && text[digits] <= '9' {
		n = 10*n + uint64(text[digits]-'0')
		digits++
	}
	return n, text[digits:], digits > 0 && digits < 20
}

var inArguments = func() (set [256]bool) {
	for _, c := range "0123456789abcdefx?{}, ._" {
		set[c] = true
	}
	return set
}()

// parseCall reads the function from "main.(*T).f({0x1, 0x2?}, ...)". It is
// strict about the arguments, so that other output is not taken for a call.
func parseCall(line []byte) (function []byte, ok bool) {
	if len(line) == 0 || line[len(line)-1] != ')' {
		return nil, false
	}
	open := len(line) - 2
	for open > 0 && inArguments[line[open]] {
		open--
	}
	if open <= 0 || line[open] != '(' {
		return nil, false
	}
	function = line[:open]
	if string(function) == "panic" {
		return gopanic, true
	}
	return function, bytes.IndexByte(function, '.') > 0 && (bytes.IndexByte(function, ' ') < 0 || bytes.ContainsAny(function, "[{"))
}

// parseOperand reads the first argument of a call, if it is a receiver or the size of an allocation.
func parseOperand(line, function []byte) (operand uint64) {
	digits, ok := bytes.CutPrefix(line[min(len(function), len(line)):], []byte("(0x"))
	if !ok || !isPointerMethod(function) && string(function) != "runtime.mallocgc" {
		return 0
	}
	for _, c := range digits {
		switch {
		case c >= '0' && c <= '9':
			operand = operand<<4 | uint64(c-'0')
		case c >= 'a' && c <= 'f':
			operand = operand<<4 | uint64(c-'a'+10)
		case c == ',' || c == ')':
			return operand
		default:
			return 0 // before a question mark it may be any value that was once there
		}
	}
	return 0
}

// isPointerMethod is true of pkg.(*T).m, and not of a closure in it.
func isPointerMethod(function []byte) bool {
	dot := bytes.LastIndexByte(function, '.')
	return dot > 0 && function[dot-1] == ')' && bytes.IndexByte(function[dot:], '-') < 0
}

// gopanic is the function that a traceback calls "panic", under the name that profiles give it.
var gopanic = []byte("runtime.gopanic")

// parseCreator reads "created by main.main in goroutine 1".
func parseCreator(line []byte) (function []byte, parent uint64, ok bool) {
	function, ok = bytes.CutPrefix(line, []byte("created by "))
	if !ok {
		return nil, 0, false
	}
	function, rest, _ := bytes.Cut(function, []byte(" in goroutine "))
	parent, _, _ = cutNumber(rest)
	return function, parent, bytes.IndexByte(function, '.') > 0 && (bytes.IndexByte(function, ' ') < 0 || bytes.ContainsAny(function, "[{"))
}

// parsePosition reads "/src/main.go:43" from before any " +0x25 fp=0x1 sp=0x2 pc=0x3",
// and reports whether there were any: only the runtime prints them.
func parsePosition(line []byte) (position []byte, addressed, ok bool) {
	colon := bytes.LastIndexByte(line, ':')
	if colon <= 0 {
		return nil, false, false
	}
	_, rest, ok := cutNumber(line[colon+1:])
	if !ok || !isPath(line[:colon]) {
		return nil, false, false
	}
	position = line[:len(line)-len(rest)]
	if rest = bytes.TrimSpace(rest); len(rest) > 0 {
		addressed = bytes.HasPrefix(rest, []byte("+0x")) || bytes.HasPrefix(rest, []byte("fp=0x"))
		return position, addressed, addressed
	}
	file := line[:colon]
	return position, false, bytes.HasSuffix(file, []byte(".go")) || bytes.HasSuffix(file, []byte(".s")) ||
		bytes.HasSuffix(file, []byte("<autogenerated>")) || bytes.IndexByte(file, '/') >= 0 && bytes.IndexByte(file, ' ') < 0
}

// isPath tells a path, which may have spaces, from a log line that ends with its caller.
func isPath(text []byte) bool {
	space := bytes.IndexByte(text, ' ')
	if space < 0 {
		return true
	}
	_, _, numbered := cutNumber(text)
	return !numbered && bytes.ContainsAny(text[:space], `/\`) && !bytes.ContainsAny(text[space:], `:="`)
}

func splitPosition(position []byte) (file []byte, line int) {
	colon := bytes.LastIndexByte(position, ':')
	if colon < 0 {
		return position, 0
	}
	line, _ = strconv.Atoi(string(position[colon+1:]))
	return position[:colon], line
}

// parseReason finds the line with which the runtime, or net/http, says why it prints stacks.
// The line may still have a prefix: no header has yet shown what the prefix is.
func parseReason(line []byte) (reason []byte, fatal bool) {
	if at := bytes.Index(line, []byte("panic")); at >= 0 {
		if startsWord(line, at) && bytes.HasPrefix(line[at:], []byte("panic: ")) {
			return line[at:], true
		}
		if bytes.HasPrefix(line[at:], []byte("panic serving ")) {
			return line[at:], false
		}
	}
	if at := bytes.Index(line, []byte("fatal error: ")); at >= 0 && startsWord(line, at) {
		return line[at:], true
	}
	if at := bytes.Index(line, []byte("SIG")); at >= 0 && startsWord(line, at) && !bytes.HasSuffix(line[:at], []byte("[signal ")) {
		if rest := bytes.TrimLeft(line[at:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ"); bytes.HasPrefix(rest, []byte(": ")) {
			return line[at:], true
		}
	}
	return nil, false
}

func startsWord(line []byte, at int) bool { return at == 0 || line[at-1] == ' ' || line[at-1] == '\t' }
