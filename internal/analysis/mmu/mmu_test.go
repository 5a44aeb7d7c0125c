package mmu

import (
	"bufio"
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

type texts []string

func (t texts) String(id exectrace.StringID) string { return t[id] }
func (texts) Stack(exectrace.StackID) stack.Stack   { return nil }

func TestEachCost(t *testing.T) {
	texts := texts{"", "GC mark termination", "read mem stats", "GC (dedicated)", "GC (idle)"}
	events := []exectrace.Event{
		{Time: 0, Kind: exectrace.Generation},
		{Time: 0, Kind: exectrace.Gomaxprocs, Value: 4},
		{Time: 0, Kind: exectrace.GoStatus, Target: 1, State: exectrace.Running},
		{Time: 0, Kind: exectrace.GoStatus, Target: 2, State: exectrace.Running, P: 2},
		{Time: 100, Kind: exectrace.PauseBegin, G: 1, Text: 1},
		{Time: 110, Kind: exectrace.PauseEnd, G: 1},
		{Time: 200, Kind: exectrace.PauseBegin, G: 1, Text: 2},
		{Time: 220, Kind: exectrace.PauseEnd, G: 1},
		{Time: 300, Kind: exectrace.AssistBegin, G: 1, P: 0},
		{Time: 320, Kind: exectrace.GoBlock, G: 1, P: 0},
		{Time: 360, Kind: exectrace.GoStart, G: 1, P: 1},
		{Time: 380, Kind: exectrace.AssistEnd, G: 1, P: 1},
		{Time: 400, Kind: exectrace.Label, G: 2, P: 2, Text: 3},
		{Time: 480, Kind: exectrace.GoBlock, G: 2, P: 2},
		{Time: 500, Kind: exectrace.GoStart, G: 2, P: 2},
		{Time: 500, Kind: exectrace.Label, G: 2, P: 2, Text: 4},
		{Time: 600, Kind: exectrace.GoBlock, G: 2, P: 2},
		{Time: 700, Kind: exectrace.SweepBegin, P: 3},
		{Time: 760, Kind: exectrace.SweepEnd, P: 3},
		{Time: 1000, Kind: exectrace.HeapAlloc},
	}
	for costs, lost := range map[Costs]float64{Pauses: 10, OtherPauses: 20, Assists: 10, Workers: 20, Sweep: 15} {
		a, m := New(texts.String, costs, 100, time.Second), sched.New(texts, 0)
		for i := range events {
			m.Step(&events[i])
			a.Add(&events[i], m)
		}
		if p := a.Points(); math.Abs(p[0].Utilization-(1-lost/100))+math.Abs(p[1].Utilization-(1-lost/1000)) > 1e-9 {
			t.Errorf("costs %05b: got %+v, want %v ns lost", costs, p, lost)
		}
	}
}

func TestLongTraceStaysSmallAndClose(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	windows := []time.Duration{7, 100, 5000, 100_000, 900_000}
	c := newCurve(windows)
	lost := []float64{0} // by nanosecond
	for len(lost) < 3_000_000 {
		slope := float64(random.IntN(2+len(lost)/700_000%3)) / 4
		c.set(int64(len(lost)-1), slope)
		for range 1 + random.IntN(5) {
			lost = append(lost, lost[len(lost)-1]+slope)
		}
	}
	if c.done == 0 || cap(c.corners) > 2*leastLimit {
		t.Errorf("thinned at %d, and holds %d corners", c.done, cap(c.corners))
	}
	for _, p := range c.points(int64(len(lost) - 1)) {
		w, most := int(p.Window), 0.0
		for i := w; i < len(lost); i++ {
			most = max(most, lost[i]-lost[i-w])
		}
		want, there := 1-most/float64(w), 1-(lost[int(p.Start)+w]-lost[p.Start])/float64(w)
		if math.Abs(p.Utilization-want) > 0.001 || math.Abs(there-want) > 0.002 {
			t.Errorf("got %+v, where it is %v; want %v", p, there, want)
		}
	}
}

// serve starts go tool trace on a file and returns its address.
func serve(t *testing.T, path string) string {
	cmd := exec.Command(tracetest.GoTool(t), "-http=127.0.0.1:0", path)
	// It opens a browser: give it one that does nothing.
	cmd.Env = append(os.Environ(), "BROWSER="+testenv.Program(t, "true"))
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "listening on "); ok {
			return address
		}
	}
	t.Fatal("go tool trace did not start")
	return ""
}

// Two of go tool trace's figures are wrong in Go 1.26, and are not compared. It
// sees no pause in a trace from before 1.22. And it charges a background worker
// twice from its second turn on, so that a processor stays lost for good.
func TestAgreesWithGoTool(t *testing.T) {
	for _, name := range tracetest.Corpus[:9] {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := serve(t, testenv.Shared(t, "corpus", name))
			for flags, costs := range map[string]Costs{
				"stw": Pauses, "assist": Assists, "sweep": Sweep, "stw|assist|sweep": Pauses | Assists | Sweep,
			} {
				if old := strings.Contains(name, "1.19") || strings.Contains(name, "1.21"); old && costs&Pauses != 0 {
					continue
				}
				reply, err := http.Get(address + "/mmu?mode=plot&flags=" + flags)
				if err != nil {
					t.Fatal(err)
				}
				var plot struct{ Curve [][2]float64 }
				err = json.NewDecoder(reply.Body).Decode(&plot)
				reply.Body.Close()
				if err != nil || len(plot.Curve) == 0 {
					t.Fatal(err)
				}
				var windows []time.Duration
				for _, p := range plot.Curve {
					windows = append(windows, time.Duration(p[0]))
				}
				r, err := exectrace.NewReader(tracetest.File(tracetest.Shared(t, name)))
				if err != nil {
					t.Fatal(err)
				}
				a, m := New(r.String, costs, windows...), sched.New(r, 0)
				for batch, err := r.Next(); err == nil; batch, err = r.Next() {
					for i := range batch {
						m.Step(&batch[i])
						a.Add(&batch[i], m)
					}
				}
				for i, p := range a.Points() {
					// At a few nanoseconds go tool trace answers 0, whatever the trace.
					if want := plot.Curve[i][1]; p.Window >= time.Microsecond && math.Abs(p.Utilization-want) > 1e-4 {
						t.Errorf("%s: got %+v, want %v", flags, p, want)
					}
				}
			}
		})
	}
}
