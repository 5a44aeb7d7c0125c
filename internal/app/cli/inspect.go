package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect/inspect"
)

type inspectFlags struct {
	inspect.Options
	report *reportFlags
	output string
}

func newInspect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect PID|CORE",
		Short: "Read a process's memory: what it is stuck on, and who keeps its heap",
		Long: `Read a running Go process, or its core file, with no endpoint and no help from it.
It finds what each goroutine waits for, which waits can never end, and what keeps the heap.

The process stands still only while it is copied. Nothing is written to it, and it runs
on however lagwhy ends. The capture holds names and sizes, and none of the program's data.
It needs Linux, and for another user's process, root.`,
		Example: `  sudo lagwhy inspect 4242
  sudo lagwhy inspect $(pgrep shop) --max-pause 500ms -o shop.lagwhy
  lagwhy inspect core.4242 --binary ./shop`,
	}
	f, flags := &inspectFlags{report: addReportFlags(cmd)}, cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "save the capture in this `FILE` (default NAME-DATE-TIME.lagwhy)")
	flags.DurationVar(&f.MaxPause, "max-pause", inspect.DefaultMaxPause, "the longest that the process may stand still")
	flags.StringVar(&f.Scratch, "scratch", inspect.DefaultScratch, "if memory would not hold the copy, use the disk of this `DIR`")
	flags.Lookup("binary").Usage = "the program's `FILE`: for a core, or an unstripped build for a stripped process"
	cmd.RunE = f.run
	return cmd
}

func (f *inspectFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) != 1:
		return errors.New("inspect needs one process ID or core file: for example, lagwhy inspect 4242")
	case f.MaxPause <= 0:
		return errors.New("--max-pause must be more than 0, such as 500ms")
	}
	if err := errors.Join(f.report.check(), checkSavePath(f.output)); err != nil {
		return err
	}
	f.Binary, f.Progress = f.report.Binary, terminal.NewProgress(cmd.ErrOrStderr())
	result, err := f.inspect(cmd, args[0])
	if err != nil {
		return err
	}
	c := result.Capture()
	defer c.Close()
	f.report.beginCollecting(cmd)
	return f.report.present(cmd, c, saveAs(f.output))
}

// inspect takes a number for a process. A core that has such a name is ./4242.
func (f *inspectFlags) inspect(cmd *cobra.Command, target string) (*inspect.Result, error) {
	if pid, err := strconv.Atoi(target); err == nil {
		return inspect.Process(cmd.Context(), pid, f.Options)
	}
	return inspect.Core(cmd.Context(), target, f.Options)
}
