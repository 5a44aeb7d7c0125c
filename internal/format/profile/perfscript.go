package profile

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// KernelClock is the PeriodType of a CPU profile that the kernel took, and not Go.
var KernelClock = SampleType{"cpu-clock", "nanoseconds"}

// A sample in the output of perf script starts with the thread's name, which may hold spaces, and its ID. The
// processor, the time and the period are optional. Without call graphs, its one frame follows the event.
var (
	perfHeader = regexp.MustCompile(`^\s*(\S.*?)\s+(-?\d+(?:/-?\d+)?)\s+(?:\[\d+\]\s+)?(?:(\d+\.\d+):\s+)?(?:(\d+)\s+)?([A-Za-z_]\S*):(?:\s+(.*))?$`)
	perfFrame  = regexp.MustCompile(`^[0-9a-f]{1,16}\s+\S`)
	perfSource = regexp.MustCompile(`^(\S+\.\w+):(\d+)(?: \(inlined\))?$`) // from -F +srcline
)

// mostEvents bounds the columns, each of which every sample has.
const mostEvents = 32

// isPerfScript reports whether head has a sample with a frame.
func isPerfScript(head []byte) bool {
	inSample := false
	for lines := logtext.NewScanner(bytes.NewReader(head)); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		header := perfHeader.FindStringSubmatch(line)
		if header != nil {
			line = header[6]
		}
		if (inSample || header != nil) && perfFrame.MatchString(line) && strings.HasSuffix(line, ")") {
			return true
		}
		inSample = header != nil
	}
	return false
}

type perfScript struct {
	Profile
	frames  map[Frame]int32
	byText  map[string]int32
	events  []perfEvent
	samples []perfSample

	first, last float64 // seconds
	programs    map[string]bool
}

type perfEvent struct {
	name       string
	hasPeriods bool
	seen       map[string]float64 // the time of each thread's last sample
	gaps       []float64
}

type perfSample struct {
	stack   []int32
	program string
	event   int
	period  int64
}

func readPerfScript(data []byte) (*Profile, error) {
	s := &perfScript{frames: map[Frame]int32{}, byText: map[string]int32{}, programs: map[string]bool{}}
	open, skipped, calls := false, 0, 0
	lines := logtext.NewScanner(bytes.NewReader(data))
	for lines.Scan() {
		text := bytes.TrimSpace(lines.Bytes())
		if frame, ok := s.byText[string(text)]; ok && open {
			s.push(frame)
			calls++
			continue
		}
		line := string(text)
		var header []string
		if strings.Contains(line, ":") && line[0] != '#' {
			header = perfHeader.FindStringSubmatch(line)
		}
		switch {
		case line == "" || line[0] == '#':
		case lines.Unended() && !strings.HasSuffix(line, ")"):
			skipped++
		case header != nil:
			if open = s.begin(header); !open {
				skipped++
			} else if perfFrame.MatchString(header[6]) && strings.HasSuffix(header[6], ")") {
				s.push(s.frame(header[6]))
			}
		case open && perfFrame.MatchString(line):
			s.byText[line] = s.frame(line)
			s.push(s.byText[line])
		case !open || !s.place(line):
			// What follows may be the frames of a sample whose own line is damaged.
			open, skipped = false, skipped+1
		}
		if err := checkSize(len(s.samples), len(s.Frames), calls); err != nil {
			return nil, err
		}
	}
	if len(s.samples) == 0 {
		return nil, ErrNotProfile
	}
	s.finish()
	if skipped > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("has %s that could not be read as perf script's, left out", units.Plural(skipped, "line")))
	}
	s.Warnings = append(s.Warnings, lines.Warnings()...)
	return &s.Profile, nil
}

func (s *perfScript) begin(header []string) bool {
	program, thread, seconds, name := header[1], header[2], header[3], header[5]
	// Modifiers, as in cycles:ppp, say how it was counted and not what.
	if base, modifiers, _ := strings.Cut(name, ":"); strings.Trim(modifiers, "ukhpPGHISDWeb") == "" {
		name = base
	}
	i := slices.IndexFunc(s.events, func(e perfEvent) bool { return e.name == name })
	if i < 0 {
		if i = len(s.events); i == mostEvents {
			return false
		}
		s.events = append(s.events, perfEvent{name: name, seen: map[string]float64{}})
	}
	event := &s.events[i]
	period, err := strconv.ParseInt(cmp.Or(header[4], "1"), 10, 41) // a sum of them cannot overflow
	if err != nil {
		return false
	}
	event.hasPeriods = event.hasPeriods || header[4] != ""
	if at, _ := strconv.ParseFloat(seconds, 64); at > 0 && at < math.MaxInt32 {
		if before, ok := event.seen[thread]; ok && at > before {
			event.gaps = append(event.gaps, at-before)
		}
		event.seen[thread], s.first, s.last = at, min(cmp.Or(s.first, at), at), max(s.last, at)
	}
	s.programs[program] = true
	s.samples = append(s.samples, perfSample{program: program, event: i, period: period})
	return true
}

func (s *perfScript) push(frame int32) {
	last := &s.samples[len(s.samples)-1]
	last.stack = append(last.stack, frame)
}

