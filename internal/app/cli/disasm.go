package cli

import (
	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/render/profiles"
)

func newDisasm() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disasm REGEX FILE...",
		Short: "Show functions' machine code with the cost of each instruction",
		Long: `Show the amd64 or arm64 code of the functions that match REGEX, with the cost
of each instruction. A function that was inlined is shown within its callers.

It needs the binary that was profiled, and refuses any other build. The latest
binaries that run and bench built are kept for it.`,
		Example: `  lagwhy disasm checksum cpu.pprof
  lagwhy disasm --binary ./shop 'index.(*Tree).Find' shop.lagwhy`,
		Args: needsArguments(2),
	}
	addFunctionView(cmd, func(f *profileFlags, chosen profileview.FrameSet, selection *profileview.Selection) error {
		binaries := gather.Binaries{Named: f.binary}
		routines, err := binaries.Routines(selection, chosen, f.finder())
		if err != nil {
			return err
		}
		if len(routines) == 0 {
			return f.noFunction(cmd.Flags().Arg(0), selection)
		}
		if f.format == "json" {
			return printProfileJSON(cmd, functionsJSON{selection.Totals, routines})
		}
		return profiles.Routines(cmd.OutOrStdout(), terminal.Detect(cmd.OutOrStdout()), selection.Totals, routines)
	})
	return cmd
}
