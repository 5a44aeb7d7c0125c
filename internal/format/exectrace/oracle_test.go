package exectrace

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

// A spelled event has text in place of the IDs that are a Reader's own.
type spelled struct {
	Event
	text, message, stack, targetStack string
	wall                              time.Time
}

type eventSource interface {
	Next() ([]Event, error)
	Stack(StackID) stack.Stack
	String(StringID) string
	Message(*Event) string
}

// spell reads the rest of a trace, holding each event to the package's promises.
func spell(t testing.TB, r eventSource) []spelled {
	t.Helper()
	var all []spelled
	keys := map[StackID]string{}
	key := func(id StackID) string {
		if _, ok := keys[id]; !ok {
			for _, f := range r.Stack(id) {
				keys[id] += f.File + " "
			}
			keys[id] += r.Stack(id).Key()
		}
		return keys[id]
	}
	for {
		batch, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		for _, e := range batch {
			s := spelled{Event: e, text: r.String(e.Text), stack: key(e.Stack), targetStack: key(e.TargetStack)}
			s.Text, s.Stack, s.TargetStack = 0, 0, 0
			switch e.Kind {
			case Log:
				s.message, s.Parent = r.Message(&e), 0
			case Generation:
				if r, ok := r.(*Reader); ok {
					s.wall, _ = r.WallClock(e.Time + int64(time.Microsecond))
				}
			}
			all = append(all, s)
		}
	}
}

// checkPromises holds events to what event.go says of them.
func checkPromises(t testing.TB, events []spelled) {
	t.Helper()
	states := []State{NoGoroutine: 0}
	var last int64
	for i, e := range events {
		live := func(s Slot) bool { return s > 0 && int(s) < len(states) && states[s] != 0 }
		move := func(s Slot, from, to State) bool {
			if !live(s) || states[s] != from {
				return false
			}
			states[s] = to
			return true
		}
		ok := e.Time >= last && e.P >= NoProc && e.P < MaxProcs && (e.G == NoGoroutine || live(e.G))
		last = e.Time
		switch e.Kind {
		case GoStatus, GoCreate:
			if int(e.Target) == len(states) {
				states = append(states, 0)
			}
			if ok = ok && e.Target > 0 && int(e.Target) < len(states) && !live(e.Target) && e.State != 0; ok {
				states[e.Target] = e.State
			}
		case GoStart:
			ok = ok && move(e.G, Runnable, Running)
		case GoStop:
			ok = ok && move(e.G, Running, Runnable)
		case GoBlock:
			ok = ok && move(e.G, Running, Waiting)
		case GoUnblock:
			ok = ok && move(e.Target, Waiting, Runnable)
		case SyscallBegin:
			ok = ok && move(e.G, Running, Syscall)
		case SyscallEnd:
			ok = ok && move(e.G, Syscall, e.State)
		case GoDestroy:
			ok = ok && (move(e.G, Running, 0) || move(e.G, Syscall, 0))
		case ProcStart, ProcStop, Gomaxprocs:
			ok = ok && e.Value <= MaxProcs
		case SweepBegin, SweepEnd:
			ok = ok && e.P != NoProc
		}
		if !ok || i == 0 && e.Kind != Generation {
			t.Fatalf("event %d breaks a promise: %+v", i, e)
		}
	}
}

func readAll(t testing.TB, data []byte, useLibrary bool) ([]spelled, []string) {
	t.Helper()
	r, err := open(tracetest.File(data), useLibrary)
	if err != nil {
		t.Fatal(err)
	}
	events := spell(t, r)
	checkPromises(t, events)
	return events, r.Warnings()
}

func requireSame(t testing.TB, got, want []spelled) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		// The time of day comes from the nearest clock snapshot that has been read, and the
		// readers read ahead by different amounts. Snapshots agree only roughly with one another.
		if got[i].wall.Sub(want[i].wall).Abs() < 100*time.Millisecond {
			got[i].wall = want[i].wall
		}
		if got[i] != want[i] {
			t.Fatalf("event %d of %d:\n got %+v\nwant %+v", i, len(want), got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d events, want %d", len(got), len(want))
	}
}

// agree compares the decoder with x/exp/trace: every field of every event.
func agree(t testing.TB, data []byte) []spelled {
	t.Helper()
	want, theirs := readAll(t, data, true)
	got, ours := readAll(t, data, false)
	if len(ours)+len(theirs) > 0 {
		t.Fatalf("the decoder warns %q and the library %q", ours, theirs)
	}
	requireSame(t, got, want)
	return got
}

