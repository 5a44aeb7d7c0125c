package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/redact"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/wholefile"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/profile"
	"github.com/lagwhy/lagwhy/internal/render/profiles"
)

// exportFormats gives the format that an output's name implies.
var exportFormats = map[string]string{".svg": "svg", ".dot": "dot", ".gv": "dot", ".folded": "folded", ".collapsed": "folded", ".txt": "folded", ".json": "perfetto"}

type exportCommand struct {
	*profileFlags
	output string
	nodes  uint
	part   perfettoFlags
}

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FILE...",
		Short: "Convert evidence for another tool",
		Long: `Convert profiles, a capture or a trace for another tool. Several profiles are added up.

  pprof     for go tool pprof; a CPU profile also suits go build -pgo
  folded    one line for each stack, for speedscope and other flame graph tools
  svg       a flame graph; with --base, coloured by what grew and what shrank
  dot       a call graph, for Graphviz
  perfetto  a trace as JSON, for Perfetto and chrome://tracing

Without --format, the name given to -o decides. As in a capture, labels and names
lose their credentials and queries, and a trace its log messages.`,
		Example: `  lagwhy export shop.lagwhy -o default.pgo
  lagwhy export cpu.pprof -o flame.svg
  lagwhy export --base before.pprof after.pprof -o change.svg
  lagwhy export trace.out --from 2s --to 2.5s -o trace.json
  lagwhy export --profile sched trace.out -o sched.pprof
  lagwhy export --profile holders shop.lagwhy -o holders.pprof
  lagwhy export --format folded --sample alloc_space heap.pprof
  lagwhy export --format dot cpu.pprof | dot -Tpng -o calls.png`,
		Args: needsArguments(1),
	}
	c := exportCommand{profileFlags: addProfileFlags(cmd, "pprof", "folded", "svg", "dot", "perfetto")}
	c.part.add(cmd)
	cmd.Flags().StringVarP(&c.output, "output", "o", "-", "the `FILE` to write, or - for standard output")
	cmd.Flags().UintVar(&c.nodes, "nodes", profileview.DefaultNodes, "show up to `N` functions in a call graph")
	cmd.RunE = c.run(c.export)
	return cmd
}

func (c *exportCommand) export(cmd *cobra.Command, paths []string) error {
	if err := c.checkOutput(cmd); err != nil {
		return err
	}
	if err := cmp.Or(c.part.check(c.format), c.checkReplaceable()); err != nil {
		return err
	}
	if c.format == "perfetto" {
		return c.exportPerfetto(cmd, paths)
	}
	write, err := c.writer(cmd, paths)
	if err != nil {
		return err
	}
	return c.write(cmd, write)
}

func (c *exportCommand) write(cmd *cobra.Command, write func(io.Writer) error) error {
	if c.output == "-" {
		return write(cmd.OutOrStdout())
	}
	mustFinish(cmd)
	if err := wholefile.Write(c.output, write); err != nil {
		if failure, ok := errors.AsType[*os.PathError](err); ok {
			err = failure.Err
		}
		return fmt.Errorf("cannot write %s: %w. Choose another place with -o", c.output, err)
	}
	terminal.NewProgress(cmd.ErrOrStderr()).Step("Wrote %s (%s)", c.output, c.format)
	return nil
}

func (c *exportCommand) checkOutput(cmd *cobra.Command) error {
	if extension := strings.ToLower(filepath.Ext(c.output)); !cmd.Flags().Changed("format") {
		if format, ok := exportFormats[extension]; ok {
			c.format = format
		} else if slices.Contains([]string{".png", ".pdf", ".html", ".csv"}, extension) {
			return fmt.Errorf("export does not write %s files: choose from %s with --format", extension, strings.Join(c.formats, ", "))
		}
	}
	for _, flag := range []string{"profile", "sample", "focus", "ignore", "label", "ignore-label", "no-footprint", "base"} {
		if c.format == "perfetto" && cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s applies to profiles, and perfetto is a timeline: cut it with --from and --to", flag)
		}
	}
	if c.output == "-" && c.format == "pprof" && terminal.Detect(cmd.OutOrStdout()).Interactive {
		return errors.New("a pprof profile is not text: name a file with -o, or choose another --format")
	}
	return nil
}

func (c *exportCommand) checkReplaceable() error {
	if c.output == "-" {
		return nil
	}
	head, err := wholefile.Head(c.output, 64<<10)
	if err != nil {
		return fmt.Errorf("cannot tell what -o would replace: %w. Choose another place", err)
	}
	if len(head) > 0 && !c.isEarlierExport(head) {
		return fmt.Errorf("%s exists, and is not an earlier export in %s format: remove it, or name another file with -o", c.output, c.format)
	}
	return nil
}

// isEarlierExport reports whether a file that starts with head is one that this export may replace.
func (c *exportCommand) isEarlierExport(head []byte) bool {
	switch c.format {
	case "pprof":
		// A profile that Go wrote is evidence, unless its name says that it is there to be refreshed.
		return profile.IsExport(head) || filepath.Ext(c.output) == ".pgo" && profile.IsPprof(bytes.NewReader(head))
	case "perfetto":
		return bytes.HasPrefix(head, []byte(`{"displayTimeUnit":"ns","traceEvents":[`))
	case "svg":
		return profiles.IsFlameSVG(head)
	case "dot":
		return profiles.IsDOT(head)
	}
	return profiles.IsFolded(head)
}

// writer reads the input, and returns what writes it in the chosen format.
func (c *exportCommand) writer(cmd *cobra.Command, paths []string) (func(io.Writer) error, error) {
	if c.format == "svg" && len(c.bases) > 0 {
		flame, err := c.differential(cmd, paths)
		return func(w io.Writer) error { return profiles.FlameSVG(w, c.files.Title(), flame) }, err
	}
	forPGO := filepath.Ext(c.output) == ".pgo"
	if forPGO && !cmd.Flags().Changed("no-footprint") {
		c.query.NoFootprint = true // the compiler would take the collector's code for the program's hot paths
	}
	selection, err := c.selection(cmd, paths)
	if err != nil {
		return nil, err
	}
	c.warnIfEmpty(selection.Totals)
	if forPGO && (c.format != "pprof" || !selection.Profile().SuitsPGO()) {
		return nil, errors.New("go build -pgo needs a CPU profile in pprof format from Go 1.20 or later, with no negative values: take one with lagwhy diagnose")
	}
	return func(w io.Writer) error {
		switch c.format {
		case "folded":
			return profiles.Folded(w, selection.Flame())
		case "svg":
			return profiles.FlameSVG(w, c.files.Title(), selection.Flame())
		case "dot":
			return profiles.DOT(w, c.files.Title(), selection.Graph(int(c.nodes)))
		}
		return selection.Profile().Redacted(new(redact.Aliases), benchmark.NameLabel, benchmark.PackageLabel).Export(w)
	}, nil
}

func (c *exportCommand) differential(cmd *cobra.Command, paths []string) (profileview.Flame, error) {
	p, err := c.files.Sum(cmd.Context(), paths)
	if err != nil {
		return profileview.Flame{}, err
	}
	after, err := profileview.Select(p, c.query)
	if err != nil {
		return profileview.Flame{}, err
	}
	if p, err = c.files.Base(cmd.Context(), c.bases); err != nil {
		return profileview.Flame{}, err
	}
	c.query.Sample = after.Sample
	before, err := profileview.Select(p, c.query)
	if err != nil {
		return profileview.Flame{}, err
	}
	differential, err := profileview.Compare(before, after, 1)
	return differential.Flame, err
}
