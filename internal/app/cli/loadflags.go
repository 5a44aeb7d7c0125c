package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/grpcload"
)

// loadFlags are the flags that describe load, the same for every command.
type loadFlags struct {
	cmd                       *cobra.Command
	url, command, rate        string
	concurrency, connections  int
	threads                   int
	requests                  int64
	seed                      uint64
	duration, warmup, timeout time.Duration
	http                      httpFlags
	dns                       dnsFlags
}

// The flags that mean something only for one kind of load.
var (
	paceFlagNames = []string{"rate", "concurrency", "requests", "connections", "timeout", "threads"}
	httpFlagNames = []string{"header", "method", "body", "targets", "proto", "no-keepalive", "follow-redirects", "http1", "http2", "insecure", "cacert", "cert", "key"}
	varyFlagNames = []string{"var", "csv"}
	dnsFlagNames  = []string{"queries", "tcp", "random-subdomains", "edns"}
)

func addLoadFlags(cmd *cobra.Command) *loadFlags {
	f := &loadFlags{cmd: cmd}
	groupFlagsInHelp(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.url, "load", "", "put load on this http://, https://, grpc://, grpcs:// or dns:// `URL`")
	flags.StringVar(&f.command, "load-command", "", "let this shell `COMMAND` make the load, for any other protocol")
	flags.StringVar(&f.rate, "rate", "", "send `N` requests a second, on schedule whatever the replies do; also 1000/s or 30/m (default 100)")
	flags.IntVarP(&f.concurrency, "concurrency", "c", 0, "instead of a rate, run `N` clients that each wait for their reply")
	flags.Int64VarP(&f.requests, "requests", "n", 0, "stop after `N` requests")
	flags.DurationVar(&f.duration, "duration", 10*time.Second, "the measured window")
	flags.DurationVar(&f.warmup, "warmup", time.Second, "unmeasured load before the window")
	flags.DurationVar(&f.timeout, "timeout", load.DefaultTimeout, "give up on a request after this long")
	flags.IntVar(&f.connections, "connections", 0, "use at most `N` connections (default 4096; for DNS, 16 source ports)")
	flags.IntVar(&f.threads, "threads", 0, "send from `N` threads (default by the load, up to half the CPUs)")

	flags.StringArrayVarP(&f.http.headers, "header", "H", nil, "add `'Name: value'` to the load's requests, as metadata for gRPC; may be repeated")
	flags.StringVarP(&f.http.method, "method", "m", "", "the load's HTTP `METHOD` (default GET, or POST with --body)")
	flags.StringVar(&f.http.body, "body", "", "send this `FILE` as each request's body, in JSON for gRPC; or give a JSON object itself")
	flags.StringVar(&f.http.targets, "targets", "", "take requests in turn from this `FILE`, in vegeta's text or JSON format, or beside a gRPC URL one JSON request a line; - for standard input")
	flags.StringArrayVar(&f.http.protos, "proto", nil, "take gRPC's types from this `PATH`: a .proto file, a folder of them, a descriptor set or the server's Go binary; may be repeated")
	flags.BoolVar(&f.http.noKeepAlive, "no-keepalive", false, "open a connection for each request")
	flags.BoolVar(&f.http.followRedirects, "follow-redirects", false, "follow up to 10 redirects; another origin gets none of your headers")
	flags.BoolVar(&f.http.http1, "http1", false, "keep to HTTP/1.1, even where TLS offers HTTP/2")
	flags.BoolVar(&f.http.http2, "http2", false, "insist on HTTP/2, also without TLS")
	flags.BoolVar(&f.http.insecure, "insecure", false, "do not verify the certificate of the server under load")
	flags.StringVar(&f.http.authority, "cacert", "", "verify the server under load with the authorities in this PEM `FILE`")
	flags.StringVar(&f.http.certificate, "cert", "", "present the client certificate in this PEM `FILE`")
	flags.StringVar(&f.http.key, "key", "", "the PEM `FILE` with the key of --cert, if it is apart")

	flags.StringArrayVar(&f.http.variables, "var", nil, "fill {{NAME}} in the URL, headers and body from `NAME=SOURCE`: counter, counter:FIRST, random:LOW..HIGH or uuid; may be repeated")
	flags.StringVar(&f.http.csv, "csv", "", "fill {{COLUMN}} from the rows of this `FILE`, in turn; - for standard input")
	flags.Uint64Var(&f.seed, "seed", 0, "repeat the random values of --var, with the `NUMBER` that their report gave")
	f.seed = rand.Uint64N(1_000_000) // short enough to type

	flags.StringVar(&f.dns.queries, "queries", "", "take DNS queries in turn from this `FILE`, in dnsperf's format; - for standard input")
	flags.BoolVar(&f.dns.tcp, "tcp", false, "send DNS queries over TCP")
	flags.BoolVar(&f.dns.randomSubdomains, "random-subdomains", false, "put a random label before each DNS name, to get past caches")
	flags.BoolVar(&f.dns.edns, "edns", false, "allow DNS replies of up to 1232 bytes over UDP")
	return f
}

