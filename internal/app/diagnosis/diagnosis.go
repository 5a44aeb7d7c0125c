// Package diagnosis runs the whole pipeline: from a capture, through evidence and checks, to a report.
package diagnosis

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
	"github.com/lagwhy/lagwhy/internal/judge/check"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

// Options adjust a diagnosis.
type Options struct {
	SourceDirs []string
	Disk       *source.Disk  // shared by diagnoses that are made together; may be nil
	Binary     string        // names the addresses of a profile that has no names
	NoSource   bool          // keep source text out of the report
	Ignore     []string      // IDs of findings, or names of checks, that are accepted
	Slow       time.Duration // the latency from which a request is a problem; 0 for the default
	// Compile lets the compiler be run on the user's checkout, to say why a problem's values are on the heap.
	Compile bool
}

// A Result is a report, and what it was made from.
type Result struct {
	Report   *report.Report
	Evidence *evidence.Evidence
	Source   *source.Finder // nil with NoSource

	escapes []byte // what the compiler said, if it was run
}

// Run diagnoses a capture, which it does not change.
func Run(ctx context.Context, c *capture.Capture, options Options) (*Result, error) {
	finder, err := newFinder(c, options)
	if err != nil {
		return nil, err
	}
	ev, err := evidence.Gather(ctx, c, evidence.Options{
		Prepare: func(p *profile.Profile) error { return prepare(p, finder, options.Binary) },
		Source:  finder,
	})
	if err != nil {
		return nil, err
	}
	result := &Result{Evidence: ev, Source: finder}
	verdict := check.Run(ev, policy.Policy{Slow: cmp.Or(options.Slow, policy.DefaultSlow)})
	if options.Compile && ev.Escapes == nil {
		result.compileEscapes(ctx, verdict.Findings)
	}
	result.Report = result.assemble(verdict, options)
	return result, nil
}

func newFinder(c *capture.Capture, options Options) (*source.Finder, error) {
	if options.NoSource {
		return nil, nil
	}
	var saved []byte
	if parts := c.Of(capture.Source); len(parts) > 0 {
		var err error
		if saved, err = io.ReadAll(parts[0].Open()); err != nil {
			return nil, err
		}
	}
	return source.NewFinder(source.Options{Dirs: options.SourceDirs, Disk: options.Disk, GoVersion: c.Process.GoVersion, Main: c.Process.Main, Deps: c.Process.Deps, Saved: saved}), nil
}

func prepare(p *profile.Profile, finder *source.Finder, binary string) error {
	if p.NeedsBinary() {
		if binary == "" {
			return errors.New("it has addresses but no function names: give the program with --binary")
		}
		if err := p.Symbolise(binary); err != nil {
			return err
		}
	}
	for _, f := range p.Frames {
		if f.StartLine > 0 {
			finder.Expect(f.Frame, f.StartLine)
		}
	}
	return nil
}

// Keep adds to c what would be gone after the next edit: the source lines that
// the report shows, and the compiler's escape analysis. With NoSource it takes both out.
func (r *Result) Keep(c *capture.Capture) {
	c.Remove(capture.Source)
	if r.Source == nil {
		c.Remove(capture.Escape) // it quotes the code
		return
	}
	if saved := r.Source.Snapshot(); saved != nil {
		c.Add(capture.Part{Name: "source.json", Kind: capture.Source}, saved)
	}
	if r.escapes != nil {
		c.Add(capture.Part{Name: "escape.txt", Kind: capture.Escape}, r.escapes)
	}
}
