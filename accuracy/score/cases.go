package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A build says how to make and start one form of a service.
type build struct {
	Modfile string
	Args    []string
}

// A serviceCase is an entry of cases.json. One without checks is healthy.
type serviceCase struct {
	build
	Name    string
	Load    []string
	Checks  []string
	Culprit regexp.Regexp
	Module  string // path@version, where the culprit's is expected
	Control *build
}

type finding struct {
	Check, Severity string
	Culprit         struct{ Function, Module, Version string }
}

// A trial is one run of one form of a service.
type trial struct {
	serviceCase
	kind  kind
	label string
}

type kind string

const (
	faulty  kind = "faulty"
	control kind = "controls"
	healthy kind = "healthy"
)

// readTrials returns the trials of the named cases, or of all without names.
func readTrials(path string, names []string) ([]trial, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var cases []serviceCase
	if err := json.Unmarshal(text, &cases); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, name := range names {
		if !slices.ContainsFunc(cases, func(c serviceCase) bool { return c.Name == name }) {
			return nil, fmt.Errorf("%s has no case %q", path, name)
		}
	}
	var trials []trial
	for _, c := range cases {
		switch {
		case len(names) > 0 && !slices.Contains(names, c.Name):
		case len(c.Checks) == 0:
			trials = append(trials, trial{c, healthy, c.Name})
		default:
			trials = append(trials, trial{c, faulty, c.Name})
			if c.Control != nil {
				c.build = *c.Control
				trials = append(trials, trial{c, control, c.Name + "-fixed"})
			}
		}
	}
	return trials, nil
}

// passes judges the problems that lagwhy reported, in rank order.
func (t *trial) passes(problems []finding) bool {
	switch t.kind {
	case healthy:
		return len(problems) == 0
	case control:
		return !slices.ContainsFunc(problems, t.isFault)
	}
	if len(problems) == 0 || !t.isFault(problems[0]) {
		return false
	}
	culprit := problems[0].Culprit
	return t.Module == "" || t.Module == culprit.Module+"@"+culprit.Version
}

func (t *trial) isFault(f finding) bool {
	return slices.Contains(t.Checks, f.Check) && t.Culprit.MatchString(f.Culprit.Function)
}

func describe(problems []finding) string {
	if len(problems) == 0 {
		return "no problem"
	}
	var parts []string
	for _, p := range problems {
		parts = append(parts, strings.TrimSuffix(p.Check+" at "+p.Culprit.Function, " at "))
	}
	return strings.Join(parts, "; ")
}