// plan returns the load that the flags describe, or nil if they ask for none.
// With --requests alone its Duration is 0: the count closes the window.
func (f *loadFlags) plan() (*load.Plan, error) {
	if f.duration <= 0 || f.duration > maxLoadTime || f.warmup < 0 || f.warmup > maxLoadTime {
		return nil, errors.New("--duration must be above 0, --warmup 0 or above, and each at most 720h: write them as 30s or 2m")
	}
	if changed := f.cmd.Flags().Changed; changed("seed") && !changed("var") && !changed("sample") {
		return nil, errors.New("--seed has nothing to choose: add --var NAME=uuid or NAME=random:LOW..HIGH, or for a fleet --sample N")
	}
	plan := &load.Plan{Duration: f.duration, Warmup: f.warmup}
	var err error
	switch hasTarget := f.url != "" || f.http.targets != ""; {
	case f.command != "" && hasTarget:
		return nil, errors.New("--load-command makes the load instead of a URL or --targets: give only one")
	case f.command != "":
		plan.Command, plan.CommandOutput = f.command, f.cmd.ErrOrStderr()
		return plan, f.refuse("has no effect on --load-command: give it to your own tool", paceFlagNames, httpFlagNames, varyFlagNames, dnsFlagNames)
	case !hasTarget:
		for _, name := range []string{"header", "cacert", "cert", "key"} {
			if err := f.refuse("is for the load: add --load URL, or for the pprof endpoints use --target-"+name, []string{name}); err != nil {
				return nil, err
			}
		}
		return nil, f.refuse("needs load to apply to: add --load URL", paceFlagNames, httpFlagNames, varyFlagNames, dnsFlagNames)
	case strings.HasPrefix(strings.ToLower(f.url), "dns:"):
		if err = f.refuse("is for HTTP and gRPC, and the URL is dns://: leave it out", httpFlagNames, varyFlagNames); err == nil {
			plan.DNS, err = f.dns.options(f.url, f.cmd.InOrStdin())
		}
	default:
		if err = cmp.Or(f.refuse("is for DNS: leave it out, or use a dns:// URL", dnsFlagNames), f.checkHeaderQuotes()); err == nil {
			err = f.planRequests(plan)
		}
	}
	if err != nil {
		return nil, err
	}
	return plan, f.pace(plan)
}

