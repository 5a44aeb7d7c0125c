package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/fleet"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/base/wholefile"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/kube"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/dnsload"
	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// fleetFlags make diagnose cover many instances.
type fleetFlags struct {
	window  *windowFlags
	access  *accessFlags
	cluster *kubeFlags

	file, prometheus, job, pprofURL string
	prometheusAccess                collect.Access
	parallel, sample                int

	// Set by find.
	instances    []fleet.Instance
	picked       *report.FleetSample
	loadTemplate string
	name         string // of the first k8s: target
}

const maxParallel = 1000

func addFleetFlags(cmd *cobra.Command, window *windowFlags, access *accessFlags, cluster *kubeFlags) *fleetFlags {
	f, flags := &fleetFlags{window: window, access: access, cluster: cluster}, cmd.Flags()
	flags.StringVar(&f.file, "instances", "", "diagnose the targets in this `FILE`, one a line; - for standard input")
	flags.StringVar(&f.prometheus, "prometheus", "", "diagnose the instances that the Prometheus server at this `URL` scrapes for --job")
	flags.StringVar(&f.job, "job", "", "the `NAME` of the job in Prometheus")
	flags.StringArrayVar(&f.prometheusAccess.Headers, "prometheus-header", nil, "a `'Name: value'` header for Prometheus; also LAGWHY_PROMETHEUS_HEADER, one a line")
	flags.StringVar(&f.prometheusAccess.CAFile, "prometheus-cacert", "", "trust the certificate authority in this PEM `FILE` for Prometheus")
	flags.StringVar(&f.prometheusAccess.CertFile, "prometheus-cert", "", "show the client certificate in this PEM `FILE` to Prometheus")
	flags.StringVar(&f.prometheusAccess.KeyFile, "prometheus-key", "", "the PEM `FILE` with that certificate's key")
	flags.StringVar(&f.pprofURL, "pprof-url", "", "where each instance serves pprof, if not at its listed address: a `TEMPLATE` such as '{host}:6060' or '{host}:{port}/admin'")
	flags.IntVar(&f.parallel, "parallel", 16, "record at most `N` instances at once")
	flags.IntVar(&f.sample, "sample", 0, "diagnose only `N` of the instances, picked at random")
	flags.Lookup("seed").Usage = "repeat the random values of --var, or the pick of --sample, with the `NUMBER` that their report gave"
	return f
}

// wanted reports whether the command line is for a fleet, even one that turns out to have one instance.
func (f *fleetFlags) wanted(cmd *cobra.Command, args []string) bool {
	return len(args) != 1 || (kube.IsRef(args[0]) && !isOnePod(args[0])) || fleet.ParseListing(args[0], "").Name != "" || fleet.IsTemplate(f.window.load.url) ||
		slices.ContainsFunc([]string{"instances", "prometheus", "job", "pprof-url", "sample"}, cmd.Flags().Changed)
}

func (f *fleetFlags) check(cmd *cobra.Command, args []string) error {
	changed := cmd.Flags().Changed
	switch loads := f.window.load; {
	case f.job != "" && f.prometheus == "":
		return errors.New("--job needs the server to ask: add --prometheus URL")
	case len(args) == 0 && f.file == "" && f.prometheus == "":
		return errors.New("diagnose needs one TARGET or more, the address of the service's pprof endpoints: for example, lagwhy diagnose localhost:6060. For a fleet, see --instances and --prometheus")
	case f.parallel < 1 || f.parallel > maxParallel:
		return fmt.Errorf("--parallel must be from 1 to %s", units.Count(maxParallel))
	case changed("sample") && f.sample < 1:
		return errors.New("--sample must be 1 or more")
	case f.pprofURL != "" && !fleet.IsTemplate(f.pprofURL):
		return errors.New("--pprof-url must hold {host} or {port}, or it is the same for every instance: for example, '{host}:6060'")
	case fleet.IsTemplate(loads.command):
		return errors.New("--load-command runs once for all instances, so it has no {host} or {port}: those work in --load")
	case f.file == "-" && (loads.http.targets == "-" || loads.http.csv == "-" || loads.dns.queries == "-"):
		return errors.New("standard input cannot hold both the instances and the load's requests: put one in a file")
	}
	return cmp.Or(f.window.load.refuse("is for one target: leave it out, or diagnose one instance", []string{"repeat", "pid"}), f.window.report.check())
}

