// Package labels builds a program so that its trace says which query, host,
// command and route each goroutine is working on.
//
// The go command runs the compiler through lagwhy (-toolexec), which hands it
// edited copies of a few libraries' files. Unlike an overlay, that reaches
// into the module cache, where most libraries and some toolchains are.
//
// A package is edited only if its compiler flags hold a mark, which lagwhy takes
// out again. The flags are part of the build cache's key, so edited and plain builds
// are kept apart, while every package that depends on no edited one is shared.
package labels

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// source is all that decides what an edited package holds.
//
//go:embed libraries.go rewrite.go tool.go record/record.go record/sql.go record/lexer.go
var source embed.FS

const (
	toolFlag = "--as-go-tool"   // lagwhy's first argument when the go command runs it
	markFlag = "-lagwhy_labels" // with a hash of source as its value
	// skipped starts a line, from the tool, that names a package which it left as it was.
	skipped = "lagwhy_labels skipped: "
)

// Flags returns build flags that add labels to a build with the given ones, in which
// each flag is joined to its value. The link also needs -checklinkname=0 from Go 1.23.
func Flags(flags []string) ([]string, error) {
	if slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "-toolexec=") }) {
		return nil, errors.New("the build has a -toolexec of its own")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	quote := "'"
	if strings.Contains(self, quote) {
		quote = `"`
	}
	mark, err := mark()
	if err != nil {
		return nil, err
	}
	all := []string{"-toolexec=" + quote + self + quote + " " + toolFlag, "-gcflags=" + recorderPackage + "=" + mark}
	for _, l := range libraries {
		for _, path := range l.paths {
			all = append(all, "-gcflags="+path+"="+mark)
		}
	}
	// Only the last -gcflags that matches a package counts, so the user's carry the mark too.
	for _, flag := range flags {
		if strings.HasPrefix(flag, "-gcflags=") {
			flag += " " + mark
		}
		all = append(all, flag)
	}
	return all, nil
}

func mark() (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		code, err := source.ReadFile(name)
		hash.Write(code)
		return err
	})
	return fmt.Sprintf("%s=%x", markFlag, hash.Sum(nil)[:12]), err
}

// Skipped returns the packages that got no labels, from what a build that succeeded printed.
// The go command prints the same again when it takes a package from its cache.
func Skipped(messages []byte) []string {
	var paths []string
	for line := range strings.Lines(string(messages)) {
		if path, ok := strings.CutPrefix(line, skipped); ok {
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
