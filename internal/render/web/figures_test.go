package web_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/render/web"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A showing is some evidence as a user gets it: the JSON, the text, and the pages' server.
type showing struct {
	*testing.T
	report.Report // read back from the JSON
	text          string
	pages         http.Handler
	capture       *capture.Capture
}

func show(t *testing.T, paths ...string) showing {
	t.Helper()
	c, err := capture.Open(paths, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	result, err := diagnosis.Run(t.Context(), c, diagnosis.Options{NoSource: true})
	if err != nil {
		t.Fatal(err)
	}
	s := showing{T: t, capture: c, pages: (&web.Explorer{Run: web.NewRun(t.Context(), c, result.Report, result.Evidence, "")}).Handler()}
	var text, data bytes.Buffer
	if err := cmp.Or(render.Text(&text, terminal.Screen{Width: 400}, result.Report, true), render.JSON(&data, result.Report), json.Unmarshal(data.Bytes(), &s.Report)); err != nil {
		t.Fatal(err)
	}
	s.text = text.String()
	return s
}

func answer[T any](s showing, question string) T {
	s.Helper()
	response := httptest.NewRecorder()
	s.pages.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/api/"+question, nil))
	var reply struct {
		Answer T
		Error  string
	}
	if err := json.Unmarshal(response.Body.Bytes(), &reply); err != nil || reply.Error != "" {
		s.Fatalf("%s: %v %s", question, err, reply.Error)
	}
	return reply.Answer
}

// same allows for the JSON's rounding.
func same[A, B int | int64 | float64](s showing, what string, onPage A, inJSON B) {
	s.Helper()
	if got, want := float64(onPage), float64(inJSON); math.Abs(got-want) > 0.001+1e-4*want {
		s.Errorf("%s: %v on the page, and %v in the JSON", what, onPage, inJSON)
	}
}

func (s showing) says(format string, args ...any) {
	s.Helper()
	if phrase := fmt.Sprintf(format, args...); !strings.Contains(s.text, phrase) {
		s.Errorf("the text lacks the JSON's %q:\n%s", phrase, s.text)
	}
}

type profileTotals struct {
	Flame     struct{ Total, Footprint int64 }
	Snapshots []string
}

func TestOneFigureHasOneValue(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "servers"), "*.lagwhy"))
	if len(paths) == 0 {
		t.Fatal("there are no captures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := show(t, path)
			s.Recording = cmp.Or(s.Recording, &report.Recording{})
			for _, agree := range []func(showing){summariesAgree, requestsAgree, routesAgree, goroutinesAgree, heapsAgree, collectionsAgree, utilisationsAgree} {
				agree(s)
			}
		})
	}
}

func summariesAgree(s showing) {
	page := answer[struct {
		Report report.Report
		Vitals []report.Vital
		How    []string
	}](s, "summary")
	for _, vital := range page.Vitals {
		s.says("%s", vital.Text)
	}
	for _, phrase := range page.How {
		s.says("%s", phrase)
	}
	if !slices.Equal(page.Report.Vitals(), s.Vitals()) || !slices.Equal(page.Vitals, s.Vitals()) {
		s.Errorf("the page has %v, and the JSON %v", page.Vitals, s.Vitals())
	}
	trace := answer[timeline.Info](s, "trace")
	same(s, "the window", float64(trace.Duration)/1e9, s.Service.Seconds)
	same(s, "CPU time", float64(answer[profileTotals](s, "profile?profile=cpu").Flame.Total)/1e9, s.CPU.Seconds+s.CPU.IdleGC)
	s.says("%s used", units.Millis(1000*s.CPU.Seconds))
}

