package timeline

import (
	"os/exec"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	pprof "github.com/google/pprof/profile"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

func TestProfilesAgreeWithGoTool(t *testing.T) {
	tool := tracetest.GoTool(t)
	for _, name := range tracetest.Corpus {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := tracetest.File(tracetest.Shared(t, name))
			timeline, err := Open(t.Context(), file)
			if err != nil {
				t.Fatal(err)
			}
			for _, kind := range ProfileKinds {
				data, err := exec.Command(tool, "-pprof="+string(kind), testenv.Shared(t, "corpus", name)).Output()
				if err != nil {
					t.Fatal(err)
				}
				theirs, err := pprof.ParseData(data)
				if err != nil {
					t.Fatal(err)
				}
				got, want := map[string][2]int64{}, map[string][2]int64{}
				add := func(sums map[string][2]int64, s stack.Stack, values []int64) {
					sums[s.Key()] = [2]int64{sums[s.Key()][0] + values[0], sums[s.Key()][1] + values[1]}
				}
				for _, sample := range theirs.Sample {
					var frames stack.Stack
					for _, l := range sample.Location {
						frames = append(frames, stack.Frame{Function: stack.Identity(l.Line[0].Function.Name), Line: int(l.Line[0].Line)})
					}
					add(want, frames, sample.Value)
				}
				ours := timeline.Profile(kind)
				for _, sample := range ours.Samples {
					add(got, ours.Stack(sample), sample.Values)
				}
				if alone, err := Profile(file, kind); err != nil || !reflect.DeepEqual(alone, ours) {
					t.Errorf("%s differs without a timeline: %v", kind, err)
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s: %s", kind, diff)
				}
			}
		})
	}
}
