package cli

import (
	"errors"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/profileview"
	"github.com/lagwhy/lagwhy/internal/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/profileview/render"
	"github.com/lagwhy/lagwhy/internal/read/profile"
	"github.com/lagwhy/lagwhy/internal/terminal"
)

func newDisasm() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disasm REGEX FILE...",
		Short: "Show functions' machine code with the cost of each instruction",
		Long: `Show the amd64 or arm64 code of the functions that match REGEX, with the cost
of each instruction. A function that was inlined is shown within its callers.

It needs the binary that was profiled, and refuses any other build.`,
		Example: `  lagwhy disasm checksum cpu.pprof
  lagwhy disasm --binary ./shop 'index.(*Tree).Find' shop.lagwhy`,
		Args: needsArguments(2),
	}
	addFunctionView(cmd, func(f *profileFlags, pattern *regexp.Regexp, selection *profileview.Selection) error {
		if !slices.ContainsFunc(selection.Profile().Frames, func(frame profile.Frame) bool { return frame.Address != 0 }) {
			return errors.New("this evidence has no addresses: disasm needs a pprof profile, and lagwhy list shows the cost of each line")
		}
		if f.files.Binary == nil {
			found, err := gather.FindBinary(selection.Profile())
			if err != nil {
				return err
			}
			f.files.Binary = found
		}
		routines, err := selection.Routines(pattern, f.files.Binary, f.finder())
		if err != nil {
			return err
		}
		if len(routines) == 0 {
			return f.noFunction(cmd.Flags().Arg(0), selection)
		}
		if f.format == "json" {
			return printProfileJSON(cmd, functionsJSON{selection.Totals, routines})
		}
		return render.Routines(cmd.OutOrStdout(), terminal.Detect(cmd.OutOrStdout()), selection.Totals, routines)
	})
	return cmd
}
