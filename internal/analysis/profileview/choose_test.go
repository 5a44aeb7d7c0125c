package profileview_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// The saved page's stand-in for these rules is tested on the same cases.
func TestNamesAndPatterns(t *testing.T) {
	var cases struct {
		Functions []struct{ Function, Identity, Short string }
		Patterns  map[string][]int
	}
	data, err := os.ReadFile("testdata/names.json")
	if err != nil || json.Unmarshal(data, &cases) != nil || len(cases.Patterns) == 0 {
		t.Fatal("the cases cannot be read:", err)
	}
	var p profile.Profile
	for _, want := range cases.Functions {
		frame := stack.Frame{Function: want.Function}
		if p.Frames = append(p.Frames, profile.Frame{Frame: frame}); stack.Identity(want.Function) != want.Identity || frame.Short() != want.Short {
			t.Errorf("got %s and %s, want %+v", stack.Identity(want.Function), frame.Short(), want)
		}
	}
	for pattern, want := range cases.Patterns {
		chosen, err := profileview.Matching(&p, pattern, false)
		var got []int
		for i, is := range chosen {
			if is {
				got = append(got, i)
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s chooses %v (%v), want %v", pattern, got, err, want)
		}
	}
}

func TestOnlyAndWithoutGoByIdentity(t *testing.T) {
	p := folded(t, "main.main;main.F[go.shape.int] 1", "main.main;main.F[go.shape.string] 2", "main.main;main.F[go.shape.int].func1 4", "main.main;main.Fast 8")
	if only, without := selected(t, p, query{Only: "main.F[...]"}), selected(t, p, query{Without: "main.F[go.shape.int]"}); only.Selected != 3 || without.Selected != 12 {
		t.Errorf("only keeps %d and without %d, want 3 and 12", only.Selected, without.Selected)
	}
}