// planRequests fills in the requests of HTTP or gRPC load.
func (f *loadFlags) planRequests(plan *load.Plan) (err error) {
	if f.http.csv == "-" && f.http.targets == "-" {
		return errors.New("standard input cannot hold both --csv and --targets: put one in a file")
	}
	if plan.HTTP, err = f.http.options(f.url, f.cmd.InOrStdin()); err != nil {
		return err
	}
	if plan.HTTP.Values, err = f.http.values(f.seed, f.cmd.InOrStdin()); err != nil {
		return err
	}
	if err := plan.HTTP.Check(); err != nil {
		return err
	}
	if !plan.HTTP.Targets[0].IsGRPC() {
		return f.refuse("is for gRPC: leave it out, or use a grpc:// URL", []string{"proto"})
	}
	if err := f.refuse("is for HTTP, and the load is gRPC: leave it out", []string{"method", "http1", "follow-redirects"}); err != nil {
		return err
	}
	plan.Types = &grpcload.Types{Binary: collect.BinaryAt}
	if len(f.http.protos) > 0 {
		if err := plan.Types.ReadFiles(f.http.protos); err != nil {
			return fmt.Errorf("--proto: %w", err)
		}
	}
	return nil
}

const maxLoadTime = 30 * 24 * time.Hour

func (f *loadFlags) pace(plan *load.Plan) (err error) {
	changed := f.cmd.Flags().Changed
	if changed("rate") && changed("concurrency") {
		return errors.New("--rate and --concurrency are two ways to pace the load: give one. To cap the connections of a rate, use --connections")
	}
	for _, number := range []struct {
		name        string
		value, most int64
	}{
		{"concurrency", int64(f.concurrency), load.MaxConcurrency},
		{"connections", int64(f.connections), load.MaxConcurrency},
		{"threads", int64(f.threads), 1024},
		{"requests", f.requests, 1e12},
	} {
		if changed(number.name) && (number.value < 1 || number.value > number.most) {
			return fmt.Errorf("--%s must be from 1 to %s", number.name, units.Count(number.most))
		}
	}
	if f.timeout <= 0 || f.timeout > time.Hour {
		return errors.New("--timeout must be above 0 and at most 1h: write it as 500ms or 30s")
	}
	plan.Concurrency, plan.Connections, plan.Threads, plan.Requests, plan.Timeout = f.concurrency, f.connections, f.threads, f.requests, f.timeout
	if f.requests > 0 && !changed("duration") {
		plan.Duration = 0
	}
	if f.requests > 0 && !changed("warmup") { // the server sees exactly that many
		plan.Warmup = 0
	}
	if changed("rate") {
		plan.Rate, err = parseRate("--rate", f.rate)
	}
	return err
}

// refuse returns an error if any of the named flags was given.
func (f *loadFlags) refuse(why string, lists ...[]string) error {
	for _, names := range lists {
		for _, name := range names {
			if f.cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s %s", name, why)
			}
		}
	}
	return nil
}

// parseRate reads "500", "500/s", "30/m" or "5/100ms" as requests a second.
func parseRate(flag, text string) (float64, error) {
	number, per, hasPeriod := strings.Cut(text, "/")
	rate, err := strconv.ParseFloat(number, 64)
	if err == nil && hasPeriod {
		if !strings.ContainsAny(per, "0123456789") {
			per = "1" + per
		}
		var period time.Duration
		period, err = time.ParseDuration(per)
		rate /= period.Seconds()
	}
	if err != nil {
		return 0, fmt.Errorf("%s %q is not a rate: write it as 500, 500/s or 30/m", flag, text)
	}
	if inRange := rate >= 1e-4 && rate <= load.MaxRate; !inRange {
		return 0, fmt.Errorf("%s must be above 0 and at most %s a second: to go as fast as the replies allow, use --concurrency", flag, units.Count(load.MaxRate))
	}
	return rate, nil
}

// checkHeaderQuotes catches -H Name: value, whose value has become an argument that diagnose would take for a host.
func (f *loadFlags) checkHeaderQuotes() error {
	for _, line := range f.http.headers {
		if name, bare := strings.CutSuffix(line, ":"); bare && !strings.Contains(name, ":") && f.cmd.Flags().NArg() > 1 {
			return fmt.Errorf("-H %s has no value: write it in quotes, as -H '%[1]s value'. For an empty one, add a space after the colon", line)
		}
	}
	return nil
}
