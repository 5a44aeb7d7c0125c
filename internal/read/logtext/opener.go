package logtext

import (
	"bytes"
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
var openers = []opener{
	{key: "gc ", start: numberThen(len("gc "), " @")},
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

// openerPairs has, for each pair of bytes, a bit for each opener whose key starts with it.
var openerPairs = func() *[1 << 16]uint16 {
	var pairs [1 << 16]uint16
	for i, o := range openers {
		pairs[uint16(o.key[0])|uint16(o.key[1])<<8] |= 1 << i
	}
	return &pairs
}()

// findOpener returns the first opener in line and where its text begins, or nil.
func findOpener(line []byte) (int, *opener) {
	for at := nextPair(line, 0); at >= 0; at = nextPair(line, at+1) {
		candidates := openerPairs[uint16(line[at])|uint16(line[at+1])<<8]
		for i := 0; candidates != 0; i, candidates = i+1, candidates>>1 {
			if o := &openers[i]; candidates&1 != 0 && hasPrefix(line[at:], o.key) {
				if start := o.start(line, at); start >= 0 {
					return start, o
				}
			}
		}
	}
	return 0, nil
}

// nextPair is the inner loop of reading a log: it looks at every byte.
func nextPair(line []byte, at int) int {
	pairs := openerPairs
	for ; at+5 <= len(line); at += 4 {
		b := line[at : at+5 : at+5]
		if pairs[uint16(b[0])|uint16(b[1])<<8]|pairs[uint16(b[1])|uint16(b[2])<<8]|
			pairs[uint16(b[2])|uint16(b[3])<<8]|pairs[uint16(b[3])|uint16(b[4])<<8] != 0 {
			break
		}
	}
	for ; at+1 < len(line); at++ {
		if pairs[uint16(line[at])|uint16(line[at+1])<<8] != 0 {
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
	start := wordStart(line, at-len(lead), " \t\"\ufeff")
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