func requestsAgree(s showing) {
	if s.Requests == nil {
		return
	}
	type request struct {
		Latency, Weight float64
		Unfinished, Job bool
	}
	all := slices.DeleteFunc(answer[struct{ Requests []request }](s, "requests").Requests, func(r request) bool { return r.Job })
	count := map[bool]float64{}
	for _, r := range all {
		count[r.Unfinished] += r.Weight
	}
	same(s, "requests", math.Round(count[false]), s.Requests.Count)
	same(s, "unfinished requests", math.Round(count[true]), s.Requests.Unfinished)
	for rank, want := range map[float64]float64{0.5: s.Requests.P50, 0.99: s.Requests.P99, 1: s.Requests.Max} {
		below := rank * count[false]
		i := slices.IndexFunc(all, func(r request) bool { below -= r.Weight; return below <= 1e-6 })
		same(s, fmt.Sprint("the latency at ", rank), all[i].Latency/1e6, want)
	}
}

func goroutinesAgree(s showing) {
	all := func(p profileTotals) int64 { return p.Flame.Total + p.Flame.Footprint }
	page := answer[profileTotals](s, "profile?profile=goroutine")
	same(s, "goroutines", all(page), s.Goroutines.Count)
	s.says("%s in all", units.Count(s.Goroutines.Count))
	same(s, "goroutine snapshots", len(page.Snapshots), len(s.Goroutines.Snapshots))
	for i, name := range page.Snapshots {
		same(s, name, all(answer[profileTotals](s, "profile?profile=goroutine&snapshot="+name)), s.Goroutines.Snapshots[i].Count)
	}
	grouped := 0
	for _, group := range s.Goroutines.Groups {
		grouped += group.Count
	}
	same(s, "goroutines without recording's", page.Flame.Total, grouped)
}

type memoryPage struct {
	Figures []report.Vital
	Cycles  []struct {
		Live     int64
		Observed bool
	}
	Moments []float64
	Closing int
}

func (s showing) heads(page memoryPage, label, figure string) {
	s.Helper()
	if !slices.ContainsFunc(page.Figures, func(v report.Vital) bool { return strings.HasPrefix(v.Label, label) && v.Text == figure }) {
		s.Errorf("the page lacks the JSON's %s of %s: %v", label, figure, page.Figures)
	}
}

func heapsAgree(s showing) {
	page, m := answer[memoryPage](s, "memory"), s.Memory
	same(s, "the heap profile", answer[profileTotals](s, "profile?profile=heap").Flame.Total, m.Sampled)
	same(s, "the heap by site", page.Moments[page.Closing], m.Sampled)
	same(s, "allocation", answer[profileTotals](s, "profile?profile=allocs").Flame.Total, m.Allocated)
	if m.InUse > 0 {
		s.heads(page, "Heap in use", units.Bytes(float64(m.InUse)))
		s.says("%s in use", units.Bytes(float64(m.InUse)))
	}
	if live := s.GC.LiveLast; m.Sampled < 32<<20 && live > 0 {
		same(s, "a heap too small to sample", live, m.InUse)
	}
}

func collectionsAgree(s showing) {
	page, listed := answer[memoryPage](s, "memory"), map[bool]int{}
	for _, c := range page.Cycles {
		listed[c.Observed]++
	}
	same(s, "cycles", listed[false], s.GC.Cycles)
	same(s, "recording's cycles", listed[true], s.Recording.Cycles)
	s.heads(page, "GC cycles", units.Count(s.GC.Cycles))
	if s.GC.Cycles > 0 {
		s.says("%s", units.Plural(s.GC.Cycles, "cycle"))
		s.says("pauses up to %s", units.Millis(s.GC.PauseMax))
		s.heads(page, "Longest GC pause", units.Millis(s.GC.PauseMax))
	}
	if s.Recording.Cycles > 0 {
		s.says("caused %s", units.Plural(s.Recording.Cycles, "GC cycle"))
		s.heads(page, "GC cycles, besides recording’s "+units.Count(s.Recording.Cycles), units.Count(s.GC.Cycles))
	}

	t, err := timeline.Open(s.Context(), s.capture.Of(capture.Trace)[0].Open())
	if err != nil {
		s.Fatal(err)
	}
	view, err := t.Zoom(timeline.Query{})
	if err != nil {
		s.Fatal(err)
	}
	var cycles, pause int64
	for _, lane := range view.Lanes {
		for _, span := range lane.Spans {
			if lane.Kind == "gc" {
				cycles += int64(span.Count)
			} else if lane.Kind == "pause" && !span.Cut {
				pause = max(pause, span.Longest)
			}
		}
	}
	// The timeline also has the cycles that the trace's start and its end cut.
	if whole := int64(len(page.Cycles)); cycles < whole || cycles > whole+2 {
		s.Errorf("the timeline has %d cycles, and the table %d", cycles, whole)
	}
	same(s, "the longest pause", float64(pause)/1e6, max(s.GC.PauseMax, s.GC.OtherPauseMax, s.Recording.PauseMax))
}

