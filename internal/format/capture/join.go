package capture

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// join makes one capture of items, and says where they seem not to belong together.
func join(items []item) (*Capture, error) {
	var services []string
	base := &Manifest{Format: Format}
	for _, it := range slices.Backward(items) {
		switch {
		case it.manifest == nil:
		case len(services) == 1 && inspectedAgain(it.manifest, base):
		case !it.onlyLoad():
			services = slices.Insert(services, 0, it.name)
			base = it.manifest
		case len(services) == 0:
			base = it.manifest
		}
	}
	if len(services) > 1 {
		return nil, fmt.Errorf("%s are captures of separate runs, and one report of them would describe neither. "+
			"Name one at a time, or use lagwhy compare to see what changed", list(services))
	}

	c := &Capture{Manifest: *base}
	c.Parts, c.Warnings = nil, nil
	for _, it := range items {
		if it.manifest != nil {
			c.Warnings = append(c.Warnings, it.manifest.Warnings...)
		}
		for _, part := range it.parts {
			if it.manifest != nil && len(items) > 1 {
				part.Name = it.name + "/" + part.Name
			}
			c.Parts = append(c.Parts, part)
		}
	}
	if len(services) == 1 && len(items) > 1 {
		var others []string
		for _, it := range items {
			if it.manifest != base && !inspectedAgain(it.manifest, base) {
				others = append(others, it.name)
			}
		}
		if len(others) > 0 {
			c.Warn("the capture %s is read together with %s: the report holds only if all are from the same run", services[0], list(others))
		}
	}
	// One reason to doubt is enough, and the first is the surest.
	if warning := cmp.Or(differentBuilds(items), differentFolders(items), differentTimes(items)); warning != "" {
		c.Warn("%s", warning)
	}
	return c, nil
}

// inspectedAgain reports whether two captures are inspections of one process, which together show its growth.
func inspectedAgain(a, b *Manifest) bool {
	return a != nil && a.Command == "inspect" && b.Command == "inspect" && a.Name == b.Name && !a.Process.Started.IsZero() &&
		a.Process.Started.Sub(b.Process.Started).Abs() <= time.Second // the kernel's boot time wavers
}

// onlyLoad reports whether the item holds nothing of the service itself. Such
// results merge: they come from several machines that loaded one service.
func (it item) onlyLoad() bool {
	return !slices.ContainsFunc(it.parts, func(p Part) bool { return p.Kind != Load })
}

// A build is what a profile tells of the process that wrote it. Unknown fields are zero.
type build struct {
	program string
	id      string
	vdso    uint64 // Linux maps it at a random address in each process
}

func buildOf(p *profile.Profile) build {
	var b build
	for i, m := range p.Mappings {
		if m.File == "[vdso]" {
			b.vdso = m.Start
		} else if i == 0 && m.File != "" {
			b.program, b.id = path.Base(m.File), m.BuildID
		}
	}
	return b
}

// disagree returns the first two items for which key is known and differs.
func disagree[K comparable](items []item, key func(item) K) (a, b item, found bool) {
	var unknown K
	for _, it := range items {
		switch {
		case key(it) == unknown:
		case key(a) == unknown:
			a = it
		case key(it) != key(a):
			return a, it, true
		}
	}
	return a, b, false
}

func differentBuilds(items []item) string {
	const advice = "they are read as one, so growth and totals may mislead. Name one process's files at a time, or use lagwhy compare"
	if a, b, found := disagree(items, func(it item) string { return it.build.id }); found {
		if a.build.program != b.build.program {
			return fmt.Sprintf("%s and %s come from different programs (%s and %s): %s", a.name, b.name, a.build.program, b.build.program, advice)
		}
		return fmt.Sprintf("%s and %s come from different builds of %s: %s", a.name, b.name, a.build.program, advice)
	}
	if a, b, found := disagree(items, func(it item) uint64 { return it.build.vdso }); found {
		return fmt.Sprintf("%s and %s come from different processes (another instance, or a restart): %s", a.name, b.name, advice)
	}
	return ""
}

// differentFolders notices the layout of a support bundle: the same kind of file in a folder for each node.
func differentFolders(items []item) string {
	folders := map[Kind]string{}
	for _, it := range items {
		if it.folder == "" || it.onlyLoad() {
			continue
		}
		kind := it.parts[0].Kind
		if first, ok := folders[kind]; ok && first != it.folder {
			return fmt.Sprintf("the folders %s and %s each hold a %s file, and may be of different processes: "+
				"they are read as one, so growth and totals may mislead. Name one folder at a time", first, it.folder, strings.ReplaceAll(string(kind), "-", " "))
		}
		folders[kind] = it.folder
	}
	return ""
}

// maxGap is how far apart files can be taken and still be thought of as one occasion.
const maxGap = 15 * time.Minute

func differentTimes(items []item) string {
	type moment struct {
		name string
		at   time.Time
	}
	var moments []moment
	kinds := map[Kind]bool{}
	for _, it := range items {
		var at time.Time
		if it.manifest != nil {
			at = it.manifest.Start
		} else {
			at = it.parts[0].Taken
		}
		if !at.IsZero() {
			moments = append(moments, moment{it.name, at})
			for _, part := range it.parts {
				kinds[part.Kind] = true
			}
		}
	}
	// Snapshots of one kind are taken far apart on purpose, to show growth.
	if len(moments) < 2 || len(kinds) == 1 && (kinds[Heap] || kinds[Goroutine]) {
		return ""
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return a.at.Compare(b.at) })
	first, last := moments[0], moments[len(moments)-1]
	if gap := last.at.Sub(first.at); gap > maxGap {
		return fmt.Sprintf("%s was taken %s after %s: they are read as one, but may not show the same trouble", last.name, units.Duration(gap), first.name)
	}
	return ""
}
