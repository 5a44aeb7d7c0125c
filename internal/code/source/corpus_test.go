package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// The corpus was built with -trimpath and names no release. Its own source must
// be found, and Go 1.21's standard library must not be taken for an installed one.
func TestCorpusProfiles(t *testing.T) {
	corpus := testenv.Shared(t, "corpus")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Chdir(filepath.Join(corpus, "specimen"))
	for _, release := range []string{"go1.19", "go1.21", "go1.23", "go1.26", "go1.27"} {
		for _, name := range []string{"cpu.pprof", "heap.pprof", "block.pprof", "goroutine.pprof"} {
			f, err := os.Open(filepath.Join(corpus, release, name))
			if err != nil {
				t.Fatal(err)
			}
			p, err := profile.Read(f)
			f.Close()
			if err != nil {
				t.Fatal(err)
			}
			finder := source.NewFinder(source.Options{})
			for _, frame := range p.Frames {
				finder.Expect(frame.Frame, frame.StartLine)
			}
			for _, frame := range p.Frames {
				_, found := finder.Line(frame.Frame)
				if own := strings.HasPrefix(frame.File, "example.com/"); own && !found {
					t.Errorf("%s/%s: %v: %s", release, name, frame.Frame, finder.Why(frame.Frame))
				} else if !own && found && release <= "go1.21" {
					t.Errorf("%s/%s: another release's source was shown for %v", release, name, frame.Frame)
				}
			}
		}
	}
}
