package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/app/comparison"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/fleet"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/render/web"
	"github.com/lagwhy/lagwhy/internal/report"
)

func newView() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "view FILE...",
		Short: "Explore evidence in a browser",
		Long: `Explore evidence in a browser: findings, requests, profiles, the timeline,
goroutines, and memory and GC. It takes all that lagwhy analyze does.

The page is served on loopback until Ctrl-C, and loads nothing from the network.
For one file to send to someone, use lagwhy analyze --format html.`,
		Example: `  lagwhy view shop-20260304-091500.lagwhy
  lagwhy view trace.out cpu.pprof
  lagwhy view --base before.lagwhy after.lagwhy
  lagwhy view --listen :7070 --no-open trace.out`,
		Args: needsArguments(1),
	}
	opener, flags := new(pageOpener), cmd.Flags()
	serving := addServeFlags(cmd)
	base := flags.String("base", "", "compare with the earlier evidence in `FILE`, or a folder of repeats")
	flags.StringArrayVar(&opener.SourceDirs, "source", nil, "look for source in this `DIR` too")
	flags.StringVar(&opener.Binary, "binary", "", "the program's `FILE`, for disassembly or a profile that has no function names")
	flags.BoolVar(&opener.NoSource, "no-source", false, "keep source text off the page")
	addSlowFlag(cmd, &opener.Options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *base != "" && len(args) > 1 {
			return errors.New("with --base, view takes one FILE: put a side's repeats in a folder, or join its files with lagwhy analyze -o")
		}
		server, err := serving.listen()
		if err != nil {
			return err
		}
		defer server.Close()
		if len(args) == 1 && *base == "" && fleet.IsFolder(args[0]) {
			return viewFleet(cmd, serving, server, opener.Options, args[0])
		}
		defer opener.close()
		var explorer *web.Explorer
		if *base != "" {
			explorer, err = opener.comparison(cmd, *base, args[0], nil)
		} else {
			explorer, err = opener.evidence(cmd, args)
		}
		if err != nil {
			return err
		}
		return serving.serve(cmd, server, explorer.Handler())
	}
	return cmd
}

// A pageOpener reads evidence for a page, and keeps its files open until it is closed.
type pageOpener struct {
	diagnosis.Options
	toFile   bool // the page may be sent to others, so it holds no more than a capture does
	captures []*capture.Capture
}

func (o *pageOpener) close() {
	for _, c := range o.captures {
		c.Close()
	}
}

func (o *pageOpener) run(cmd *cobra.Command, c *capture.Capture, options diagnosis.Options) (*web.Run, error) {
	defer terminal.NewProgress(cmd.ErrOrStderr()).While("Reading the evidence")()
	result, err := diagnosis.Run(cmd.Context(), c, options)
	if errors.Is(err, context.Canceled) {
		return nil, errors.New("interrupted before the evidence was read")
	} else if err != nil {
		return nil, err
	}
	return web.NewRun(cmd.Context(), c, result.Report, result.Evidence, options.Binary), nil
}

func (o *pageOpener) evidence(cmd *cobra.Command, paths []string) (*web.Explorer, error) {
	c, err := openEvidence(cmd, paths)
	if err != nil {
		return nil, err
	}
	o.captures = append(o.captures, c)
	run, err := o.run(cmd, c, o.Options)
	return &web.Explorer{Run: run}, err
}

// comparison judges all the repeats of each side, and shows the last one's evidence.
func (o *pageOpener) comparison(cmd *cobra.Command, before, after string, gate *comparison.Gate) (*web.Explorer, error) {
	var runs [2]*web.Run
	var sides [2]comparison.Side
	for i, path := range []string{before, after} {
		if path == "-" {
			return nil, errCompareStdin
		}
		captures, err := capture.OpenEach(path)
		if err != nil {
			return nil, err
		}
		o.captures = append(o.captures, captures...)
		for n := 0; o.toFile && n < len(captures); n++ {
			if err := captures[n].Redact(); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		last, options := captures[len(captures)-1], o.Options
		if i == 0 {
			options.Binary = "" // it is the after side's
		}
		if runs[i], err = o.run(cmd, last, options); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if len(captures) == 1 {
			sides[i] = comparison.Side{Name: path, Runs: []comparison.Run{comparison.NewRun(last, &diagnosis.Result{Report: runs[i].Report, Evidence: runs[i].Evidence})}}
		} else if sides[i], err = comparison.Read(cmd.Context(), path, captures, options, terminal.NewProgress(cmd.ErrOrStderr())); err != nil {
			return nil, err
		}
	}
	result, err := comparison.Of(sides[0], sides[1], gate)
	return &web.Explorer{Run: runs[1], Before: runs[0], Comparison: result}, err
}

// diagnoser lets a fleet's page diagnose each instance when it is asked for.
func diagnoser(options diagnosis.Options) web.Diagnoser {
	return func(ctx context.Context, c *capture.Capture) (*report.Report, *evidence.Evidence, error) {
		result, err := diagnosis.Run(ctx, c, options)
		if err != nil {
			return nil, nil, err
		}
		return result.Report, result.Evidence, nil
	}
}

// writeHTML is the renderer of --format html.
func writeHTML(w io.Writer, f *reportFlags, c *capture.Capture, result *diagnosis.Result) error {
	explorer := web.Explorer{Run: web.NewRun(context.Background(), c, result.Report, result.Evidence, f.Binary)}
	return explorer.WriteHTML(w)
}
