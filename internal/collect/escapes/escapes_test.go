package escapes_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/escapes"
	"github.com/lagwhy/lagwhy/internal/format/escape"
)

const leaks = "\n\nfunc New() *int {\n\tx := 1\n\treturn &x\n}\n"

var files = map[string]string{
	"go.mod":          "module a.example/app\n\ngo 1.22\n\nrequire b.example/lib v1.0.0\n\nreplace b.example/lib => ./lib\n",
	"main.go":         "package main; import (_ \"b.example/lib\"; _ \"a.example/app/db\")" + leaks + "func main() {}\n",
	"db/db.go":        "package db" + leaks,
	"db/db_test.go":   "package db_test" + leaks,
	"broken/bad.go":   "package broken\n\nvar x int = y\n",
	"remote/needs.go": "package remote\n\nimport _ \"c.example/absent\"\n",
	"lib/go.mod":      "module b.example/lib\n\ngo 1.22\n",
	"lib/lib.go":      "package lib" + leaks,
}

func writeModule(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func explains(t *testing.T, output []byte, function, file string) bool {
	t.Helper()
	report, err := escape.Read(bytes.NewReader(output))
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.Join(report.Why(stack.Frame{Function: function, File: file, Line: 4}), "") == "the address of x is returned"
}

func TestOnlyTheNamedPackagesAreExplained(t *testing.T) {
	dir := writeModule(t)
	for range 2 { // the second time, from the build cache
		output, err := escapes.Compile(t.Context(), dir, []string{"main", "b.example/lib", "a.example/app/broken", "not.example/here"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if !explains(t, output, "main.New", "/elsewhere/main.go") || !explains(t, output, "b.example/lib.New", "b.example/lib@v1.0.0/lib.go") ||
			explains(t, output, "a.example/app/db.New", "/elsewhere/db/db.go") {
			t.Errorf("output:\n%s", output)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 6 {
		t.Errorf("the module's directory now holds %v", entries)
	}
}

func TestDirectoryWithItsTests(t *testing.T) {
	dir := writeModule(t)
	output, err := escapes.CompileTests(t.Context(), dir, []string{filepath.Join(dir, "db")}, []string{"-gcflags", "-l"})
	if err != nil {
		t.Fatal(err)
	}
	if !explains(t, output, "a.example/app/db_test.New", "/x/db/db_test.go") || !explains(t, output, "a.example/app/db.New", "/x/db/db.go") {
		t.Errorf("output:\n%s", output)
	}
}

func TestNamesAreNeverFlagsOrPatterns(t *testing.T) {
	names := []string{"-x", "--help", "./...", "a.example/...", "all", "std", "", "a b", "../up", "a.example/app@latest"}
	if _, err := escapes.Compile(t.Context(), writeModule(t), names, nil); err == nil || !strings.Contains(err.Error(), "no package") {
		t.Errorf("got %v", err)
	}
}

func TestFailuresNameTheirCauseAndChangeNothing(t *testing.T) {
	dir := writeModule(t)
	t.Setenv("GOFLAGS", "-mod=mod")
	for name, want := range map[string]string{"a.example/app/broken": "undefined: y", "a.example/app/remote": "c.example/absent"} {
		if _, err := escapes.Compile(t.Context(), dir, []string{name}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "go.mod")); string(text) != files["go.mod"] {
		t.Errorf("go.mod changed:\n%s", text)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := escapes.Compile(ctx, dir, []string{"main"}, nil); err == nil {
		t.Error("a cancelled compile succeeded")
	}
}
