package route

import (
	"slices"
	"strconv"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Kind is what a step is, in an engineer's terms.
type Kind uint8

// The kinds of step. Those from Call on are at a line of the application.
const (
	Running Kind = iota
	Processor
	Collector
	Pause
	Client // reading the request or writing the reply
	Call   // to another service or a database
	Dial
	Disk // any other input or output
	Process
	Timer
	Lock
	Pool
	Queue // behind a consumer
	Event
	Unexplained
)

var kindNames = [...]string{
	"running", "processor", "gc", "pause", "client", "call", "dial", "io", "process", "timer", "lock", "pool", "queue", "event", "unexplained",
}

// String returns the kind's name in the JSON report.
func (k Kind) String() string { return kindNames[k] }

// A Step is one thing that requests do at one line of the application, reached
// one way. A call is one step, with its writes, its reads and its wake-ups.
type Step struct {
	Kind Kind
	// Stack runs from the innermost frame of a wait to the start of the request's goroutine, through any that it waited for.
	Stack stack.Stack
	// Site is the position in Stack of the frame to look at, or -1 if the step is at no line.
	Site int
	// Label is what lagwhy run recorded of a call.
	Label string
	// Helped says that it runs on a goroutine that the request started, and Shared on one that it did not.
	Helped, Shared bool

	replies bool
}

// Frame returns the frame to look at, or the zero Frame.
func (s *Step) Frame() stack.Frame {
	if s.Site < 0 {
		return stack.Frame{}
	}
	return s.Stack[s.Site]
}

// Callers returns the application's frames from the step's own outwards.
func (s *Step) Callers() stack.Stack {
	if s.Site < 0 {
		return nil
	}
	callers := append(make(stack.Stack, 0, len(s.Stack)-s.Site), s.Stack[s.Site])
	for _, f := range s.Stack[s.Site+1:] {
		if known.Application(f) {
			callers = append(callers, f)
		}
	}
	return callers
}

// Steps gives each of a trace's causes its step. Equal steps are one value.
type Steps struct {
	byCause []*Step
	program stack.Program
}

// Of returns the step of a cause.
func (s *Steps) Of(c *critpath.Cause) *Step { return s.byCause[c.ID] }

// NewSteps sorts the causes of a trace.
func NewSteps(causes []*critpath.Cause, program stack.Program) *Steps {
	steps := &Steps{byCause: make([]*Step, len(causes)), program: program}
	byKey, calls := map[string]*Step{}, map[string][]*Step{}
	var placeless [Call]*Step
	for kind := range Call {
		placeless[kind] = &Step{Kind: kind, Site: -1}
	}
	for _, c := range causes {
		kind := kindOf(c)
		if kind < Call {
			steps.byCause[c.ID] = placeless[kind]
			continue
		}
		step := newStep(kind, c, program)
		key := strconv.Itoa(int(kind)) + step.Label + "\n" + step.Callers().Key()
		if byKey[key] == nil {
			if byKey[key] = step; kind == Call {
				calls[step.function()] = append(calls[step.function()], step)
			}
		}
		same := byKey[key]
		if c.Reply && (!same.replies || c.Traits.Any(known.RoundTrip)) { // the wait for the answer says most of the call
			same.Stack, same.Site, same.replies = step.Stack, step.Site, true
		}
		if step.Helped {
			same.Helped, same.Shared = true, false // who started a helper from before the trace is not known
		}
		steps.byCause[c.ID] = same
	}
	for id, step := range steps.byCause {
		if step.Kind == Call && !step.replies {
			steps.byCause[id] = step.partOf(calls[step.function()])
		}
	}
	for _, step := range steps.byCause {
		if step.Kind == Call && !step.replies && known.Of(step.Stack).Any(known.Write) {
			step.Kind = Disk // nothing answers it, so it is output and no call
		}
	}
	return steps
}

func newStep(kind Kind, c *critpath.Cause, program stack.Program) *Step {
	s := &Step{Kind: kind, Shared: c.Shared, Label: c.Label}
	outer := outerOf(c)
	if s.Stack = c.Site; outer != nil {
		s.Stack, s.Helped = slices.Concat(c.Site, outer), !c.Shared
	}
	if s.Site = s.Stack.CulpritIndex(); kind == Call || kind == Dial || kind == Pool || kind == Process {
		s.Site = known.CallSite(s.Stack, program)
	}
	if kind != Call {
		s.Label = ""
	}
	return s
}

// outerOf returns the request's own stack, if the cause's site is on another goroutine.
func outerOf(c *critpath.Cause) stack.Stack {
	if len(c.Via) == 0 || (len(c.Site) > 0 && &c.Site[0] == &c.Via[0]) {
		return nil
	}
	return c.Via
}

// function identifies the function that makes a call, and the way to it.
func (s *Step) function() string {
	if callers := s.Callers(); len(callers) > 0 {
		return callers[0].Function + "\n" + callers[1:].Key()
	}
	return ""
}

// partOf returns the call that s, which never waits for a first reply, is the rest of: the nearest before it in its function.
// Rows are read on a later line than their query's, and a client may write on one line and read on the next.
func (s *Step) partOf(calls []*Step) *Step {
	best, line := s, s.Frame().Line
	distance := func(call *Step) int {
		if d := line - call.Frame().Line; d >= 0 {
			return d
		}
		return call.Frame().Line // after any that comes before
	}
	for _, call := range calls {
		if call.replies && (best == s || distance(call) < distance(best)) {
			best = call
		}
	}
	return best
}

var kindOfBlocker = [critpath.Blockers]Kind{critpath.Pool: Pool, critpath.Consumer: Queue, critpath.Event: Event}

func kindOf(c *critpath.Cause) Kind {
	switch c.Activity {
	case critpath.Running:
		return Running
	case critpath.Processor:
		// Being woken is a part of the call that was waited for.
		if c.Blocker == critpath.Nobody && c.Traits.Any(known.Socket|known.RoundTrip) && kindOfIO(c) == Call {
			return Call
		}
		if c.Collecting() {
			return Collector
		}
		return Processor
	case critpath.Assist, critpath.Sweep:
		return Collector
	case critpath.Pause:
		return Pause
	case critpath.Network, critpath.Syscall:
		if len(c.At) == 0 && c.Activity == critpath.Syscall {
			return Unexplained // it began before the trace, which does not say what it is
		}
		return kindOfIO(c)
	case critpath.Timer:
		return Timer
	case critpath.Lock:
		return Lock
	case critpath.Channel:
		return kindOfBlocker[c.Blocker]
	}
	return Unexplained
}

func kindOfIO(c *critpath.Cause) Kind {
	switch t := c.Traits; {
	case t.Any(known.Process):
		return Process
	case t.Any(known.ServerIO) || !slices.ContainsFunc(c.Site, known.Application):
		return Client
	case t.Any(known.Dial | known.DialHelper | known.Handshake | known.PoolWait):
		return Dial
	case t.Any(known.Socket|known.RoundTrip) || known.ClientOf(c.Site) == known.SQL || (c.Activity == critpath.Network && !t.Any(known.File)):
		return Call
	}
	return Disk
}

// A Part is what one step took of one request.
type Part struct {
	Step *Step
	Time float64 // nanoseconds
	// Count is how often the request made the step: calls, sleeps, waits or system calls.
	Count float64
}

// Parts returns a request's steps, in the order in which it first came to them.
func (s *Steps) Parts(r *critpath.Request) []Part {
	// A call passes through several places, each of them once. So it was made as often as the most frequent.
	type tally struct {
		step  *Step
		at    *stack.Frame
		count float64
	}
	var parts []Part
	var tallies []tally
	for _, segment := range r.Path {
		c := segment.Cause
		step := s.Of(c)
		i := slices.IndexFunc(parts, func(p Part) bool { return p.Step == step })
		if i < 0 {
			i, parts = len(parts), append(parts, Part{Step: step})
		}
		switch parts[i].Time += float64(segment.Duration); {
		case step.Kind < Call || (step.Kind == Call && !c.Reply):
		case step.Kind == Disk || len(c.At) == 0:
			parts[i].Count += float64(segment.Count)
		default:
			j := slices.IndexFunc(tallies, func(t tally) bool { return t.step == step && t.at == &c.At[0] })
			if j < 0 {
				j, tallies = len(tallies), append(tallies, tally{step: step, at: &c.At[0]})
			}
			tallies[j].count += float64(segment.Count)
			parts[i].Count = max(parts[i].Count, tallies[j].count)
		}
	}
	return parts
}
