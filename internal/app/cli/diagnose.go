package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/kube"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func newDiagnose() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diagnose TARGET...",
		Short: "Diagnose a running service through its pprof endpoints",
		Long: `Collect a trace, profiles and snapshots from a running service, save them, and say why it is slow.

TARGET is where the service serves net/http/pprof or lagwhy's agent: host:port, a
base URL, any URL under /debug/pprof, unix:PATH, or k8s:KIND/NAME[:PORT] for the pods
of a deploy, sts, ds, svc or pod, through kubectl. With --load, lagwhy makes the
traffic. Without it, lagwhy observes the traffic that is there and forces no GC.

With several targets, --instances or --prometheus, it saves a capture of each instance
in a folder, merges their findings, and names those that differ from their peers.
{host} and {port} in --load then give each instance a load of its own.`,
		Example: `  lagwhy diagnose localhost:6060
  lagwhy diagnose localhost:6060 --load http://localhost:8080/search --rate 500
  lagwhy diagnose localhost:6060 --load http://localhost:8080/ -c 32 --repeat 5 -o before
  lagwhy diagnose shop-1:6060 shop-2:6060 shop-3:6060 --load 'http://{host}:8080/search'
  lagwhy diagnose k8s:deploy/shop --namespace prod
  lagwhy diagnose --prometheus http://prometheus:9090 --job shop --pprof-url '{host}:6060' --sample 20
  LAGWHY_TARGET_HEADER="Authorization: Bearer $TOKEN" lagwhy diagnose https://shop.internal/admin --target-cacert ca.pem`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	window, access := addWindowFlags(cmd), addAccessFlags(cmd)
	forceGC := cmd.Flags().Bool("force-gc", false, "collect garbage before the first and last heap snapshots, even on live traffic")
	pid := cmd.Flags().Int("pid", 0, "the service's process `ID` on this machine, where it does not own the target's port (Linux)")
	cluster := addKubeFlags(cmd)
	many := addFleetFlags(cmd, window, access, cluster)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cluster.check(args); err != nil {
			return err
		}
		if many.wanted(cmd, args) {
			if err := many.find(cmd, args); err != nil {
				return err
			}
		}
		options, err := window.options(cmd)
		if err != nil {
			return err
		}
		options.ForceGC, options.PID = *forceGC, *pid
		if window.fleet {
			return many.run(cmd, options)
		}
		if kube.IsRef(args[0]) {
			return diagnosePod(cmd, window, options, cluster, access.resolve(window.load.http.insecure), args[0])
		}
		if options.Target, err = access.target(args[0], window.load.http.insecure); err != nil {
			return err
		}
		return window.collect(cmd, options, func() (*capture.Capture, error) { return collect.Window(cmd.Context(), options) })
	}
	return cmd
}

func diagnosePod(cmd *cobra.Command, window *windowFlags, options collect.Options, cluster *kubeFlags, access collect.Access, target string) error {
	if options.PID != 0 {
		return errors.New("--pid is for a process on this machine: leave it out for a pod")
	}
	pod, err := cluster.openOne(cmd, target, access)
	if err != nil {
		return err
	}
	defer pod.Close()
	return window.collect(cmd, options, func() (*capture.Capture, error) { return pod.Window(cmd.Context(), options) })
}

// accessFlags are the ways in to a target's endpoints.
type accessFlags struct{ collect.Access }

func addAccessFlags(cmd *cobra.Command) *accessFlags {
	f, flags := new(accessFlags), cmd.Flags()
	flags.StringArrayVar(&f.Headers, "target-header", nil, "a `'Name: value'` header for the pprof endpoints; also LAGWHY_TARGET_HEADER, one a line")
	flags.StringVar(&f.CAFile, "target-cacert", "", "trust the certificate authority in this PEM `FILE` for the pprof endpoints")
	flags.StringVar(&f.CertFile, "target-cert", "", "show the client certificate in this PEM `FILE` to the pprof endpoints")
	flags.StringVar(&f.KeyFile, "target-key", "", "the PEM `FILE` with that certificate's key")
	return f
}

func (f *accessFlags) target(address string, insecure bool) (*collect.Target, error) {
	if kube.IsRef(address) {
		return nil, errors.New("a k8s: target goes by itself on the command line of diagnose or watch")
	}
	return collect.NewTarget(address, f.resolve(insecure))
}

// resolve joins the flags and the environment.
func (f *accessFlags) resolve(insecure bool) collect.Access {
	access := f.Access
	access.Headers, access.Insecure = environmentHeaders("LAGWHY_TARGET_HEADER"), insecure
	access.Headers = append(access.Headers, f.Headers...) // a flag replaces the same header from the environment
	return access
}

func environmentHeaders(variable string) (headers []string) {
	for line := range strings.Lines(os.Getenv(variable)) {
		if line = strings.TrimSpace(line); line != "" {
			headers = append(headers, line)
		}
	}
	return headers
}
