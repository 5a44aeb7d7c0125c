package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// perfettoLarge is the size of trace whose JSON is more than a browser holds.
const perfettoLarge = 25e6

// perfettoFlags choose the part of a trace that export converts.
type perfettoFlags struct {
	from, to time.Duration
}

func (f *perfettoFlags) add(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.from, "from", 0, "for perfetto, start `D` into the trace")
	cmd.Flags().DurationVar(&f.to, "to", 0, "for perfetto, stop `D` into the trace (default its end)")
}

func (f *perfettoFlags) check(format string) error {
	switch {
	case format != "perfetto" && (f.from != 0 || f.to != 0):
		return errors.New("--from and --to choose a part of a trace: use them with --format perfetto")
	case f.from < 0 || f.to != 0 && f.to <= f.from:
		return errors.New("--from must be 0 or more, and before --to, as in: --from 2s --to 2.5s")
	}
	return nil
}

func (c *exportCommand) exportPerfetto(cmd *cobra.Command, paths []string) error {
	evidence, err := capture.Open(paths, cmd.InOrStdin())
	if err != nil {
		return err
	}
	defer evidence.Close()
	traces := evidence.Of(capture.Trace)
	if len(traces) != 1 {
		return fmt.Errorf("perfetto shows one execution trace, and the input has %d: name one trace, or a capture that has one", len(traces))
	}
	trace := traces[0]
	if size := trace.Open().Size(); size > perfettoLarge && c.part.to == 0 {
		return fmt.Errorf("%s is %s, and its JSON would be too large for Perfetto: choose a part with --from and --to, "+
			"or see all of it with lagwhy view", trace.Name, units.Bytes(float64(size)))
	}
	evidence.Parts = traces
	if err := evidence.Redact(); err != nil {
		return err
	}
	trace, c.files.Warnings = evidence.Parts[0], evidence.Warnings
	var unreadable error
	err = c.write(cmd, func(w io.Writer) error {
		out := &watchedWriter{Writer: w, cmd: cmd}
		warnings, err := timeline.WritePerfetto(out, trace.Open(), c.part.from, c.part.to)
		for _, warning := range warnings {
			c.files.Warnings = append(c.files.Warnings, trace.Name+" "+warning)
		}
		if err != nil && out.err == nil {
			unreadable = fmt.Errorf("%s: %w", trace.Name, err)
		}
		return err
	})
	switch {
	case cmd.Context().Err() != nil:
		return errors.New("interrupted")
	case unreadable != nil:
		return unreadable
	}
	return err
}

// A watchedWriter tells a failure to write from one to read, and stops at an interrupt.
type watchedWriter struct {
	io.Writer
	cmd *cobra.Command
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, _ error) {
	if w.err = w.cmd.Context().Err(); w.err == nil {
		n, w.err = w.Writer.Write(p)
	}
	return n, w.err
}
