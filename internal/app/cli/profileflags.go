package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/source"
)

// profileFlags are the flags that top, list, disasm and export share.
type profileFlags struct {
	query   profileview.Query
	files   gather.Files
	bases   []string
	binary  string
	sources []string
	format  string
	formats []string
}

func addProfileFlags(cmd *cobra.Command, formats ...string) *profileFlags {
	f := &profileFlags{formats: formats}
	flags := cmd.Flags()
	flags.StringVar(&f.files.Name, "profile", "", "the `KIND` of profile to take from a capture, trace or folder: "+strings.Join(gather.Names, ", ")+" (default cpu)")
	flags.StringVar(&f.query.Sample, "sample", "", "the sample type's `NAME`, such as alloc_space or contentions")
	flags.StringVar(&f.query.Focus, "focus", "", "keep only stacks with a function or file that matches `REGEX`")
	flags.StringVar(&f.query.Ignore, "ignore", "", "drop stacks with a function or file that matches `REGEX`")
	flags.StringArrayVar(&f.query.Labels, "label", nil, "keep only samples with the label `KEY=REGEX`; may be repeated")
	flags.StringArrayVar(&f.query.IgnoreLabels, "ignore-label", nil, "drop samples with the label `KEY=REGEX`; may be repeated")
	flags.BoolVar(&f.query.NoFootprint, "no-footprint", false, "leave out what collecting cost: the pprof handlers, the tracer and the agent")
	flags.StringArrayVar(&f.bases, "base", nil, "show the change since the profile in `FILE`; may be repeated")
	flags.StringVar(&f.binary, "binary", "", "the profiled program's `FILE`, where lagwhy cannot find it or the profile has no names")
	flags.StringVar(&f.format, "format", formats[0], "what to write: "+strings.Join(formats, ", "))
	return f
}

func (f *profileFlags) addSource(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.sources, "source", nil, "a checkout or GOROOT `DIR` that lagwhy does not find itself; may be repeated")
}

// needsArguments is cobra's MinimumNArgs with a message that says what to type.
func needsArguments(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < n {
			example, _, _ := strings.Cut(cmd.Example, "\n")
			return fmt.Errorf("usage is lagwhy %s, as in: %s", cmd.Use, strings.TrimSpace(example))
		}
		return nil
	}
}

// run checks the flags, does the job, and prints the warnings that it left.
func (f *profileFlags) run(job func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		if err := f.check(); err != nil {
			return err
		}
		f.files.Stdin = cmd.InOrStdin()
		defer func() {
			if f.files.Binary != nil {
				f.files.Binary.Close()
			}
		}()
		if f.binary != "" {
			if f.files.Binary, err = executable.Open(f.binary); err != nil {
				return err
			}
		}
		if err := job(cmd, args); err != nil {
			return err
		}
		screen := terminal.Detect(cmd.ErrOrStderr())
		for _, warning := range f.files.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), screen.Paint(terminal.Yellow, "Warning: "+warning))
		}
		return nil
	}
}

func (f *profileFlags) check() error {
	if !slices.Contains(f.formats, f.format) {
		return fmt.Errorf("--format %s is not one of %s", f.format, strings.Join(f.formats, ", "))
	}
	if f.files.Name != "" && !slices.Contains(gather.Names, f.files.Name) {
		return fmt.Errorf("--profile %s is not one of %s", f.files.Name, strings.Join(gather.Names, ", "))
	}
	f.files.Sample = f.query.Sample
	return cmp.Or(checkSourceDirs(f.sources), f.query.Check())
}

func checkSourceDirs(dirs []string) error {
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("--source %s is not a directory: name the program's checkout", dir)
		}
	}
	return nil
}

func (f *profileFlags) selection(cmd *cobra.Command, paths []string) (*profileview.Selection, error) {
	p, err := f.files.Difference(cmd.Context(), paths, f.bases)
	if err != nil {
		return nil, err
	}
	return profileview.Select(p, f.query)
}

func (f *profileFlags) finder() *source.Finder {
	options := f.files.Source
	options.Dirs = f.sources
	finder := source.NewFinder(options)
	f.files.Warnings = append(f.files.Warnings, finder.Warnings()...)
	return finder
}

// warnIfEmpty says why there is nothing to show.
func (f *profileFlags) warnIfEmpty(totals profileview.Totals) {
	if totals.Selected == 0 {
		f.files.Warnings = append(f.files.Warnings, f.whyEmpty(totals))
	}
}

func (f *profileFlags) whyEmpty(totals profileview.Totals) string {
	switch {
	case totals.Total > 0:
		return "no sample passes the filters: lagwhy top shows the functions, and with --labels the labels"
	case totals.Footprint > 0:
		return "the profile holds nothing but lagwhy's footprint"
	case len(f.bases) > 0:
		return "the profile does not differ from its base"
	case f.files.MayBeOff():
		return "the profile has no samples: block and mutex profiles are off unless the program calls " +
			"runtime.SetBlockProfileRate and runtime.SetMutexProfileFraction. A trace shows the same waits with --profile sync"
	}
	return "the profile has no samples of " + totals.Sample
}

func (f *profileFlags) noFunction(pattern string, selection *profileview.Selection) error {
	switch {
	case selection.Selected == 0:
		return errors.New(f.whyEmpty(selection.Totals))
	case selection.Profile().NeedsBinary():
		return errors.New(gather.NoNames)
	}
	return fmt.Errorf("no function that matches %s has a cost in %s: lagwhy top --cum shows those that do", pattern, selection.Sample)
}

func printProfileJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
