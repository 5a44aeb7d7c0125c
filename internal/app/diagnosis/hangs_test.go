package diagnosis

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// dumpOf runs one of hangPrograms. If aged, its goroutines have all waited for minutes.
func dumpOf(t *testing.T, program string, aged bool) string {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), programVariable+"="+program, "GOMAXPROCS=1", "GOTRACEBACK=single")
	text, _ := cmd.CombinedOutput() // some crash
	if aged {
		text = regexp.MustCompile(`(?m)^(goroutine \d+ \[[^r].*)\]:$`).ReplaceAll(text, []byte("$1, 7 minutes]:"))
	}
	return written(t, string(text))
}

func written(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "dump.txt")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantOnlyProblem checks that a report has one problem, and the words on its screen.
func wantOnlyProblem(t *testing.T, r *report.Report, check string, words ...string) report.Finding {
	t.Helper()
	text := screen(t, r)
	if len(r.Problems()) != 1 || r.Findings[0].Check != check {
		t.Fatalf("want one problem, of %s:\n%s", check, text)
	}
	for _, want := range words {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
	return r.Findings[0]
}

func TestProgramsThatHangOrCrash(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("hangs_programs_test.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		program, check string
		aged           bool
		words          []string
	}{
		{"opposite", "deadlock", false, []string{"locks are taken in opposite orders", "3 goroutines in diagnosis.(*vault).peek"}},
		{"transfer", "deadlock", false, []string{"vault.mu of two values in opposite orders"}},
		{"twice", "deadlock", false, []string{"reopen takes vault.mu again"}},
		{"helper", "deadlock", false, []string{"sweep takes vault.mu again"}},
		{"reader", "deadlock", false, []string{"search takes a read lock again while a writer waits"}},
		{"send", "deadlock", false, []string{"vault.mu is held across a send whose other side needs it"}},
		{"leak", "deadlock", false, []string{"tryClose returns without unlocking vault.mu"}},
		{"recovered", "deadlock", true, []string{"is never given back", "A panic that is recovered"}},
		{"senders", "deadlock", true, []string{"waits to send on v.events, and has for 7 minutes"}},
		{"workers-gone", "deadlock", true, []string{"waits for group"}},
		{"nil-map", "crash", false, []string{"A panic in diagnosis.(*vault).count: assignment to entry in nil map"}},
		{"overflow", "crash", false, []string{"depth recurses without end"}},
		{"unlocked", "crash", false, []string{"unlock of unlocked mutex"}},
	} {
		t.Run(test.program, func(t *testing.T) {
			t.Parallel()
			f := wantOnlyProblem(t, diagnose(t, dumpOf(t, test.program, test.aged)), test.check, test.words...)
			for i, line := range strings.Split(string(source), "\n") {
				_, names, _ := strings.Cut(line, "// want ")
				if slices.Contains(strings.Fields(names), test.program) && !slices.ContainsFunc(f.Places(), func(p report.Related) bool { return p.Line == i+1 }) {
					t.Errorf("line %d is not shown: %s", i+1, line)
				}
			}
		})
	}
}

func TestWaitsThatAreNoProblem(t *testing.T) {
	t.Parallel()
	for program, aged := range map[string]bool{"idle": true, "ordered": false, "senders": false} {
		if r := diagnose(t, dumpOf(t, program, aged)); len(r.Problems()) > 0 || r.Goroutines.Count < 2 {
			t.Errorf("%s:\n%s", program, screen(t, r))
		}
	}
}

// A capture keeps functions and no types, which must be enough to find the same cycle where the checkout is not.
func TestADeadlockIsFoundAgainFromItsCapture(t *testing.T) {
	for _, program := range []string{"opposite", "reader", "leak"} {
		t.Run(program, func(t *testing.T) {
			c, err := capture.Open([]string{dumpOf(t, program, false)}, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			first, err := Run(t.Context(), c, Options{})
			if err != nil {
				t.Fatal(err)
			}
			first.Keep(c)
			t.Chdir(t.TempDir())
			second, err := Run(t.Context(), c, Options{})
			if err != nil {
				t.Fatal(err)
			}
			if want, got := first.Report.Findings[0], wantOnlyProblem(t, second.Report, "deadlock"); got.ID != want.ID || len(got.Related) != len(want.Related) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestCrashesInALog(t *testing.T) {
	t.Parallel()
	const handler = "goroutine 9 [running]:\nnet/http.(*conn).serve.func1()\n\tnet/http/server.go:1943 +0xd3\npanic({0x1?, 0x2?})\n\truntime/panic.go:783 +0x132\n" +
		"main.price()\n\t/src/main.go:12 +0x1\ncreated by net/http.(*Server).Serve in goroutine 1\n\tnet/http/server.go:3493 +0x485\n"
	const served = "2026/01/02 15:04:05 http: panic serving 127.0.0.1:5000: runtime error: integer divide by zero\n" + handler
	wantOnlyProblem(t, diagnose(t, written(t, served+served)), "crash", "A panic in main.price: integer divide by zero", "2 times", "main.go:12")

	threads := "runtime: program exceeds 10-thread limit\nfatal error: thread exhaustion\n\ngoroutine 1 [runnable]:\nmain.main()\n\t/src/main.go:5 +0x1\n"
	for _, id := range []string{"2", "3", "4"} {
		threads += "\ngoroutine " + id + " [syscall]:\nsyscall.Syscall(0x1)\n\tsyscall/syscall_linux.go:74 +0x1\nmain.lockFile()\n\t/src/main.go:20 +0x1\ncreated by main.main in goroutine 1\n\t/src/main.go:4 +0x1\n"
	}
	wantOnlyProblem(t, diagnose(t, written(t, threads)), "crash", "ran out of threads: 3 goroutines in main.lockFile")

	if r := diagnose(t, written(t, "SIGQUIT: quit\n"+handler)); len(r.Problems()) > 0 {
		t.Errorf("a dump that was asked for is a problem:\n%s", screen(t, r))
	}
}

func TestHangsThatPeopleBring(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		file, check, culprit string
		words                []string
	}{
		{"fatal-asleep.txt", "deadlock", "main.go:131", []string{"the runtime found every goroutine asleep", "sql.(*Conn).Close", "Close those first"}},
		{"fatal-out-of-memory.txt", "crash", "main.go:60", []string{"Out of memory in main.loadManifest", "16 TB"}},
		{"test-timed-out.txt", "crash", "drain_test.go:31", []string{"TestDrain", "WaitGroup", "10 minutes"}},
		{"read-lock-twice.txt", "deadlock", "main.go:27", []string{"Nearest takes a read lock again", "(*Ring).Add", "30 goroutines in main.(*Ring).Lookup"}},
		{"holder-in-write.txt", "deadlock", "main.go:54", []string{"in a write for 47 minutes", "nobody reads it", "29 goroutines"}},
		{"senders-stuck.txt", "deadlock", "call.go:66", []string{"120 goroutines", "49 minutes", "beside the send"}},
	} {
		f := wantOnlyProblem(t, diagnose(t, testenv.Shared(t, "corpus", "brought", test.file)), test.check, test.words...)
		if f.Culprit.Position() != test.culprit {
			t.Errorf("%s: the culprit is at %s, want %s", test.file, f.Culprit.Position(), test.culprit)
		}
	}
}
