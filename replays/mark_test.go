package main

import (
	"encoding/json"
	"testing"
)

func TestMarkReports(t *testing.T) {
	const (
		hit   = `{"id": "a", "check": "slow-wait", "severity": "problem", "culprit": {"function": "example.com/lib.(*T).Do"}}`
		other = `{"id": "b", "check": "allocation", "severity": "problem", "culprit": {"function": "main.f"}}`
		note  = `{"id": "a", "check": "slow-wait", "severity": "note", "culprit": {"function": "example.com/lib.(*T).Do"}}`
		grows = `{"id": "a", "check": "heap-leak", "severity": "note", "culprit": {"function": "example.com/lib.(*T).Do"}}`
	)
	for _, c := range []struct {
		name, kind, before, after string
		want                      marks
	}{
		{"right", "timer", hit, other, marks{right: true, near: true, check: true, gone: true}},
		{"remains", "timer", hit, other + "," + hit, marks{right: true, near: true, check: true}},
		{"becomes a note", "timer", hit, note, marks{right: true, near: true, check: true, gone: true}},
		{"second place", "timer", other + "," + hit, other, marks{}},
		{"only a note", "timer", note, "", marks{named: true}},
		{"no findings", "timer", "", "", marks{}},
		{"caller", "timer", `{"severity": "problem", "caller": {"function": "example.com/lib.(*T).Do"}}`, "", marks{near: true, gone: true}},
		{"related", "timer", `{"severity": "problem", "related": [{}, {"function": "example.com/lib.(*T).Do"}]}`, "", marks{near: true, gone: true}},
		{"only in the stack", "timer", `{"severity": "problem", "stack": [{"function": "example.com/lib.(*T).Do"}]}`, "", marks{gone: true}},
		{"growth", "leak", grows, "", marks{right: true, near: true, gone: true}},
		{"growth remains", "leak", grows, grows, marks{right: true, near: true}},
		{"growth that is not the fault", "timer", grows, "", marks{named: true}},
		{"another note on a leak", "leak", note, "", marks{named: true}},
	} {
		r := &replay{Kind: c.kind, Key: []string{`example\.com/lib\.\(\*T\)\.Do`}, Checks: []string{"slow-wait"}}
		var broken, fixed report
		for findings, into := range map[*string]*report{&c.before: &broken, &c.after: &fixed} {
			if err := json.Unmarshal([]byte(`{"findings": [`+*findings+`]}`), into); err != nil {
				t.Fatal(err)
			}
		}
		got := markReports(r, broken, fixed)
		if got.right != c.want.right || got.near != c.want.near || got.check != c.want.check || got.named != (c.want.right || c.want.named) || got.gone != c.want.gone {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestKeyMatchesWholeNames(t *testing.T) {
	r := &replay{Key: []string{`lib\.Get`, `lib\.Put`}}
	for function, want := range map[string]bool{
		"lib.Get": true, "lib.Put": true, "lib.Get.func1": true, "lib.Get.func1.2": true, "lib.Get.gowrap1": true, "lib.Put-range1": true,
		"": false, "lib.GetAll": false, "lib.Get2": false, "other/lib.Put": false, "lib.Get.Method": false,
	} {
		if got := r.changed(function); got != want {
			t.Errorf("changed(%q) = %v", function, got)
		}
	}
}

func TestOnlyTheReplaysMetricIsMarked(t *testing.T) {
	var c comparison
	err := json.Unmarshal([]byte(`{"metrics": [{"name": "p50_ms", "verdict": "better"}, {"name": "p99_ms", "verdict": "unknown"}]}`), &c)
	if err != nil {
		t.Fatal(err)
	}
	for metric, want := range map[string]bool{"p50_ms": true, "p99_ms": false, "in_use_bytes": false} {
		if got := (marks{verdict: c.verdict(metric)}).better(); got != want {
			t.Errorf("%s: better = %v", metric, got)
		}
	}
}
