// Package escapes asks the compiler why values are on the heap.
package escapes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/module"

	"github.com/lagwhy/lagwhy/internal/collect/gocommand"
	"github.com/lagwhy/lagwhy/internal/format/escape"
)

const (
	// timeLimit allows for a cold build cache in a large module.
	timeLimit = time.Minute
	// maxPackages bounds the work. Callers put the costliest first.
	maxPackages = 12
)

// Compile returns the compiler's -m=2 output for packages of the module in dir,
// or of its dependencies. A package is an import path, an absolute directory,
// or "main" for the one in dir. The names may come from evidence: those that
// are not plain names, or that the module lacks, are left out.
//
// Nothing is linked, downloaded or written outside the build cache. It gives
// up after a minute, or when ctx ends.
func Compile(ctx context.Context, dir string, packages, buildFlags []string) ([]byte, error) {
	return compile(ctx, dir, packages, buildFlags)
}

// CompileTests is Compile for the packages together with their test files.
func CompileTests(ctx context.Context, dir string, packages, buildFlags []string) ([]byte, error) {
	return compile(ctx, dir, packages, append(slices.Clone(buildFlags), "-test"))
}

func compile(ctx context.Context, dir string, packages, buildFlags []string) ([]byte, error) {
	packages = plainNames(packages)
	if len(packages) == 0 {
		return nil, errors.New("no package to compile for escape analysis")
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	// Private modules bypass the proxy unless GONOPROXY says otherwise.
	offline := gocommand.Go{Dir: dir, Env: []string{"GOPROXY=off", "GONOPROXY=none"}}
	defaults, _, err := offline.Run(ctx, "env", "GOFLAGS")
	if err != nil {
		return nil, fmt.Errorf("escape analysis: %w", err)
	}
	// Listing with -export compiles, and with -e it goes on past a package that fails.
	args := slices.Concat([]string{"list"}, buildFlags, overrides(append(strings.Fields(string(defaults)), buildFlags...)),
		[]string{"-e", "-export", "-buildvcs=false", "-f", "{{with .Error}}{{.Err}}{{end}}{{range .DepsErrors}}{{.Err}}{{end}}", "--"}, packages)
	failures, output, err := offline.Run(ctx, args...)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, errors.New("compiling for escape analysis took too long: build the program once to fill the build cache")
	case escape.Recognise(output):
		return essentials(output), nil
	case err != nil:
		return nil, fmt.Errorf("escape analysis: %w", err)
	case len(bytes.TrimSpace(failures)) > 0:
		return nil, fmt.Errorf("escape analysis: %s", firstLines(failures))
	}
	return nil, errors.New("escape analysis: the compiler had nothing to say about " + strings.Join(packages, ", "))
}

// plainNames keeps the names that the go command takes as one package each, and never as a flag, pattern or file.
func plainNames(packages []string) []string {
	var names []string
	for _, name := range packages {
		switch {
		case name == "main":
			name = "."
		case strings.Contains(name, "...") || slices.Contains([]string{"all", "std", "cmd", "tool", "work"}, name):
			continue
		case filepath.IsAbs(name):
			name += string(filepath.Separator) + "." // a directory, even if its name ends in .go
		case module.CheckImportPath(name) != nil:
			continue
		}
		if !slices.Contains(names, name) && len(names) < maxPackages {
			names = append(names, name)
		}
	}
	return names
}

// overrides returns the flags to put after the user's: theirs for the compiler,
// which change what escapes, with -m=2 added; and no edits to go.mod.
func overrides(flags []string) []string {
	compiler, readOnly := "", false
	for i, flag := range flags {
		name, value, joined := strings.Cut(flag, "=")
		if !joined && i+1 < len(flags) {
			value = flags[i+1]
		}
		switch name {
		case "-gcflags", "--gcflags":
			if value = strings.TrimPrefix(value, "all="); strings.HasPrefix(value, "-") {
				compiler = value + " "
			}
		case "-mod", "--mod":
			readOnly = value == "mod"
		}
	}
	added := []string{"-gcflags=" + compiler + "-m=2"}
	if readOnly {
		added = append(added, "-mod=readonly")
	}
	return added
}

var inlineVerdict = regexp.MustCompile(`^\S.*?\.go:\d+:\d+: can(?:not)? inline (\S+?):?\s`)

// essentials drops the verdicts on inlining, which are half of the output and
// quote whole functions. The one on main stays: it marks its package.
func essentials(output []byte) []byte {
	var kept []byte
	for line := range bytes.Lines(output) {
		if match := inlineVerdict.FindSubmatch(line); match == nil {
			kept = append(kept, line...)
		} else if string(match[1]) == "main" {
			kept = append(append(kept, bytes.TrimSpace(match[0])...), '\n')
		}
	}
	return kept
}

func firstLines(text []byte) []byte {
	lines := bytes.SplitN(bytes.TrimSpace(text), []byte("\n"), 4)
	return bytes.Join(lines[:min(len(lines), 3)], []byte(" "))
}