// find lists the instances to diagnose. It connects to none of them.
func (f *fleetFlags) find(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd, args); err != nil {
		return err
	}
	listings, err := f.listings(cmd, args)
	if err != nil {
		return err
	}
	f.instances, err = fleet.Resolve(listings, f.pprofURL, func(address string) (*collect.Target, error) {
		return f.access.target(address, f.window.load.http.insecure)
	})
	if err != nil {
		return err
	}
	for _, arg := range args {
		if err := f.addPods(cmd, arg); err != nil {
			return err
		}
	}
	if f.sample > 0 && f.sample < len(f.instances) {
		f.picked = &report.FleetSample{Size: f.sample, Of: len(f.instances), Seed: f.window.load.seed}
		f.instances = fleet.Sample(f.instances, f.sample, f.window.load.seed)
	}
	f.window.fleet = true
	if loads := f.window.load; fleet.IsTemplate(loads.url) {
		// The load's flags are checked, and its files read, once: for the first instance.
		f.loadTemplate = loads.url
		loads.url, err = f.instances[0].Expand(f.loadTemplate)
	}
	return err
}

// addPods adds the instances of a k8s: target, and does nothing for any other.
func (f *fleetFlags) addPods(cmd *cobra.Command, target string) error {
	if !kube.IsRef(target) {
		return nil
	}
	if strings.Contains(f.window.load.url, "{port}") {
		return errors.New("in --load, {host} is a pod's address and {port} is not known: write the port's number")
	}
	endpoints, err := f.cluster.endpoints(cmd, target, f.pprofURL, f.access.resolve(f.window.load.http.insecure))
	if ref, err := kube.ParseRef(target); err == nil {
		f.name = cmp.Or(f.name, ref.Name)
	}
	for _, e := range endpoints {
		if !slices.ContainsFunc(f.instances, func(in fleet.Instance) bool { return in.Target.String() == e.Target.String() }) {
			f.instances = append(f.instances, fleet.OfPod(e))
		}
	}
	return err
}

func (f *fleetFlags) listings(cmd *cobra.Command, args []string) (listings []fleet.Listing, err error) {
	for i, arg := range args {
		if !kube.IsRef(arg) {
			listings = append(listings, fleet.ParseListing(arg, fmt.Sprintf("argument %d", i+1)))
		}
	}
	if f.file != "" {
		listed, err := readLoadFile("--instances", f.file, cmd.InOrStdin(), func(r io.Reader) ([]fleet.Listing, error) {
			return fleet.ReadList(r, f.pprofURL != "")
		})
		if err != nil {
			return nil, err
		}
		listings = append(listings, listed...)
	}
	if f.prometheus != "" {
		access := f.prometheusAccess
		access.Headers, access.Insecure = append(environmentHeaders("LAGWHY_PROMETHEUS_HEADER"), access.Headers...), f.window.load.http.insecure
		discovered, err := fleet.Discover(cmd.Context(), f.prometheus, access, f.job)
		if err != nil {
			return nil, err
		}
		listings = append(listings, discovered...)
	}
	return listings, nil
}

// run collects from the instances that find listed, and prints their report.
func (f *fleetFlags) run(cmd *cobra.Command, window collect.Options) error {
	mustFinish(cmd)
	folder := f.window.output
	if folder == "" {
		var err error
		if folder, err = wholefile.NewFolder(capture.DefaultStem(cmp.Or(f.job, f.name, "fleet"), time.Now())); err != nil {
			return fmt.Errorf("cannot make a folder for the captures: %w. Choose another place with -o", err)
		}
		defer os.Remove(folder) // which succeeds only if nothing was saved
	}
	options := fleet.Options{Options: window, Parallel: f.parallel, Folder: folder, Sample: f.picked}
	if f.loadTemplate != "" {
		options.LoadOf = func(l fleet.Listing) (*load.Plan, error) {
			url, err := l.Expand(f.loadTemplate)
			if err != nil {
				return nil, err
			}
			return aimLoad(*window.Load, url)
		}
	}
	if err := fleet.Collect(cmd.Context(), f.instances, options); errors.Is(err, fleet.ErrNoAnswer) && f.prometheus != "" && f.pprofURL == "" {
		return fmt.Errorf("%w\nIf pprof is not where the metrics are, say where it is: for example, --pprof-url '{host}:6060'", err)
	} else if err != nil {
		return err
	}
	if f.window.report.format != "text" {
		window.Progress.Step("Saved %s", folder)
	}
	return f.window.report.presentFleet(cmd, folder, true)
}

// aimLoad returns plan with another address in its one URL.
func aimLoad(plan load.Plan, url string) (*load.Plan, error) {
	if plan.DNS != nil {
		to, err := dnsload.ParseURL(url)
		plan.DNS = new(*plan.DNS)
		plan.DNS.Host, plan.DNS.Port = to.Host, to.Port
		return &plan, err
	}
	to, err := httpload.NewTarget(plan.HTTP.Targets[0].Method, url)
	plan.HTTP = new(*plan.HTTP)
	plan.HTTP.Targets = slices.Clone(plan.HTTP.Targets) // a gRPC method may have many requests
	for i := range plan.HTTP.Targets {
		plan.HTTP.Targets[i].URL = to.URL
	}
	return &plan, err
}
