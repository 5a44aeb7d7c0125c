package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

//go:embed replays.json
var catalogue []byte

// A replay is one merged fix, with its key and the workload that shows the fault.
type replay struct {
	Name  string
	Set   int
	Kind  string // queries, cpu, allocation, lock, pool, timer, io, leak or hang
	Fault string // what a user met, in one sentence

	Module, Before, After string
	Fix                   string // a link to the commit

	// Key has regular expressions for the whole names of the functions that the fix changed, as they were before it.
	Key    []string
	Checks []string // the checks that would be a right name for the fault
	Metric string   // the metric of lagwhy compare in which a user would look for the gain

	// Server names the set-up, in package servers, of a real program. Without it, the program is workloads/NAME.
	Server string
	With   []string // the workload's other modules, as path@version; a version of "*" is that of the side
	Needs  []string // postgres, redis, peer

	// Load is a URL and flags for lagwhy load. {addr} is the service's address, and {dir} holds what seeding left.
	Load []string
}

// A side is the release before a fix or the one after it.
type side string

const (
	before side = "before"
	after  side = "after"
)

var sides = []side{before, after}

func (r *replay) version(s side) string {
	if s == before {
		return r.Before
	}
	return r.After
}

func (r *replay) needs(what string) bool { return slices.Contains(r.Needs, what) }

// inlinedInto matches the function whose name the compiler puts before a method's closure, where it inlined the method.
var inlinedInto = regexp.MustCompile(`^(.*/[^.]+\.).+\.(\(\*\w+\)\.\w+\.func\d+)`)

// closures matches what the compiler appends to a function's name for the literals, go statements and defers in its text.
const closures = `(\.(func|gowrap|deferwrap)?\d+|-range\d+)*`

// changed reports whether function is in the key, or is written inside one that is.
func (r *replay) changed(function string) bool {
	key := regexp.MustCompile(`^(` + strings.Join(r.Key, "|") + `)` + closures + `$`)
	return key.MatchString(function) || key.MatchString(inlinedInto.ReplaceAllString(function, "$1$2"))
}

// choose returns the replays of a set, or of all sets for 0. If there are names, it returns only those.
func choose(set int, names []string) ([]*replay, error) {
	var all []*replay
	decoder := json.NewDecoder(bytes.NewReader(catalogue))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&all); err != nil {
		return nil, fmt.Errorf("replays.json: %w", err)
	}
	chosen := slices.DeleteFunc(all, func(r *replay) bool {
		return set != 0 && r.Set != set || len(names) > 0 && !slices.Contains(names, r.Name)
	})
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(r *replay) bool { return r.Name == name }) {
			return nil, fmt.Errorf("no replay %q in the sets chosen: replays.json lists them", name)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("set %d has no replays", set)
	}
	return chosen, nil
}
