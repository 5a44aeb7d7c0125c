package capture

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// Open reads evidence as one capture. A path is a capture, a loose file, a
// folder, an archive, a pipe, or "-" for stdin; its content says which. Files
// that cannot be used become warnings, unless nothing else can be.
func Open(paths []string, stdin io.Reader) (*Capture, error) {
	o, err := openAll(paths, stdin)
	if err != nil {
		return nil, err
	}
	c, err := join(o.items)
	if err != nil {
		return nil, errors.Join(err, o.close())
	}
	c.Warnings = append(c.Warnings, o.allWarnings()...)
	c.cleanups = append(c.cleanups, o.close)
	return c, nil
}

// OpenEach reads a file, folder or archive of repeated runs, and returns a
// capture for each run. Warnings about skipped files are on the first. Close each.
//
// A capture file is a run. Loose files are a run for each folder that they are
// in, but where a folder holds several of one kind, the nth of each kind by
// name make the nth run.
func OpenEach(path string) ([]*Capture, error) {
	o, err := openAll([]string{path}, nil)
	if err != nil {
		return nil, err
	}
	var captures []*Capture
	var open atomic.Int64
	for _, run := range splitRuns(o.items) {
		c, err := join(run)
		if err != nil {
			return nil, errors.Join(err, o.close())
		}
		open.Add(1)
		c.cleanups = append(c.cleanups, sync.OnceValue(func() error {
			if open.Add(-1) > 0 {
				return nil
			}
			return o.close()
		}))
		captures = append(captures, c)
	}
	captures[0].Warnings = append(captures[0].Warnings, o.allWarnings()...)
	return captures, nil
}

func splitRuns(items []item) [][]item {
	type shelf struct {
		folder string
		kind   Kind
	}
	type place struct {
		folder string
		nth    int
	}
	var runs [][]item
	counts, index := map[shelf]int{}, map[place]int{}
	for _, it := range items {
		if it.manifest != nil {
			runs = append(runs, []item{it})
			continue
		}
		at := place{it.folder, counts[shelf{it.folder, it.parts[0].Kind}]}
		counts[shelf{it.folder, it.parts[0].Kind}]++
		if _, ok := index[at]; !ok {
			index[at] = len(runs)
			runs = append(runs, nil)
		}
		runs[index[at]] = append(runs[index[at]], it)
	}
	return runs
}

// openAll returns an opener that has at least one item.
func openAll(paths []string, stdin io.Reader) (*opener, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input: name a file or a folder, or - for standard input")
	}
	o := &opener{seen: map[string]bool{}}
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], "-") {
			continue
		}
		before := len(o.items)
		if err := o.argument(path, stdin); err != nil {
			return nil, errors.Join(err, o.close())
		}
		slices.SortStableFunc(o.items[before:], func(a, b item) int { return compareNames(a.name, b.name) })
	}
	if len(o.items) == 0 {
		return nil, errors.Join(o.nothingUsable(), o.close())
	}
	return o, nil
}

// compareNames orders names as people number them: dump-9 before dump-10.
func compareNames(a, b string) int {
	for a != "" && b != "" {
		digitsA, digitsB := len(a)-len(strings.TrimLeft(a, "0123456789")), len(b)-len(strings.TrimLeft(b, "0123456789"))
		if digitsA == 0 || digitsB == 0 {
			if a[0] != b[0] {
				break
			}
			a, b = a[1:], b[1:]
			continue
		}
		numberA, numberB := strings.TrimLeft(a[:digitsA], "0"), strings.TrimLeft(b[:digitsB], "0")
		if len(numberA) != len(numberB) {
			return len(numberA) - len(numberB)
		}
		if numberA != numberB {
			return strings.Compare(numberA, numberB)
		}
		a, b = a[digitsA:], b[digitsB:]
	}
	return strings.Compare(a, b)
}

// skipsShown is how many unusable files are explained one by one.
const skipsShown = 5

// explainSkips returns a sentence for each of the first skips, and one for all the rest.
func (o *opener) explainSkips(format string) []string {
	// A file that was meant as evidence matters more than a bundle's other files.
	var meant, other []skip
	for _, s := range o.skips {
		if isUnknown(s.why) {
			other = append(other, s)
		} else {
			meant = append(meant, s)
		}
	}
	var lines, rest []string
	for i, s := range append(meant, other...) {
		if i < skipsShown {
			lines = append(lines, fmt.Sprintf(format, s.name, s.why))
		} else {
			rest = append(rest, s.name)
		}
	}
	if len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("%s could not be used either: %s", units.Plural(len(rest), "more file"), list(rest)))
	}
	return lines
}

func (o *opener) allWarnings() []string {
	return append(o.warnings, o.explainSkips("%s was skipped: it %v")...)
}

func (o *opener) nothingUsable() error {
	var advice string
	if slices.ContainsFunc(o.skips, func(s skip) bool { return isUnknown(s.why) }) {
		advice = whatIsRead
	}
	if len(o.skips) == 1 {
		if advice != "" {
			advice = ". " + advice
		}
		return fmt.Errorf("%s %w%s", o.skips[0].name, o.skips[0].why, advice)
	}
	lines := strings.Join(o.explainSkips("%s %v"), "\n  ")
	return errors.New(strings.TrimSpace(fmt.Sprintf("none of the %d files can be used:\n  %s\n%s", len(o.skips), lines, advice)))
}

// list joins the first few names.
func list(names []string) string {
	const shown = 3
	switch n := len(names); {
	case n == 1:
		return names[0]
	case n <= shown:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	default:
		return fmt.Sprintf("%s and %s more", strings.Join(names[:shown], ", "), units.Count(n-shown))
	}
}
