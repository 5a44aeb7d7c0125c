package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// NoNames is what to say of a profile that needs its binary.
const NoNames = "the profile has addresses and no function names: name the program with --binary"

// Files reads the profiles in files, folders, archives and captures.
type Files struct {
	Name   string           // one of Names; empty for CPU, or the only kind there is
	Sample string           // the sample type that will be shown, which may imply Name
	Binary *executable.File // names the frames that have only an address; may be nil
	Stdin  io.Reader

	// These are set by reading.
	Source   source.Options // what the first capture says of the program
	Warnings []string

	first      *profile.Profile // without its samples
	chosen     string
	subtracted bool // a base has been read
	count      int
	duration   time.Duration
}

// Title says what was read, such as "3 cpu profiles over 90 s".
func (f *Files) Title() string {
	title := "profile"
	if name := cmp.Or(f.chosen, string(f.first.Kind)); f.first.Ambiguous {
		title = "block or mutex profile"
	} else if name != title {
		title = name + " profile"
	}
	if f.first.Form == profile.Flat {
		title = "flat " + title
	}
	if f.count > 1 {
		title = units.Plural(f.count, title)
	}
	if f.duration > 0 {
		title += " over " + units.Duration(f.duration)
	}
	if f.subtracted || f.first.Form == profile.Difference {
		title = "change in " + title
	}
	return title
}

// MayBeOff reports whether what was read is a kind of profile that programs must switch on.
func (f *Files) MayBeOff() bool {
	return f.first.Kind == profile.Block || f.first.Kind == profile.Mutex
}

// Sum returns the profiles in paths added up.
func (f *Files) Sum(ctx context.Context, paths []string) (*profile.Profile, error) {
	var total sum
	if err := f.each(ctx, paths, total.add); err != nil {
		return nil, err
	}
	return total.profile(), nil
}

// Base returns the sum of the profiles in paths, to be compared with those that f has read.
func (f *Files) Base(ctx context.Context, paths []string) (*profile.Profile, error) {
	base := Files{Name: cmp.Or(f.Name, f.chosen), Binary: f.Binary, Stdin: f.Stdin, first: f.first}
	p, err := base.Sum(ctx, paths)
	f.warn(base.Warnings...)
	f.subtracted = true
	return p, err
}

// Difference returns the sum of the profiles in paths, less those in bases.
func (f *Files) Difference(ctx context.Context, paths, bases []string) (*profile.Profile, error) {
	p, err := f.Sum(ctx, paths)
	if err != nil || len(bases) == 0 {
		return p, err
	}
	base, err := f.Base(ctx, bases)
	if err != nil {
		return nil, err
	}
	f.warnOfRestart(p, base)
	return subtract(p, base)
}

// warnOfRestart notices a count from the start of the process that has fallen, which it cannot do within one run.
func (f *Files) warnOfRestart(p, base *profile.Profile) {
	if p.Duration != 0 || base.Duration != 0 || p.Form != profile.Stacks {
		return
	}
	total := func(p *profile.Profile, column int) (sum int64) {
		for _, s := range p.Samples {
			sum += s.Values[column]
		}
		return sum
	}
	if !p.Time.IsZero() && p.Time.Before(base.Time) {
		f.warn("the base was taken after the profile, so growth shows as shrinkage: swap them")
		return
	}
	for _, name := range []string{"alloc_space", "contentions"} {
		if now, before := p.Column(name), base.Column(name); now >= 0 && before >= 0 && total(p, now) < total(base, before) {
			f.warn("the profile counts less " + name + " than its base, so they are not of one run of the process, as after a restart: " +
				"the difference is not what the process did in between")
		}
	}
}

// Table returns the table of the profiles in paths. It holds one profile in memory at a time.
func (f *Files) Table(ctx context.Context, paths []string, query profileview.Query, byLine bool) (profileview.Table, error) {
	tally := profileview.Tally{ByLine: byLine}
	var footprint float64
	err := f.each(ctx, paths, func(p *profile.Profile) error {
		query.Sample = cmp.Or(query.Sample, p.Types[p.Default].Name)
		selection, err := profileview.Select(p, query)
		if err != nil {
			return err
		}
		if tally.Add(selection); f.count == 1 {
			footprint = selection.FootprintShare()
		}
		return nil
	})
	if f.count == 1 && footprint >= 0.1 {
		f.warn(units.Percent(footprint) + " of this profile is the cost of collecting it: --no-footprint leaves that out")
	}
	return tally.Table(), err
}

