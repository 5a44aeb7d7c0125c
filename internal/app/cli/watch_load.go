package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// windowFlagNames shape a measured window, which a watch does not have.
var windowFlagNames = []string{"warmup", "requests"}

// addLoad gives a watch the flags for load that lasts as long as it does.
func (f *watchFlags) addLoad(cmd *cobra.Command) {
	f.load = addLoadFlags(cmd)
	flags := cmd.Flags()
	duration := flags.Lookup("duration")
	f.load.duration, duration.DefValue, duration.Usage = 0, "0s", "end the watch after this long (default: at Ctrl-C)"
	flags.Lookup("insecure").Usage = "do not verify the certificates of the service's endpoints or of the server under load"
	for _, name := range windowFlagNames {
		flags.Lookup(name).Hidden = true
	}
}

func (f *watchFlags) planLoad(cmd *cobra.Command) (*load.Plan, error) {
	if err := f.load.refuse("has no use in a watch, whose load lasts as long as it does: use --duration", windowFlagNames); err != nil {
		return nil, err
	}
	f.duration, f.load.duration, f.load.warmup = f.load.duration, maxLoadTime, 0
	cmd.Flags().Lookup("insecure").Changed = false // here it has a use without HTTP load, so plan must not refuse it
	return f.load.plan()
}

// putLoad makes load until ctx ends, and then says how it went.
func (o *watchOutput) putLoad(ctx context.Context, plan load.Plan) error {
	result, err := load.Run(ctx, plan, load.Hooks{})
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		o.tell("Warning: " + warning)
	}
	if result.Mode != loadresult.ModeCommand && result.Requests > 0 {
		o.tell(fmt.Sprintf("The load made %s, with %s: p50 %s, p99 %s", units.Plural(result.Requests, "request"), units.Plural(result.Errors, "error"),
			units.Duration(result.Latency.Percentile(50)), units.Duration(result.Latency.Percentile(99))))
	}
	return nil
}