func TestCorpus(t *testing.T) {
	for _, name := range tracetest.Corpus {
		t.Run(name, func(t *testing.T) {
			data := tracetest.Shared(t, name)
			if strings.Contains(name, "1.19") || strings.Contains(name, "1.21") {
				readAll(t, data, false)
			} else {
				agree(t, data)
			}
		})
	}
}

func TestOldReasonsAreTodays(t *testing.T) {
	reasons := func(name string) map[string]int {
		events, _ := readAll(t, tracetest.Shared(t, name), false)
		found := map[string]int{}
		for _, e := range events {
			if e.Kind == GoBlock || e.Kind == PauseBegin {
				found[e.text]++
			}
		}
		return found
	}
	today, old := reasons("go1.26/trace.out"), reasons("go1.19/trace.out")
	for reason := range old {
		if today[reason] == 0 && reason != "unspecified" {
			t.Errorf("Go 1.26 does not say %q", reason)
		}
	}
	if old["system goroutine wait"] < 300 || old["GC background sweeper wait"] != 74 {
		t.Errorf("the runtime's own waits are not named: %v", old)
	}
}

func TestFreshTraces(t *testing.T) {
	t.Run("stream", func(t *testing.T) {
		seen := map[string]int{}
		for _, e := range agree(t, tracetest.Record(t, "stream")) {
			seen[e.Kind.String()]++
			seen[e.Kind.String()+" "+e.text+e.message]++
		}
		for kind := Generation; kind <= Log; kind++ {
			// Whether these happen is up to the runtime.
			optional := kind == CPUSample || kind >= AssistBegin && kind <= SweepEnd
			if seen[kind.String()] == 0 && !optional {
				t.Errorf("the trace has no %v", kind)
			}
		}
		for what, least := range map[string]int{
			"Generation": 5, "GoBlock coroutine": 2000, "Log round19": 5, "RegionEnd inner": 100,
			"PauseBegin GOMAXPROCS": 1, "PauseBegin read mem stats": 1,
		} {
			if seen[what] < least {
				t.Errorf("%s: %d times, want at least %d", what, seen[what], least)
			}
		}
	})
	t.Run("flight recorder", func(t *testing.T) { agree(t, tracetest.Record(t, "flight")) })
}

// skew returns the trace with each thread's clock ahead by up to so many ticks.
func skew(t *testing.T, data []byte, ticks uint64, seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, ticks))
	ahead := map[uint64]uint64{}
	out := slices.Clone(data[:HeaderSize])
	for i := HeaderSize; i < len(data); {
		out = append(out, data[i])
		if data[i] == wireEndOfGeneration {
			i++
			continue
		} else if data[i] != wireBatch {
			t.Fatalf("no batch at %d", i)
		}
		var head [4]uint64
		i = uvarints(data, i+1, head[:])
		if _, ok := ahead[head[1]]; !ok {
			ahead[head[1]] = random.Uint64N(ticks)
		}
		head[2] += ahead[head[1]]
		for _, v := range head {
			out = binary.AppendUvarint(out, v)
		}
		out = append(out, data[i:i+int(head[3])]...)
		i += int(head[3])
	}
	return out
}

func TestClockSkew(t *testing.T) {
	check := func(t *testing.T, data []byte) {
		for seed, ticks := range []uint64{100, 10_000, 1_000_000} {
			skewed := skew(t, data, ticks, uint64(seed))
			// With enough skew a wrong first collection can be picked, after
			// which neither reader can go on. They must stop at the same event.
			want, theirs := readAll(t, skewed, true)
			got, ours := readAll(t, skewed, false)
			if len(ours) != len(theirs) {
				t.Fatalf("skew of %d ticks: the decoder warns %q and the library %q", ticks, ours, theirs)
			}
			requireSame(t, got, want)
		}
	}
	t.Run("fresh", func(t *testing.T) { check(t, tracetest.Record(t, "stream")) })
	for _, name := range []string{"go1.22/trace.out", "go1.23/trace.out", "public/json-tests-go1.25.trace"} {
		t.Run(name, func(t *testing.T) { check(t, tracetest.Shared(t, name)) })
	}
}
