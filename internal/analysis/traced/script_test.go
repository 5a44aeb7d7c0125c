package traced

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A script is a trace written event by event. Times are in milliseconds, and stacks
// are function names, innermost first.
type script struct {
	events  []exectrace.Event
	stacks  []string
	strings []string
	now     int64
	slots   exectrace.Slot
	read    bool
}

const (
	conn       = " net/http.(*conn).serve"
	handlerOf  = " net/http.HandlerFunc.ServeHTTP net/http.serverHandler.ServeHTTP" + conn
	replyWrite = "syscall.write internal/poll.(*FD).Write net/http.(*response).finishRequest" + conn
	idleRead   = "internal/poll.(*FD).Read net.(*netFD).Read net/http.(*connReader).Read" + conn
)

func newScript() *script {
	s := &script{stacks: []string{""}, strings: []string{""}}
	s.add(exectrace.Event{Kind: exectrace.Gomaxprocs, Value: 1})
	s.add(exectrace.Event{Kind: exectrace.ProcStart})
	return s
}

func intern(table *[]string, text string) uint32 {
	if !slices.Contains(*table, text) {
		*table = append(*table, text)
	}
	return uint32(slices.Index(*table, text))
}

func (s *script) stack(functions string) exectrace.StackID {
	return exectrace.StackID(intern(&s.stacks, functions))
}

func (s *script) text(text string) exectrace.StringID {
	return exectrace.StringID(intern(&s.strings, text))
}

func (s *script) add(e exectrace.Event) {
	e.Time = s.now
	s.events = append(s.events, e)
}

func (s *script) at(ms float64) *script {
	s.now = int64(ms * 1e6)
	return s
}

// spawn creates a goroutine and starts it.
func (s *script) spawn(parent exectrace.Slot, from, entry string) exectrace.Slot {
	s.slots++
	s.add(exectrace.Event{Kind: exectrace.GoCreate, G: parent, Target: s.slots, Value: uint64(s.slots), State: exectrace.Runnable, Stack: s.stack(from), TargetStack: s.stack(entry)})
	s.add(exectrace.Event{Kind: exectrace.GoStart, G: s.slots})
	return s.slots
}

// inherit reports a goroutine that was waiting before the trace began.
func (s *script) inherit() exectrace.Slot {
	s.slots++
	s.add(exectrace.Event{Kind: exectrace.GoStatus, Target: s.slots, Value: uint64(s.slots), State: exectrace.Waiting, P: exectrace.NoProc})
	return s.slots
}

func (s *script) request() exectrace.Slot { return s.spawn(0, "", conn) }

func (s *script) block(g exectrace.Slot, reason, at string) {
	s.add(exectrace.Event{Kind: exectrace.GoBlock, G: g, Text: s.text(reason), Stack: s.stack(at)})
}

func (s *script) ready(g, by exectrace.Slot, at string) {
	s.add(exectrace.Event{Kind: exectrace.GoUnblock, G: by, Target: g, Stack: s.stack(at)})
}

func (s *script) wake(g, by exectrace.Slot, at string) {
	s.ready(g, by, at)
	s.add(exectrace.Event{Kind: exectrace.GoStart, G: g})
}

func (s *script) syscall(g exectrace.Slot, at string) {
	s.add(exectrace.Event{Kind: exectrace.SyscallBegin, G: g, Stack: s.stack(at)})
	s.add(exectrace.Event{Kind: exectrace.SyscallEnd, G: g, State: exectrace.Running})
}

func (s *script) reply(g exectrace.Slot) { s.syscall(g, replyWrite) }

func (s *script) Next() ([]exectrace.Event, error) {
	if s.read {
		return nil, io.EOF
	}
	s.read = true
	return s.events, nil
}

func (s *script) Stack(id exectrace.StackID) stack.Stack {
	var frames stack.Stack
	for function := range strings.FieldsSeq(s.stacks[id]) {
		frames = append(frames, stack.Frame{Function: function})
	}
	return frames
}

func (s *script) String(id exectrace.StringID) string { return s.strings[id] }
func (*script) Message(*exectrace.Event) string       { return "" }
func (*script) Format() string                        { return "1.26" }
func (*script) WallClock(int64) (time.Time, bool)     { return time.Time{}, false }
func (*script) Warnings() []string                    { return nil }

func (s *script) analyze(t *testing.T) *Summary {
	t.Helper()
	summary, err := Analyze(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

// requestOf returns the request that goroutine g served.
func requestOf(t *testing.T, summary *Summary, g exectrace.Slot) *critpath.Request {
	t.Helper()
	i := slices.IndexFunc(summary.Requests, func(r *critpath.Request) bool { return r.Goroutine == uint64(g) })
	if i < 0 {
		t.Fatalf("goroutine %d served no request", g)
	}
	return summary.Requests[i]
}

func longestSegment(r *critpath.Request) critpath.Segment {
	return slices.MaxFunc(r.Path, func(a, b critpath.Segment) int { return int(a.Duration - b.Duration) })
}
