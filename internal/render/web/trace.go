package web

import (
	"net/url"

	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// ofTimeline makes a question that waits until the timeline is open.
func ofTimeline[T any](answer func(*timeline.Timeline, url.Values) (T, error)) question {
	return asking(func(e *Explorer, q url.Values) (none T, _ error) {
		t, err := e.timeline()
		if err != nil {
			return none, err
		}
		return answer(t, q)
	})
}

type traceAnswer struct {
	timeline.Info
	Groups      []timeline.Group      `json:"groups,omitempty"`
	Annotations []timeline.Annotation `json:"annotations,omitempty"`
	// StartedBy is the go statement of each group that had one in the trace, by its function.
	StartedBy map[string]frame `json:"started_by"`
}

func (e *Explorer) describeTrace(url.Values) (traceAnswer, error) {
	t, err := e.timeline()
	if err != nil {
		return traceAnswer{}, err
	}
	answer := traceAnswer{t.Info(), t.Groups(), t.Annotations(), map[string]frame{}}
	for _, group := range e.Evidence.Trace.Groups {
		if len(group.Creator) > 0 {
			answer.StartedBy[group.Function] = newFrame(group.Creator.Culprit())
		}
	}
	return answer, nil
}

// zoom gives lanes to no goroutine, unless one, a group or all are asked for.
func zoom(t *timeline.Timeline, q url.Values) (*timeline.View, error) {
	query := timeline.Query{
		From: integer(q, "from"), To: integer(q, "to"), Width: int(integer(q, "width")),
		All: q.Has("all"), Limit: int(integer(q, "limit")),
	}
	if q.Has("goroutine") {
		query.IDs = []uint64{uint64(integer(q, "goroutine"))}
	}
	if q.Has("group") {
		query.Groups = []timeline.GroupID{timeline.GroupID(integer(q, "group"))}
	}
	return t.Zoom(query)
}

func traceStack(t *timeline.Timeline, q url.Values) ([]frame, error) {
	frames := []frame{}
	for _, f := range t.Stack(exectrace.StackID(max(integer(q, "id"), 0))) {
		frames = append(frames, newFrame(f))
	}
	return frames, nil
}

func groupMembers(t *timeline.Timeline, q url.Values) ([]timeline.Goroutine, error) {
	return append([]timeline.Goroutine{}, t.Slowest(timeline.GroupID(integer(q, "id")))...), nil
}

// costSets are what the utilisation curve can count against the program. The default is all of the collector's work.
// Each holds the smaller ones, so its curve is never above theirs.
var costSets = map[string]mmu.Costs{"pauses": mmu.Pauses, "assists": mmu.Pauses | mmu.Assists, "all": mmu.GC | mmu.OtherPauses}

func utilisation(t *timeline.Timeline, q url.Values) ([]mmu.Point, error) {
	costs, ok := costSets[q.Get("costs")]
	if !ok {
		costs = mmu.GC
	}
	points, err := t.Utilization(costs)
	return append([]mmu.Point{}, points...), err
}
