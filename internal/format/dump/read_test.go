package dump

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

func parse(t testing.TB, text string) *File {
	t.Helper()
	file, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func corpus(t *testing.T, elements ...string) *File {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, append([]string{"corpus"}, elements...)...))
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(text))
}

func countIn(dump Dump, function string) int {
	count := 0
	for _, g := range dump.Groups {
		if g.Stack.Has(function) {
			count += g.Count
		}
	}
	return count
}

// counts lists the goroutines in each dump.
func counts(file *File) string {
	var counts []int
	for _, dump := range file.Dumps {
		counts = append(counts, dump.Count())
	}
	return fmt.Sprint(counts)
}

const running = "goroutine 1 [running]:\nmain.main()\n\t/src/main.go:9 +0x1\n\n"

func waiting(id int, status string) string {
	return fmt.Sprintf("goroutine %d [%s]:\nmain.(*T).wait({0x%x, 0x2?}, ...)\n\tC:/my src/wait.go:43 +0x25\n"+
		"main.inlined(...)\n\t/src/main.go:20\ncreated by main.main in goroutine 1\n\t/src/main.go:7 +0x1a\n\n", id, status, id)
}

func whole(waiters int) string {
	text := running
	for i := range waiters {
		text += waiting(10+i, "select")
	}
	return text
}

