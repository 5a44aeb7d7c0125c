// Package launch builds a program with the agent in it, starts it with every
// source of evidence on, collects from it, and leaves nothing behind but a
// copy of the build in the cache.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A Program is a binary that is ready to start. Close removes what was made for it.
type Program struct {
	Name   string
	Binary string
	Dir    string // of the main package; empty for a binary that came built

	module     stack.Module    // that holds the main package, if it was built here
	unlabelled capture.Missing // the labels that it should have and lacks, if any
	scratch    string
}

// BuildOptions say how a program is built.
type BuildOptions struct {
	Flags    []string // for go build
	NoLabels bool     // leave libraries as they are: see package labels
}

// Options describe one run of a program.
type Options struct {
	Args         []string
	Stdin        io.Reader
	Output       io.Writer // gets all that the program prints
	Ready        *Probe    // nil to measure from its start, or under load from its first listening port
	StartTimeout time.Duration
	LetFinish    bool // a program that is no service and listens on no port runs on after the window
}

// IsBinary reports whether name is a program to run as it is, and not source to build.
func IsBinary(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && !strings.HasSuffix(name, ".go")
}

// Prepare builds a main package (a folder, an import path, path@version, or Go
// files) with the agent and labels added, or takes a built binary as it is.
// Labels need the calling program to have called labels.ServeGoCommand.
func Prepare(ctx context.Context, what []string, options BuildOptions) (*Program, error) {
	scratch, err := makeScratch()
	if err != nil {
		return nil, fmt.Errorf("%w: point TMPDIR at a folder that can be written", err)
	}
	p := &Program{scratch: scratch}
	if IsBinary(what[0]) {
		err = p.adopt(what[0], options)
	} else {
		err = p.build(ctx, what, options)
	}
	if ctx.Err() != nil {
		err = collect.ErrInterrupted
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// makeScratch makes a private folder whose path leaves room for a socket's name.
func makeScratch() (string, error) {
	const longest = 70 // a socket's path has about 100 bytes
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	if len(parent) > longest && filepath.Separator == '/' {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "lagwhy-run-")
}

func (p *Program) adopt(binary string, options BuildOptions) (err error) {
	if len(options.Flags) > 0 {
		return fmt.Errorf("%s is already built, so build flags would do nothing: drop them, or give its package", binary)
	}
	if _, err := collect.DescribeProgram(binary, nil); err != nil {
		return fmt.Errorf("%s is not a Go program (%w): give a main package, or a binary that Go built", binary, err)
	}
	if p.Binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	p.Name = strings.TrimSuffix(filepath.Base(binary), ".exe")
	if _, err := exec.LookPath(p.Binary); err != nil {
		return fmt.Errorf("%s may not be executed: run chmod +x on it", binary)
	}
	if !options.NoLabels {
		p.unlabelled = capture.Missing{What: allLabels, How: "give run the package, in place of the binary"}
	}
	return nil
}

func (p *Program) hasAgent() bool { return p.Dir != "" }

// Close removes the program's temporary files, and the binary if it was built here.
func (p *Program) Close() error { return os.RemoveAll(p.scratch) }
