package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/watch"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/report"
)

func newWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch TARGET",
		Short: "Show live charts of a service, and capture the moment when something goes wrong",
		Long: `Follow a running service in the browser and the terminal, and save and diagnose each moment at which a trigger fires.

TARGET is as for diagnose. Figures come from lagwhy's agent, else from the service's
Prometheus endpoint, else from pprof alone. A capture holds the seconds before its
trigger. The watch's own figures and findings are at /metrics on the page's address.

Triggers, which need quotes in a shell:
  ` + strings.Join(watch.TriggerExamples[:5], "  ") + "\n  " + strings.Join(watch.TriggerExamples[5:], "  "),
		Example: `  lagwhy watch localhost:6060
  lagwhy watch localhost:6060 --trigger 'latency>300ms' --trigger 'heap>2GB'
  lagwhy watch localhost:6060 --load http://localhost:8080/search --rate 500 --duration 10m
  lagwhy watch k8s:pod/shop-0 --trigger 'latency>300ms'
  lagwhy watch localhost:6060 --metrics http://localhost:8080/metrics
  lagwhy watch localhost:6061 --trigger 'pause>10ms' --dir /var/lib/lagwhy --listen :7070 --no-open`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("watch needs one TARGET, the address of the service's pprof endpoints: for example, lagwhy watch localhost:6060")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := addWatchFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := f.options(cmd, args[0])
		if f.pod != nil {
			defer f.pod.Close()
		}
		if err != nil {
			return err
		}
		server, err := f.serve.listen()
		if err != nil {
			return err
		}
		defer server.Close()
		out := &watchOutput{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), progress: terminal.NewProgress(cmd.ErrOrStderr()), flags: f.report}
		options.Tell, options.Saved = out.tell, out.saved
		connected := out.progress.While("Connecting to " + options.Target.String())
		watcher, err := watch.New(cmd.Context(), options)
		if connected(); err != nil {
			return err
		}
		out.begin(watcher.State())

		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		if f.duration > 0 {
			defer time.AfterFunc(f.duration, stop).Stop()
		}
		cmd.SetContext(ctx)
		if f.report.format != "text" {
			cmd.SetOut(cmd.ErrOrStderr()) // for the page's URL
		}
		var running sync.WaitGroup
		running.Go(func() { watcher.Run(ctx) })
		var loadErr error
		if f.plan != nil {
			running.Go(func() {
				if loadErr = out.putLoad(ctx, *f.plan); loadErr != nil {
					stop()
				}
			})
		}
		if terminal.Detect(cmd.ErrOrStderr()).Interactive { // a log gets only the news
			running.Go(func() { out.showStatus(ctx, watcher) })
		}
		err = f.serve.serve(cmd, server, watcher.Handler(f.report.renderPage))
		stop()
		running.Wait()
		if err = errors.Join(err, loadErr); err != nil {
			return err
		}
		return out.end(watcher)
	}
	return cmd
}

// renderPage diagnoses a saved capture for the browser.
func (f *reportFlags) renderPage(ctx context.Context, w io.Writer, c *capture.Capture) error {
	result, err := diagnosis.Run(ctx, c, f.Options)
	if err != nil {
		return err
	}
	return renderers["html"](w, f, c, result)
}

// watchOutput keeps reports, news and the status line from running into one another.
type watchOutput struct {
	mu             sync.Mutex
	stdout, stderr io.Writer
	progress       *terminal.Progress
	flags          *reportFlags
}

func (o *watchOutput) tell(news string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.Step("%s  %s", time.Now().Format(time.DateTime), news)
}

func (o *watchOutput) begin(s watch.State) {
	sources := map[string]string{"agent": "its agent", "prometheus": "its Prometheus endpoint", "pprof": "pprof alone"}
	o.progress.Step("Watching %s through %s.", s.Title(), sources[s.Source])
	if len(s.Triggers) == 0 {
		o.progress.Step("To capture the moment when it goes wrong, add a trigger such as --trigger 'latency>300ms'.")
	} else {
		o.progress.Step("Captures go in %s.", s.Dir)
	}
}

func (o *watchOutput) showStatus(ctx context.Context, watcher *watch.Watcher) {
	defer o.progress.Clear()
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			line := watcher.State().Line()
			o.mu.Lock()
			o.progress.Status("%s", line)
			o.mu.Unlock()
		}
	}
}

func (o *watchOutput) saved(incident watch.Incident, r *report.Report) {
	switch saved := incident.Capture != ""; {
	case r == nil && saved:
		o.tell(fmt.Sprintf("Saved %s, which cannot be diagnosed: %s", incident.Capture, incident.Error))
	case r == nil:
		o.tell("It cannot be diagnosed either: " + incident.Error)
	case o.flags.format == "text":
		o.print(o.stdout, incident, r)
	case saved:
		o.tell("Saved " + r.Capture)
	default:
		o.print(o.stderr, incident, r) // this is all that there will be of it
	}
}

func (o *watchOutput) print(w io.Writer, incident watch.Incident, r *report.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.Clear()
	screen := terminal.Detect(w)
	fmt.Fprintf(w, "\n%s\n", screen.Paint(terminal.Bold, incident.Time.Format(time.DateTime)+"  "+incident.Fired()))
	if incident.Slowest != "" {
		for _, line := range terminal.Wrap(incident.Slowest, screen.Width) {
			fmt.Fprintln(w, screen.Paint(terminal.Plain, line))
		}
	}
	fmt.Fprintln(w)
	_ = render.Text(w, screen, r, o.flags.verbose) // the watch goes on
	fmt.Fprintln(w)
}

// end sums the watch up, and applies --fail-on.
func (o *watchOutput) end(watcher *watch.Watcher) error {
	o.progress.Clear()
	s := watcher.State()
	var err error
	if o.flags.format == "json" {
		encoder := json.NewEncoder(o.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(s)
	} else {
		lines := []string{fmt.Sprintf("Watched %s for %s: %s, %s, %s.", s.Title(), units.Duration(s.End.Sub(s.Start)),
			units.Plural(s.Captures, "capture"), units.Plural(s.Outages, "outage"), units.Plural(s.Restarts, "restart"))}
		for _, t := range s.Triggers {
			if t.Skipped.Count > 0 {
				lines = append(lines, fmt.Sprintf("Not captured, for following an incident: %s %s, up to %s.", t.Trigger, units.Plural(t.Skipped.Count, "time"), t.Figure.Format(t.Skipped.Peak)))
			}
		}
		for _, site := range s.Growth {
			if site.Steady {
				lines = append(lines, site.Warning())
			}
		}
		for _, line := range lines {
			_, err = fmt.Fprintln(o.stdout, terminal.Clean(line))
		}
	}
	if err = errors.Join(err, watcher.Lost()); err != nil {
		return err
	}
	return o.flags.decide(watcher.Tally())
}
