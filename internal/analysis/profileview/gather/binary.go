package gather

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// Routines disassembles the functions that pattern matches. Without a named
// binary, it finds each one that they ran in: bench builds one for each package.
func Routines(s *profileview.Selection, pattern *regexp.Regexp, named *executable.File, finder *source.Finder) ([]profileview.Routine, error) {
	p := s.Profile()
	if !slices.ContainsFunc(p.Frames, func(f profile.Frame) bool { return f.Address != 0 }) {
		return nil, errors.New("this profile has no addresses, as only Go's own in pprof format have: see the source for the cost of each line")
	}
	if named != nil {
		return s.Routines(pattern, named, finder)
	}
	if !slices.ContainsFunc(p.Mappings, func(m profile.Mapping) bool { return builds.Made(m.File) }) {
		binary, err := FindBinary(p)
		if err != nil {
			return nil, err
		}
		defer binary.Close()
		return s.Routines(pattern, binary, finder)
	}
	all := []profileview.Routine{}
	for m, part := range s.ByBinary(pattern) {
		if !builds.Made(m.File) && m != p.Mappings[0] {
			continue // a library
		}
		binary, err := findMapped(part.Profile(), m)
		if err != nil {
			return nil, err
		}
		routines, err := part.Routines(pattern, binary, finder)
		if binary.Close(); err != nil {
			return nil, err
		}
		all = append(all, routines...)
	}
	profileview.SortRoutines(all)
	return all, nil
}

// FindBinary opens the program that p was taken of: from the builds that lagwhy kept,
// the working directory, or the path that p records if the build ID proves it the same.
func FindBinary(p *profile.Profile) (*executable.File, error) {
	if len(p.Mappings) == 0 || p.Mappings[0].File == "" {
		return nil, errors.New("the profile does not say which binary ran: name it with --binary")
	}
	return findMapped(p, p.Mappings[0])
}

func findMapped(p *profile.Profile, m profile.Mapping) (*executable.File, error) {
	if builds.Made(m.File) {
		if binary, err := builds.Find(m.File, m.BuildID); err == nil {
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
		if binary, err := executable.Open(name); err == nil {
			if (name == local || binary.BuildID == m.BuildID) && p.CheckBinary(binary) == nil {
				return binary, nil
			}
			binary.Close()
		}
	}
	return nil, fmt.Errorf("the build of %s that was profiled is not here: name it with --binary", m.File)
}
