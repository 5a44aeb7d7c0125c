package watch_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

func TestGenerationsOneByOneAgreeWithTheWholeTrace(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	s.traffic(t)
	time.AfterFunc(500*time.Millisecond, func() { get(s.work + "/stall?for=2s") })
	data := []byte(get("http://" + s.profiles + "/debug/pprof/trace?seconds=3"))
	open := func(data []byte) *exectrace.Reader {
		reader, err := exectrace.NewReader(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		if err != nil {
			t.Fatal(err)
		}
		return reader
	}
	whole, err := traced.Analyze(t.Context(), open(data))
	if err != nil {
		t.Fatal(err)
	}
	splitter, err := exectrace.NewSplitter(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	var live traced.Live
	var sum traced.Period
	for {
		chunk, err := splitter.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		p, err := live.Add(open(slices.Concat(splitter.Header(), chunk.Data)))
		if err != nil {
			t.Fatal(err)
		}
		sum.Requests, sum.Cycles = sum.Requests+p.Requests, sum.Cycles+p.Cycles
		sum.Worst, sum.Oldest = max(sum.Worst, p.Worst), max(sum.Oldest, p.Oldest)
	}
	ended := whole.Requests.Where(func(r *critpath.Request) bool { return !r.Unfinished })
	if sum.Requests != int(ended.Count()) || sum.Cycles != len(whole.GC.Cycles) {
		t.Errorf("%d requests and %d cycles, want %g and %d", sum.Requests, sum.Cycles, ended.Count(), len(whole.GC.Cycles))
	}
	if worst := ended.Percentile(1); (sum.Worst - worst).Abs() > worst/10 {
		t.Errorf("the slowest took %v, want %v", sum.Worst, worst)
	}
	if sum.Oldest < 500*time.Millisecond {
		t.Errorf("the oldest in flight was %v, in a stall of 2 s", sum.Oldest)
	}
}
