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
		if err != nil {
			return err
		}
		server, err := f.serve.listen()
		if err != nil {
			return err
		}
		defer server.Close()
		out := &watchOutput{stdout: cmd.OutOrStdout(), progress: terminal.NewProgress(cmd.ErrOrStderr()), flags: f.report}
		options.Tell, options.Saved = out.tell, out.saved
		watcher, err := watch.New(cmd.Context(), options)
		if err != nil {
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
		running.Go(func() { out.showStatus(ctx, watcher) })
		err = f.serve.serve(cmd, server, watcher.Handler(f.report.renderPage))
		stop()
		running.Wait()
		if err != nil {
			return err
		}
		return out.end(watcher.State())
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
	mu       sync.Mutex
	stdout   io.Writer
	progress *terminal.Progress
	flags    *reportFlags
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
	if r == nil {
		o.tell(fmt.Sprintf("Saved %s, which cannot be diagnosed: %s", incident.Capture, incident.Error))
		return
	}
	if o.flags.format != "text" {
		o.tell("Saved " + r.Capture)
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.Clear()
	screen := terminal.Detect(o.stdout)
	fmt.Fprintf(o.stdout, "\n%s\n", screen.Paint(terminal.Bold, incident.Time.Format(time.DateTime)+"  "+incident.Fired()))
	if incident.Slowest != "" {
		for _, line := range terminal.Wrap(incident.Slowest, screen.Width) {
			fmt.Fprintln(o.stdout, screen.Paint(terminal.Plain, line))
		}
	}
	fmt.Fprintln(o.stdout)
	_ = r.WriteText(o.stdout, screen, o.flags.verbose) // the capture is saved, and the watch goes on
	fmt.Fprintln(o.stdout)
}

// end sums the watch up, and applies --fail-on.
func (o *watchOutput) end(s watch.State) error {
	o.progress.Clear()
	var err error
	if o.flags.format == "json" {
		encoder := json.NewEncoder(o.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(s)
	} else {
		lines := []string{fmt.Sprintf("Watched %s for %s: %s, %s, %s.", s.Title(), units.Duration(s.End.Sub(s.Start)),
			units.Plural(s.Captures, "capture"), units.Plural(s.Outages, "outage"), units.Plural(s.Restarts, "restart"))}
		for _, site := range s.Growth {
			if site.Steady {
				lines = append(lines, "Growing steadily: "+site.String())
			}
		}
		for _, line := range lines {
			_, err = fmt.Fprintln(o.stdout, terminal.Clean(line))
		}
	}
	if err == nil && o.flags.failOn != "" && len(s.Problems) > 0 {
		return failOnError{"found a problem; to accept it, add --ignore " + strings.Join(s.Problems, ",")}
	}
	return err
}
