package launch_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
)

// enter makes a folder of files, written as a txtar archive, the working directory.
// It returns a function that checks that they are still as they were.
func enter(t *testing.T, files string) (unchanged func()) {
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(files)), dir); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	read := func() map[string]string {
		found := map[string]string{}
		_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
			data, _ := os.ReadFile(path)
			found[path] = string(data)
			return nil
		})
		return found
	}
	before := read()
	return func() {
		if diff := cmp.Diff(before, read()); diff != "" {
			t.Errorf("the user's files changed:\n%s", diff)
		}
	}
}

func TestWhatCannotBeRun(t *testing.T) {
	enter(t, `
-- go.mod --
module shop
go 1.22
-- broken/main.go --
package main
func main() { missing() }
-- lib/lib.go --
package lib
-- start.sh --
#!/bin/sh
`)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for args, want := range map[string]string{
		"./broken":        "main.go:2:15: undefined: missing",
		"./lib":           "package lib, not a program",
		"./...":           "exactly one package",
		"./absent":        "neither a binary nor a package",
		"absent.go":       "absent.go",
		"start.sh":        "not a Go program",
		"start.sh -race":  "already built",
		"./broken -o=app": "-o has no place",
	} {
		words := strings.Fields(args)
		_, err := launch.Prepare(t.Context(), words[:1], launch.BuildOptions{Flags: words[1:]})
		collecttest.WantText(t, err, want)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
