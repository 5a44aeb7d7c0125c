package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// From this round on, a control is right only with no problem at all.
	strictRound = 3
	// A count of calls may be this far out, for the requests that the window's edges cut.
	callsTolerance = 0.05
)

// A build says how to make and start one form of a service.
type build struct {
	Modfile string
	Args    []string
}

// A serviceCase is an entry of cases.json. One without checks is healthy.
type serviceCase struct {
	build
	Name     string
	Round    int
	Dir      string // of an app, which several cases share; otherwise the name is the folder
	Far      bool
	Load     []string
	Requests []string // "COUNT METHOD PATH", sent in turn

	Checks  []string
	Culprit regexp.Regexp
	Calls   float64 `json:"calls_per_request"`
	Module  string  // path@version, where the culprit's is expected
	Control *build
}

// isApp reports whether the service needs the backends, and serves pprof on a port of its own.
func (c *serviceCase) isApp() bool { return c.Dir != "" }

// targets returns the case's requests, as lagwhy's --targets takes them.
func (c *serviceCase) targets(address string) (string, error) {
	var list strings.Builder
	for _, request := range c.Requests {
		words := strings.Fields(request)
		if len(words) != 3 || !strings.HasPrefix(words[2], "/") {
			return "", fmt.Errorf("the request %q is not a count, a method and a path", request)
		}
		count, err := strconv.ParseUint(words[0], 10, 16)
		if err != nil {
			return "", err
		}
		list.WriteString(strings.Repeat(words[1]+" http://"+address+words[2]+"\n\n", int(count)))
	}
	return list.String(), nil
}

// A trial is one form of a service.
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

// readTrials returns the trials of a round, or of every round for 0, and of
// the named cases if there are names. A control follows its faulty form.
func readTrials(path string, round int, names []string) ([]trial, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var cases []serviceCase
	if err := json.Unmarshal(text, &cases); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if round != 0 {
		path = fmt.Sprintf("round %d of %s", round, path)
		cases = slices.DeleteFunc(cases, func(c serviceCase) bool { return cmp.Or(c.Round, 1) != round })
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s has no cases", path)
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

// claims returns the problems. Where the fault is a leak it adds the notes on that, since a few seconds from outside cannot prove one.
func (t *trial) claims(r *report) []finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f finding) bool {
		return f.Severity != "problem" && (f.Check != "heap-leak" || !slices.Contains(t.Checks, f.Check))
	})
}

// passes judges the problems that lagwhy reported, in rank order.
func (t *trial) passes(problems []finding) bool {
	switch {
	case t.kind == healthy, t.kind == control && t.Round >= strictRound:
		return len(problems) == 0
	case t.kind == control:
		return !slices.ContainsFunc(problems, t.isFault)
	case len(problems) == 0 || !t.isFault(problems[0]):
		return false
	}
	first := problems[0]
	return (t.Module == "" || t.Module == first.Culprit.Module+"@"+first.Culprit.Version) &&
		(t.Calls == 0 || math.Abs(first.Calls-t.Calls) <= callsTolerance*t.Calls)
}

func (t *trial) isFault(f finding) bool {
	return slices.Contains(t.Checks, f.Check) && t.Culprit.MatchString(f.Culprit.Function)
}
