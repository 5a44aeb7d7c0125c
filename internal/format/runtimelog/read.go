package runtimelog

import (
	"bytes"
	"fmt"
	"io"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

const (
	// MaxLines is how many of the runtime's lines a log may hold. Other lines are not counted.
	MaxLines = 10_000_000

	maxProcs   = 1 << 14
	maxSources = 1 << 14
)

// Read finds the runtime's lines in a log. A text without any gives a Log without runs.
func Read(r io.Reader) (*Log, error) { return read(r, MaxLines) }

func read(r io.Reader, limit int) (*Log, error) {
	var p parser
	lines := logtext.NewScanner(r)
	if err := p.read(lines, limit); err != nil {
		return nil, err
	}
	log := &Log{Runs: p.split(), Warnings: lines.Warnings()}
	if p.damaged > 0 {
		log.Warnings = append(log.Warnings, fmt.Sprintf("has %s torn by other output or cut off, and left out", units.Plural(p.damaged, "runtime line")))
	}
	if missing := missingCycles(log.Runs); missing > p.damaged {
		log.Warnings = append(log.Warnings, fmt.Sprintf("lacks %s, going by their numbers: totals and rates are too low", units.Plural(missing, "GC cycle")))
	}
	return log, nil
}

type parser struct {
	records
	mender   mender
	damaged  int
	counted  int // 1 if the mender's line is among the damaged
	queues   int
	detailed bool // the last sample still waits for its processors' lines
	kept     *logtext.Excerpt
}

func (p *parser) read(lines *logtext.Scanner, limit int) error {
	for lines.Scan() {
		p.line(lines)
		// Sixteen queues take the memory of a line.
		if len(p.order)+p.queues/16 > limit {
			return fmt.Errorf("the log is past the limit of %s gctrace and schedtrace lines: cut out the time that matters", units.Count(limit))
		}
	}
	return lines.Err()
}

func (p *parser) line(lines *logtext.Scanner) {
	line := lines.Bytes()
	switch {
	case Matches(line):
		p.mender.abandon()
		if p.detailed = false; !p.take(line, lines.Source()) {
			p.damaged, p.counted = p.damaged+1, 1
			p.mender.begin(line, lines.Source())
		}
	case bytes.HasPrefix(line, []byte("gc ")) || bytes.HasPrefix(line, []byte("SCHED ")):
		// Torn before it could be told from an ordinary line, so it is no loss if it cannot be mended.
		p.counted = 0
		p.mender.begin(line, lines.Source())
	case p.mender.busy():
		if mended := p.mender.add(line); mended != nil && p.take(mended, p.mender.source) {
			p.damaged -= p.counted
			p.mender.abandon()
		}
	case len(p.cycles) > 0 && bytes.HasPrefix(trimLeft(line), []byte("(forced)")):
		p.cycles[len(p.cycles)-1].Forced = true // torn from the end of its line
		p.kept.Line([]byte(" (forced)"))
	default:
		p.mender.observe(line)
		if p.detailed {
			p.addProcessor(line)
		}
	}
}

// take adds a line if it is whole.
func (p *parser) take(line []byte, source string) bool {
	c := newCursor(line)
	if cycle, ok := parseCycle(&c); ok {
		p.keep(&c, source)
		p.addCycle(cycle, source)
		return true
	}
	c = newCursor(line)
	sample, detailed, ok := parseSample(&c)
	if ok {
		p.keep(&c, source)
		p.addSample(sample, source)
		p.detailed, p.queues = detailed, p.queues+sample.Procs
	}
	return ok
}

func (p *parser) addProcessor(line []byte) {
	sample := &p.samples[len(p.samples)-1]
	if id, queue, ok := parseProcessor(line); ok && id == len(sample.LocalQueues) {
		if p.kept != nil {
			p.kept.Line(fmt.Appendf(nil, "  P%d: status=* runqsize=%d gfreecnt=*", id, queue))
		}
		sample.LocalQueues = append(sample.LocalQueues, queue)
		p.detailed = len(sample.LocalQueues) < sample.Procs
	}
}

func missingCycles(runs []Run) int {
	missing := 0
	for _, run := range runs {
		if n := len(run.Cycles); n > 0 {
			missing += run.Cycles[n-1].Number - run.Cycles[0].Number + 1 - n
		}
	}
	return missing
}
