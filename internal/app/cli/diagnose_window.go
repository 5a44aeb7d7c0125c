package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/app/gate"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/wholefile"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/kernel"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// windowFlags are what diagnose and run share: the load, the window, and where its captures go.
type windowFlags struct {
	load       *loadFlags
	report     *reportFlags
	output     string
	repeat     int
	maxTraceMB int32
	kernel     bool
	fleet      bool // output is then a folder, which the fleet checks
}

func addWindowFlags(cmd *cobra.Command) *windowFlags {
	f, flags := &windowFlags{load: addLoadFlags(cmd), report: addReportFlags(cmd)}, cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "save the capture in this `FILE`, or with --repeat in this folder (default NAME-DATE-TIME.lagwhy)")
	flags.IntVar(&f.repeat, "repeat", 1, "measure `N` times, into a folder of captures for lagwhy compare")
	flags.Int32Var(&f.maxTraceMB, "max-trace-mb", collect.DefaultMaxTrace>>20, "stop the execution trace at `N` megabytes")
	flags.BoolVar(&f.kernel, "kernel", false, "also sample stacks through C and the kernel, for top, export and view with --profile kernel (Linux, as root)")
	flags.Lookup("insecure").Usage = "do not verify the certificates of the pprof endpoints or of the server under load"
	flags.Lookup("requests").Usage = "close the window after `N` requests"
	return f
}

// options checks the flags, so that nothing is collected that could not be saved or shown.
func (f *windowFlags) options(cmd *cobra.Command) (options collect.Options, err error) {
	options = collect.Options{
		Command: cmd.Name(), Duration: f.load.duration, MaxTrace: int64(f.maxTraceMB) << 20,
		Progress: terminal.NewProgress(cmd.ErrOrStderr()),
	}
	if f.kernel {
		options.Samplers = []collect.Sampler{{What: kernel.What, Sample: kernel.Sample}}
	}
	cmd.Flags().Lookup("insecure").Changed = false // here it has a use without HTTP load, so plan must not refuse it
	if options.Load, err = f.load.plan(); err != nil {
		return options, err
	}
	options.Duration = options.Length()
	switch {
	case f.repeat < 1:
		return options, errors.New("--repeat must be 1 or more")
	case f.maxTraceMB < 1:
		return options, errors.New("--max-trace-mb must be 1 or more")
	}
	if err := f.report.check(); err != nil {
		return options, err
	}
	if f.fleet {
		return options, nil
	}
	if f.output == "" || !cmd.Flags().Changed("repeat") {
		return options, checkSavePath(f.output)
	}
	return options, checkRepeatFolder(f.output)
}

// checkRepeatFolder refuses a folder in which the new captures would be taken for repeats of older ones.
func checkRepeatFolder(folder string) error {
	switch err := wholefile.CheckEmpty(folder); {
	case errors.Is(err, wholefile.ErrInUse):
		return fmt.Errorf("%s is not empty, and compare would take what is there for repeats: choose a new folder with -o", folder)
	case errors.Is(err, os.ErrNotExist):
		return capture.CheckWritable(filepath.Clean(folder))
	case err != nil:
		return fmt.Errorf("with --repeat, -o names a folder: %w", err)
	}
	return capture.CheckWritable(filepath.Join(folder, "1"+capture.Extension))
}

// collect calls window once for each repeat, saves every capture, and prints the report of the last.
func (f *windowFlags) collect(cmd *cobra.Command, options collect.Options, window func() (*capture.Capture, error)) error {
	f.report.beginCollecting(cmd)
	if !cmd.Flags().Changed("repeat") {
		c, err := window()
		return f.finish(cmd, c, f.output, err)
	}
	folder, stdout := f.output, cmd.OutOrStdout()
	var failOn error
	for n := 1; n <= f.repeat; n++ {
		options.Progress.Step("Repeat %d of %d", n, f.repeat)
		c, err := window()
		if err != nil || cmd.Context().Err() != nil {
			if n > 1 {
				options.Progress.Step("Stopped early: %s holds the %d of %d that were completed", folder, n-1, f.repeat)
			}
			// It is saved apart from the others, whose figures it would skew.
			if err = cmp.Or(f.finish(cmd, c, "", err), failOn); err == nil && f.report.failOn != "" {
				err = gate.UnjudgedError{Reasons: []string{fmt.Sprintf("interrupted after %d of %d repeats", n, f.repeat)}}
			}
			return err
		}
		release := func() {}
		if n == 1 {
			if folder, release, err = f.claimFolder(c.Name, options.Progress); err != nil {
				return errors.Join(err, f.finish(cmd, c, "", nil))
			}
		}
		if n < f.repeat {
			cmd.SetOut(io.Discard)
		}
		name := fmt.Sprintf("%0*d%s", len(fmt.Sprint(f.repeat)), n, capture.Extension)
		err = f.finish(cmd, c, filepath.Join(folder, name), nil)
		release()
		cmd.SetOut(stdout)
		if isGates(err) {
			failOn = cmp.Or(failOn, err)
		} else if err != nil {
			return err
		}
	}
	options.Progress.Step("The report is of the last repeat. After a change, measure again and run: lagwhy compare %s AFTER", folder)
	return failOn
}

// claimFolder returns a folder for the repeats that no other run will use. Call release once the first is in it.
func (f *windowFlags) claimFolder(program string, progress *terminal.Progress) (folder string, release func(), err error) {
	if f.output == "" {
		folder, err = wholefile.NewFolder(capture.DefaultStem(program, time.Now()))
		return folder, func() {}, err
	}
	if release, err = wholefile.Claim(f.output); !errors.Is(err, wholefile.ErrInUse) {
		return f.output, release, err
	}
	if folder, err = filepath.Abs(f.output); err == nil {
		folder, err = wholefile.NewFolder(folder)
	}
	if err == nil {
		progress.Step("Warning: another run has taken %s, so these repeats go in %s", f.output, folder)
	}
	return folder, func() {}, err
}

// finish saves and reports c, if there is one. A failure to collect outranks what the report found.
func (f *windowFlags) finish(cmd *cobra.Command, c *capture.Capture, path string, failure error) error {
	if c == nil {
		return failure
	}
	defer c.Close()
	err := f.report.present(cmd, c, saveAs(path))
	if failure != nil && isGates(err) {
		return failure
	}
	return errors.Join(failure, err)
}

// isGates reports whether err is the answer of --fail-on, and not a failure to collect or save.
func isGates(err error) bool {
	return errors.As(err, new(failOnError)) || errors.As(err, new(gate.UnjudgedError))
}
