package demo

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/dnsload"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

const warmup = time.Second

// Collect starts the case, measures it under its load as diagnose would, and
// stops it. As with collect.Window, a capture may come beside an error.
func (c Case) Collect(ctx context.Context, fixed bool, progress *terminal.Progress) (*capture.Capture, error) {
	text, err := Source()
	if err != nil {
		return nil, err
	}
	child, err := c.Start(ctx, fixed)
	if err != nil {
		return nil, err
	}
	defer child.Stop()
	if fixed {
		progress.Step("Started the fixed form of %s on %s", c.Name, child.Profiles)
	} else {
		progress.Step("Started %s, %s, on %s", c.Name, c.Summary, child.Profiles)
	}

	target, err := collect.NewTarget(child.Profiles, collect.Access{})
	if err != nil {
		return nil, err
	}
	plan, err := c.plan(child.Load)
	if err != nil {
		return nil, err
	}
	evidence, err := collect.Window(ctx, collect.Options{
		Subject: collect.Subject{Target: target, PID: child.PID, Name: c.Name, Exited: child.Exited},
		Command: "demo", Duration: c.Duration, Load: &plan, MaxTrace: collect.DefaultMaxTrace, Progress: progress,
	})
	if evidence != nil {
		evidence.Name = c.Name
		describe(&evidence.Process)
		evidence.Add(capture.Part{Name: "source.json", Kind: capture.Source}, text)
	}
	return evidence, err
}

func (c Case) plan(url string) (plan load.Plan, err error) {
	if strings.HasPrefix(url, "dns://") {
		plan.DNS = new(dnsload.Options)
		*plan.DNS, err = dnsload.ParseURL(url)
	} else {
		plan, err = load.Get(url)
	}
	plan.Rate, plan.Concurrency, plan.Warmup, plan.Duration = c.Rate, c.Concurrency, warmup, c.Duration
	plan.Timeout = cmp.Or(c.Timeout, plan.Timeout)
	return plan, err
}

// describe adds what only Linux tells of a process. The child is this same binary, in this same environment.
func describe(process *capture.Process) {
	self, err := os.Executable()
	if err != nil || process.Main.Path != "" {
		return
	}
	if known, err := collect.DescribeProgram(self, os.Environ()); err == nil {
		process.GoVersion, process.Main, process.Deps = known.GoVersion, known.Main, known.Deps
	}
}
