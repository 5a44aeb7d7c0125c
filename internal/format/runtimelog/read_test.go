package runtimelog

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

func parse(t testing.TB, text string) *Log {
	t.Helper()
	log, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func corpus(t *testing.T, elements ...string) *Log {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, append([]string{"corpus"}, elements...)...))
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(text))
}

func cycleLine(n int) string {
	return fmt.Sprintf("gc %d @%d.507s 3%%: 0.62+19+0.007 ms clock, 1.2+0.40/0.050/7+0.014 ms cpu, 4->5->3 MB, 6 MB goal, 1 MB stacks, 2 MB globals, 8 P\n", n, n)
}

func sampleLine(seconds int) string {
	return fmt.Sprintf("SCHED %dms: gomaxprocs=2 idleprocs=1 threads=4 spinningthreads=0 idlethreads=3 runqueue=7 [5 6]\n", 1000*seconds)
}

// shape describes runs as their cycle numbers and how many samples each has.
func shape(log *Log) string {
	var runs []string
	for _, run := range log.Runs {
		var numbers []int
		for _, c := range run.Cycles {
			numbers = append(numbers, c.Number)
		}
		runs = append(runs, fmt.Sprint(numbers, len(run.Sched)))
	}
	return strings.Join(runs, "; ")
}

func TestCycle(t *testing.T) {
	const us = time.Microsecond
	plain := Cycle{
		Number: 1, At: 1507 * time.Millisecond, Procs: 8, SweepTermination: 620 * us, Mark: 19000 * us, MarkTermination: 7 * us,
		PauseCPU: 1214 * us, AssistCPU: 400 * us, BackgroundCPU: 50 * us, IdleCPU: 7000 * us,
		HeapAtStart: 4 << 20, HeapAtEnd: 5 << 20, Live: 3 << 20, Goal: 6 << 20, Stacks: 1 << 20, Globals: 2 << 20,
	}
	for _, test := range []struct {
		old, new string
		change   func(*Cycle)
	}{
		{" P", " P (forced)", func(c *Cycle) { c.Forced = true }},
		{"6 MB goal", "17592186044415 MB goal", func(c *Cycle) { c.Goal = 0 }},
		{" 1 MB stacks, 2 MB globals,", "", func(c *Cycle) { c.Stacks, c.Globals = 0, 0 }},
		{"%:", "% (checking for goroutine leaks):", nil},
		{"globals,", "globals, 9 MB something new,", nil},
		{" ", "  ", nil},
		{"gc 1", "another writer's unended linegc 1", nil},
	} {
		want, line := plain, strings.ReplaceAll(cycleLine(1), test.old, test.new)
		if test.change != nil {
			test.change(&want)
		}
		if diff := cmp.Diff(&Log{Runs: []Run{{Cycles: []Cycle{want}}}}, parse(t, line), ignoreSource); diff != "" {
			t.Errorf("%s%s", line, diff)
		}
	}
}

var ignoreSource = cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Source" }, cmp.Ignore())

func TestSample(t *testing.T) {
	want := &Log{Runs: []Run{{Sched: []SchedSample{{At: time.Second, Procs: 2, IdleProcs: 1, Threads: 4, IdleThreads: 3, GlobalQueue: 7, LocalQueues: []int{5, 6}}}}}}
	for _, queues := range []string{
		"[5 6]", "[ 5 6 ] schedticks=[ 40 41 ]", "later=[ 1 2 ] flag=true [ 5 6 ]",
		"gcwaiting=false stopwait=0\n  P0: status=1 runqsize=5 gfreecnt=8\nother\n  P1: status=0 runqsize=6 gfreecnt=2\n  M5: p=nil",
	} {
		if diff := cmp.Diff(want, parse(t, strings.Replace(sampleLine(1), "[5 6]", queues, 1))); diff != "" {
			t.Errorf("%s:\n%s", queues, diff)
		}
	}
}

