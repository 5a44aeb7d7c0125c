package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/gate"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/render"
)

// reportFlags are what every command that prints a diagnosis shares.
type reportFlags struct {
	diagnosis.Options
	format  string
	failOn  string
	verbose bool

	collected bool // the evidence exists nowhere else
}

// A renderer writes a diagnosis of a capture in one format.
type renderer func(w io.Writer, f *reportFlags, c *capture.Capture, result *diagnosis.Result) error

var renderers = map[string]renderer{
	"html": writeHTML,
	"text": func(w io.Writer, f *reportFlags, _ *capture.Capture, result *diagnosis.Result) error {
		return render.Text(w, terminal.Detect(w), result.Report, f.verbose)
	},
	"json": func(w io.Writer, _ *reportFlags, _ *capture.Capture, result *diagnosis.Result) error {
		return render.JSON(w, result.Report)
	},
	"markdown": func(w io.Writer, _ *reportFlags, _ *capture.Capture, result *diagnosis.Result) error {
		return render.Markdown(w, result.Report)
	},
}

func formats() []string { return slices.Sorted(maps.Keys(renderers)) }

func addReportFlags(cmd *cobra.Command) *reportFlags {
	f, flags := new(reportFlags), cmd.Flags()
	flags.StringVar(&f.format, "format", "text", "what to print: "+strings.Join(formats(), ", "))
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print every note in full, with stacks, and every reason for ruling a cause out")
	flags.StringArrayVar(&f.SourceDirs, "source", nil, "look for source in this `DIR` too")
	flags.StringVar(&f.Binary, "binary", "", "the program's `FILE`, for a profile that has no function names")
	flags.BoolVar(&f.NoSource, "no-source", false, "keep source text out of the capture and the report")
	addSlowFlag(cmd, &f.Options)
	flags.StringVar(&f.failOn, "fail-on", "", "exit 1 on a `problem`, and 2 if the evidence cannot tell, for CI")
	flags.StringSliceVar(&f.Ignore, "ignore", nil, "accept the finding with this `ID`, or all of one check")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions([]string{"problem"}, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func addSlowFlag(cmd *cobra.Command, options *diagnosis.Options) {
	options.Slow = policy.DefaultSlow
	cmd.Flags().Var((*latencyValue)(&options.Slow), "slow", "a request that takes longer than this is a problem, whatever the reason")
}

// A latencyValue is a flag's duration that must be above zero.
type latencyValue time.Duration

func (v *latencyValue) String() string { return time.Duration(*v).String() }
func (v *latencyValue) Type() string   { return "latency" }

func (v *latencyValue) Set(text string) error {
	d, err := time.ParseDuration(text)
	if *v = latencyValue(d); err != nil || d <= 0 {
		return errors.New("give a latency, such as 250ms")
	}
	return nil
}

// check finds mistakes in the flags before any time is spent collecting.
func (f *reportFlags) check() error {
	if renderers[f.format] == nil {
		return fmt.Errorf("there is no format %q: use %s", f.format, strings.Join(formats(), ", "))
	}
	if f.failOn != "" && f.failOn != "problem" {
		return fmt.Errorf("--fail-on takes problem here, not %q: to fail on a regression, use lagwhy compare", f.failOn)
	}
	if _, err := os.Stat(f.Binary); f.Binary != "" && err != nil {
		return fmt.Errorf("--binary: %w: name the program's executable", err)
	}
	if isFolder(f.Binary) {
		return fmt.Errorf("--binary: %s is a folder: name the program's executable", f.Binary)
	}
	return checkSourceDirs(f.SourceDirs)
}

// openEvidence opens files, which for a large archive or a slow pipe takes a while.
func openEvidence(cmd *cobra.Command, paths []string) (*capture.Capture, error) {
	if !slices.Contains(paths, "-") || !term.IsTerminal(int(os.Stdin.Fd())) { // a status would overwrite what is being pasted
		defer terminal.NewProgress(cmd.ErrOrStderr()).While("Opening the files")()
	}
	return capture.Open(paths, cmd.InOrStdin())
}

// beginCollecting says that what follows makes evidence, which an interrupt must not lose.
func (f *reportFlags) beginCollecting(cmd *cobra.Command) {
	mustFinish(cmd)
	f.collected = true
}

// present diagnoses c, saves it if save is set, and prints the report. Evidence that was
// just collected is saved even if it cannot be diagnosed, and reported even if it cannot be saved.
func (f *reportFlags) present(cmd *cobra.Command, c *capture.Capture, save saver) error {
	ctx, options := cmd.Context(), f.Options
	options.Compile = save != nil && ctx.Err() == nil
	if ctx.Err() != nil && f.collected {
		ctx = context.WithoutCancel(ctx) // that Ctrl-C was for the collection
	}
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	done := progress.While("Reading the evidence")
	result, err := diagnoseAs(ctx, f.format, c, options)
	done()
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted before the evidence was read")
	}
	if err != nil && !f.collected {
		return err
	}

	var saveErr error
	if save != nil {
		mustFinish(cmd)
		if err == nil {
			result.Keep(c)
		} else if f.NoSource {
			c.Remove(capture.Source)
			c.Remove(capture.Escape)
		}
		var path string
		done := progress.While("Saving the capture")
		path, saveErr = save(c)
		if done(); saveErr == nil && err == nil {
			result.Report.Capture = path
		}
		if saveErr == nil && (err != nil || f.format != "text" || cmd.OutOrStdout() == io.Discard) {
			progress.Step("Saved %s", path)
		}
	}
	if err == nil {
		err = renderers[f.format](cmd.OutOrStdout(), f, c, result)
	}
	if err = errors.Join(err, saveErr); err != nil {
		return err
	}
	return f.decide(gate.Of(c, result))
}

// diagnoseAs diagnoses c for one format. An HTML file holds the evidence and is made to be sent, so it holds no more than a capture does.
func diagnoseAs(ctx context.Context, format string, c *capture.Capture, options diagnosis.Options) (*diagnosis.Result, error) {
	if format == "html" {
		if err := c.Redact(); err != nil {
			return nil, err
		}
	}
	return diagnosis.Run(ctx, c, options)
}

// decide applies --fail-on.
func (f *reportFlags) decide(tally gate.Tally) error {
	if f.failOn == "" {
		return nil
	}
	err := tally.Decide()
	if errors.As(err, new(gate.ProblemError)) {
		return failOnError{err.Error()}
	}
	return err
}
