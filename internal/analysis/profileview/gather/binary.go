package gather

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// Binaries finds the programs that profiles were taken of. It opens each once,
// since a large one takes a good part of a second, and keeps it open. It is safe for concurrent use.
type Binaries struct {
	Named string // the one to use; empty to look

	mu    sync.Mutex
	files map[[2]string]*executable.File // by path, and the build ID of one that lagwhy kept
}

func (b *Binaries) once(key [2]string, open func() (*executable.File, error)) (*executable.File, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.files == nil {
		b.files = map[[2]string]*executable.File{}
	}
	if b.files[key] == nil {
		binary, err := open()
		if err != nil {
			return nil, err
		}
		b.files[key] = binary
	}
	return b.files[key], nil
}

func (b *Binaries) open(path string) (*executable.File, error) {
	return b.once([2]string{path}, func() (*executable.File, error) { return executable.Open(path) })
}

// Routines disassembles the chosen functions. Without a named
// binary, it finds each one that they ran in: bench builds one for each package.
func (b *Binaries) Routines(s *profileview.Selection, chosen profileview.FrameSet, finder *source.Finder) ([]profileview.Routine, error) {
	p := s.Profile()
	if !slices.ContainsFunc(p.Frames, func(f profile.Frame) bool { return f.Address != 0 }) {
		return nil, errors.New("this profile has no addresses, as only Go's own in pprof format have: see the source for the cost of each line")
	}
	if b.Named != "" || !slices.ContainsFunc(p.Mappings, func(m profile.Mapping) bool { return builds.Made(m.File) }) {
		binary, err := b.find(p)
		if err != nil {
			return nil, err
		}
		return s.Routines(chosen, binary, finder)
	}
	all := []profileview.Routine{}
	for m, part := range s.ByBinary(chosen) {
		if !builds.Made(m.File) && m != p.Mappings[0] {
			continue // a library
		}
		binary, err := b.findMapped(part.Profile(), m)
		if err != nil {
			return nil, err
		}
		routines, err := part.Routines(chosen, binary, finder)
		if err != nil {
			return nil, err
		}
		all = append(all, routines...)
	}
	profileview.SortRoutines(all)
	return all, nil
}

// find opens the program that p was taken of: the named one, or else from the builds that lagwhy kept,
// the working directory, or the path that p records if the build ID proves it the same.
func (b *Binaries) find(p *profile.Profile) (*executable.File, error) {
	if b.Named != "" {
		return b.open(b.Named)
	}
	if len(p.Mappings) == 0 || p.Mappings[0].File == "" {
		return nil, errors.New("the profile does not say which binary ran: name it with --binary")
	}
	return b.findMapped(p, p.Mappings[0])
}

func (b *Binaries) findMapped(p *profile.Profile, m profile.Mapping) (*executable.File, error) {
	if builds.Made(m.File) {
		kept := func() (*executable.File, error) { return builds.Find(m.File, m.BuildID) }
		if binary, err := b.once([2]string{m.File, m.BuildID}, kept); err == nil {
			return binary, nil
		}
		return nil, fmt.Errorf("the binary that lagwhy built for this profile is not here, since only the latest are kept, "+
			"on the machine that ran them and unless %s is off: repeat the run here, or see the source for the cost of each line", builds.Variable)
	}
	local := path.Base(strings.ReplaceAll(m.File, `\`, "/"))
	names := []string{local}
	if strings.HasPrefix(m.File, "/") && filepath.IsAbs(m.File) && m.BuildID != "" {
		names = append(names, m.File)
	}
	for _, name := range names {
		if binary, err := b.open(name); err == nil && (name == local || binary.BuildID == m.BuildID) && p.CheckBinary(binary) == nil {
			return binary, nil
		}
	}
	return nil, fmt.Errorf("the build of %s that was profiled is not here: name it with --binary", m.File)
}
