package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/demo"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

type demoFlags struct {
	report   *reportFlags
	fixed    bool
	list     bool
	output   string
	duration time.Duration
}

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo [CASE]",
		Short: "Diagnose a slow service that ships inside lagwhy",
		Long: `Start a slow service on loopback, put load on it, diagnose it, and stop it.

The service is real and so is the diagnosis: it is what diagnose would say of it.
Nothing else needs to be installed, and no file is left behind without -o.`,
		Example: `  lagwhy demo
  lagwhy demo --list
  lagwhy demo search -o before.lagwhy
  lagwhy demo search --fixed -o after.lagwhy
  lagwhy compare before.lagwhy after.lagwhy`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("demo runs one CASE at a time: see lagwhy demo --list")
			}
			return nil
		},
		ValidArgsFunction: completeDemo,
	}
	f, flags := &demoFlags{report: addReportFlags(cmd)}, cmd.Flags()
	flags.BoolVar(&f.fixed, "fixed", false, "run the service with its fault fixed")
	flags.BoolVar(&f.list, "list", false, "list the cases")
	flags.StringVarP(&f.output, "output", "o", "", "save the capture in this `FILE`")
	flags.DurationVar(&f.duration, "duration", 0, "the measured window (default 5s, and 10s for tail)")
	cmd.RunE = f.run
	return cmd
}

func (f *demoFlags) run(cmd *cobra.Command, args []string) error {
	if f.list {
		return listDemos(cmd.OutOrStdout())
	}
	chosen, err := f.choose(cmd, args)
	if err != nil {
		return err
	}
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	f.report.beginCollecting(cmd)
	c, failure := chosen.Collect(cmd.Context(), f.fixed, progress)
	if c == nil {
		return failure
	}
	defer c.Close()
	if err := f.report.present(cmd, c, saveIfNamed(f.output)); failure == nil {
		failure = err
	}
	if failure == nil && !f.fixed {
		progress.Step("")
		progress.Step("With the fix: lagwhy demo %s --fixed      Other cases: lagwhy demo --list", chosen.Name)
	}
	return failure
}

// choose checks the arguments, so that nothing is collected that could not be saved or shown.
func (f *demoFlags) choose(cmd *cobra.Command, args []string) (chosen demo.Case, err error) {
	chosen = demo.Cases()[0]
	if len(args) > 0 {
		if chosen, err = demo.Find(args[0]); err != nil {
			return chosen, err
		}
	}
	if cmd.Flags().Changed("duration") {
		if f.duration <= 0 {
			return chosen, errors.New("--duration must be more than 0, such as 10s")
		}
		chosen.Duration = f.duration
	}
	if err := f.report.check(); err != nil || f.output == "" {
		return chosen, err
	}
	return chosen, checkCapturePath(f.output)
}

func listDemos(out io.Writer) error {
	for i, c := range demo.Cases() {
		if i == 0 {
			c.Summary += " (the default)"
		}
		if _, err := fmt.Fprintf(out, "%-9s%s\n", c.Name, c.Summary); err != nil {
			return err
		}
	}
	return nil
}

func completeDemo(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, c := range demo.Cases() {
			names = append(names, cobra.CompletionWithDesc(c.Name, c.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// newDemoService is the child process of demo.
func newDemoService() *cobra.Command {
	cmd := &cobra.Command{
		Use:     demo.ChildCommand + " CASE",
		Short:   "Serve one of demo's cases until standard input ends",
		Example: "  lagwhy " + demo.ChildCommand + " shop",
		Args:    cobra.ExactArgs(1),
		Hidden:  true,
	}
	fixed := cmd.Flags().Bool("fixed", false, "run the service with its fault fixed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen, err := demo.Find(args[0])
		if err != nil {
			return err
		}
		// Ctrl-C reaches both processes, and the parent has a trace to finish before it stops this one.
		signal.Ignore(os.Interrupt)
		signal.Reset(syscall.SIGTERM, syscall.SIGHUP)
		return chosen.Serve(*fixed, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}
