package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/comparison"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect/bench"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/render/web"
)

type benchCommand struct {
	bench.Options
	report     *reportFlags
	comparison comparisonFlags
	output     string
}

func newBench() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench PACKAGE... [-- go test flags]",
		Short: "Run benchmarks and diagnose them",
		Long: `Run benchmarks with repeats, and diagnose them from a CPU profile and an exact
allocation profile of each, taken apart from the timed runs.

With --against, another git revision takes turns with the working tree, and the
two are compared. Nothing is checked out, and no file changes.`,
		Example: `  lagwhy bench ./parser
  lagwhy bench ./parser -- -bench 'Decode/large' -benchtime 1s -tags sqlite
  lagwhy bench ./parser --against HEAD
  lagwhy bench ./... --against main --fail-on regression --threshold 10% --format markdown`,
		Annotations: map[string]string{passesArguments: "go test"},
	}
	c, flags := &benchCommand{report: addReportFlags(cmd)}, cmd.Flags()
	flags.IntVar(&c.Repeat, "repeat", bench.DefaultRepeat, "time each benchmark `N` times")
	flags.StringVar(&c.Against, "against", "", "compare with this `GITREF`, such as HEAD or main")
	flags.StringVarP(&c.output, "output", "o", "", "save the capture in this `FILE` (default NAME-DATE-TIME.lagwhy)")
	addThresholdFlag(cmd, &c.comparison)
	flags.Lookup("fail-on").Usage = "exit 1 on a `problem`, or with --against on a regression, for CI"
	flags.Lookup("binary").Hidden = true
	cmd.RunE = c.run
	return cmd
}

func (c *benchCommand) run(cmd *cobra.Command, args []string) error {
	c.Packages, c.NoSource, c.Progress = args, c.report.NoSource, terminal.NewProgress(cmd.ErrOrStderr())
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		c.Packages, c.Flags = args[:dash], args[dash:]
	}
	if err := c.check(cmd); err != nil {
		return err
	}
	c.report.beginCollecting(cmd)
	result, err := c.measure(cmd.Context())
	if err != nil {
		return err
	}
	defer result.Current.Close()
	if result.Against == nil {
		return c.report.present(cmd, result.Current, saveAs(c.output))
	}
	defer result.Against.Close()
	return c.compare(cmd, result)
}

func (c *benchCommand) check(cmd *cobra.Command) error {
	switch repeatGiven := cmd.Flags().Changed("repeat"); {
	case len(c.Packages) == 0:
		return errors.New("bench needs a PACKAGE, such as . or ./..., with any flags for go test after --")
	case repeatGiven && c.Repeat < 1:
		return errors.New("--repeat must be 1 or more")
	case !repeatGiven:
		c.Repeat = 0 // so that -count can choose
	}
	var err error
	switch {
	case c.Against != "":
		c.comparison.format, c.comparison.failOn, c.comparison.ignore = c.report.format, c.report.failOn, c.report.Ignore
		err = c.comparison.check(cmd)
	case cmd.Flags().Changed("against"):
		err = errors.New("--against is empty: name a git revision, such as main")
	case c.report.failOn == "regression" || cmd.Flags().Changed("threshold"):
		err = errors.New("a regression needs two revisions: add --against, such as --against main")
	default:
		err = c.report.check()
	}
	if err != nil {
		return err
	}
	if err := checkSavePath(c.output); err != nil || c.Against == "" {
		return err
	}
	if before := besidePath(c.output, "-before"); before != "" {
		return capture.CheckWritable(before)
	}
	return nil
}

func (c *benchCommand) measure(ctx context.Context) (*bench.Result, error) {
	// A second Ctrl-C, or a closed pipe, would otherwise end lagwhy before it has cleaned up.
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(held)
	c.Progress.Step("Building %s", strings.Join(c.Packages, " "))
	return bench.Run(ctx, c.Options)
}

// compare saves both revisions' captures, and prints their comparison even if that fails.
func (c *benchCommand) compare(cmd *cobra.Command, result *bench.Result) error {
	var saveErrs []error
	var runs []*web.Run
	side := func(name string, evidence *capture.Capture, options diagnosis.Options, save saver) (comparison.Side, error) {
		diagnosed, err := diagnoseAs(context.WithoutCancel(cmd.Context()), c.comparison.format, evidence, options)
		if err != nil {
			return comparison.Side{}, err
		}
		if diagnosed.Keep(evidence); save != nil {
			path, err := save(evidence)
			if saveErrs = append(saveErrs, err); err == nil {
				diagnosed.Report.Capture = path
			}
			if err == nil && c.comparison.format != "text" {
				c.Progress.Step("Saved %s", path)
			}
		}
		runs = append(runs, web.NewRun(context.WithoutCancel(cmd.Context()), evidence, diagnosed.Report, diagnosed.Evidence, ""))
		return comparison.Side{Name: name, Runs: []comparison.Run{comparison.NewRun(evidence, diagnosed)}}, nil
	}
	// This one goes first: the other is named after it.
	after, err := side("working tree", result.Current, diagnosis.Options{SourceDirs: c.report.SourceDirs, NoSource: c.NoSource}, saveAs(c.output))
	if err != nil {
		return err
	}
	// The source on disk is not that of the other revision.
	before, err := side(c.Against, result.Against, diagnosis.Options{NoSource: true}, saveIfNamed(besidePath(runs[0].Report.Capture, "-before")))
	if err != nil {
		return err
	}
	compared, err := comparison.Of(before, after, c.comparison.gate())
	if err != nil {
		return err
	}
	err = c.comparison.present(cmd, &web.Explorer{Before: runs[1], Run: runs[0], Comparison: compared})
	return cmp.Or(errors.Join(saveErrs...), err)
}

// besidePath adds a suffix to a file's name. A device, such as /dev/null, has nothing beside it.
func besidePath(path, suffix string) string {
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return ""
	}
	return strings.TrimSuffix(path, filepath.Ext(path)) + suffix + filepath.Ext(path)
}
