package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/fleet"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/render/web"
)

// presentFleet diagnoses a folder of captures, prints the report and applies --fail-on.
func (f *reportFlags) presentFleet(cmd *cobra.Command, folder string, justCollected bool) error {
	ctx := cmd.Context()
	if justCollected && ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx) // Ctrl-C ends the collection, and what there is is still diagnosed
	}
	r, tally, err := fleet.Diagnose(ctx, folder, fleet.Reading{Options: f.Options, KeepSource: justCollected, Progress: terminal.NewProgress(cmd.ErrOrStderr())})
	if err != nil {
		return err
	}
	if justCollected {
		r.Capture = folder
	}
	if f.format == "html" {
		err = web.Fleet{Report: r}.WriteHTML(cmd.OutOrStdout())
	} else {
		err = renderers[f.format](cmd.OutOrStdout(), f, nil, &diagnosis.Result{Report: r})
	}
	if err != nil {
		return err
	}
	return f.decide(tally)
}

// analyzeFleet diagnoses again a folder that diagnose saved.
func analyzeFleet(cmd *cobra.Command, flags *reportFlags, folder string) error {
	if cmd.Flags().Changed("output") {
		return fmt.Errorf("%s holds a fleet, and a capture is of one process: leave out -o", folder)
	}
	return flags.presentFleet(cmd, folder, false)
}

// viewFleet serves the page of a folder that diagnose saved.
func viewFleet(cmd *cobra.Command, serving *serveFlags, server *web.Server, options diagnosis.Options, folder string) error {
	r, _, err := fleet.Diagnose(cmd.Context(), folder, fleet.Reading{Options: options, Progress: terminal.NewProgress(cmd.ErrOrStderr())})
	if err != nil {
		return err
	}
	return serving.serve(cmd, server, web.Fleet{Report: r}.Handler(cmd.Context(), diagnoser(options), options.Binary))
}
