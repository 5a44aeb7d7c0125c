package diagnosis

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/judge/check"
	"github.com/lagwhy/lagwhy/internal/report"
)

var update = flag.Bool("update", false, "rewrite the golden reports")

const verdicts = "testdata/verdicts"

// A specimen is a row of cases.json, which accuracy/README.md describes.
type specimen struct {
	Name, Check, Or, Culprit, Loop string
	Note                           bool
	Routes                         []string
	Calls                          float64 `json:"calls_per_request"`
	Timer                          float64 `json:"timer_ms"`
	Rate, Failing                  float64
}

func specimens(t *testing.T) (all []specimen) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(), "accuracy", "specimens", "cases.json"))
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func (s specimen) verify(t *testing.T, r *report.Report) {
	t.Helper()
	f, culprit := r.Findings[0], ""
	if i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Check == s.Check }); i > 0 && s.Note && f.Severity != report.Problem {
		f = r.Findings[i]
	}
	if f.Culprit != nil {
		culprit = f.Culprit.Function
	}
	if (f.Check != s.Check && f.Check != s.Or) || !regexp.MustCompile(s.Culprit).MatchString(culprit) || (f.Severity != report.Problem && !s.Note) {
		t.Errorf("first is a %s of %s at %s, want %s at %s", f.Severity, f.Check, culprit, s.Check, s.Culprit)
	}
	if s.Loop != "" && !slices.ContainsFunc(f.Related, func(p report.Related) bool { return p.Role == "loop" && strings.Contains(p.Function, s.Loop) }) {
		t.Errorf("the loop in %s is not among %+v", s.Loop, f.Related)
	}
	if f.CallsPerRequest != s.Calls {
		t.Errorf("%g calls a request, want %g", f.CallsPerRequest, s.Calls)
	}
	if s.Timer > 0 && !near(r.Requests.Typical["timer"], s.Timer) {
		t.Errorf("a typical request is %v, want %g ms of timer", r.Requests.Typical, s.Timer)
	}
	if s.Failing > 0 && !near(f.Cost.Share, s.Failing) {
		t.Errorf("%g of the requests fail, want %g", f.Cost.Share, s.Failing)
	}
}

func (s specimen) verifyRequests(t *testing.T, r *report.Report) {
	t.Helper()
	if s.Rate > 0 && !near(r.Requests.Rate, s.Rate) {
		t.Errorf("%g requests a second, want %g", r.Requests.Rate, s.Rate)
	}
	for _, name := range s.Routes {
		if !slices.ContainsFunc(r.Requests.Handlers, func(h report.Handler) bool { return regexp.MustCompile(name).MatchString(h.Function) }) {
			t.Errorf("no route is named %s", name)
		}
	}
}

// Each specimen has a recording with its fault, unless it has none, and one of its healthy twin.
func TestVerdicts(t *testing.T) {
	for _, s := range specimens(t) {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			r := diagnose(t, filepath.Join(verdicts, s.Name+"-healthy.lagwhy"))
			if text := screen(t, r); len(r.Problems()) > 0 {
				t.Errorf("the healthy form has a problem:\n%s", text)
			}
			if s.verifyRequests(t, r); s.Check != "" {
				r = diagnose(t, filepath.Join(verdicts, s.Name+".lagwhy"))
				s.verify(t, r)
				s.verifyRequests(t, r)
			}
			got, path := screen(t, r), filepath.Join(verdicts, s.Name+".txt")
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || string(want) != got {
				t.Errorf("the report changed (%v). If it is better, run with -update:\n%s", err, cmp.Diff(string(want), got))
			}
		})
	}
}

func TestEveryCheckAndServerHasARecording(t *testing.T) {
	all, protocols := specimens(t), known.Protocols()
	for _, c := range check.All {
		if !slices.ContainsFunc(all, func(s specimen) bool { return s.Check == c.Name }) {
			t.Errorf("no specimen shows %s", c.Name)
		}
	}
	for _, s := range all {
		if strings.HasPrefix(s.Name, "server-") || strings.HasPrefix(s.Name, "lock-contention") {
			for _, h := range diagnose(t, filepath.Join(verdicts, s.Name+".lagwhy")).Requests.Handlers {
				protocols = slices.DeleteFunc(protocols, func(p string) bool { return p == h.Protocol })
			}
		}
	}
	if len(protocols) > 0 {
		t.Errorf("no recording has requests of %q", protocols)
	}
}