func TestGroups(t *testing.T) {
	got := parse(t, running+waiting(2, "chan receive, 3 minutes")+waiting(3, "chan receive (scan), 70 minutes, locked to thread")+
		waiting(4, `chan receive, 5 minutes labels:{"a": "b], 99 minutes"}`)+waiting(5, "chan receive (leaked)")+
		strings.Replace(waiting(6, "chan receive (leaked)"), "]:", "] {route: /a}:", 1))
	frames := stack.Stack{{Function: "main.(*T).wait", File: "C:/my src/wait.go", Line: 43}, {Function: "main.inlined", File: "/src/main.go", Line: 20}}
	creator := stack.Frame{Function: "main.main", File: "/src/main.go", Line: 7}
	want := &File{Dumps: []Dump{{Groups: []Group{
		{Count: 3, State: "chan receive", Stack: frames, CreatedBy: creator, Shortest: 3 * time.Minute, Longest: 70 * time.Minute,
			Examples: []Goroutine{{ID: 2, Parent: 1}, {ID: 3, Parent: 1}, {ID: 4, Parent: 1}}},
		{Count: 2, State: "chan receive", Stack: frames, CreatedBy: creator, Leaked: true, Examples: []Goroutine{{ID: 5, Parent: 1}, {ID: 6, Parent: 1}}},
		{Count: 1, State: "running", Stack: stack.Stack{{Function: "main.main", File: "/src/main.go", Line: 9}}, First: true, Examples: []Goroutine{{ID: 1}}},
	}}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRealProgram(t *testing.T) {
	program := testenv.Build(t, ".", "./testdata/crash")
	for _, test := range []struct {
		how, env, reason string
		parked           []int
	}{
		{"twice", "GODEBUG=tracebackancestors=5", "", []int{10, 15}},
		{"panic", "GOTRACEBACK=single", "panic: out of cheese", []int{0}},
		{"panic", "GOTRACEBACK=system", "panic: out of cheese", []int{10}},
		{"deadlock", "GOTRACEBACK=all", "fatal error: all goroutines are asleep - deadlock!", []int{10}},
		{"quit", "GOTRACEBACK=all", "SIGQUIT: quit", []int{10}},
	} {
		if test.how == "quit" && runtime.GOOS == "windows" {
			continue
		}
		cmd := exec.Command(program, test.how)
		cmd.Env = append(os.Environ(), test.env)
		out, _ := cmd.CombinedOutput()
		file := parse(t, string(out))
		var parked []int
		for _, dump := range file.Dumps {
			parked = append(parked, countIn(dump, "main.(*queue[...]).take"))
			if dump.Reason != test.reason || dump.Fatal != (test.reason != "") || dump.CutOff {
				t.Errorf("%s with %s: reason %q, fatal %v, cut off %v", test.how, test.env, dump.Reason, dump.Fatal, dump.CutOff)
			}
		}
		if !cmp.Equal(parked, test.parked) || len(file.Warnings) != len(test.parked)-1 {
			t.Errorf("%s with %s: parked %v, want %v; warnings %q", test.how, test.env, parked, test.parked, file.Warnings)
		}
	}
}

func TestWhereDumpsBeginAndEnd(t *testing.T) {
	const thread = "SIGQUIT: quit\nPC=0x1 m=0\n\ngoroutine 0 gp=0x1 m=0 mp=0x2 [idle]:\nruntime.futex(0x1)\n\truntime/sys.s:5 +0x2\n\n"
	elsewhere := "goroutine 1 [running]:\n\tgoroutine running on other thread; stack unavailable\n\n"
	for name, test := range map[string]struct{ text, counts, warning string }{
		"two":             {whole(2) + "log line\n" + whole(3), "[3 4]", ""},
		"no blank lines":  {strings.ReplaceAll(whole(2)+whole(3), "\n\n", "\n"), "[3 4]", ""},
		"double spaced":   {strings.ReplaceAll(whole(2), "\n", "\n\n"), "[3]", ""},
		"a number again":  {waiting(2, "select") + waiting(3, "select") + waiting(2, "select") + waiting(4, "select"), "[2 2]", ""},
		"every thread":    {thread + elsewhere + waiting(2, "select") + "rax 0x0\n\n-----\n\n" + thread + running, "[2]", ""},
		"restart":         {thread + waiting(2, "select") + waiting(3, "select") + thread + waiting(4, "select") + waiting(5, "select"), "[2 2]", "one ended with SIGQUIT"},
		"a logged prefix": {whole(1) + "2026/03/04 09:15:00 stacks: " + whole(2), "[2 3]", ""},
		"recovered panic": {whole(2) + "2026/03/04 09:15:00 http: panic serving 10.0.0.1:5: oops\n" + running, "[3]", "single goroutine (panic serving"},
		"endless panics":  {strings.Repeat(running, 3*maxSingles) + whole(2), "[3]", "3,000 stacks of a single"},
		"top missing":     {whole(3)[len(running)+30:], "[2]", "first line is missing"},
		"end missing":     {whole(3)[:len(whole(3))-70], "[4]", "cut off"},
		"torn header":     {running + waiting(2, "sel2026/03/04 up\nect") + waiting(3, "select"), "[3]", "torn"},
		"a sentence":      {"goroutine 5 [chan receive] is stuck\n", "[]", ""},
		"too deep":        {"goroutine 1 [running]:\n" + strings.Repeat("main.f()\n\tf.go:1\n", 2*MaxDepth), "[1]", "limit of 1,024 frames"},
	} {
		file := parse(t, test.text)
		if warnings := strings.Join(file.Warnings, "\n"); counts(file) != test.counts || !strings.Contains(warnings, test.warning) ||
			len(file.Warnings) != min(len(test.warning), 1) {
			t.Errorf("%s: %s %q, want %s %q", name, counts(file), file.Warnings, test.counts, test.warning)
		}
	}
}

func TestTwoProcessesAndOtherOutputInOneLog(t *testing.T) {
	others := rapid.SampledFrom([]string{"2026/03/04 served f(x)", "main.go:12: failed", "db | ready on host:5432", "created by admin", "web-1 | GET /a.b(c=1)", "caf\xe9"})
	rapid.Check(t, func(rt *rapid.T) {
		texts := [][]string{strings.SplitAfter(whole(2), "\n"), strings.SplitAfter(whole(5), "\n")}
		var log strings.Builder
		for len(texts[0])+len(texts[1]) > 2 {
			switch i := rapid.IntRange(0, 2).Draw(rt, "writer"); i {
			case 2:
				log.WriteString(others.Draw(rt, "other") + "\n")
			default:
				if len(texts[i]) == 1 {
					i = 1 - i
				}
				fmt.Fprintf(&log, "web-%d | %s", i+1, texts[i][0])
				texts[i] = texts[i][1:]
			}
		}
		want := &File{Dumps: append(parse(t, whole(2)).Dumps, parse(t, whole(5)).Dumps...)}
		want.Dumps[0].Source, want.Dumps[1].Source = "web-1", "web-2"
		got := parse(t, log.String())
		if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "different processes (web-") {
			rt.Fatalf("warnings %q", got.Warnings)
		}
		if diff := cmp.Diff(want.Dumps, got.Dumps, cmpopts.SortSlices(func(a, b Dump) bool { return a.Source < b.Source })); diff != "" {
			rt.Fatal(diff)
		}
	})
}

func TestCutAnywhereGivesNoWrongLine(t *testing.T) {
	text := whole(2)
	for end := range len(text) {
		for _, dump := range parse(t, text[:end]).Dumps {
			for _, g := range dump.Groups {
				for _, f := range append(stack.Stack{g.CreatedBy}, g.Stack...) {
					if f.Line != 0 && !strings.Contains(text, fmt.Sprintf("%s:%d ", f.File, f.Line)) && f.Line != 20 {
						t.Fatalf("cut at %d: %+v", end, f)
					}
				}
			}
		}
	}
}

func TestEveryRelease(t *testing.T) {
	for _, release := range []string{"1.19", "1.21", "1.22", "1.23", "1.25", "1.26", "1.27"} {
		for _, name := range []string{"goroutine-debug2.txt", "sigquit.txt"} {
			file := corpus(t, "go"+release, name)
			if len(file.Dumps) != 1 || countIn(file.Dumps[0], "main.watchUpdates") != 100 || len(file.Warnings) > 0 {
				t.Fatalf("Go %s, %s: %s %q", release, name, counts(file), file.Warnings)
			}
			dump := file.Dumps[0]
			if signal := name == "sigquit.txt"; dump.Fatal != signal || dump.Count() < 104 || !signal && dump.Count() != 104 {
				t.Errorf("Go %s, %s: %d goroutines after %q", release, name, dump.Count(), dump.Reason)
			}
		}
	}
}

func TestUntidyCorpus(t *testing.T) {
	clean := corpus(t, "go1.26", "goroutine-debug2.txt")
	for _, name := range []string{"dump-journald.txt", "dump-in-json-log.txt"} {
		if diff := cmp.Diff(clean, corpus(t, "untidy", name), cmpopts.IgnoreFields(Dump{}, "Source")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("panic: x\n" + whole(2) + "[originating from goroutine 1]:\n-----\nSIGQUIT: quit\n" + running))
	f.Add([]byte("a | " + strings.ReplaceAll(waiting(2, "select, 3 minutes"), "\n", "\na | ") + "\nb | " + running))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		for _, dump := range file.Dumps {
			if dump.Count() == 0 || dump.Count() > len(data)/len("goroutine 1[") {
				t.Fatalf("%d goroutines", dump.Count())
			}
			for _, g := range dump.Groups {
				if g.Count < 1 || g.Shortest < 0 || g.Shortest > g.Longest || len(g.Stack) > MaxDepth {
					t.Fatalf("%+v", g)
				}
			}
		}
	})
}

func TestADumpInMarkdown(t *testing.T) {
	text := strings.ReplaceAll(strings.TrimSpace(whole(2)), "(*T)", `(\*T)`)
	if diff := cmp.Diff(parse(t, whole(2)).Dumps, parse(t, "It hangs:\n```"+text+"```\n").Dumps, cmpopts.IgnoreFields(Dump{}, "Source")); diff != "" {
		t.Error(diff)
	}
}
