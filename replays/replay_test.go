package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/replays/internal/servers"
)

func TestEntriesAreComplete(t *testing.T) {
	all, err := choose(0, nil)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, r := range all {
		if seen[r.Name] {
			t.Errorf("%s is listed twice", r.Name)
		}
		seen[r.Name] = true
		if r.Set == 0 || r.Before == r.After || len(r.Key) == 0 || len(r.Checks) == 0 || !strings.HasPrefix(r.Fix, "https://") {
			t.Errorf("%s lacks a set, a version, a key, a check or a link", r.Name)
		}
		for _, key := range r.Key {
			if _, err := regexp.Compile(key); err != nil {
				t.Errorf("%s: %v", r.Name, err)
			}
		}
		if !slices.Contains(measured, r.Metric) {
			t.Errorf("%s: -measure does not give %q", r.Name, r.Metric)
		}
		if !strings.Contains(r.Load[0], "://{addr}/") {
			t.Errorf("%s: the load must aim at the service that the runner starts", r.Name)
		}
		_, isServer := servers.All[r.Server]
		_, err := os.Stat(filepath.Join("workloads", r.Name, "main.go"))
		if isServer == (err == nil) {
			t.Errorf("%s must have either a server or a workload", r.Name)
		}
	}
}

func TestChooseRefusesWhatItLacks(t *testing.T) {
	if _, err := choose(0, []string{"missing"}); err == nil {
		t.Error("an unknown name was accepted")
	}
	if _, err := choose(99, nil); err == nil {
		t.Error("an empty set was accepted")
	}
}
