package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/render/profiles"
)

func newList() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list REGEX FILE...",
		Short: "Show functions' source with the cost of each line",
		Long: `Show the source of the functions that match REGEX, with the cost of each line.

Source comes from the capture, the checkout that you are in, its vendor
directory, the module cache and GOROOT.`,
		Example: `  lagwhy list renderPage cpu.pprof
  lagwhy list --sample alloc_space 'store.(*Cache).Put' heap.pprof
  lagwhy list --source ~/src/shop --profile mutex purge shop.lagwhy`,
		Args: needsArguments(2),
	}
	addFunctionView(cmd, func(f *profileFlags, chosen profileview.FrameSet, selection *profileview.Selection) error {
		listings := selection.Listings(chosen, f.finder())
		if len(listings) == 0 {
			return f.noFunction(cmd.Flags().Arg(0), selection)
		}
		if f.format == "json" {
			return printProfileJSON(cmd, functionsJSON{selection.Totals, listings})
		}
		return profiles.Listings(cmd.OutOrStdout(), terminal.Detect(cmd.OutOrStdout()), selection.Totals, listings)
	})
	return cmd
}

// addFunctionView gives cmd the flags and the arguments, REGEX FILE..., that list and disasm share.
func addFunctionView(cmd *cobra.Command, show func(*profileFlags, profileview.FrameSet, *profileview.Selection) error) {
	f := addProfileFlags(cmd, "text", "json")
	f.addSource(cmd)
	cmd.RunE = f.run(func(cmd *cobra.Command, args []string) error {
		if info, err := os.Stat(args[0]); err == nil && !info.IsDir() && args[1] != "-" {
			if _, err := os.Stat(args[1]); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no file %s: if it is the REGEX, put it before %s", args[1], args[0])
			}
		}
		selection, err := f.selection(cmd, args[1:])
		if err != nil {
			return err
		}
		chosen, err := profileview.Matching(selection.Profile(), args[0], false)
		if err != nil {
			return err
		}
		return show(f, chosen, selection)
	})
}

// functionsJSON is what list and disasm print.
type functionsJSON struct {
	profileview.Totals
	Functions any `json:"functions"`
}
