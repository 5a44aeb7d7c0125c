package timeline

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

type traceEvent struct {
	Ph, Name, Cat string
	Pid, Tid      uint32 // as in Perfetto
	ID            int
	Ts, Dur       float64
}

func nanoseconds(micros float64) int64 { return int64(math.Round(micros * 1000)) }

func (e traceEvent) start() int64 { return nanoseconds(e.Ts) }
func (e traceEvent) end() int64   { return nanoseconds(e.Ts) + nanoseconds(e.Dur) }

// exported returns a trace's events in the order that Perfetto takes them: by time, and then the longest first.
func exported(t *testing.T, data []byte, from, to time.Duration) []traceEvent {
	t.Helper()
	var out bytes.Buffer
	if _, err := WritePerfetto(&out, tracetest.File(data), from, to); err != nil {
		t.Fatal(err)
	}
	var file struct{ TraceEvents []traceEvent }
	if err := json.Unmarshal(out.Bytes(), &file); err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(file.TraceEvents, func(a, b traceEvent) int { return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(b.Dur, a.Dur)) })
	return file.TraceEvents
}

// checkImport fails on each event that Perfetto's importer would drop or misplace. It counts events by phase and name.
func checkImport(t *testing.T, events []traceEvent) map[string]int {
	t.Helper()
	seen, open := map[string]int{}, map[uint32][]traceEvent{}
	processOf, arrows := map[uint32]uint32{}, map[int]bool{}
	for _, e := range events {
		if e.Name == "thread_name" {
			if processOf[e.Tid] != 0 || e.Tid <= regionTracks {
				t.Fatalf("%+v shares its ID with another track or a process", e)
			}
			processOf[e.Tid] = e.Pid
		}
	}
	for _, e := range events {
		seen[e.Ph]++
		seen[e.Ph+" "+e.Name]++
		if e.Tid != 0 && processOf[e.Tid] != e.Pid {
			t.Fatalf("%+v is on a track with no name", e)
		}
		around := open[e.Tid]
		switch e.Ph {
		case "X":
			for len(around) > 0 && around[len(around)-1].end() <= e.start() {
				if last := around[len(around)-1]; last.Ts+last.Dur > e.Ts {
					t.Fatalf("as floats, %+v overlaps %+v", e, last)
				}
				around = around[:len(around)-1]
			}
			if len(around) > 0 && (e.Pid != regionTracks || e.end() > around[len(around)-1].end()) {
				t.Fatalf("%+v overlaps %+v", e, around[len(around)-1])
			}
			open[e.Tid] = append(around, e)
		case "s", "f":
			if len(around) == 0 || around[0].end() < e.start() || arrows[e.ID] != (e.Ph == "f") {
				t.Fatalf("%+v has no slice around it, or is out of order", e)
			}
			arrows[e.ID] = true
		}
	}
	if seen["s"] != seen["f"] || seen["b"] != seen["e"] || seen["X"] == 0 {
		t.Errorf("saw %v", seen)
	}
	return seen
}

func TestPerfetto(t *testing.T) {
	data := tracetest.Record(t, "stream")
	seen := checkImport(t, exported(t, data, 0, 0))
	if seen["b job"] != 100 || seen["X inner"] != 100 || seen["i round"] != 100 || seen["X read mem stats"] != 1 || seen["C Heap"] == 0 || seen["s"] < 2000 {
		t.Errorf("saw %v", seen)
	}
	duration := mustOpen(t, data, fromStart).Info().Duration
	from, to := duration/3, duration/2
	part := exported(t, data, time.Duration(from), time.Duration(to))
	checkImport(t, part)
	for _, e := range part {
		if e.Ph != "M" && (e.start() < from || e.end() > to) {
			t.Fatalf("%+v is outside %d to %d", e, from, to)
		}
	}
	if _, err := WritePerfetto(new(bytes.Buffer), tracetest.File(data), time.Hour, 0); err == nil {
		t.Error("a part after the end is no error")
	}
}

func TestPerfettoOfEveryFormat(t *testing.T) {
	for _, name := range tracetest.Corpus {
		t.Run(name, func(t *testing.T) { checkImport(t, exported(t, tracetest.Shared(t, name), 0, 300*time.Millisecond)) })
	}
}

func TestPerfettoTracksOfGoroutinesPast32Bits(t *testing.T) {
	var out strings.Builder
	p := &perfetto{out: bufio.NewWriter(&out), tracks: map[trackKey]int{}}
	p.started(Arrow{From: 1<<32 + 7, To: 1<<33 + 7})
	var events []traceEvent
	if err := cmp.Or(p.out.Flush(), json.Unmarshal([]byte("["+out.String()[1:]+"]"), &events)); err != nil || events[0].Tid == events[1].Tid {
		t.Errorf("%v in %s", err, &out)
	}
}

func TestPerfettoKeepsPausesThatOverlap(t *testing.T) {
	reader, err := exectrace.NewReader(tracetest.File(tracetest.Record(t, "brief")))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	p := &perfetto{
		out: bufio.NewWriter(&out), names: newNames(reader),
		tracks: map[trackKey]int{}, texts: map[string][]byte{}, places: map[exectrace.StackID][]byte{},
	}
	p.otherSpan(&Span{Activity: Pause, Start: 1000, End: 3000}, nil)
	p.otherSpan(&Span{Activity: Pause, Start: 2500, End: 5000}, nil)
	p.nameSharedTracks()
	var events []traceEvent
	if err := cmp.Or(p.out.Flush(), json.Unmarshal([]byte("["+out.String()[1:]+"]"), &events)); err != nil || checkImport(t, events)["X"] != 2 {
		t.Errorf("%v in %s", err, &out)
	}
}
