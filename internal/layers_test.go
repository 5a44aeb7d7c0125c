package internal_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers are the folders of internal. Each imports only itself and those before it.
var layers = []string{"base", "code", "format", "collect", "analysis", "judge", "report", "render", "app"}

func TestImportsFollowTheLayers(t *testing.T) {
	const prefix = "github.com/lagwhy/lagwhy/internal/"
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layerOf := func(pkg string) int {
		folder, _, _ := strings.Cut(pkg, "/")
		return slices.Index(layers, folder)
	}
	seen := map[int]bool{}
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		pkg, ok := strings.CutPrefix(paths[0], prefix)
		if !ok {
			continue
		}
		if seen[layerOf(pkg)] = true; layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, path := range paths[1:] {
			imported, ok := strings.CutPrefix(path, prefix)
			if ok && layerOf(imported) > layerOf(pkg) {
				t.Errorf("%s imports %s, which is in a later layer", pkg, imported)
			}
		}
	}
	if len(seen) != len(layers) {
		t.Errorf("found packages in %d layers, want %d", len(seen), len(layers))
	}
}
