package cli

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

type runFlags struct {
	window       *windowFlags
	access       *accessFlags
	build        launch.BuildOptions
	waitFor      string
	target       string
	startTimeout time.Duration
}

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run PACKAGE|BINARY [-- ARGS]",
		Short: "Build and start a program with every source of evidence on, and diagnose it",
		Long: `Build a main package with a collector added, start it, diagnose it, and stop it.
None of its files change, and it needs no pprof endpoint.

With --load or --wait-for, the program is a service: the window opens once it
answers. Otherwise it is measured from its start until it exits, for at most
--duration. Unless that flag is given, a program that listens on no port is then
left to finish. Its output goes to standard error.

PACKAGE is a folder, an import path, path@version, or Go files. A built BINARY
gives the runtime's log, and profiles if it serves them.`,
		Example: `  lagwhy run ./cmd/shop --load http://localhost:8080/search --rate 500 -- -addr :8080
  lagwhy run ./cmd/import --duration 2m -- orders.csv
  lagwhy run . --build-flag=-tags=sqlite --load http://localhost:8080/ -c 16 --repeat 5 -o before
  lagwhy run ./bin/shop --load http://localhost:8080/ --target localhost:6060`,
		Annotations: map[string]string{passesArguments: "the program"},
	}
	f, flags := &runFlags{window: addWindowFlags(cmd), access: addAccessFlags(cmd)}, cmd.Flags()
	flags.StringArrayVar(&f.build.Flags, "build-flag", nil, "pass this `FLAG` to go build; may be repeated")
	flags.BoolVar(&f.build.NoLabels, "no-labels", false, "do not record queries, hosts, commands and route patterns")
	flags.StringVar(&f.waitFor, "wait-for", "", "open the window once this `host:port` accepts, or this URL succeeds (default the load's address)")
	flags.DurationVar(&f.startTimeout, "start-timeout", 30*time.Second, "how long the program may take to come up")
	flags.StringVar(&f.target, "target", "", "the `TARGET` at which a built binary serves pprof (on Linux it is looked for)")
	cmd.RunE = f.run
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	what, options := args, launch.Options{Stdin: os.Stdin, Output: cmd.ErrOrStderr(), StartTimeout: f.startTimeout}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		what, options.Args = args[:dash], args[dash:]
	}
	notGoFile := func(name string) bool { return !strings.HasSuffix(name, ".go") }
	if len(what) == 0 || (len(what) > 1 && slices.ContainsFunc(what, notGoFile)) {
		return errors.New("run needs one PACKAGE or BINARY, with the program's arguments after --: for example, lagwhy run ./cmd/shop -- -addr :8080")
	}
	window, err := f.window.options(cmd)
	if err != nil {
		return err
	}
	options.LetFinish = !cmd.Flags().Changed("duration")
	if options.Ready, err = f.probe(window); err != nil {
		return err
	}
	if f.target != "" {
		if window.Target, err = f.access.target(f.target, f.window.load.http.insecure); err != nil {
			return err
		}
	}

	mustFinish(cmd)
	// A second Ctrl-C, or a closed pipe, would otherwise end lagwhy with a process
	// and files to clean up. Every wait after the first Ctrl-C is short.
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(held)

	if !launch.IsBinary(what[0]) {
		window.Progress.Step("Building %s", strings.Join(what, " "))
	}
	program, err := launch.Prepare(cmd.Context(), what, f.build)
	if err != nil {
		return err
	}
	defer program.Close()
	if program.Dir != "" {
		f.window.report.SourceDirs = append(f.window.report.SourceDirs, program.Dir)
	}
	return f.window.collect(cmd, window, func() (*capture.Capture, error) { return program.Window(cmd.Context(), options, window) })
}

func (f *runFlags) probe(window collect.Options) (*launch.Probe, error) {
	switch plan := window.Load; {
	case f.waitFor != "":
		return launch.WaitFor(f.waitFor)
	case plan != nil && plan.HTTP != nil:
		return launch.Listener(plan.HTTP.Targets[0].URL.String())
	case plan != nil && plan.DNS != nil:
		return launch.Listener("dns://" + net.JoinHostPort(plan.DNS.Host, strconv.Itoa(int(plan.DNS.Port))))
	}
	return nil, nil
}
