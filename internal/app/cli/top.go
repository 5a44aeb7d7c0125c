package cli

import (
	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/render/profiles"
)

func newTop() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top FILE...",
		Short: "Show the functions that cost most in a profile",
		Long: `Show the functions that cost most in a profile, a capture or a trace. Several are added up.

Flat is the cost in a function itself, and cum includes all that it calls.`,
		Example: `  lagwhy top cpu.pprof
  lagwhy top --cum --focus 'shop/search' cpu-*.pprof
  lagwhy top --sample alloc_space --lines heap.pprof
  lagwhy top --base heap-morning.pprof heap-evening.pprof
  lagwhy top --profile mutex shop.lagwhy
  lagwhy top --label route=/search --format json cpu.pprof`,
		Args: needsArguments(1),
	}
	f := addProfileFlags(cmd, "text", "json")
	cum := cmd.Flags().Bool("cum", false, "sort by cumulative cost")
	byLine := cmd.Flags().Bool("lines", false, "show a row for each line of source")
	byLabel := cmd.Flags().Bool("labels", false, "show the cost of each label instead of each function")
	limit := cmd.Flags().UintP("limit", "n", 25, "show `N` rows, or 0 for all; JSON always has all")
	cmd.RunE = f.run(func(cmd *cobra.Command, args []string) error {
		out := cmd.OutOrStdout()
		if *byLabel {
			selection, err := f.selection(cmd, args)
			if err != nil {
				return err
			}
			if f.format == "json" {
				return printProfileJSON(cmd, selection.Labels())
			}
			return profiles.Labels(out, terminal.Detect(out), f.files.Title(), selection.Labels())
		}
		table, err := f.table(cmd, args, *byLine)
		if err != nil {
			return err
		}
		f.warnIfEmpty(table.Totals)
		if share := table.Share(table.Cut); share >= 0.01 {
			f.files.Warnings = append(f.files.Warnings, units.Percent(share)+" of this profile is in stacks that the runtime cut short, "+
				"so the cum of outer functions, such as main.main, is a lower bound")
		}
		if *cum {
			table.SortByCum()
		}
		if f.format == "json" {
			return printProfileJSON(cmd, table)
		}
		return profiles.Top(out, terminal.Detect(out), table, profiles.TopOptions{Title: f.files.Title(), Limit: int(*limit), Cum: *cum})
	})
	return cmd
}

func (f *profileFlags) table(cmd *cobra.Command, paths []string, byLine bool) (profileview.Table, error) {
	if len(f.bases) == 0 {
		return f.files.Table(cmd.Context(), paths, f.query, byLine)
	}
	// Stacks must cancel before they are totalled, so these profiles cannot be streamed.
	selection, err := f.selection(cmd, paths)
	if err != nil {
		return profileview.Table{}, err
	}
	return selection.Table(byLine), nil
}