func TestRuns(t *testing.T) {
	c, s := cycleLine, sampleLine
	for name, test := range map[string]struct {
		lines []string
		want  string
	}{
		"restart":            {[]string{s(0), c(1), c(2), s(3), s(0), c(1), s(2)}, "[1 2] 2; [1] 2"},
		"restart, GC only":   {[]string{c(8), c(9), c(1), c(2)}, "[8 9] 0; [1 2] 0"},
		"two named":          {[]string{"a | " + c(5), "b | " + c(7), "a | " + s(8), "b | " + s(9), "b | " + c(8), "a | " + c(6)}, "[5 6] 1; [7 8] 1"},
		"two in step":        {[]string{"a | " + c(5), "b | " + c(6), "a | " + c(6), "b | " + c(7)}, "[5 6] 0; [6 7] 0"},
		"two unnamed":        {[]string{c(7), c(1), c(8), c(2), c(3), c(9)}, "[7 8 9] 0; [1 2 3] 0"},
		"a changing prefix":  {[]string{"ab " + c(1), "cd " + s(2), "ef " + c(2), "gh " + c(3)}, "[1 2 3] 1"},
		"after unended text": {[]string{c(1), c(2), "working..." + c(3), c(4)}, "[1 2 3 4] 0"},
		"logged twice":       {[]string{s(0), s(0), c(1), c(1), s(2), s(2), c(2), c(2)}, "[1 2] 2"},
		"newest first":       {[]string{c(3), s(3), c(2), c(1), s(0)}, "[1 2 3] 2"},
		"none":               {[]string{"gc is slow\n"}, ""},
	} {
		if log := parse(t, strings.Join(test.lines, "")); shape(log) != test.want || len(log.Warnings) > 0 {
			t.Errorf("%s: got %s %q, want %s", name, shape(log), log.Warnings, test.want)
		}
	}
}

func TestMissingCyclesAreMentioned(t *testing.T) {
	log := parse(t, cycleLine(4)+cycleLine(8))
	if shape(log) != "[4 8] 0" || !strings.Contains(fmt.Sprint(log.Warnings), "lacks 3 GC cycles") {
		t.Errorf("got %s %q", shape(log), log.Warnings)
	}
}

func TestTornLineGivesNoWrongFigure(t *testing.T) {
	for _, line := range []string{cycleLine(2), sampleLine(2)} {
		whole := parse(t, cycleLine(1)+line+cycleLine(3))
		without := parse(t, cycleLine(1)+cycleLine(3))
		rapid.Check(t, func(rt *rapid.T) {
			at := rapid.IntRange(len("SCHED 2000ms:"), len(line)-1).Draw(rt, "at")
			other := rapid.SampledFrom([]string{"2026/03/04 09:15:01 served 200", "INFO ok", `{"msg":1}`, "10.0.0.1 - -", "1700000000 up", ""}).Draw(rt, "other")
			got := parse(t, cycleLine(1)+line[:at]+other+"\n"+line[at:]+cycleLine(3))
			if !cmp.Equal(got.Runs, whole.Runs) && (!cmp.Equal(got.Runs, without.Runs) || len(got.Warnings) == 0) {
				rt.Fatalf("got %+v", got)
			}
		})
	}
}

func TestTornLineIsMended(t *testing.T) {
	for _, line := range []string{strings.Replace(cycleLine(2), " P", " P (forced)", 1), sampleLine(2)} {
		want := parse(t, cycleLine(1)+line+cycleLine(3))
		rapid.Check(t, func(rt *rapid.T) {
			other := rapid.SampledFrom([]string{"2026/03/04 09:15:01 up", `{"level":"info"}`, "2026-03-04T09:15:00Z INFO served", "10.0.0.17 - GET /"}).Draw(rt, "other") + "\n"
			torn := line
			end := len(strings.TrimSuffix(strings.TrimSpace(line), " (forced)"))
			for range rapid.IntRange(1, 4).Draw(rt, "tears") {
				end = rapid.IntRange(strings.Index(line, " ")+1, end).Draw(rt, "at")
				torn = torn[:end] + other + torn[end:]
			}
			if got := parse(t, other+cycleLine(1)+torn+cycleLine(3)); !cmp.Equal(want, got) {
				rt.Fatalf("%s%s", torn, cmp.Diff(want, got))
			}
		})
	}
}

