package timeline

import (
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// An Activity is what a Span is spent on. In JSON it is its name.
type Activity uint8

// The activities. Those before GC are the scheduler's, and a goroutine is always at exactly one of them.
const (
	Running  = Activity(sched.Running)
	Assist   = Activity(sched.Assist)
	Sweep    = Activity(sched.Sweep)
	Worker   = Activity(sched.Worker)
	Syscall  = Activity(sched.Syscall)
	Runnable = Activity(sched.Runnable)
	Network  = Activity(sched.Network)
	Sync     = Activity(sched.Sync)
	Channel  = Activity(sched.Channel)
	Sleep    = Activity(sched.Sleep)
	GCWait   = Activity(sched.GCWait)
	Waiting  = Activity(sched.Waiting)
)

const (
	GC = Activity(sched.Activities) + iota // a cycle's mark phase
	Pause
	Task
	Region
	Log    // an instant
	Sample // an instant, of the CPU profiler

	goroutineActivities = int(GC)
)

var activityNames = [...]string{
	"running", "assist", "sweep", "worker", "syscall", "runnable", "network", "sync", "channel", "sleep",
	"gc-wait", "waiting", "gc", "pause", "task", "region", "log", "sample",
}

func (a Activity) String() string { return activityNames[a] }

// MarshalText gives the activity's name.
func (a Activity) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// A Span is a stretch of time spent on one thing. Where several are too short
// to tell apart, one Span covers them all and describes the longest.
type Span struct {
	Start   int64 `json:"start"`
	End     int64 `json:"end"`
	Longest int64 `json:"longest"` // End - Start if Count is 1
	Covered int64 `json:"covered"` // the lengths of all Count spans

	Goroutine uint64 `json:"goroutine,omitempty"`
	// Other is the goroutine that ended a wait or made this one runnable, with
	// OtherStack; 0 for a timer or the network. For a task, region or log it is the task.
	Other      uint64            `json:"other,omitempty"`
	OtherStack exectrace.StackID `json:"other_stack,omitempty"`
	// Stack is where the goroutine waited, or where it stopped running.
	Stack exectrace.StackID `json:"stack,omitempty"`
	// Text is the reason for a wait or a pause, the mode of a worker, or the
	// name of a task, region or log category.
	Text     exectrace.StringID `json:"text,omitempty"`
	Count    uint32             `json:"count"`
	Group    GroupID            `json:"group,omitempty"`
	cell     int32
	Proc     int32    `json:"proc"`          // -1 for none
	Row      uint8    `json:"row,omitempty"` // within its lane
	Activity Activity `json:"activity"`
	Cut      bool     `json:"cut,omitempty"` // it goes on after End
}

// absorb makes s stand for other as well.
func (s *Span) absorb(other *Span) {
	start, end := min(s.Start, other.Start), max(s.End, other.End)
	covered, count, cell := s.Covered+other.Covered, s.Count+other.Count, s.cell
	if other.Longest > s.Longest {
		*s = *other
	}
	s.Start, s.End, s.Covered, s.Count, s.cell = start, end, covered, count, cell
}

// A track is spans in the order of their ends, reduced to a few in each cell.
// A cell is a pixel in a view, and a stretch of the trace in a summary.
type track []Span

// crowd is the most spans that a cell of a track keeps apart.
const crowd = 8

// add puts s in a cell, which is the last one or later. A span shorter than
// wide joins the one before it if that is short too. It returns how much the track grew.
func (t *track) add(s *Span, cell int32, wide int64) int {
	if n := len(*t); n > 0 {
		last := &(*t)[n-1]
		if last.cell == cell && (s.Longest < wide && last.Longest < wide || n >= crowd && (*t)[n-crowd].cell == cell) {
			last.absorb(s)
			return 0
		}
	}
	*t = append(*t, *s)
	(*t)[len(*t)-1].cell = cell
	return 1
}

// coarsen joins each two neighbouring cells.
func (t *track) coarsen(wide int64) {
	old := *t
	*t = old[:0]
	for _, s := range old {
		t.add(&s, s.cell>>1, wide)
	}
	if cap(*t) > 2*len(*t) {
		*t = append(track(nil), *t...)
	}
}
