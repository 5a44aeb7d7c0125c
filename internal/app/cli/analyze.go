package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/fleet"
)

func newAnalyze() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "analyze FILE...",
		Aliases: []string{"analyse"},
		Short:   "Diagnose evidence at hand: captures, profiles, traces, logs and dumps",
		Long: `Diagnose evidence at hand: a capture, or any mix of pprof profiles, execution traces,
gctrace and schedtrace logs, goroutine dumps, load results and benchmark output.

Files are recognised by content. They may be compressed, in folders or in archives,
and - is standard input. Give snapshots that carry no time, such as dumps, oldest first.
A folder that diagnose filled from several targets is diagnosed as a fleet.`,
		Example: `  lagwhy analyze shop-20260304-091500.lagwhy
  lagwhy analyze trace.out cpu.pprof heap-before.pprof heap-after.pprof
  kubectl logs deploy/shop | lagwhy analyze -
  lagwhy analyze support-bundle.zip --format json`,
	}
	flags := addReportFlags(cmd)
	output := cmd.Flags().StringP("output", "o", "", "also save the evidence as a capture, in this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("analyze needs a file: for example, lagwhy analyze trace.out, or - for standard input")
		}
		if err := flags.check(); err != nil {
			return err
		}
		if len(args) == 1 && fleet.IsFolder(args[0]) {
			return analyzeFleet(cmd, flags, args[0])
		}
		if *output != "" {
			if err := checkCapturePath(*output); err != nil {
				return err
			}
		}
		c, err := openEvidence(cmd, args)
		if err != nil {
			return err
		}
		defer c.Close()
		return flags.present(cmd, c, saveIfNamed(*output))
	}
	return cmd
}
