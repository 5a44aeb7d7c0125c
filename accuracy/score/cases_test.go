package main

import (
	"slices"
	"testing"
)

func TestPasses(t *testing.T) {
	trials, err := readTrials("../cases.json", []string{"router", "weather"})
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
	if _, err := readTrials("../cases.json", []string{"routre"}); err == nil {
		t.Error("a misspelt name was accepted")
	}
}
