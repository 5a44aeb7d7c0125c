package inspection

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func example() *Inspection {
	return &Inspection{
		Frames: []Frame{{"sync.(*Mutex).Lock", "sync/mutex.go", 46}, {"main.transfer", "main.go", 12}},
		Stacks: [][]int{{0, 1}},
		Goroutines: []Goroutine{{
			ID: 7, State: "waiting", Waits: []Wait{{0, Lock}}, Mentions: []Mention{{0, 1, "to.mu"}}, Endless: true,
		}},
		Objects: []Object{{Kind: Mutex, Locked: true}},
		Heap: Heap{
			Holders: []Holder{{Node: 4, Sites: []Site{{Stack: 0}}}},
			Tree: []Node{
				{Parent: -1, Step: Variable, Name: "main.server"}, {Parent: 0, Step: Field, Name: "conns"},
				{Parent: 1, Step: Element, Name: "[value]"}, {Parent: 2, Step: Dynamic, Name: "*main.client"},
				{Parent: 3, Step: Field, Name: "queue"},
			},
		},
	}
}

func rewritten(t *testing.T, in *Inspection) (*Inspection, error) {
	var text bytes.Buffer
	if err := in.Write(&text); err != nil {
		t.Fatal(err)
	}
	return Read(&text)
}

func TestReadsWhatItWrote(t *testing.T) {
	got, err := rewritten(t, example())
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(example(), got); diff != "" {
		t.Error(diff)
	}
	if path := got.Heap.Path(4); path != "main.server.conns[value].(*main.client).queue" {
		t.Errorf("the path is %s", path)
	}
	if culprit := got.Stack(0).Culprit(); culprit.Position() != "main.go:12" {
		t.Errorf("the culprit is %v", culprit)
	}
}

func TestRefusesAnIndexThatLeadsNowhere(t *testing.T) {
	for name, damage := range map[string]func(*Inspection){
		"frame":           func(in *Inspection) { in.Stacks[0][1] = 2 },
		"stack":           func(in *Inspection) { in.Goroutines[0].Stack = -1 },
		"wait":            func(in *Inspection) { in.Goroutines[0].Waits[0].Object = 1 },
		"mention":         func(in *Inspection) { in.Goroutines[0].Mentions[0].Object = 1 },
		"mention's frame": func(in *Inspection) { in.Goroutines[0].Mentions[0].Frame = 2 },
		"cycle":           func(in *Inspection) { in.Heap.Tree[1].Parent = 1 },
		"holder":          func(in *Inspection) { in.Heap.Holders[0].Node = 5 },
		"site":            func(in *Inspection) { in.Heap.Holders[0].Sites[0].Stack = 1 },
	} {
		in := example()
		damage(in)
		if _, err := rewritten(t, in); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := Read(strings.NewReader(`{"frames": [`)); err == nil {
		t.Error("read one that was cut off")
	}
}
