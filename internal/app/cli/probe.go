package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/probe"
	"github.com/lagwhy/lagwhy/internal/render/probes"
)

type probeFlags struct {
	argument, format string
	duration         time.Duration
	list             bool
}

func newProbe() *cobra.Command {
	var f probeFlags
	cmd := &cobra.Command{
		Use:   "probe PID FUNCTION",
		Short: "Time one function in a running process",
		Long: `Count and time the calls of one function in a running Go program, with no change to it and no restart.

It needs Linux 5.8 and root. Each call costs the program about 10 microseconds while
the probes are on, and they are removed however lagwhy ends. FUNCTION may leave out
the start of its path and its punctuation: store.Get finds example.com/cache.(*store).Get.`,
		Example: `  sudo lagwhy probe 4242 --list cache
  sudo lagwhy probe 4242 'cache.(*store).Get'
  sudo lagwhy probe $(pgrep shop) main.search --arg query --duration 30s`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.argument, "arg", "", "also show the integer argument of this `NAME`, or its length if it is a string or a slice; in a stripped binary, the number of its word")
	flags.DurationVar(&f.duration, "duration", 10*time.Second, "how long to probe; Ctrl-C ends it sooner")
	flags.StringVar(&f.format, "format", "text", "what to print: text or json")
	flags.BoolVar(&f.list, "list", false, "list the functions that can be probed, or those whose names hold FUNCTION")
	return cmd
}

func (f *probeFlags) run(cmd *cobra.Command, args []string) error {
	if f.list && len(args) == 1 {
		args = append(args, "")
	}
	if len(args) != 2 {
		return errors.New("probe needs a process ID and one function: for example, lagwhy probe 4242 main.search, or lagwhy probe 4242 --list")
	}
	pid, err := strconv.Atoi(args[0])
	switch {
	case err != nil || pid < 1:
		return fmt.Errorf("%q is not a process ID: pgrep NAME finds one", args[0])
	case f.format != "text" && f.format != "json":
		return fmt.Errorf("--format %s: probe prints text or json", f.format)
	case f.duration <= 0:
		return errors.New("--duration must be more than 0, such as 10s")
	}
	target, err := probe.Open(pid)
	if err != nil {
		return err
	}
	defer target.Close()
	if f.list {
		return f.printList(cmd, target, args[1])
	}
	plan, err := target.Plan(args[1], f.argument)
	if err != nil {
		return err
	}
	result, err := f.watch(cmd, plan)
	if err != nil {
		return err
	}
	if f.format == "json" {
		return f.printJSON(cmd, result)
	}
	return probes.Text(cmd.OutOrStdout(), terminal.Detect(cmd.OutOrStdout()), result)
}

func (f *probeFlags) watch(cmd *cobra.Command, plan *probe.Plan) (*probe.Result, error) {
	progress, warned := terminal.NewProgress(cmd.ErrOrStderr()), false
	defer progress.Clear()
	mustFinish(cmd)
	return plan.Run(cmd.Context(), probe.Options{
		Duration: f.duration,
		Attached: func() { progress.Step("Probing %s for %s", plan.Function, units.Duration(f.duration)) },
		Counted: func(calls int64, elapsed time.Duration) {
			// At once, while the user can still spare the service.
			if heat := probe.Heat(calls, elapsed); heat != "" && !warned {
				progress.Step("Warning: %s. Ctrl-C removes the probes", heat)
				warned = true
			}
			progress.Status("%s in %.0f s   Ctrl-C shows what there is", units.Plural(calls, "call"), elapsed.Seconds())
		},
	})
}

func (f *probeFlags) printList(cmd *cobra.Command, target *probe.Target, text string) error {
	names := target.List(text)
	if f.format == "json" {
		return f.printJSON(cmd, map[string][]string{"functions": names})
	}
	if len(names) == 0 {
		return fmt.Errorf("no function of %s has %q in its name: small ones are often inlined, so try its caller's", target.Name, text)
	}
	for _, name := range names {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), terminal.Clean(name)); err != nil {
			return err
		}
	}
	return nil
}

func (*probeFlags) printJSON(cmd *cobra.Command, value any) error {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetIndent("", "  ")
	return out.Encode(value)
}
