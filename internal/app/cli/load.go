package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/base/version"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/report"
)

// rampStep is the window of each step of a ramp, unless --duration gives one.
const rampStep = 3 * time.Second

type loadCommand struct {
	*loadFlags
	slo, maxRate, output, format string
	job                          *jobFlags
}

func newLoad() *cobra.Command {
	var c loadCommand
	cmd := &cobra.Command{
		Use:   "load URL",
		Short: "Put HTTP, gRPC or DNS load on a service, and measure what its users would see",
		Long: `Put HTTP, gRPC or DNS load on a service, and measure what its users would see.

With --rate, requests keep their schedule whatever the replies do, and latency runs
from when each was due, so a stall shows in full. With --concurrency, each client
waits for its reply: that finds the top throughput, and hides queueing.`,
		Example: `  lagwhy load http://localhost:8080/search --rate 500
  lagwhy load http://localhost:8080/ -c 32 -n 100000
  lagwhy load https://localhost:8443/orders --body order.json -H 'Content-Type: application/json'
  lagwhy load --targets targets.txt --rate 1000/s -o before.lagwhy
  lagwhy load http://localhost:8080/search --slo 'p99<50ms'
  lagwhy load 'http://localhost:8080/users/{{id}}' --var id=random:1..100000
  lagwhy load grpc://localhost:50051/shop.Orders/Get --body '{"id": 7}' --rate 500
  lagwhy load http://shop:8080/search --rate 20000 --kubernetes 4 | kubectl create -f -
  lagwhy load dns://127.0.0.1:5353 --queries queries.txt --rate 20000`,
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	c.loadFlags, c.job = addLoadFlags(cmd), addJobFlags(cmd)
	flags := cmd.Flags()
	_ = flags.MarkHidden("load") // the URL is the argument here
	flags.StringVar(&c.slo, "slo", "", "ramp up from --rate to find the highest rate that meets this `GOAL`, such as 'p99<50ms,errors<0.1%'")
	flags.StringVar(&c.maxRate, "max-rate", "", "never let the ramp pass `N` requests a second")
	flags.StringVarP(&c.output, "output", "o", "", "save a capture to this `FILE`, for analyze and compare")
	flags.StringVar(&c.format, "format", "text", "what to print: text, json or markdown")
	return cmd
}

func (c *loadCommand) run(args []string) error {
	switch {
	case len(args) > 1 || len(args) == 1 && c.url != "":
		return errors.New("load takes one URL: list several in a file for --targets, and put quotes round a value that has spaces, such as -H 'Name: value'")
	case len(args) == 1:
		c.url = args[0]
	}
	if c.url == "" && c.http.targets == "" && c.command == "" {
		return errors.New("load needs a URL, such as: lagwhy load http://localhost:8080/ --rate 500")
	}
	if c.job.wanted(c.cmd) {
		return c.job.run(c.loadFlags)
	}
	if c.format != "text" && c.format != "json" && c.format != "markdown" {
		return fmt.Errorf("load prints text, json or markdown, not %q: for a page, save with -o and give the file to analyze --format html", c.format)
	}
	plan, err := c.plan()
	if err != nil {
		return err
	}
	if c.output != "" {
		if err := checkCapturePath(c.output); err != nil {
			return err
		}
	}
	mustFinish(c.cmd)
	progress := terminal.NewProgress(c.cmd.ErrOrStderr())
	result, err := c.generate(*plan, progress)
	progress.Clear()
	if err != nil {
		return err
	}
	if err := checkMeasured(result); err != nil {
		return err
	}
	var saveErr error // the figures are printed all the same
	if c.output != "" {
		if saveErr = saveLoad(result, c.output); saveErr != nil {
			c.output = ""
		}
	}
	if err := errors.Join(c.print(c.cmd.OutOrStdout(), result), saveErr); err != nil {
		return err
	}
	if c.output != "" {
		progress.Step("Saved %s", c.output)
	}
	return checkRamp(result.Search)
}

// checkMeasured refuses a result that is empty, so that it replaces no capture.
func checkMeasured(result *loadresult.Result) error {
	switch {
	case result.Requests > 0 || result.Mode == loadresult.ModeCommand && result.Duration > 0:
		return nil
	case result.Abandoned > 0:
		return fmt.Errorf("interrupted with %s unanswered and none ended, so nothing was saved: to count them as errors, lower --timeout", units.Plural(result.Abandoned, "request"))
	case result.Interrupted:
		return errors.New("interrupted before anything was measured, so nothing was saved: let the load run past its warm-up")
	}
	return errors.New("no request was due in the window, so nothing was saved: raise --rate or --duration")
}

// checkRamp is the gate of --slo. A ramp that could not judge has not done its job.
func checkRamp(ramp *loadresult.Search) error {
	switch {
	case ramp == nil || ramp.Rate > 0:
		return nil
	case ramp.Limit == loadresult.EndInterrupted:
		return fmt.Errorf("the ramp was interrupted before any rate met %s: let it finish", ramp.SLO)
	case !slices.ContainsFunc(ramp.Steps, func(s loadresult.Step) bool { return !s.Limited }):
		return fmt.Errorf("cannot judge %s, because the load generator could not keep up at any rate: see the report's warnings", ramp.SLO)
	}
	last := ramp.Steps[len(ramp.Steps)-1]
	return failOnError{fmt.Sprintf("no rate met %s: even %s req/s gave %s", ramp.SLO, units.Number(last.Rate), last.Missed)}
}

func (c *loadCommand) generate(plan load.Plan, progress *terminal.Progress) (*loadresult.Result, error) {
	if c.slo == "" {
		if c.maxRate != "" {
			return nil, errors.New("--max-rate bounds a ramp: add --slo, or use --rate")
		}
		return load.Run(c.cmd.Context(), plan, load.Hooks{Progress: func(s load.Snapshot) { progress.Status("%s", s) }})
	}
	slo, err := load.ParseSLO(c.slo)
	if err != nil {
		return nil, err
	}
	maxRate, err := parseRate("--max-rate", cmp.Or(c.maxRate, fmt.Sprint(load.MaxRate)))
	if err != nil {
		return nil, err
	}
	if err := c.refuse("cannot be used with --slo, which chooses its own rates: leave it out", []string{"concurrency", "requests", "load-command"}); err != nil {
		return nil, err
	}
	if !c.cmd.Flags().Changed("duration") {
		plan.Duration = rampStep
	}
	return load.FindRate(c.cmd.Context(), plan, slo, maxRate,
		func(s load.Snapshot) { progress.Status("%s", s) },
		func(step loadresult.Step) {
			progress.Step("%s req/s: %s", units.Number(step.Rate), cmp.Or(step.Missed, "met"))
		})
}

func saveLoad(result *loadresult.Result, path string) error {
	saved := capture.New(capture.Manifest{
		Format: capture.Format, Tool: version.String(), Command: "load", Target: result.Target, Start: result.Start, End: result.End(),
	})
	defer saved.Close()
	saved.Add(capture.Part{Name: "load.json", Kind: capture.Load, Taken: result.End()}, result.Encode())
	return saved.Save(path)
}

func (c *loadCommand) print(w io.Writer, result *loadresult.Result) error {
	section := report.NewLoad(result)
	switch c.format {
	case "text":
		return render.LoadText(w, terminal.Detect(w), section)
	case "markdown":
		return render.LoadMarkdown(w, section)
	}
	whole := report.Report{
		Schema: report.Schema, Load: section, Capture: c.output, Warnings: append([]string{}, result.Warnings...),
		Inputs: []report.Input{}, RuledOut: []report.RuledOut{}, NotMeasured: []report.NotMeasured{}, Findings: []report.Finding{},
	}
	return render.JSON(w, &whole)
}
