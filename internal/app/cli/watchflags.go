package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/watch"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/kube"
	"github.com/lagwhy/lagwhy/internal/collect/load"
)

type watchFlags struct {
	watch.Options
	serve   *serveFlags
	access  *accessFlags
	report  *reportFlags
	cluster *kubeFlags
	load    *loadFlags
	pod     *kube.Endpoint // nil for any other target
	plan    *load.Plan     // nil without load

	triggers              []string
	metrics, skipHandler  string
	duration              time.Duration
	maxTraceMB, maxDiskMB int32
}

func addWatchFlags(cmd *cobra.Command) *watchFlags {
	f, flags := &watchFlags{serve: addServeFlags(cmd), access: addAccessFlags(cmd), report: addReportFlags(cmd), cluster: addKubeFlags(cmd)}, cmd.Flags()
	f.addLoad(cmd)
	flags.StringSliceVar(&f.triggers, "trigger", nil, "save a capture when this `'CONDITION'` holds, such as 'latency>300ms'; may be repeated")
	flags.StringVar(&f.Dir, "dir", "lagwhy-captures", "save captures in this `DIR`")
	flags.BoolVar(&f.Trace, "trace", false, "stream a trace for request latency, even if no trigger needs one")
	flags.StringVar(&f.metrics, "metrics", "", "the `URL` of the service's Prometheus endpoint, or off (default: /metrics beside TARGET, if it is there)")
	flags.DurationVar(&f.Interval, "interval", time.Second, "the time between polls")
	flags.DurationVar(&f.SnapshotEvery, "snapshot-every", time.Minute, "the time between looks at heap and goroutine growth by site")
	flags.DurationVar(&f.Before, "before", 10*time.Second, "how much of the time before its trigger a capture holds")
	flags.DurationVar(&f.MaxStall, "max-stall", 30*time.Second, "for how long a capture waits for slow requests to end")
	flags.DurationVar(&f.Cooldown, "cooldown", 30*time.Second, "the quiet that separates one incident from the next")
	flags.StringVar(&f.skipHandler, "skip-handler", "", "leave handlers whose function matches this `REGEX` out of latency, such as streams and long polls")
	flags.IntVar(&f.Keep, "keep", 20, "keep the last `N` captures")
	flags.Int32Var(&f.maxDiskMB, "max-disk-mb", 1024, "keep the captures within `N` megabytes")
	flags.Int32Var(&f.maxTraceMB, "max-trace-mb", 128, "keep each capture's trace, and so the memory that holds it, within `N` megabytes")
	flags.Lookup("format").Usage = "what to print: text, with each capture's report as it is saved, or json, once at the end"
	flags.Lookup("binary").Hidden = true // a live service names its own functions
	return f
}

// options checks the flags, so that no mistake waits for the first incident to show.
func (f *watchFlags) options(cmd *cobra.Command, address string) (options watch.Options, err error) {
	if f.plan, err = f.planLoad(cmd); err != nil {
		return options, err
	}
	options = f.Options
	options.MaxTrace, options.MaxDisk, options.Diagnosis = int64(f.maxTraceMB)<<20, int64(f.maxDiskMB)<<20, f.report.Options
	for _, text := range f.triggers {
		trigger, err := watch.ParseTrigger(text)
		if err != nil {
			return options, err
		}
		options.Triggers = append(options.Triggers, trigger)
	}
	if err := cmp.Or(f.check(cmd), f.cluster.check([]string{address})); err != nil {
		return options, err
	}
	if f.skipHandler != "" {
		if options.SkipHandler, err = regexp.Compile(f.skipHandler); err != nil {
			return options, fmt.Errorf("--skip-handler: %w", err)
		}
	}
	if kube.IsRef(address) {
		if f.pod, err = f.cluster.openOne(cmd, address, f.access.resolve(f.load.http.insecure)); err != nil {
			return options, err
		}
		options.Target, options.Describe = f.pod.Target, f.pod.Describe
	} else if options.Target, err = f.access.target(address, f.load.http.insecure); err != nil {
		return options, err
	}
	options.Metrics, err = f.endpoint(options.Target)
	return options, err
}

func (f *watchFlags) check(cmd *cobra.Command) error {
	for _, limit := range []struct {
		flag         string
		value, least time.Duration
	}{
		{"duration", f.duration, 0}, {"interval", f.Interval, 100 * time.Millisecond}, {"snapshot-every", f.SnapshotEvery, 100 * time.Millisecond},
		{"before", f.Before, time.Second}, {"max-stall", f.MaxStall, time.Second}, {"cooldown", f.Cooldown, time.Second},
	} {
		if limit.value < limit.least {
			return fmt.Errorf("--%s must be %v or more", limit.flag, limit.least)
		}
	}
	if f.Keep < 1 || f.maxDiskMB < 1 || f.maxTraceMB < 1 {
		return errors.New("--keep, --max-disk-mb and --max-trace-mb must be 1 or more")
	}
	if f.report.format != "text" && f.report.format != "json" {
		return fmt.Errorf("watch prints text or json, not %q: for another format, give one of its captures to lagwhy analyze", f.report.format)
	}
	for _, flag := range []string{"dir", "before", "fail-on"} {
		if cmd.Flags().Changed(flag) && len(f.triggers) == 0 {
			return fmt.Errorf("--%s is about captures, and nothing would make one: add a trigger such as --trigger 'latency>300ms'", flag)
		}
	}
	return f.report.check()
}

// endpoint reads --metrics. The target's credentials go only to the target's host.
func (f *watchFlags) endpoint(target *collect.Target) (endpoint watch.Endpoint, err error) {
	if f.metrics == "" || f.metrics == "off" {
		return watch.Endpoint{Off: f.metrics == "off"}, nil
	}
	address := f.metrics
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return endpoint, errors.New("--metrics takes a URL such as http://localhost:8080/metrics, or off")
	}
	if endpoint.Path = u.Path; u.Path == "" {
		endpoint.Path = "/metrics"
	}
	endpoint.Path += "?" + u.RawQuery
	u.Path, u.RawQuery = "", ""
	if own, _ := url.Parse(target.String()); own != nil && own.Scheme == u.Scheme && own.Hostname() == u.Hostname() {
		endpoint.Server, err = f.access.target(u.String(), f.load.http.insecure)
	} else {
		endpoint.Server, err = collect.NewTarget(u.String(), collect.Access{CAFile: f.access.CAFile, Insecure: f.load.http.insecure})
	}
	return endpoint, err
}
