package source_test

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// program is a file whose function Work has "mark" on line 4.
func program(pkg, mark string) string {
	return "package " + pkg + "\n\nfunc Work() {\n\t" + mark + "()\n}\n"
}

// machine lays out a checkout, a module cache and a GOROOT, with no go command, and enters the checkout.
func machine(t *testing.T) string {
	t.Helper()
	top := t.TempDir()
	for name, text := range map[string]string{
		"repo/go.work":              "go 1.22\nuse ./shop\nuse ../far/member\n",
		"repo/shop/go.mod":          "module example.com/shop\nreplace example.com/local => ../../far/local\nreplace example.com/forked => example.com/fork v1.1.0\n",
		"repo/shop/main.go":         program("main", "root"),
		"repo/shop/cmd/api/main.go": program("main", "api"),
		"repo/shop/store/store.go":  strings.ReplaceAll(program("store", "store"), "\n", "\r\n"),
		"repo/shop/secret.env":      program("main", "secret"),

		"repo/shop/vendor/modules.txt":           "# example.com/kept v1.2.0\n## explicit\nexample.com/kept\n",
		"repo/shop/vendor/example.com/kept/k.go": program("kept", "vendored"),

		"far/member/go.mod": "module example.com/member\n",
		"far/member/m.go":   program("member", "member"),
		"far/local/go.mod":  "module example.com/local\n",
		"far/local/l.go":    program("local", "replaced"),
		"far/other/go.mod":  "module example.com/other\n",
		"far/other/o.go":    program("other", "other"),
		"far/private.go":    program("main", "secret"),

		"cache/example.com/!big@v1.0.0/b.go":   program("big", "cached"),
		"cache/example.com/kept@v1.1.0/k.go":   program("kept", "older"),
		"cache/example.com/forked@v1.0.0/f.go": program("forked", "upstream"),
		"cache/example.com/fork@v1.1.0/f.go":   program("forked", "fork"),
		"goroot/VERSION":                       "go1.3.7\ntime then\n",
		"goroot/src/sort/work.go":              program("sort", "standard"),
		"goroot/src/io/work.go":                program("io", "standard"),
		"goroot/src/os/work.go":                program("os", "standard"),
	} {
		write(t, filepath.Join(top, name), text)
	}
	for key, value := range map[string]string{"GOMODCACHE": filepath.Join(top, "cache"), "GOROOT": filepath.Join(top, "goroot"), "PATH": "", "GOWORK": "", "GOENV": "off"} {
		t.Setenv(key, value)
	}
	t.Chdir(filepath.Join(top, "repo", "shop", "store"))
	return filepath.ToSlash(top)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func work(pkg, file string) stack.Frame {
	return stack.Frame{Function: pkg + ".Work", File: file, Line: 4}
}

func TestFindsTheVersionThatRan(t *testing.T) {
	top := machine(t)
	release := func(name string) source.Options { return source.Options{GoVersion: name} }
	oldKept := source.Options{Deps: []stack.Module{{Path: "example.com/kept", Version: "v1.1.0"}}}
	for name, test := range map[string]struct {
		frame        stack.Frame
		options      source.Options
		want, module string
	}{
		"this machine":            {frame: work("main", top+"/repo/shop/main.go"), want: "root", module: "example.com/shop"},
		"trimpath":                {frame: work("example.com/shop/store", "example.com/shop/store/store.go"), want: "store", module: "example.com/shop"},
		"another machine":         {frame: work("main", "/build/src/cmd/api/main.go"), want: "api", module: "example.com/shop"},
		"Windows":                 {frame: work("example.com/shop/store", "C:/ci/store/store.go"), want: "store", module: "example.com/shop"},
		"workspace member":        {frame: work("example.com/member", "example.com/member/m.go"), want: "member", module: "example.com/member"},
		"replaced by a directory": {frame: work("example.com/local", "example.com/local@v0.0.0/l.go"), want: "replaced", module: "example.com/local"},
		"replaced by a fork":      {frame: work("example.com/forked", "example.com/forked@v1.0.0/f.go"), want: "fork", module: "example.com/forked"},
		"cache, trimpath":         {frame: work("example.com/Big", "example.com/Big@v1.0.0/b.go"), want: "cached", module: "example.com/Big"},
		"another's cache":         {frame: work("example.com/Big", "/go/pkg/mod/example.com/!big@v1.0.0/b.go"), want: "cached", module: "example.com/Big"},
		"vendor":                  {frame: work("example.com/kept", "/app/vendor/example.com/kept/k.go"), want: "vendored", module: "example.com/kept"},
		"vendor, trimpath":        {frame: work("example.com/kept", "example.com/kept@v1.2.0/k.go"), want: "vendored", module: "example.com/kept"},
		"vendor has moved on":     {frame: work("example.com/kept", "/app/vendor/example.com/kept/k.go"), options: oldKept, want: "older", module: "example.com/kept"},
		"--source":                {frame: work("example.com/other", "/app/o.go"), options: source.Options{Dirs: []string{top + "/far/other"}}, want: "other", module: "example.com/other"},
		"GOROOT":                  {frame: work("sort", "sort/work.go"), options: release("go1.3.7 X:loopvar"), want: "standard"},
		"release in the path":     {frame: work("sort", "/home/ci/sdk/go1.3.7/src/sort/work.go"), want: "standard"},

		"other module version":   {frame: work("example.com/Big", "example.com/Big@v1.0.1/b.go")},
		"other vendored version": {frame: work("example.com/kept", "example.com/kept@v1.3.0/k.go")},
		"released, not checkout": {frame: work("example.com/shop/store", "example.com/shop@v1.0.0/store/store.go")},
		"other Go release":       {frame: work("sort", "sort/work.go"), options: release("go1.3.6")},
		"unknown Go release":     {frame: work("sort", "sort/work.go")},
		"other program":          {frame: work("main", "example.com/blog/main.go")},
		"other program by build": {frame: work("main", "/app/main.go"), options: source.Options{Main: stack.Module{Path: "example.com/blog"}}},
		"other package":          {frame: work("example.com/blog/store", "/app/store/store.go")},
		"other function":         {frame: stack.Frame{Function: "main.Rest", File: "example.com/shop/main.go", Line: 4}},
		"outside the function":   {frame: stack.Frame{Function: "main.Work", File: "example.com/shop/main.go", Line: 1}},
		"past the end":           {frame: stack.Frame{Function: "main.Work", File: "example.com/shop/main.go", Line: 400}},
	} {
		finder := source.NewFinder(test.options)
		line, ok := finder.Line(test.frame)
		if ok != (test.want != "") || ok && line != "\t"+test.want+"()" {
			t.Errorf("%s: got %q, want %q (%s)", name, line, test.want, finder.Why(test.frame))
		}
		if module, _ := finder.Module(test.frame); module != test.module {
			t.Errorf("%s: module %q, want %q", name, module, test.module)
		}
	}
}

func TestShowsNothingOutsideItsRoots(t *testing.T) {
	top := machine(t)
	for link, target := range map[string]string{"out.go": top + "/far/private.go", "env.go": "secret.env", "far": top + "/far", "alias.go": "main.go"} {
		if err := os.Symlink(target, filepath.Join(top, "repo", "shop", link)); err != nil {
			testenv.Lacks(t, "needs symbolic links: %v", err)
		}
	}
	finder := source.NewFinder(source.Options{GoVersion: "go1.3.7"})
	if _, ok := finder.Line(work("main", "example.com/shop/alias.go")); !ok {
		t.Error("a link to source within the checkout was not followed")
	}
	for _, file := range []string{
		top + "/far/private.go", top + "/repo/shop/../../far/private.go", "../../../far/private.go",
		"example.com/shop/../../far/private.go", "example.com/Big@v1.0.0/../../../far/private.go",
		"/app/vendor/../../../far/private.go", "/usr/go/src/sort/../../../far/private.go",
		"example.com/shop/out.go", "example.com/shop/far/private.go", "example.com/shop/env.go", "example.com/shop/secret.env",
	} {
		for _, function := range []string{"main.Work", "sort.Work"} {
			if excerpt, ok := finder.Function(stack.Frame{Function: function, File: file, Line: 4}); ok {
				t.Errorf("%s showed %q", file, excerpt.Lines)
			}
		}
	}
}

func TestStartLinesExposeEditsAndIdentifyTheRelease(t *testing.T) {
	machine(t)
	own := work("main", "example.com/shop/main.go")
	for start, want := range map[int]bool{3: true, 2: false} {
		finder := source.NewFinder(source.Options{})
		finder.Expect(own, start)
		finder.Expect(work("sort", "sort/work.go"), 3)
		finder.Expect(work("io", "io/work.go"), 3)
		finder.Expect(work("os", "os/work.go"), start)
		for _, frame := range []stack.Frame{own, work("sort", "sort/work.go")} {
			if _, ok := finder.Line(frame); ok != want {
				t.Errorf("%s with start line %d: found %t, want %t", frame.File, start, ok, want)
			}
		}
	}
	if excerpt, _ := source.NewFinder(source.Options{}).Function(work("sort", "sort/work.go")); !strings.Contains(excerpt.Caveat, "go1.3.7") {
		t.Errorf("an unconfirmed release has the caveat %q", excerpt.Caveat)
	}
}

func TestSavedSourceOutlivesAnEdit(t *testing.T) {
	top := machine(t)
	frame := work("main", "example.com/shop/main.go")
	before := source.NewFinder(source.Options{})
	if before.Snapshot() != nil {
		t.Error("a snapshot of nothing is not nil")
	}
	want, _ := before.Function(frame)
	write(t, top+"/repo/shop/main.go", program("main", "edited"))

	// Passing through a finder that looks nothing up must lose nothing.
	after := source.NewFinder(source.Options{Saved: source.NewFinder(source.Options{Saved: before.Snapshot()}).Snapshot()})
	function, _ := after.Function(frame)
	around, _ := after.Around(frame, 10)
	if len(want.Lines) != 3 || !reflect.DeepEqual(function.Lines, want.Lines) || !reflect.DeepEqual(around.Lines, want.Lines) {
		t.Errorf("function %q and around %q, want %q", function.Lines, around.Lines, want.Lines)
	}
	if path, ok := after.Path(frame); ok {
		t.Errorf("the edited file %s was taken for the one that ran", path)
	}
	if module, _ := after.Module(frame); module != "example.com/shop" {
		t.Errorf("module %q", module)
	}
	if damaged := source.NewFinder(source.Options{Saved: []byte(`{"files":`)}); len(damaged.Warnings()) != 1 {
		t.Errorf("damaged saved source gave the warnings %q", damaged.Warnings())
	}
}

func TestSavedFromFS(t *testing.T) {
	saved, err := source.SavedFromFS(fstest.MapFS{"slow/slow.go": {Data: []byte(program("slow", "embedded"))}}, "internal/demo")
	if err != nil {
		t.Fatal(err)
	}
	line, _ := source.NewFinder(source.Options{Saved: saved}).Line(work("x.org/y/internal/demo/slow", "x.org/y@v1.0.0/internal/demo/slow/slow.go"))
	if line != "\tembedded()" {
		t.Errorf("got %q", line)
	}
}

type box[T any] struct{}

func (*box[T]) visit(yield func(int) bool) { yield(0) }

func wrap(inner func()) func() {
	return func() { inner() }
}

var initialised = func() []stack.Frame { return callers() }()

func callers() (frames []stack.Frame) {
	pcs := make([]uintptr, 64)
	for iterator, more := runtime.CallersFrames(pcs[:runtime.Callers(0, pcs)]), true; more; {
		var frame runtime.Frame
		frame, more = iterator.Next()
		frames = append(frames, stack.Frame{Function: frame.Function, File: frame.File, Line: frame.Line})
	}
	return frames
}

func TestFindsEveryKindOfFunctionThatTheRuntimeNames(t *testing.T) {
	frames := initialised
	for range new(box[map[string]int]).visit {
		func() {
			defer wrap(func() { frames = append(frames, callers()...) })()
		}()
	}
	finder := source.NewFinder(source.Options{GoVersion: runtime.Version()})
	for _, frame := range frames {
		if _, ok := finder.Line(frame); !ok {
			t.Errorf("%v: %s", frame, finder.Why(frame))
		}
	}
}
