package comparison_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/app/comparison"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

func TestCompareNamesTheHolderThatGrew(t *testing.T) {
	inspected := func(sessions int64) comparison.Side {
		var in inspection.Inspection
		for path, size := range map[string]int64{"main.catalog": 200 << 20, "example.com/shop/auth.sessions": sessions} {
			in.Heap.Holders = append(in.Heap.Holders, inspection.Holder{Path: path, Node: len(in.Heap.Tree), Bytes: size})
			in.Heap.Tree = append(in.Heap.Tree, inspection.Node{Parent: -1, Step: inspection.Variable, Name: path, Bytes: size})
			in.Heap.Reachable += size
		}
		var text bytes.Buffer
		if err := in.Write(&text); err != nil {
			t.Fatal(err)
		}
		c := capture.New(capture.Manifest{Command: "inspect"})
		c.Add(capture.Part{Name: "inspection.json", Kind: capture.Inspection}, text.Bytes())
		result, err := diagnosis.Run(t.Context(), c, diagnosis.Options{NoSource: true})
		if err != nil {
			t.Fatal(err)
		}
		return comparison.Side{Runs: []comparison.Run{comparison.NewRun(c, result)}}
	}
	r := sides(t, inspected(10<<20), inspected(90<<20))
	if out := text(t, r); !strings.Contains(r.Summary, "auth.sessions grew most, from 10 MB to 90 MB") || !strings.Contains(out, "Heap kept, by holder") {
		t.Error(out)
	}
}
