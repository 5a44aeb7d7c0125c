package source

import (
	"cmp"
	"errors"
	"fmt"
	"go/version"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A GOROOT is taken for the unnamed release that made a profile when functions
// start on the lines that the profile gives, in at least minWitnesses files.
const (
	minWitnesses = 3
	maxWitnesses = 12
)

// A goroot is an installed Go release.
type goroot struct {
	src     string
	release string // such as go1.26.8

	tested, differs bool
	witnesses       int
}

// addGoroot adds dir if it holds a Go release.
func (p *places) addGoroot(dir string) bool {
	if dir == "" {
		return false
	}
	text, _ := os.ReadFile(filepath.Join(dir, "VERSION"))
	release := releaseName.FindString(string(text))
	src, err := filepath.Abs(filepath.Join(dir, "src"))
	if release == "" || err != nil {
		return false
	}
	if !slices.ContainsFunc(p.goroots, func(g *goroot) bool { return g.src == src }) {
		p.goroots = append(p.goroots, &goroot{src: src, release: release})
	}
	return true
}

var (
	releaseName = regexp.MustCompile(`^go1(\.\d+){1,2}((rc|beta)\d+)?`)
	// As in toolchain@v0.0.1-go1.23.4.linux-amd64, sdk/go1.23.4, go/1.23.4/x64 and go-1.23.
	releaseInPath = regexp.MustCompile(`\bgo(?:lang)?[-/]?(1(?:\.\d+){1,2}(?:(?:rc|beta)\d+)?)`)
)

// splitStandard splits the path of a standard library file at GOROOT/src.
func splitStandard(recorded string) (root, name string) {
	if i := strings.LastIndex(recorded, "/src/"); i >= 0 {
		return recorded[:i], recorded[i+len("/src/"):]
	}
	return "", recorded
}

// standardCandidates returns the frame's file in each GOROOT that may be the release that ran.
func (f *Finder) standardCandidates(frame stack.Frame) ([]candidate, error) {
	root, name := splitStandard(frame.File)
	release := releaseName.FindString(f.options.GoVersion)
	if m := releaseInPath.FindStringSubmatch(root); m != nil && release == "" {
		release = "go" + m[1]
	}
	var sure, unsure []candidate
	for _, g := range f.places.goroots {
		c := candidate{root: g.src, name: name}
		if release == g.release {
			sure = append(sure, c)
			continue
		}
		if release != "" && release != version.Lang(g.release) {
			continue
		}
		f.test(g)
		switch {
		case g.differs:
		case g.witnesses >= minWitnesses:
			sure = append(sure, c)
		default:
			c.caveat = fmt.Sprintf("this is the source of %s, and the evidence does not say which release ran", g.release)
			unsure = append(unsure, c)
		}
	}
	switch candidates := append(sure, unsure...); {
	case len(candidates) > 0:
		return candidates, fmt.Errorf("%s is not in GOROOT", name)
	case release != "":
		return nil, fmt.Errorf("%s ran, and is not installed: name its GOROOT with --source", release)
	}
	return nil, errors.New("the Go release that ran is not installed: name its GOROOT with --source")
}

// test compares g with the evidence's start lines. It takes the last function
// of the longest files, which any edit above would have moved.
func (f *Finder) test(g *goroot) {
	if g.tested {
		return
	}
	g.tested = true
	last := map[string]stack.Frame{}
	for function, start := range f.starts {
		frame := stack.Frame{Function: function.name, File: function.file, Line: start}
		if name := parseName(frame); frame.Standard() && path.Ext(frame.File) == ".go" &&
			!name.nested && name.outer != "init" && start > last[frame.File].Line {
			last[frame.File] = frame
		}
	}
	frames := slices.SortedFunc(maps.Values(last), func(a, b stack.Frame) int {
		return cmp.Or(cmp.Compare(b.Line, a.Line), cmp.Compare(a.File, b.File))
	})
	for _, frame := range frames[:min(len(frames), maxWitnesses)] {
		_, name := splitStandard(frame.File)
		// The user's own package may be named like a standard one, so a missing file says nothing.
		if file := f.options.Disk.open(candidate{root: g.src, name: name}); file != nil {
			_, same := file.locate(frame, frame.Line)
			g.differs = g.differs || !same
			g.witnesses++
		}
	}
}
