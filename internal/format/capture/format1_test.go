package capture

import (
	"errors"
	"io"
	"maps"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
	"github.com/lagwhy/lagwhy/internal/format/profile"
	"github.com/lagwhy/lagwhy/internal/format/runtimelog"
)

// testdata/format1.lagwhy is a real run of a small service with one contended
// lock. Users keep such files, so never record it again: add another beside it.
func TestFormat1StillOpens(t *testing.T) {
	c := mustOpen(t, "testdata/format1.lagwhy")
	if c.Format != 1 || c.Name != "shop" || c.Process.Main.Path != "example.com/shop" || c.Process.GoVersion != "go1.26.8" ||
		!c.End.After(c.Start) || len(c.Warnings) > 0 {
		t.Errorf("the manifest is %+v", c.Manifest)
	}
	kinds := map[Kind]int{}
	for _, part := range c.Parts {
		kinds[part.Kind]++
		if n, warnings := readWhole(t, part); n == 0 || len(warnings) > 0 {
			t.Errorf("%s: read %d things, with warnings %q", part.Name, n, warnings)
		}
	}
	want := map[Kind]int{Trace: 1, CPU: 1, Heap: 6, Block: 2, Mutex: 2, Goroutine: 7, ThreadCreate: 2, RuntimeLog: 1, Load: 1, Metrics: 1, Source: 1}
	if !maps.Equal(kinds, want) {
		t.Errorf("the parts are %v", kinds)
	}
}

// readWhole gives a part to its reader, and returns how much that found.
func readWhole(t *testing.T, part Part) (int, []string) {
	switch part.Kind {
	case Trace:
		trace := must(exectrace.NewReader(part.Open()))
		for n := 0; ; {
			events, err := trace.Next()
			if errors.Is(err, io.EOF) {
				return n, trace.Warnings()
			}
			n += len(must(events, err))
		}
	case RuntimeLog:
		log := must(runtimelog.Read(part.Open()))
		return len(log.Runs[0].Cycles), log.Warnings
	case Load:
		return int(must(loadresult.Read(part.Open())).Requests), nil
	case Metrics:
		file := must(metrics.Read(part.Open()))
		return len(file.Series), file.Warnings
	case Source:
		wantText(t, string(bytesOf(part)), "stock.Lock()")
		return 1, nil
	default:
		p := must(profile.Read(part.Open()))
		return len(p.Types), p.Warnings
	}
}
