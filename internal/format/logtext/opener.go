package logtext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"regexp"
)

// An opener is a line that shows where a program's own text begins.
type opener struct {
	key string // every such line holds this
	// start is given the position of key, and returns where the text begins, or -1.
	start     func(line []byte, at int) int
	multiline bool // it heads text that loggers put in one message
	record    bool // it is itself a wrapping
}

// openers has the first line of every text format, and any other that can stand alone.
var openers = [...]opener{
	{key: "gc ", start: numberThen(len("gc "), " @")},
	{key: "gc #", start: numberThen(len("gc #"), " @")}, // in Go 1.5's manual and first builds
	{key: "SCHED ", start: numberThen(len("SCHED "), "ms:")},
	{key: "goroutine ", start: numberThen(len("goroutine "), " [", " gp="), multiline: true},
	{key: "file: ", start: profileHeader, multiline: true},
	{key: "--- mutex:", start: here, multiline: true},
	{key: "--- contention:", start: here, multiline: true},
	{key: "goos: ", start: wordMatching(`^goos: [a-z0-9]+\s*($|"|\\n)`)},
	{key: "goarch: ", start: wordMatching(`^goarch: [a-z0-9]+\s*($|"|\\n)`)},
	{key: "Benchmark", start: wordMatching(`^Benchmark\S*\s+\d+\s+[\d.e+-]+ \S`)},
	{key: ".go:", start: compilerPosition},
	{key: `{"log":"`, start: here, record: true},
	{key: `{"Time":"`, start: here, record: true},
}

// triples has, by the hash of three bytes, a bit for each opener that has them
// at the start of its key or one byte on. So only every other byte of a line needs a look.
var triples = func() *[1 << tripleBits]uint16 {
	var table [1 << tripleBits]uint16
	for i, o := range openers {
		for _, next := range "0123456789" { // what follows the shortest key
			key := []byte(o.key + string(next) + " ")
			table[hashTriple(binary.LittleEndian.Uint32(key))] |= 1 << i
			table[hashTriple(binary.LittleEndian.Uint32(key[1:]))] |= 1 << i
		}
	}
	return &table
}()

const (
	tripleBits = 13
	_          = uint16(1<<len(openers) - 1) // each opener has a bit
)

// hashTriple hashes the low three bytes of word.
func hashTriple(word uint32) uint32 { return word << 8 * 0x9e3779b1 >> (32 - tripleBits) }

// findOpener returns the first opener in line and where its text begins, or nil.
func findOpener(line []byte) (int, *opener) {
	for at := nextTriple(line, 0); at >= 0; at = nextTriple(line, at+2) {
		for candidates := triples[hashTriple(binary.LittleEndian.Uint32(line[at:]))]; candidates != 0; candidates &= candidates - 1 {
			o := &openers[bits.TrailingZeros16(candidates)]
			for key := max(at-1, 0); key <= at; key++ {
				if !hasPrefix(line[key:], o.key) {
					continue
				}
				if start := o.start(line, key); start >= 0 {
					return start, o
				}
			}
		}
	}
	return 0, nil
}

// nextTriple is the inner loop of reading a log.
func nextTriple(line []byte, at int) int {
	table := triples
	for ; at+9 <= len(line); at += 6 {
		word := binary.LittleEndian.Uint64(line[at:])
		if table[hashTriple(uint32(word))]|table[hashTriple(uint32(word>>16))]|table[hashTriple(uint32(word>>32))] != 0 {
			break
		}
	}
	for ; at+4 <= len(line); at += 2 {
		if table[hashTriple(binary.LittleEndian.Uint32(line[at:]))] != 0 {
			return at
		}
	}
	return -1
}

func here(_ []byte, at int) int { return at }

// numberThen matches a key, a number and one of the endings. Anything may come
// just before: the runtime does not wait for another writer's line to end.
func numberThen(keyLength int, endings ...string) func([]byte, int) int {
	return func(line []byte, at int) int {
		rest := line[at+keyLength:]
		if n := countDigits(rest); n > 0 {
			for _, ending := range endings {
				if hasPrefix(rest[n:], ending) {
					return at
				}
			}
		}
		return -1
	}
}

// reach bounds how far from its key an opener is looked for, which keeps the cost of a line linear.
const reach = 512

func wordMatching(pattern string) func([]byte, int) int {
	compiled := regexp.MustCompile(pattern)
	return func(line []byte, at int) int {
		if at > 0 && classes[line[at-1]] != blank && line[at-1] != '"' && line[at-1] < 0x80 {
			return -1
		}
		if !compiled.Match(line[at:min(len(line), at+reach)]) {
			return -1
		}
		return at
	}
}

// wordStart returns where the word that ends at end begins.
func wordStart(line []byte, end int, separators string) int {
	from := max(0, end-reach)
	return from + bytes.LastIndexAny(line[from:end], separators) + 1
}

// profileHeader matches "heap profile: 3: " and "goroutine profile: total 104".
func profileHeader(line []byte, at int) int {
	const lead = " pro"
	rest := bytes.TrimPrefix(line[at+len("file: "):], []byte("total "))
	if !bytes.HasSuffix(line[:at], []byte(lead)) || countDigits(bytes.TrimLeft(rest[:min(len(rest), 16)], " ")) == 0 {
		return -1
	}
	start := wordStart(line, at-len(lead), " \t\"`\ufeff")
	if hasPrefix(line[start:], "\xbb\xbf") { // LastIndexAny gave the mark's first byte
		start += 2
	}
	return start
}

// compilerPosition matches "./main.go:12:6: ". Finding it first also keeps
// source text that the compiler quotes from being taken for an opener.
func compilerPosition(line []byte, at int) int {
	rest := line[at+len(".go:"):]
	for range 2 {
		n := countDigits(rest)
		if n == 0 || !hasPrefix(rest[n:], ":") {
			return -1
		}
		rest = rest[n+1:]
	}
	if !hasPrefix(rest, " ") {
		return -1
	}
	start := wordStart(line, at, " \t\"")
	if start > 1 && classes[line[start-2]] == letter && line[start-1] == ' ' {
		return 0 // more likely a path with a space in it than a prefix
	}
	return start
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func countDigits(text []byte) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}
