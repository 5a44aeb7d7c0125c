package agent

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "copy the agent's files here")

func TestCopyIsCurrent(t *testing.T) {
	originals, _ := filepath.Glob("../../../agent/*.go")
	var names []string
	for _, path := range originals {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		code, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(path)
		names = append(names, name)
		// run expects a build constraint on the first line.
		at := 0
		if bytes.HasPrefix(code, []byte("//go:build ")) {
			at = bytes.Index(code, []byte("\n\n")) + 2
		}
		want := slices.Concat(code[:at], []byte("// Code generated from agent/"+name+". DO NOT EDIT.\n\n"), code[at:])
		if *update {
			if err := os.WriteFile(name, want, 0o666); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := Source.ReadFile(name); !bytes.Equal(got, want) {
			t.Errorf("%s is not as in the agent: run go generate here, and see that Source lists it", name)
		}
	}
	if embedded, _ := fs.Glob(Source, "*.go"); !*update && !slices.Equal(embedded, names) {
		t.Errorf("Source has %v, and the agent %v", embedded, names)
	}
}
