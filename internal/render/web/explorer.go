package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A Run is a capture and all that is worked out from it, each part when it is first needed.
// The capture must stay open while it is used.
type Run struct {
	Report   *report.Report
	Evidence *evidence.Evidence

	capture  *capture.Capture
	binaries *gather.Binaries

	stories  func() (*stories, error)
	timeline func() (*timeline.Timeline, error)
	profiles map[profileKey]func() (*profile.Profile, error)
	chosen   atomic.Pointer[choice] // the latest
}

// A profileKey names a profile, and one of its snapshots or none.
type profileKey struct{ name, snapshot string }

var errNoTrace = errors.New("the evidence holds no execution trace")

// NewRun joins a capture and its diagnosis. binary is the program's file, or empty.
func NewRun(ctx context.Context, c *capture.Capture, diagnosed *report.Report, ev *evidence.Evidence, binary string) *Run {
	r := &Run{Report: diagnosed, Evidence: ev, capture: c, binaries: &gather.Binaries{Named: binary}}
	r.stories = sync.OnceValues(r.tellStories)
	r.timeline = sync.OnceValues(func() (*timeline.Timeline, error) {
		if trace := r.trace(); trace != nil {
			return timeline.Open(ctx, trace)
		}
		return nil, errNoTrace
	})
	r.profiles = map[profileKey]func() (*profile.Profile, error){}
	for _, name := range r.profileNames() {
		for _, snapshot := range append(gather.Snapshots(c, name), "") {
			r.profiles[profileKey{name, snapshot}] = sync.OnceValues(func() (*profile.Profile, error) { return r.readProfile(name, snapshot) })
		}
	}
	return r
}

// trace returns the trace that was diagnosed, or nil.
func (r *Run) trace() *io.SectionReader {
	for _, part := range r.Evidence.Used {
		if part.Kind == capture.Trace {
			return part.Open()
		}
	}
	return nil
}

// An Explorer is the page of one run. With a Comparison, that run is the after side.
type Explorer struct {
	*Run
	Comparison *report.Comparison // may be nil
	Before     *Run               // set with Comparison

	instance string // its name, if it is one of a fleet
}

//go:generate go test -run Generated -update

// A question is something that the page asks, by its name. The answer becomes JSON.
type question struct {
	ask    func(*Explorer, url.Values) (any, error)
	answer reflect.Type // from which the page's types are generated
}

func asking[T any](answer func(*Explorer, url.Values) (T, error)) question {
	return question{func(e *Explorer, q url.Values) (any, error) { return answer(e, q) }, reflect.TypeFor[T]()}
}

var questions = map[string]question{
	"summary":     asking((*Explorer).summary),
	"requests":    asking((*Explorer).requests),
	"selection":   ofRequests((*stories).selection),
	"waterfall":   ofRequests((*stories).waterfall),
	"memory":      asking((*Explorer).memory),
	"holders":     asking((*Explorer).holders),
	"profile":     asking((*Explorer).profile),
	"matches":     asking((*Explorer).matches),
	"graph":       asking((*Explorer).graph),
	"source":      asking((*Explorer).source),
	"disassembly": asking((*Explorer).disassembly),
	"diff":        asking((*Explorer).diff),
	"trace":       asking((*Explorer).describeTrace),
	"zoom":        ofTimeline(zoom),
	"stack":       ofTimeline(traceStack),
	"group":       ofTimeline(groupMembers),
	"mmu":         ofTimeline(utilisation),
}

// A reply is an answer, or the reason for there being none. Evidence that is
// missing is an ordinary thing for a page to show, so it is no HTTP error.
type reply struct {
	Answer any    `json:"answer,omitempty"`
	Error  string `json:"error,omitempty"`
}

func (e *Explorer) ask(name string, q url.Values) reply {
	answer, err := questions[name].ask(e, q)
	if err != nil {
		return reply{Error: err.Error()}
	}
	return reply{Answer: answer}
}

func (r reply) send(w http.ResponseWriter) {
	body, err := json.Marshal(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}

func explorerPage(title string) Page {
	return Page{Title: title, Script: "view.js", Styles: []string{"view.css"}}
}

func (e *Explorer) title() string {
	name, _, _ := e.Report.Heading()
	return name
}

// prepare begins to open the timeline, which only some answers wait for.
func (e *Explorer) prepare() {
	go func() { _, _ = e.timeline() }()
}

// Handler serves the page and its answers.
func (e *Explorer) Handler() http.Handler {
	e.prepare()
	return explorerMux(e.title(), func(r *http.Request, name string) reply { return e.ask(name, r.URL.Query()) })
}

func explorerMux(title string, ask func(r *http.Request, name string) reply) *http.ServeMux {
	mux := explorerPage(title).Mux()
	for name := range questions {
		mux.HandleFunc("GET /api/"+name, func(w http.ResponseWriter, r *http.Request) { ask(r, name).send(w) })
	}
	return mux
}

// integer returns a parameter, or 0, the default of each, if it is absent or no number.
func integer(q url.Values, name string) int64 {
	n, err := strconv.ParseInt(q.Get(name), 10, 64)
	if err != nil {
		return 0
	}
	return n
}
