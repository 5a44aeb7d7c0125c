package traced

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A damaged trace can put events in any order. That may give wrong figures, but no panic and no negative time.
func TestAnyEventsGiveASoundSummary(t *testing.T) {
	stacks := []string{"", conn, idleRead, replyWrite, lockInTake, unlockInTake, "runtime.chansend1 main.work", "runtime.chanrecv1 main.serve" + handlerOf,
		"net/http.(*connReader).backgroundRead", "github.com/miekg/dns.(*Server).serveUDPPacket", "syscall.connect main.dial", "runtime.ReadMemStats main.chart"}
	texts := []string{"", "network", "sync", "select", "chan send", "sleep", "preempted", "GC (idle)", "GC mark termination", "read mem stats"}
	rapid.Check(t, func(t *rapid.T) {
		s := newScript()
		random := rapid.Uint64().Draw(t, "seed")
		pick := func(n int) int {
			random = random*6364136223846793005 + 1442695040888963407
			return int(random >> 33 % uint64(n))
		}
		for range 3 {
			s.inherit()
		}
		for range 3000 {
			s.now += int64(pick(4) * pick(200_000))
			s.add(exectrace.Event{
				Kind: exectrace.Kind(1 + pick(int(exectrace.Log))), State: exectrace.State(1 + pick(4)),
				G: exectrace.Slot(pick(4)), Target: exectrace.Slot(1 + pick(3)), P: int32(pick(3) - 1), Value: uint64(pick(3)),
				Stack: s.stack(stacks[pick(len(stacks))]), TargetStack: s.stack(stacks[pick(len(stacks))]), Text: s.text(texts[pick(len(texts))]),
			})
		}
		summary, err := Analyze(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range summary.Requests {
			for _, segment := range r.Path {
				if segment.Duration < 0 || r.Latency < 0 || segment.Cause == nil {
					t.Fatalf("%+v in a request of %v", segment, r.Latency)
				}
			}
		}
	})
}
