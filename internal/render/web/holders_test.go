package web_test

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// grownSessions saves a capture of two inspections, between which a map went from 10 MB to 30.
func grownSessions(t *testing.T) string {
	c := capture.New(capture.Manifest{Command: "run"})
	for i, phase := range []capture.Phase{capture.Before, capture.After} {
		size := int64(10+20*i) << 20
		in := inspection.Inspection{Heap: inspection.Heap{
			Reachable: size + 1<<20,
			Holders:   []inspection.Holder{{Path: "main.server.<b>byID", Node: 1, Bytes: size}, {Path: "main.server", Bytes: 1 << 20}},
			Tree: []inspection.Node{
				{Parent: -1, Step: inspection.Variable, Name: "main.server", Bytes: size + 1<<20},
				{Step: inspection.Field, Name: "<b>byID", Bytes: size},
			},
		}}
		var text bytes.Buffer
		if err := in.Write(&text); err != nil {
			t.Fatal(err)
		}
		c.Add(capture.Part{Name: string(phase) + ".json", Kind: capture.Inspection, Phase: phase, Taken: time.Unix(int64(1e9+i), 0)}, text.Bytes())
	}
	path := filepath.Join(t.TempDir(), "grown.lagwhy")
	if err := c.Save(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheFlameOfHoldersAddsUpToTheReport(t *testing.T) {
	s := show(t, grownSessions(t))
	var now, before int64
	for _, stack := range answer[struct{ Stacks []struct{ Value, Base int64 } }](s, "holders").Stacks {
		now, before = now+stack.Value, before+stack.Base
	}
	same(s, "what is reachable", now, s.Memory.Held.Reachable)
	same(s, "its growth", now-before, *s.Memory.Held.Growth)
	s.says("+20 MB")
}
