package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/comparison"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/gate"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/render/web"
)

var errCompareStdin = errors.New("compare does not read standard input: name a file or a pipe, such as <(go test -bench .)")

func newCompare() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare BEFORE AFTER",
		Short: "Say what changed, and whether it is more than noise",
		Long: `Say what changed, and whether it is more than noise.

Each side is a capture, a profile, a trace, a GC log or the output of go test -bench,
or a folder of repeats of one. One run a side shows the figures. Verdicts need
repeats: eight a side are enough.`,
		Example: `  lagwhy compare before.lagwhy after.lagwhy
  lagwhy compare old.txt new.txt
  lagwhy compare before/ after/ --format markdown --fail-on regression --threshold 10%`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("compare takes two sides, BEFORE and AFTER, and got %d: put a side's repeats in a folder", len(args))
			}
			return nil
		},
	}
	var f comparisonFlags
	options := diagnosis.Options{Disk: new(source.Disk)}
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "text", "what to print: text, json, markdown or html")
	flags.StringVar(&f.failOn, "fail-on", "", "exit 1 on a `regression`, and 2 if the runs cannot tell, for CI")
	addThresholdFlag(cmd, &f)
	flags.StringSliceVar(&f.ignore, "ignore", nil, "accept the finding with this `ID`, or a check, metric or benchmark of this name")
	flags.StringArrayVar(&options.SourceDirs, "source", nil, "look for source in this `DIR` too")
	flags.BoolVar(&options.NoSource, "no-source", false, "keep source text out of the result")
	addSlowFlag(cmd, &options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.check(cmd); err != nil {
			return err
		}
		if f.format == "html" {
			opener := pageOpener{Options: options, toFile: true}
			defer opener.close()
			explorer, err := opener.comparison(cmd, args[0], args[1], f.gate())
			if err != nil {
				return err
			}
			return f.present(cmd, explorer)
		}
		var sides [2]comparison.Side
		for i, path := range args {
			if path == "-" {
				return errCompareStdin
			}
			side, err := comparison.Open(cmd.Context(), path, options, terminal.NewProgress(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			sides[i] = side
		}
		result, err := comparison.Of(sides[0], sides[1], f.gate())
		if err != nil {
			return err
		}
		return f.present(cmd, &web.Explorer{Comparison: result})
	}
	return cmd
}

// comparisonFlags are what compare and bench --against share.
type comparisonFlags struct {
	format, failOn string
	thresholdText  string
	threshold      float64
	ignore         []string
}

func addThresholdFlag(cmd *cobra.Command, f *comparisonFlags) {
	cmd.Flags().StringVar(&f.thresholdText, "threshold", "5%", "a metric is a regression when it is worse by more than this `PERCENT`")
}

func (f *comparisonFlags) check(cmd *cobra.Command) error {
	number, marked := strings.CutSuffix(f.thresholdText, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case f.format != "text" && f.format != "json" && f.format != "markdown" && f.format != "html":
		return fmt.Errorf("a comparison prints as text, json, markdown or html, not %q", f.format)
	case f.failOn != "" && f.failOn != "regression":
		return fmt.Errorf("--fail-on takes regression here, not %q: to fail on a problem, use lagwhy analyze", f.failOn)
	case f.failOn == "" && cmd.Flags().Changed("threshold"):
		return errors.New("--threshold belongs to the gate: add --fail-on regression")
	case err != nil || !(percent >= 0 && percent <= 1e6):
		return fmt.Errorf("--threshold takes a percentage, such as 10%%, not %q", f.thresholdText)
	case !marked && percent > 0 && percent < 1:
		return fmt.Errorf("--threshold %s could mean %[1]s%% or %.4g%%: add the %% sign to the one you mean", number, 100*percent)
	}
	f.threshold = percent / 100
	return nil
}

// gate returns nil without --fail-on.
func (f *comparisonFlags) gate() *comparison.Gate {
	if f.failOn == "" {
		return nil
	}
	return &comparison.Gate{Threshold: f.threshold, Ignore: f.ignore}
}

// present prints the comparison, and applies --fail-on. Only html needs the explorer's runs.
func (f *comparisonFlags) present(cmd *cobra.Command, explorer *web.Explorer) (err error) {
	result := explorer.Comparison
	switch out := cmd.OutOrStdout(); f.format {
	case "json":
		err = render.JSON(out, result)
	case "html":
		err = explorer.WriteHTML(out)
	case "markdown":
		err = render.ComparisonMarkdown(out, result)
	default:
		err = render.ComparisonText(out, terminal.Detect(out), result)
	}
	switch decision := result.Gate; {
	case err != nil || decision == nil:
		return err
	case decision.Outcome == compare.Failed && f.format == "text":
		return failOnError{"found a regression; to accept it, add --ignore with its name, or raise --threshold"}
	case decision.Outcome == compare.Failed:
		return failOnError{"found a regression:\n  " + strings.Join(decision.Regressions, "\n  ")}
	case decision.Outcome == compare.Undecided:
		return gate.UnjudgedError{Reasons: []string{decision.Doubt}}
	}
	return nil
}
