package source

import (
	"sync"
)

// A Disk remembers where source is and what its files hold, so that the Finders of many captures
// search and parse once. They must have the same Dirs, and do not see later edits. The zero value is ready to use.
type Disk struct {
	search sync.Once
	found  *places
	files  sync.Map // a func() *file for each candidate
}

// places returns a copy for one Finder, since its evidence decides which GOROOT is the release that ran.
func (d *Disk) places(dirs []string) *places {
	d.search.Do(func() { d.found = findPlaces(dirs) })
	p := *d.found
	p.goroots = nil
	for _, g := range d.found.goroots {
		p.goroots = append(p.goroots, new(*g))
	}
	return &p
}

// open returns the candidate's file, or nil if it cannot be used.
func (d *Disk) open(c candidate) *file {
	once, _ := d.files.LoadOrStore(candidate{root: c.root, name: c.name}, sync.OnceValue(func() *file {
		if text := c.read(); text != nil {
			return parse(c.name, text)
		}
		return nil
	}))
	return once.(func() *file)()
}