func TestLimit(t *testing.T) {
	if _, err := read(strings.NewReader(cycleLine(1)+cycleLine(2)+cycleLine(3)), 2); err == nil || !strings.Contains(err.Error(), "limit of 2") {
		t.Errorf("got %v", err)
	}
}

func TestEveryRelease(t *testing.T) {
	for release, cycles := range map[string]int{"1.19": 78, "1.21": 95, "1.22": 55, "1.23": 60, "1.25": 58, "1.26": 57, "1.27": 57} {
		log := corpus(t, "go"+release, "stderr.log")
		if len(log.Runs) != 1 || len(log.Runs[0].Cycles) != cycles || len(log.Runs[0].Sched) < 7 || len(log.Warnings) > 0 {
			t.Errorf("Go %s: %s %q", release, shape(log), log.Warnings)
			continue
		}
		for _, sample := range log.Runs[0].Sched {
			if len(sample.LocalQueues) != 2 {
				t.Errorf("Go %s: %+v", release, sample)
			}
		}
	}
}

func TestUntidyCorpus(t *testing.T) {
	clean := corpus(t, "go1.26", "stderr.log").Runs[0].Cycles
	for file, want := range map[string][][]Cycle{
		"gc-crlf.log": {clean}, "gc-kubectl-timestamps.log": {clean}, "gc-journald.log": {clean}, "gc-docker.json": {clean}, "gc-cri.log": {clean},
		"gc-restarted.log":     {clean, clean},
		"gc-one-line-torn.log": {clean},
	} {
		log := corpus(t, "untidy", file)
		var got [][]Cycle
		for _, run := range log.Runs {
			got = append(got, run.Cycles)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", file, diff)
		}
		if len(log.Warnings) > 0 {
			t.Errorf("%s: warnings %q", file, log.Warnings)
		}
	}
	if old := corpus(t, "untidy", "gc-go1.12.log").Runs[0].Cycles; len(old) != 8 || old[0].Live != 45<<20 || old[7].Live != 140<<20 {
		t.Errorf("Go 1.12: %+v", old)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sampleLine(0) + cycleLine(1) + "a | " + cycleLine(2) + sampleLine(3) + cycleLine(1)))
	f.Add([]byte(strings.Replace(sampleLine(1), "[5 6]", "gcwaiting=0\n P0: status=1 runqsize=5 gfreecnt=8", 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		log, err := Read(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		for _, run := range log.Runs {
			if len(run.Cycles)+len(run.Sched) == 0 {
				t.Fatal("an empty run")
			}
			for i, c := range run.Cycles {
				if c.At < 0 || c.Mark < 0 || c.PauseCPU < 0 || c.Live < 0 || c.Procs < 1 || i > 0 && (c.At < run.Cycles[i-1].At || c.Number <= run.Cycles[i-1].Number) {
					t.Fatalf("cycle %d of %+v", i, run.Cycles)
				}
			}
			for i, s := range run.Sched {
				if s.Procs < 1 || len(s.LocalQueues) > s.Procs || i > 0 && s.At <= run.Sched[i-1].At {
					t.Fatalf("sample %d of %+v", i, run.Sched)
				}
			}
		}
	})
}

func TestGo15GivesTheMarkPhaseInParts(t *testing.T) {
	const text = "gc #1 @1.0s 3%: 0.1+0.5+0.25+2.0+0.3 ms clock, 0.4+0.5+0.25+0.2/1.5/3+1.2 ms cpu, 8->9->4 MB, 8 MB goal, 4 P\n"
	const us = time.Microsecond
	want := []Cycle{{
		Number: 1, At: time.Second, Procs: 4, SweepTermination: 100 * us, Mark: 2750 * us, MarkTermination: 300 * us,
		PauseCPU: 1600 * us, AssistCPU: 200 * us, BackgroundCPU: 2250 * us, IdleCPU: 3000 * us, HeapAtStart: 8 << 20, HeapAtEnd: 9 << 20, Live: 4 << 20, Goal: 8 << 20,
	}}
	for _, form := range []string{text, "web | " + text, strings.Replace(text, "#", "", 1)} {
		if diff := cmp.Diff(want, parse(t, form).Runs[0].Cycles); diff != "" {
			t.Errorf("%s%s", form, diff)
		}
	}
}