// frame reads "ADDRESS SYMBOL+OFFSET (OBJECT)". A symbol and an object may both hold brackets and spaces.
func (s *perfScript) frame(line string) int32 {
	address := strings.Fields(line)[0]
	name, object := strings.TrimSuffix(strings.TrimSpace(line[len(address):]), " (deleted))"), ""
	if i := strings.LastIndex(" "+name, " ("); i >= 0 && (strings.HasSuffix(line, " (deleted))") || strings.HasSuffix(name, ")")) {
		name, object = strings.TrimSpace(name[:i]), strings.TrimSuffix(name[i+1:], ")")
	}
	if i := strings.LastIndex(name, "+0x"); i > 0 {
		name = name[:i]
	}
	f := Frame{Frame: stack.Frame{Function: strings.TrimSuffix(name, ".abi0")}, Inlined: object == "inlined"}
	file := object[strings.LastIndexByte(object, '/')+1:]
	if strings.HasPrefix(file, "[kernel") || strings.HasPrefix(file, "vmlinux") || strings.Contains(file, ".ko") || len(address) == 16 && strings.HasPrefix(address, "ffff") {
		f.File, file = stack.KernelFile, stack.KernelFile
	}
	if name == "" || name == "[unknown]" {
		f.Function = stack.Unnamed(file)
	}
	return s.intern(f)
}

func (s *perfScript) intern(f Frame) int32 {
	index, ok := s.frames[f]
	if !ok {
		index, s.frames[f] = int32(len(s.Frames)), int32(len(s.Frames))
		s.Frames = append(s.Frames, f)
	}
	return index
}

// place gives the last frame its source line, and reports whether line was about that.
func (s *perfScript) place(line string) bool {
	calls := s.samples[len(s.samples)-1].stack
	if len(calls) == 0 {
		return false
	}
	source := perfSource.FindStringSubmatch(line)
	if f := s.Frames[calls[len(calls)-1]]; source != nil && f.File != stack.KernelFile {
		f.File = source[1]
		f.Line, _ = strconv.Atoi(source[2])
		calls[len(calls)-1] = s.intern(f)
	}
	// Where it finds no line, perf prints the object and an offset, or question marks.
	return source != nil || !strings.Contains(line, " ") && (strings.HasSuffix(line, "]") || strings.Contains(line, ":") || strings.Contains(line, "+"))
}

// finish gives each event a column, weighed by period, so that none is added to another.
func (s *perfScript) finish() {
	s.Duration = time.Duration((s.last - s.first) * float64(time.Second))
	isClock := func(e perfEvent) bool { return e.name == "cpu-clock" || e.name == "task-clock" }
	clock := slices.IndexFunc(s.events, func(e perfEvent) bool { return isClock(e) && e.hasPeriods })
	for i, event := range s.events {
		if s.Types = append(s.Types, SampleType{event.name, "count"}); i == clock {
			s.Types[i], s.Default = SampleType{"cpu", "nanoseconds"}, i
		}
	}
	for _, sample := range s.samples {
		values := make([]int64, len(s.events), len(s.events)+2)
		values[sample.event] = sample.period
		s.Samples = append(s.Samples, Sample{Stack: sample.stack, Values: values, Labels: []Label{{Key: "thread", Text: sample.program}}})
	}
	if len(s.events) == 1 {
		s.addColumn(SampleType{"samples", "count"}, func(perfSample) int64 { return 1 })
	}
	if i := slices.IndexFunc(s.events, func(e perfEvent) bool {
		return isClock(e) || strings.HasSuffix(strings.TrimRight(e.name, "/Ppuk"), "cycles")
	}); clock < 0 && i >= 0 {
		s.estimateTime(i)
	}
	if s.detectKind(); s.Kind == CPU {
		s.PeriodType = KernelClock
	}
	if len(s.programs) > 1 {
		names := slices.Sorted(maps.Keys(s.programs))
		s.Warnings = append(s.Warnings, fmt.Sprintf("adds up threads of %d names, such as %s and %s: perf script --comms NAME keeps one program", len(names), names[0], names[1]))
	}
}

func (s *perfScript) addColumn(t SampleType, value func(perfSample) int64) {
	s.Types = append(s.Types, t)
	for i, sample := range s.samples {
		s.Samples[i].Values = append(s.Samples[i].Values, value(sample))
	}
}

// estimateTime adds CPU time for an event that stands for it. The usual gap between a thread's samples is what each is worth.
func (s *perfScript) estimateTime(event int) {
	gaps := s.events[event].gaps
	if len(gaps) == 0 {
		return
	}
	slices.Sort(gaps)
	var count, periods float64
	for _, sample := range s.samples {
		if sample.event == event {
			count, periods = count+1, periods+float64(sample.period)
		}
	}
	// The lower quartile, because a thread that sleeps between samples lengthens the gap.
	each := min(gaps[len(gaps)/4], 1) * float64(time.Second) * count / max(periods, 1)
	s.addColumn(SampleType{"cpu", "nanoseconds"}, func(sample perfSample) int64 {
		if sample.event != event {
			return 0
		}
		return int64(float64(sample.period) * each)
	})
	s.Warnings = append(s.Warnings, fmt.Sprintf("counts %s and not time, so its CPU time is an estimate from how often it was sampled", s.events[event].name))
}
