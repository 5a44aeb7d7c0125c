package launch

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

var (
	runtimeStart = regexp.MustCompile(`gc \d+ @\d|SCHED \d+ms: |^GC forced\n`)
	runtimeWhole = regexp.MustCompile(`^(gc \d+ @[\d.]+s \d+%.*` + gcEnd + `|SCHED \d+ms: ` + schedEnd + `|GC forced\n)`)
	// runtimeRest is what remains of a line once another has landed in the middle of it.
	runtimeRest = regexp.MustCompile(`^(` + gcWords + `\r?\n|` + schedEnd + `)`)
	// runtimeCut is a line in the middle of which the program exited.
	runtimeCut = regexp.MustCompile(`^(gc ` + gcWords + `|SCHED (\d+(ms: ` + schedWords + `)?)?|GC forced)$`)
	// With schedtrace on, a crash first lists every processor, thread and goroutine.
	schedDetail = regexp.MustCompile(`^(SCHED \d+ms: .* sysmonwait=\w+\r?\n|  [PG]\d+: status=|  M\d+: p=)`)
	crashLine   = regexp.MustCompile(`^(panic: |fatal error: |SIG[A-Z]+: )`)
)

const (
	gcWords    = `([\d.+/>,:@%() -]|gc|ms|s|clock|cpu|MB|goal|stacks|globals|forced|P)*`
	schedWords = `([a-z]*=|[\d\[\] -])*`
	gcEnd      = ` P( \(forced\))?\r?\n`
	schedEnd   = schedWords + `\]\r?\n`
	tailSize   = 4 << 10
	maxDump    = 64 << 20
)

// output passes on what a program prints, and remembers the end of it.
type output struct {
	mu       sync.Mutex
	to       io.Writer
	progress *terminal.Progress
	tail     []byte
	crash    string // the line with which the runtime announced a crash
	dump     []byte // all from the first such line on
}

// Write never fails: the program must not block because nobody is reading.
func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.Clear()
	_, _ = o.to.Write(p)
	o.tail = append(o.tail, p...)
	o.tail = o.tail[max(0, len(o.tail)-tailSize):]
	return len(p), nil
}

// sift sends the runtime's gctrace and schedtrace lines to log, and the rest on.
// A line that is part the runtime's and part the program's goes to both.
func (o *output) sift(stderr io.Reader, log io.Writer) {
	lines := bufio.NewReaderSize(stderr, 64<<10)
	unfinished := 0 // the runtime's lines that still lack their end
	for {
		line, err := lines.ReadSlice('\n')
		at := runtimeStart.FindIndex(line)
		switch {
		case err != nil && runtimeCut.Match(line):
			line = nil
		case schedDetail.Match(line):
			_, _ = log.Write(line)
			line, unfinished = nil, 0
		case at != nil:
			_, _ = log.Write(line) // a full disk shows when the log is saved
			if runtimeWhole.Match(line[at[0]:]) {
				line, unfinished = line[:at[0]], 0
			} else {
				unfinished++
			}
			// One of the runtime's lines may land inside the other kind.
			if inner := runtimeStart.FindAllIndex(line, 2); len(inner) == 2 && runtimeWhole.Match(line[inner[1][0]:]) {
				line = line[:inner[0][0]]
			}
		case unfinished > 0 && runtimeRest.Match(line):
			_, _ = log.Write(line)
			if bytes.HasSuffix(line, []byte("]\n")) || bytes.Contains(line, []byte("P")) {
				unfinished--
			}
			line = nil
		case crashLine.Match(line):
			o.noteCrash(line)
		}
		if len(line) > 0 {
			_, _ = o.Write(line)
			o.noteDump(line)
		}
		if err != nil && err != bufio.ErrBufferFull { //nolint:errorlint // ReadSlice returns it bare
			return
		}
	}
}

func (o *output) noteCrash(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.crash = terminal.Truncate(strings.TrimSpace(string(line)), 300)
}

func (o *output) noteDump(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.crash != "" && len(o.dump) < maxDump {
		o.dump = append(o.dump, line...)
	}
}

// last returns the crash's headline, if there was one, and the last lines printed.
func (o *output) last() (crash, text string) {
	const mostLines = 10
	o.mu.Lock()
	defer o.mu.Unlock()
	tail := strings.TrimSpace(string(o.tail))
	if tail == "" {
		return o.crash, "It printed nothing."
	}
	lines := strings.Split(tail, "\n")
	return o.crash, "Its last output:\n  " + strings.Join(lines[max(0, len(lines)-mostLines):], "\n  ")
}
