package runtimelog

import (
	"bytes"
	"time"
)

// A cursor reads a line from left to right. Once a step fails, all later ones do.
type cursor struct {
	rest   []byte
	failed bool

	// What was read before the last skip, and the line from there on.
	before, since []byte
}

func newCursor(line []byte) cursor { return cursor{rest: line, since: line} }

// skip passes over the text from one place in the line to another, which may be another writer's.
func (c *cursor) skip(from, to []byte) {
	c.before = append(c.before, c.since[:len(c.since)-len(from)]...)
	c.rest, c.since = to, to
}

// understood returns the line as far as it has been read, without what was skipped.
func (c *cursor) understood() []byte {
	c.skip(c.rest, c.rest)
	return trimLeft(c.before)
}

// accept skips white space and then text, if text is next. A space in text stands for any white space.
func (c *cursor) accept(text string) bool {
	rest := trimLeft(c.rest)
	for i := range len(text) {
		switch {
		case text[i] == ' ':
			rest = trimLeft(rest)
		case len(rest) > 0 && rest[0] == text[i]:
			rest = rest[1:]
		default:
			return false
		}
	}
	c.rest = rest
	return !c.failed
}

func (c *cursor) expect(text string) { c.failed = !c.accept(text) }

func trimLeft(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

func (c *cursor) atDigit() bool { return len(c.rest) > 0 && c.rest[0] >= '0' && c.rest[0] <= '9' }

// number reads a whole number, which must not pass limit.
func (c *cursor) number(limit int64) (n int64) {
	c.rest = trimLeft(c.rest)
	c.failed = c.failed || !c.atDigit()
	for ; c.atDigit() && !c.failed; c.rest = c.rest[1:] {
		n = 10*n + int64(c.rest[0]-'0')
		c.failed = n > limit
	}
	return n
}

func (c *cursor) count() int { return int(c.number(1<<31 - 1)) }

// duration reads a decimal number of units, exactly.
func (c *cursor) duration(unit time.Duration) time.Duration {
	const longest = 20 * 365 * 24 * time.Hour
	d := time.Duration(c.number(int64(longest/unit))) * unit
	if len(c.rest) > 0 && c.rest[0] == '.' {
		for c.rest = c.rest[1:]; c.atDigit(); c.rest = c.rest[1:] {
			unit /= 10
			d += time.Duration(c.rest[0]-'0') * unit
		}
	}
	return d
}

// milliseconds reads a time and the text after it.
func (c *cursor) milliseconds(then string) time.Duration {
	d := c.duration(time.Millisecond)
	c.expect(then)
	return d
}

// megabytes reads a size. One that no machine has is the runtime's way to say "none", and gives 0.
func (c *cursor) megabytes() int64 {
	if n := c.number(1 << 50); n < 1<<30 {
		return n << 20
	}
	return 0
}

// word reads letters.
func (c *cursor) word() []byte {
	text := trimLeft(c.rest)
	n := 0
	for n < len(text) && (text[n]|0x20 >= 'a' && text[n]|0x20 <= 'z' || text[n] == '_') {
		n++
	}
	c.rest = text[n:]
	return text[:n]
}

// Matches reports whether an unwrapped line starts as one of gctrace or schedtrace does.
func Matches(line []byte) bool {
	line = trimLeft(line)
	return len(line) > 0 && (line[0] == 'g' && starts(line, "gc ", "@") || line[0] == 'S' && starts(line, "SCHED ", "ms:"))
}

func starts(line []byte, word, after string) bool {
	c := cursor{rest: line}
	if !c.accept(word) {
		return false
	}
	c.accept("#")
	c.number(1 << 50)
	return c.accept(after)
}

// parseCycle reads a gctrace line, whole or not at all.
func parseCycle(c *cursor) (cycle Cycle, ok bool) {
	c.expect("gc")
	c.accept("#")
	cycle.Number = c.count()
	c.expect("@")
	cycle.At = c.duration(time.Second)
	c.expect("s")
	c.count()
	c.expect("%")
	if note := c.rest; c.accept("(") {
		_, rest, _ := bytes.Cut(c.rest, []byte(")"))
		c.skip(note, rest)
	}
	c.expect(":")
	cycle.SweepTermination = c.milliseconds("+")
	cycle.Mark = c.milliseconds("+")
	cycle.MarkTermination = c.duration(time.Millisecond)
	// Go 1.5 gives the concurrent phase in three parts: scanning, turning write barriers on, and marking.
	inParts := c.accept("+")
	if inParts {
		cycle.Mark += cycle.MarkTermination + c.milliseconds("+")
		cycle.MarkTermination = c.duration(time.Millisecond)
	}
	c.expect("ms clock,")
	cycle.PauseCPU = c.milliseconds("+")
	if inParts {
		cycle.BackgroundCPU = c.milliseconds("+") + c.milliseconds("+")
	}
	cycle.AssistCPU = c.milliseconds("/")
	cycle.BackgroundCPU += c.milliseconds("/")
	cycle.IdleCPU = c.milliseconds("+")
	cycle.PauseCPU += c.milliseconds("ms cpu,")
	cycle.HeapAtStart = c.megabytes()
	c.expect("->")
	cycle.HeapAtEnd = c.megabytes()
	c.expect("->")
	cycle.Live = c.megabytes()
	c.expect("MB")

	// Releases differ in what follows, so each figure is known by its unit.
	for figure := c.rest; c.accept(","); figure = c.rest {
		size := c.megabytes()
		switch {
		case c.accept("P"):
			cycle.Procs, cycle.Forced = int(size>>20), c.accept("(forced)")
			return cycle, cycle.Procs > 0
		case c.accept("MB goal"):
			cycle.Goal = size
		case c.accept("MB stacks"):
			cycle.Stacks = size
		case c.accept("MB globals"):
			cycle.Globals = size
		default:
			for len(c.word()) > 0 {
			}
			c.skip(figure, c.rest)
		}
	}
	return cycle, false
}

var spareCounts = map[string]bool{"spinningthreads": true, "needspinning": true}

// parseSample reads a schedtrace line. With scheddetail, the local queues are on the lines that follow.
func parseSample(c *cursor) (sample SchedSample, detailed, ok bool) {
	c.expect("SCHED")
	sample.At = c.milliseconds("ms:")
	const needed = 5
	seen := 0
	set := func(field *int) {
		*field = c.count()
		seen++
		c.failed = c.failed || len(c.rest) > 0 && c.rest[0] != ' ' && c.rest[0] != '\t'
	}
	for !c.failed {
		if c.accept("[") {
			for !c.accept("]") && !c.failed && len(sample.LocalQueues) <= min(sample.Procs, maxProcs) {
				sample.LocalQueues = append(sample.LocalQueues, c.count())
			}
			return sample, false, !c.failed && seen == needed && sample.Procs > 0 && len(sample.LocalQueues) == sample.Procs
		}
		pair := c.rest
		key := c.word()
		c.expect("=")
		switch string(key) {
		case "gomaxprocs":
			set(&sample.Procs)
		case "idleprocs":
			set(&sample.IdleProcs)
		case "threads":
			set(&sample.Threads)
		case "idlethreads":
			set(&sample.IdleThreads)
		case "runqueue":
			set(&sample.GlobalQueue)
		case "gcwaiting":
			return sample, true, !c.failed && seen == needed && sample.Procs > 0 && sample.Procs <= maxProcs
		default:
			end := " "
			if c.accept("[") {
				end = "]"
			}
			value, rest, _ := bytes.Cut(c.rest, []byte(end))
			// A count that is not used here may be later.
			if c.rest = rest; end != " " || len(bytes.Trim(value, "0123456789")) > 0 || !spareCounts[string(key)] {
				c.skip(pair, rest)
				c.before = append(c.before, ' ')
			}
		}
	}
	return sample, false, false
}

// parseProcessor reads the number and the queue from a scheddetail line such as "P0: status=1 runqsize=3".
func parseProcessor(line []byte) (id, queue int, ok bool) {
	c := cursor{rest: line}
	c.expect("P")
	id = c.count()
	if !c.accept(": status=") {
		return 0, 0, false
	}
	_, c.rest, _ = bytes.Cut(c.rest, []byte(" runqsize="))
	queue = c.count()
	return id, queue, !c.failed && len(c.word()) > 0 && c.accept("=")
}
