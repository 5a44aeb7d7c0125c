package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestPasses(t *testing.T) {
	trials, err := readTrials("../cases.json", 0, []string{"router", "weather"})
	if err != nil {
		t.Fatal(err)
	}
	right := finding{Check: "cpu-hotspot"}
	right.Culprit.Function = "github.com/gorilla/mux.(*routeRegexp).Match"
	right.Culprit.Module, right.Culprit.Version = "github.com/gorilla/mux", "v1.8.1"
	otherCheck, otherFunction, otherVersion := right, right, right
	otherCheck.Check = "allocation"
	otherFunction.Culprit.Function = "main.ping"
	otherVersion.Culprit.Version = "v1.8.0"

	for name, test := range map[string]struct {
		problems []finding
		passing  []string
	}{
		"nothing":          {nil, []string{"router-fixed", "weather"}},
		"the fault first":  {[]finding{right, otherCheck}, []string{"router"}},
		"the fault second": {[]finding{otherCheck, right}, nil},
		"another function": {[]finding{otherFunction}, []string{"router-fixed"}},
		"another version":  {[]finding{otherVersion}, nil},
	} {
		var passing []string
		for _, trial := range trials {
			if trial.passes(test.problems) {
				passing = append(passing, trial.label)
			}
		}
		if !slices.Equal(passing, test.passing) {
			t.Errorf("%s: %v pass, want %v", name, passing, test.passing)
		}
	}
}

func TestUnknownCaseIsRefused(t *testing.T) {
	if _, err := readTrials("../cases.json", 0, []string{"routre"}); err == nil {
		t.Error("a misspelt name was accepted")
	}
}

func TestRoundThreeChecksCountsControlsAndEstimates(t *testing.T) {
	trials, err := readTrials("../cases.json", 3, []string{"store-cart"})
	if err != nil {
		t.Fatal(err)
	}
	const fault = `"check": "repeated-calls", "severity": "problem", "culprit": {"function": "x/shop.(*Repository).priceLine"},
		"estimate": {"p50_ms": 1.1, "p99_ms": 9}`
	var out strings.Builder
	marks := newTally(&out)
	for i, findings := range []string{
		`{` + fault + `, "calls_per_request": 18, "cost": {"of": "latency"}}`,
		`{"check": "slow-wait", "severity": "note"}`,
		`{` + fault + `, "calls_per_request": 36, "cost": {"of": "tail"}}`,
		`{"check": "slow-wait", "severity": "problem"}`,
	} {
		r := new(report)
		if err := json.Unmarshal([]byte(`{"requests": {"p50_ms": 1, "p99_ms": 3}, "findings": [`+findings+`]}`), r); err != nil {
			t.Fatal(err)
		}
		marks.add(trials[i%2], string(rune('a'+i)), r)
	}
	marks.printTotals()
	if !slices.Equal(marks.wrong, []string{"c", "d"}) {
		t.Errorf("%v are wrong, want the miscount and the control with another problem", marks.wrong)
	}
	for _, want := range []string{"p50 estimated 1.1 ms, measured 1.0 ms (+10%)", "p99 estimated 9.0 ms, measured 3.0 ms (+200%)", "1 of 2 within 15%"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in\n%s", want, &out)
		}
	}
}

func TestRoundWithoutTheCaseIsRefused(t *testing.T) {
	for round, names := range map[int][]string{2: {"router"}, 9: nil} {
		if _, err := readTrials("../cases.json", round, names); err == nil {
			t.Errorf("round %d of %v was accepted", round, names)
		}
	}
}