func (f *Files) each(ctx context.Context, paths []string, visit func(*profile.Profile) error) error {
	var skipped error
	for _, name := range paths {
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		err := f.open(name, func(p *profile.Profile) error {
			if err := f.admit(p); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return visit(p)
		})
		if _, ok := errors.AsType[unusable](err); ok {
			skipped = cmp.Or(skipped, err)
			f.warn("skipped: " + err.Error())
		} else if err != nil {
			return err
		}
	}
	if f.count == 0 {
		return skipped
	}
	if kind := f.first.Kind; f.count > 1 && f.duration == 0 && (kind == profile.Heap || kind == profile.Goroutine) {
		f.warn(fmt.Sprintf("%d snapshots are added up, which suits several instances: for the growth of one, name the earlier snapshot with --base", f.count))
	}
	return nil
}

// An unusable file ends the job only if there is no other.
type unusable struct{ error }

func (f *Files) open(name string, visit func(*profile.Profile) error) error {
	if p := readPlain(name); p != nil {
		if f.Name != "" && kindOf(f.Name) != capture.Kind(p.Kind) && (!p.Ambiguous || f.Name != string(profile.Mutex)) {
			return unusable{fmt.Errorf("%s is not a %s profile: it measures %s", name, f.Name, p.TypeNames())}
		}
		f.chosen = cmp.Or(f.chosen, f.Name)
		adopt(p, name, f.Name)
		return visit(p)
	}
	if _, err := os.Stat(name); err != nil && name != "-" {
		return fmt.Errorf("cannot read %s: %w", name, errors.Unwrap(err))
	}
	c, err := capture.Open([]string{name}, f.Stdin)
	if err != nil {
		return unusable{err}
	}
	defer c.Close()
	chosen, err := choose(c, cmp.Or(f.Name, implied(c, f.Sample)))
	if err != nil {
		return unusable{fmt.Errorf("%s %w", name, err)}
	}
	f.warn(c.Warnings...)
	if err := f.keepSource(c); err != nil {
		return err
	}
	for p, err := range profilesOf(c, chosen) {
		if err == nil {
			f.chosen = cmp.Or(f.chosen, chosen)
			err = visit(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// implied returns the profile of c that alone has a sample type, or "".
func implied(c *capture.Capture, sample string) string {
	prefix, _, _ := strings.Cut(sample, "_")
	name := map[string]string{"alloc": Allocs, "inuse": "heap", "goroutine": "goroutine"}[prefix]
	if !slices.Contains(Available(c), name) {
		return ""
	}
	return name
}

// readPlain returns the profile in a plain pprof file, or nil to have
// capture.Open tell what the file is. That would parse a profile a second time.
func readPlain(name string) *profile.Profile {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	if !profile.IsPprof(io.NewSectionReader(file, 0, profile.MaxBytes)) {
		return nil
	}
	p, _ := profile.Read(file)
	return p
}

func (f *Files) keepSource(c *capture.Capture) (err error) {
	if f.count > 0 {
		return nil
	}
	f.Source.GoVersion, f.Source.Main, f.Source.Deps = c.Process.GoVersion, c.Process.Main, c.Process.Deps
	if parts := c.Of(capture.Source); len(parts) > 0 {
		f.Source.Saved, err = io.ReadAll(parts[0].Open())
	}
	return err
}

// admit checks p against those before it, and names its frames.
func (f *Files) admit(p *profile.Profile) error {
	if f.first == nil {
		f.first = &profile.Profile{Kind: p.Kind, Form: p.Form, Ambiguous: p.Ambiguous, Types: p.Types}
	}
	if err := f.first.CheckAddable(p); err != nil {
		return fmt.Errorf("%w, or choose one with --profile", err)
	}
	if f.Binary != nil {
		if err := p.SymboliseFrom(f.Binary); err != nil {
			return err
		}
	} else if p.NeedsBinary() {
		f.warn(NoNames)
	}
	f.warn(p.Warnings...)
	f.count++
	f.duration += p.Duration
	return nil
}

func (f *Files) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(f.Warnings, warning) {
			f.Warnings = append(f.Warnings, warning)
		}
	}
}
