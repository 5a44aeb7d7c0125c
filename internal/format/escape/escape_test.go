package escape_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/escape"
)

const (
	storeFile = "/build/shop/store/store.go"
	inStore   = "example.com/shop/store.F"
)

// compile returns the real compiler's report on the shop module.
func compile(t *testing.T, args ...string) *escape.Report {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-export"}, args...)...)
	cmd.Dir = filepath.Join("testdata", "shop")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if !escape.Recognise(output[:min(len(output), 512)]) {
		t.Errorf("not recognised:\n%.512s", output)
	}
	return read(t, string(output))
}

func read(t *testing.T, text string) *escape.Report {
	t.Helper()
	report, err := escape.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func sourceLines(t *testing.T) []string {
	t.Helper()
	source, err := os.ReadFile("testdata/shop/store/store.go")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(source), "\n")
}

func lineOf(t *testing.T, text string) int {
	t.Helper()
	return 1 + slices.IndexFunc(sourceLines(t), func(line string) bool { return strings.Contains(line, text) })
}

func TestEveryKindOfEscapeIsExplained(t *testing.T) {
	report := compile(t, "-gcflags=-m=2", "./...")
	for i, line := range sourceLines(t) {
		_, want, ok := strings.Cut(line, "// want ")
		if !ok {
			continue
		}
		got := strings.Join(report.Why(stack.Frame{Function: inStore, File: storeFile, Line: i + 1}), "; ")
		t.Logf("%d: %s", i+1, got)
		if (want == "nothing") != (got == "") || (got != "" && !strings.Contains(got, want)) {
			t.Errorf("line %d: got %q, want %q", i+1, got, want)
		}
	}
	if len(report.Warnings) > 0 {
		t.Errorf("warnings: %q", report.Warnings)
	}
}

func TestPlainOutputSaysWhatItCan(t *testing.T) {
	report := compile(t, "-gcflags=-m", "./...")
	for text, want := range map[string]string{
		"fmt.Println(name)": "name is passed as ...any to fmt.Println",
		"var item Item":     "the address of item may outlive the function",
		"return &Item{Name": "&Item{...} may outlive the function",
	} {
		if got := report.Why(stack.Frame{Function: inStore, File: storeFile, Line: lineOf(t, text)}); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "-m=2") {
		t.Errorf("warnings: %q", report.Warnings)
	}
}

func TestReturnedValueIsFollowedIntoItsCaller(t *testing.T) {
	got := compile(t, "-gcflags=-m=2", "./...").Why(
		stack.Frame{Function: "example.com/shop/store.New", File: storeFile, Line: lineOf(t, "return &Item{Name")},
		stack.Frame{Function: "main.main", File: "/build/shop/cmd/shop/main.go", Line: 9})
	if want := []string{"&Item{...} is returned", "at main.go:9 the result is appended to kept"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFramesFindTheirFile(t *testing.T) {
	const decision = ":7:2: moved to heap: x\n"
	for _, c := range []struct {
		name, output, function, file string
		found                        bool
	}{
		{"built at the root", "# a.io/m/db\ndb/db.go", "a.io/m/db.F", "/src/m/db/db.go", true},
		{"built in the package", "# a.io/m/db\n./db.go", "a.io/m/db.F", "a.io/m/db/db.go", true},
		{"built beside the package", "# a.io/m/db\n../db/db.go", "a.io/m/db.F", "/src/m/db/db.go", true},
		{"built on Windows", "# a.io/m/db\n.\\db\\db.go", "a.io/m/db.F", "C:/m/db/db.go", true},
		{"test variant", "# a.io/m/db_test [a.io/m/db.test]\n./db_test.go", "a.io/m/db_test.F", "/m/db/db_test.go", true},
		{"another package's file of that name", "# a.io/m/db\n./db.go", "a.io/m/cache.F", "/src/m/cache/db.go", false},
		{"no package lines", "db/db.go", "a.io/m/db.F", "/src/m/db/db.go", true},
		{"no package lines, another directory", "db/db.go", "a.io/m/cache.F", "/src/m/cache/db.go", false},
		{"main", "# a.io/m/cmd/a\ncmd/a/main.go", "main.f", "/src/m/cmd/a/main.go", true},
		{"another main", "# a.io/m/cmd/a\ncmd/a/main.go", "main.f", "/src/m/cmd/b/main.go", false},
		{"main at the root", "# a.io/m\n./main.go:1:1: can inline main\n./main.go", "main.f", "/app/main.go", true},
		{"a library is not main", "# a.io/m/db\n./util.go", "main.f", "/app/util.go", false},
		{"main with a trimmed frame", "# a.io/m/cmd/a\n/ci/cmd/a/main.go", "main.f", "a.io/m/cmd/a/main.go", true},
		{"main with trimmed output", "# a.io/m\na.io/m/main.go:1:1: can inline main\na.io/m/main.go", "main.f", "/app/main.go", true},
		{"dependency", "# b.io/Lib\n/home/go/pkg/mod/b.io/!lib@v1.2.0/lib.go", "b.io/Lib.F", "b.io/Lib@v1.2.0/lib.go", true},
		{"another version", "# b.io/lib\n/home/go/pkg/mod/b.io/lib@v1.2.0/lib.go", "b.io/lib.F", "b.io/lib@v1.3.0/lib.go", false},
		{"inlined closure", "# a.io/m/db\ndb/db.go", "main.main.Open.func1", "/src/m/db/db.go", true},
		{"two that fit alike", "# a.io/x\n./main.go:1:1: can inline main\n./main.go" + decision +
			"# a.io/y\n./main.go:1:1: can inline main\n./main.go", "main.f", "/app/main.go", false},
	} {
		got := read(t, c.output+decision).Why(stack.Frame{Function: c.function, File: c.file, Line: 7})
		if (len(got) > 0) != c.found {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

// Older releases write "=" for the arrow, name no function, and put a slice of unknown size on the heap outright.
func TestOlderCompilers(t *testing.T) {
	got := read(t, `# a.io/m
./a.go:4:11: make([]byte, n) escapes to heap:
./a.go:4:11:   flow: {heap} = &{storage for make([]byte, n)}:
./a.go:4:11:     from make([]byte, n) (non-constant size) at ./a.go:4:11
./a.go:4:11: make([]byte, n) escapes to heap
`).Why(stack.Frame{Function: "a.io/m.F", File: "/m/a.go", Line: 4})
	if len(got) != 1 || !strings.Contains(got[0], "size that is not known at compile time") {
		t.Errorf("got %q", got)
	}
}

func TestOtherTextIsRefused(t *testing.T) {
	const text = "# a.io/m\n./a.go:3:1: undefined: x\n"
	if _, err := escape.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "-gcflags") {
		t.Errorf("got %v", err)
	}
	if escape.Recognise([]byte(text)) {
		t.Error("a compile error was taken for escape analysis")
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("# a\n./a.go:1:2: x escapes to heap in F:\n./a.go:1:2:   flow: {heap} ← &x:\n" +
		"./a.go:1:2:     from f(x) (call parameter) at ./a.go:1:3\n./a.go:1:2: moved to heap: x\n" +
		"./a.go:1:2: inlining call to F\n./a.go:1:1: can inline F\n./a.go:1:1: ... argument does not escape\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		report, err := escape.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		frame := stack.Frame{Function: "a.F", File: "/a/a.go", Line: 1}
		if slices.Contains(report.Why(frame, frame, frame), "") {
			t.Error("an empty reason")
		}
	})
}
