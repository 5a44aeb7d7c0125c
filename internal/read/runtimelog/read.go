package runtimelog

import (
	"fmt"
	"io"

	"github.com/lagwhy/lagwhy/internal/read/logtext"
	"github.com/lagwhy/lagwhy/internal/units"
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
	var all records
	var damaged, queues int
	detailed := false // the last sample still waits for its processors' lines
	lines := logtext.NewScanner(r)
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case startsCycle(line):
			if cycle, ok := parseCycle(line); ok {
				all.addCycle(cycle, lines.Source())
			} else {
				damaged++
			}
		case startsSample(line):
			sample, more, ok := parseSample(line)
			if detailed = more && ok; ok {
				all.addSample(sample, lines.Source())
				queues += sample.Procs
			} else {
				damaged++
			}
		case detailed:
			sample := &all.samples[len(all.samples)-1]
			if id, queue, ok := parseProcessor(line); ok && id == len(sample.LocalQueues) {
				sample.LocalQueues = append(sample.LocalQueues, queue)
				detailed = len(sample.LocalQueues) < sample.Procs
			}
			continue
		default:
			continue
		}
		// Sixteen queues take the memory of a line.
		if len(all.order)+queues/16 > limit {
			return nil, fmt.Errorf("the log is past the limit of %s gctrace and schedtrace lines: cut out the time that matters", units.Count(limit))
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}

	log := &Log{Runs: all.split(), Warnings: lines.Warnings()}
	if damaged > 0 {
		log.Warnings = append(log.Warnings, fmt.Sprintf("has %s torn by other output or cut off, and left out", units.Plural(damaged, "runtime line")))
	}
	if missing := missingCycles(log.Runs); missing > damaged {
		log.Warnings = append(log.Warnings, fmt.Sprintf("lacks %s, going by their numbers: totals and rates are too low", units.Plural(missing, "GC cycle")))
	}
	return log, nil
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
