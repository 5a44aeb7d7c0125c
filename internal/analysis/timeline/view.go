package timeline

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A Query asks for a stretch of the trace as it should be drawn.
type Query struct {
	From, To int64 // To of 0 is the end of the trace
	Width    int   // in pixels; 1,000 if 0, and at most 8,192

	// Goroutines get lanes if they are among IDs or in one of Groups, or All is
	// set. Of those, the busiest Limit (50 if 0, at most 500) come, after Offset.
	IDs           []uint64
	Groups        []GroupID
	All           bool
	Offset, Limit int
}

// A View is the answer to a Query.
type View struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Width int   `json:"width"`
	// Coarse tells that the view has too many events to read again, and comes
	// from the summaries. It then has no arrows or messages, no regions in the
	// lanes of goroutines, and only the goroutines that Slowest returns.
	Coarse bool `json:"coarse"`

	// Lanes has the collector's lanes, the processors, annotations, and then
	// goroutines. All but the last are the same in every view of a trace.
	Lanes      []Lane    `json:"lanes"`
	Goroutines int       `json:"goroutines"` // that could have had a lane, but for Offset and Limit
	Counters   []Counter `json:"counters"`
	Arrows     []Arrow   `json:"arrows,omitempty"`
	Messages   []Message `json:"messages,omitempty"`

	// What the IDs in this view stand for. Timeline.Stack gives stacks.
	Texts      map[exectrace.StringID]string `json:"texts"`
	Groups     map[GroupID]string            `json:"groups"`
	Activities []string                      `json:"activities"`
}

// A Lane is a line of the timeline. Its spans are in order of Start, about one
// a pixel at most, and those of one Row do not overlap.
type Lane struct {
	// Kind is gc, pause, assist, proc, task, region, log, sample or goroutine.
	Kind  string  `json:"kind"`
	Name  string  `json:"name"`
	ID    uint64  `json:"id"`              // of a processor or a goroutine
	Group GroupID `json:"group,omitempty"` // of a goroutine
	// Rows is 1 or more. A goroutine's regions are in the rows after its first.
	Rows   int   `json:"rows"`
	Spans  Spans `json:"spans"`
	Hidden int   `json:"hidden,omitempty"` // spans for which no row had room
}

// A Counter is the peak of a quantity in each pixel: heap or heap-goal in
// bytes (0 where unknown), or run-queue, running or goroutines.
type Counter struct {
	Name   string  `json:"name"`
	Values []int64 `json:"values"`
}

// An Arrow goes from where one goroutine woke or made another to where that
// one began to run. A view has the one with the longest delay in each pixel.
// If the Query gives IDs, it has only arrows from and to those.
type Arrow struct {
	Start    int64             `json:"start"`
	End      int64             `json:"end"`
	From     uint64            `json:"from"`
	To       uint64            `json:"to"`
	FromProc int32             `json:"from_proc"`
	ToProc   int32             `json:"to_proc"`
	Stack    exectrace.StackID `json:"stack,omitempty"` // of From
}

// A Message is the text of the first log span in a pixel.
type Message struct {
	Time int64  `json:"time"`
	Text string `json:"text"`
}

// maxRows bounds a lane whose spans overlap.
const maxRows = 12

// pack gives rows to spans that overlap, the longest first.
func (lane *Lane) pack() {
	slices.SortStableFunc(lane.Spans, func(a, b Span) int { return cmp.Compare(b.Longest, a.Longest) })
	var rows [][][2]int64 // the stretches taken, in order
	placed := lane.Spans[:0]
spans:
	for _, s := range lane.Spans {
		for row := range maxRows {
			rows = sched.Grown(rows, row)
			at, _ := slices.BinarySearchFunc(rows[row], s.Start, func(taken [2]int64, start int64) int {
				return cmp.Compare(taken[1], start+1)
			})
			if at == len(rows[row]) || rows[row][at][0] >= s.End {
				rows[row] = slices.Insert(rows[row], at, [2]int64{s.Start, s.End})
				s.Row = uint8(row)
				placed = append(placed, s)
				continue spans
			}
		}
		lane.Hidden += int(s.Count)
	}
	lane.Spans = placed
}

// name orders the spans of each lane and fills in what their IDs stand for.
func (v *View) name(n *names) {
	v.Texts, v.Groups, v.Activities = map[exectrace.StringID]string{}, map[GroupID]string{}, activityNames[:]
	for i := range v.Lanes {
		lane := &v.Lanes[i]
		lane.Rows = 1
		byStart := func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }
		if !slices.IsSortedFunc(lane.Spans, byStart) {
			slices.SortStableFunc(lane.Spans, byStart)
		}
		text, group := exectrace.StringID(0), GroupID(-1)
		for j := range lane.Spans {
			s := &lane.Spans[j]
			lane.Rows = max(lane.Rows, int(s.Row)+1)
			if s.Group == unknownGroup {
				s.Group = n.learned[s.Goroutine]
			}
			if s.Text != text && s.Text != 0 {
				text, v.Texts[s.Text] = s.Text, n.reader.String(s.Text)
			}
			if s.Group != group {
				group, v.Groups[s.Group] = s.Group, n.functions[s.Group]
			}
		}
	}
}
