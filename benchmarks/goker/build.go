package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
)

// A bug is one of GoKer's files.
type bug struct {
	file, name string
	text       []byte
}

var registration = regexp.MustCompile(`register\("(\w+)"`)

// readBugs returns a part of the bugs that Go ships. Every third by name is held out.
func readBugs(part string) (bugs []bug, err error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	paths, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src/runtime/testdata/testgoroutineleakprofile/goker/*.go"))
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "main.go" })
	for i, path := range paths {
		if heldOut := i%3 == 2; part != "all" && heldOut != (part == "held-out") {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if name := registration.FindSubmatch(text); name != nil {
			// A bug's own leak profile would mark its goroutines, and so give the answer away.
			bugs = append(bugs, bug{filepath.Base(path), string(name[1]), bytes.ReplaceAll(text, []byte(`"goroutineleak"`), []byte(`"threadcreate"`))})
		}
	}
	return bugs, nil
}

// build writes the bugs to a module in dir, with the given import for sync, and returns its program.
func build(dir string, bugs []bug, sync string) (string, error) {
	if err := os.CopyFS(dir, os.DirFS("goker/testdata/harness")); err != nil {
		return "", err
	}
	if err := os.CopyFS(filepath.Join(dir, "tracked"), os.DirFS("goker/testdata/tracked")); err != nil {
		return "", err
	}
	for _, b := range append(bugs, bug{file: "go.mod", text: []byte("module goker\n\ngo 1.26\n")}) {
		if err := os.WriteFile(filepath.Join(dir, b.file), bytes.ReplaceAll(b.text, []byte(`"sync"`), []byte(sync)), 0o666); err != nil {
			return "", err
		}
	}
	cmd := exec.Command("go", "build", "-o", "goker")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOEXPERIMENT=goroutineleakprofile")
	_, err := measure.Run(cmd)
	return filepath.Join(dir, "goker"), err
}