func utilisationsAgree(s showing) {
	type point struct{ Window, Utilization float64 }
	var fewer []point
	for _, costs := range []string{"pauses", "assists", "", "all"} {
		curve := answer[[]point](s, "mmu?costs="+costs)
		for i, p := range fewer {
			if curve[i].Utilization > p.Utilization+0.001 {
				s.Errorf("the costs %q leave %v, and fewer of them %v", costs, curve[i], p)
			}
		}
		fewer = curve
	}
	curve := answer[[]point](s, "mmu")
	for _, u := range s.GC.MMU {
		i := slices.IndexFunc(curve, func(p point) bool { return p.Window == u.Window*1e6 })
		same(s, fmt.Sprint("utilisation over ", u.Window), curve[i].Utilization, u.Share)
	}
}

func TestGoroutinesAreCountedUnderLoad(t *testing.T) {
	s := show(t, testenv.Shared(t, "corpus", "servers", "caddy-maxconns.lagwhy"))
	g := s.Goroutines
	if last := g.Snapshots[len(g.Snapshots)-1]; g.Count != 666 || last.Count != 14 || last.Phase != "after" {
		t.Errorf("%d goroutines, and %+v", g.Count, g.Snapshots)
	}
	if top := g.Groups[0]; top.Growth < 300 || top.StartsIn != "net/http.(*connReader).backgroundRead" || !slices.Contains(top.Counts, top.Count) {
		t.Errorf("the largest group is %+v", top)
	}
	if !slices.ContainsFunc(g.Groups, func(group report.GoroutineGroup) bool { return group.Growth > 0 && group.StartedBy != nil }) {
		t.Errorf("no group that grew has its go statement: %+v", g.Groups)
	}
	s.says("666 in all (14 after the load)")
}

func TestLooseSnapshotsAreChosenAndNeverSummed(t *testing.T) {
	var paths []string
	for _, n := range []int{100, 200, 300} {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint("goroutines-", n, ".txt")))
		text := fmt.Sprintf("goroutine profile: total %d\n%[1]d @ 0x1 0x2\n#\t0x1\tmain.wait+0x1\t/src/main.go:7\n\n", n)
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := show(t, paths...)
	page := answer[profileTotals](s, "profile?profile=goroutine")
	if page.Flame.Total != 300 || s.Goroutines.Count != 300 || !slices.Equal(s.Goroutines.Groups[0].Counts, []int{100, 200, 300}) {
		t.Errorf("the page has %d, and the JSON %+v", page.Flame.Total, s.Goroutines)
	}
	same(s, "the first", answer[profileTotals](s, "profile?profile=goroutine&snapshot="+page.Snapshots[0]).Flame.Total, 100)

	s = show(t, testenv.Shared(t, "corpus", "go1.26"))
	same(s, "the heap", answer[profileTotals](s, "profile?profile=heap").Flame.Total, s.Memory.InUse)
	page = answer[profileTotals](s, "profile?profile=goroutine")
	same(s, "goroutines", page.Flame.Total+page.Flame.Footprint, s.Goroutines.Count)
}
