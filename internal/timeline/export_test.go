package timeline

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	pprof "github.com/google/pprof/profile"

	"github.com/lagwhy/lagwhy/internal/stack"
	"github.com/lagwhy/lagwhy/internal/testenv"
	"github.com/lagwhy/lagwhy/internal/tracetest"
)

func TestProfilesAgreeWithGoTool(t *testing.T) {
	tool := tracetest.GoTool(t)
	for _, name := range tracetest.Corpus {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			profiles, err := Profiles(tracetest.File(tracetest.Shared(t, name)))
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
				for _, sample := range profiles[kind].Samples {
					add(got, profiles[kind].Stack(sample), sample.Values)
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s: %s", kind, diff)
				}
			}
		})
	}
}

func TestPerfetto(t *testing.T) {
	data := tracetest.Record(t, "stream")
	duration := time.Duration(mustOpen(t, data, fromStart).Info().Duration)
	for _, part := range [][2]time.Duration{{0, 0}, {duration / 3, duration / 2}} {
		var out bytes.Buffer
		if _, err := WritePerfetto(&out, tracetest.File(data), part[0], part[1]); err != nil {
			t.Fatal(err)
		}
		var file struct {
			TraceEvents []struct {
				Ph, Name, Cat string
				Pid, Tid      int
				Ts, Dur       float64
			}
		}
		if err := json.Unmarshal(out.Bytes(), &file); err != nil {
			t.Fatal(err)
		}
		seen, ends, named := map[string]int{}, map[[2]int]float64{}, map[[2]int]bool{}
		for _, e := range file.TraceEvents {
			seen[e.Ph]++
			seen[e.Ph+" "+e.Name]++
			track := [2]int{e.Pid, e.Tid}
			if e.Ph == "M" {
				named[track] = true
				continue
			}
			if e.Ts < float64(part[0])/1e3-0.001 || part[1] > 0 && e.Ts+e.Dur > float64(part[1])/1e3+0.001 {
				t.Fatalf("%+v is outside %v", e, part)
			}
			if e.Ph == "X" && e.Pid != regionTracks {
				if e.Ts < ends[track]-0.0005 && e.Cat != "pause" {
					t.Fatalf("%+v overlaps the slice before it", e)
				}
				ends[track] = e.Ts + e.Dur
			}
		}
		for track := range ends {
			if !named[track] {
				t.Errorf("track %v has no name", track)
			}
		}
		if seen["s"] != seen["f"] || seen["b"] != seen["e"] || seen["X"] == 0 {
			t.Errorf("saw %v", seen)
		}
		if part[1] == 0 && (seen["b job"] != 100 || seen["X inner"] != 100 || seen["i round"] != 100 ||
			seen["X read mem stats"] != 1 || seen["C heap"] == 0 || seen["s"] < 2000) {
			t.Errorf("saw %v", seen)
		}
	}
	if _, err := WritePerfetto(new(bytes.Buffer), tracetest.File(data), time.Hour, 0); err == nil {
		t.Error("a part after the end is no error")
	}
}
