package traced

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

const (
	lockInTake   = "sync.(*Mutex).Lock main.take main.serve" + handlerOf
	unlockInTake = "sync.(*Mutex).Unlock main.take main.serve" + handlerOf
)

func expectLongest(t *testing.T, r *critpath.Request, activity critpath.Activity, blocker critpath.Blocker, ms float64, culprit string) {
	t.Helper()
	segment := longestSegment(r)
	blamed := segment.Cause.By
	if blamed == nil {
		blamed = segment.Cause.Site
	}
	if segment.Cause.Activity != activity || segment.Cause.Blocker != blocker || blamed.Culprit().Function != culprit ||
		(segment.Duration-time.Duration(ms*1e6)).Abs() > time.Microsecond {
		t.Errorf("the longest segment is %v of %v, blocker %d, in %q", segment.Duration, segment.Cause.Activity, segment.Cause.Blocker, blamed.Culprit().Function)
	}
	expectWhole(t, r)
}

func TestTheLongHolderIsBlamedNotThoseWhoPassTheLockOn(t *testing.T) {
	s := newScript()
	sweeper := s.spawn(0, "", "main.sweep")
	s.block(sweeper, "sleep", "time.Sleep main.flush main.sweep")
	var waiters [3]exectrace.Slot
	for i := range waiters {
		waiters[i] = s.at(float64(10 * (i + 1))).request()
		s.block(waiters[i], "sync", lockInTake)
	}
	s.at(100).wake(sweeper, 0, "")
	s.wake(waiters[0], sweeper, "sync.(*Mutex).Unlock main.sweep")
	s.at(100.1).wake(waiters[1], waiters[0], unlockInTake)
	newcomer := s.at(100.15).request() // takes the lock between two waiters
	s.at(100.2).wake(waiters[2], newcomer, unlockInTake)
	for _, g := range waiters {
		s.reply(g)
	}
	summary := s.analyze(t)
	for i, waited := range []float64{90, 80.1, 70.2} {
		r := requestOf(t, summary, waiters[i])
		expectLongest(t, r, critpath.Lock, critpath.Holder, waited, "main.sweep")
		if doing := longestSegment(r).Cause.Doing; doing.Activity != critpath.Timer || doing.Site.Culprit().Function != "main.flush" {
			t.Errorf("the holder was doing %+v", doing)
		}
	}
}

func TestALateWaiterDoesNotHideTheLongHolder(t *testing.T) {
	s := newScript()
	sweeper, first, second := s.spawn(0, "", "main.sweep"), s.request(), s.request()
	s.block(first, "sync", lockInTake)
	s.block(second, "sync", lockInTake)
	s.at(100).wake(first, sweeper, "sync.(*Mutex).Unlock main.sweep")
	late := s.at(100.1).request()
	s.block(late, "sync", lockInTake)
	s.at(100.2).wake(late, first, unlockInTake)
	s.at(100.3).wake(second, late, unlockInTake)
	s.reply(second)
	expectLongest(t, requestOf(t, s.analyze(t), second), critpath.Lock, critpath.Holder, 100.3, "main.sweep")
}

func TestAQueueFromBeforeTheTraceDoesNotHideTheLongHolder(t *testing.T) {
	s := newScript()
	late := s.at(10).request()
	s.block(late, "sync", lockInTake)
	// A trace first speaks of a goroutine when something happens to it.
	sweeper, first := s.at(100).inherit(), s.inherit()
	s.wake(sweeper, 0, "")
	s.wake(first, sweeper, "sync.(*Mutex).Unlock main.sweep")
	second := s.at(100.1).inherit()
	s.wake(second, first, unlockInTake)
	s.at(100.2).wake(late, second, unlockInTake)
	s.reply(late)
	expectLongest(t, requestOf(t, s.analyze(t), late), critpath.Lock, critpath.Holder, 90.2, "main.sweep")
}

func TestALongHolderIsNotBlamedForEver(t *testing.T) {
	s := newScript()
	holder := s.spawn(0, "", "main.sweep")
	unlock := "sync.(*Mutex).Unlock main.sweep"
	next := s.request()
	s.block(next, "sync", lockInTake)
	for i := range 5 {
		after := s.at(float64(100 + 10*i)).request()
		s.block(after, "sync", lockInTake)
		s.wake(next, holder, unlock)
		s.reply(holder)
		holder, next, unlock = next, after, unlockInTake
	}
	s.reply(holder)
	expectLongest(t, requestOf(t, s.analyze(t), holder), critpath.Lock, critpath.Holder, 10, "main.take")
}

func TestAWaitIsFollowedThroughHelpersToTheNetwork(t *testing.T) {
	s := newScript()
	reader := s.spawn(0, "", "net/http.(*persistConn).readLoop")
	s.block(reader, "network", "internal/poll.(*FD).Read net/http.(*persistConn).readLoop")
	g := s.at(50).request()
	helper := s.spawn(g, "main.serve"+handlerOf, "main.serve.func1")
	s.block(g, "sync", "sync.(*WaitGroup).Wait main.serve"+handlerOf)
	s.block(helper, "select", "runtime.selectgo net/http.(*persistConn).roundTrip main.fetch main.serve.func1")
	s.at(90).wake(reader, 0, "")
	s.wake(helper, reader, "runtime.selectgo net/http.(*persistConn).readLoop")
	s.wake(g, helper, "sync.(*WaitGroup).Done main.serve.func1")
	s.reply(g)
	expectLongest(t, requestOf(t, s.analyze(t), g), critpath.Network, critpath.Nobody, 40, "main.fetch")
}

func TestAWaitThatAnotherRequestEnds(t *testing.T) {
	for name, c := range map[string]struct {
		wake     string
		activity critpath.Activity
		blocker  critpath.Blocker
		culprit  string
	}{
		"by making room is for a pool":      {"runtime.chanrecv1 main.serve", critpath.Channel, critpath.Pool, "main.serve"},
		"by releasing is for a pool":        {"main.(*sem).Release main.serve", critpath.Channel, critpath.Pool, "main.serve"},
		"by closing is for a shared result": {"main.serve", critpath.Network, critpath.Nobody, "main.query"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript()
			first, second := s.request(), s.request()
			s.block(first, "network", "internal/poll.(*FD).Read main.query main.serve"+handlerOf)
			s.block(second, "select", "runtime.selectgo main.serve"+handlerOf)
			s.at(20).wake(first, 0, "")
			s.wake(second, first, c.wake+handlerOf)
			s.reply(second)
			expectLongest(t, requestOf(t, s.analyze(t), second), c.activity, c.blocker, 20, c.culprit)
		})
	}
}

func TestAQuickConsumerInASelectMakesAQueue(t *testing.T) {
	for _, crowd := range []int{100, 3 * longestPath} {
		s := newScript()
		worker, clients := s.spawn(0, "", "main.work"), make([]exectrace.Slot, crowd)
		for i := range clients {
			clients[i] = s.at(1 + float64(i)/1e4).request()
			s.block(clients[i], "select", "runtime.selectgo main.serve"+handlerOf)
		}
		for i, g := range clients {
			s.at(3+0.03*float64(i)).wake(g, worker, "runtime.selectgo main.work")
			s.reply(g)
		}
		requests := s.analyze(t).Requests
		if slowest := requests[len(requests)-1]; critpath.Sample([]*critpath.Request{slowest}).Breakdown()[critpath.Channel] < slowest.Latency*9/10 {
			t.Errorf("the last of %d did not queue: %+v", crowd, slowest.Path)
		}
	}
}

func TestAWorkerMakesAQueueAndASharedConnectionDoesNot(t *testing.T) {
	for _, writes := range []bool{true, false} {
		s := newScript()
		worker := s.spawn(0, "", "main.work")
		var clients [4]exectrace.Slot
		for i := range clients {
			clients[i] = s.at(1).request()
			s.block(clients[i], "chan receive", "runtime.chanrecv1 main.serve"+handlerOf)
		}
		for i, g := range clients {
			if writes {
				s.syscall(worker, "syscall.write internal/poll.(*FD).Write net.(*netFD).Write main.work")
			}
			s.block(worker, "network", "internal/poll.(*FD).Read main.work")
			s.at(float64(1+10*(i+1))).wake(worker, 0, "")
			s.syscall(worker, "syscall.read internal/poll.(*FD).Read net.(*netFD).Read main.work")
			s.wake(g, worker, "runtime.chansend1 main.work")
			s.reply(g)
		}
		if last := requestOf(t, s.analyze(t), clients[3]); writes {
			expectLongest(t, last, critpath.Channel, critpath.Consumer, 30, "main.work")
		} else {
			expectLongest(t, last, critpath.Network, critpath.Nobody, 40, "main.serve")
		}
	}
}

func TestAssistsPausesAndRivalsAreChargedToTheRequest(t *testing.T) {
	s := newScript()
	hog := s.spawn(0, "", "main.rebuild")
	assisted, paused, delayed := s.request(), s.request(), s.request()
	s.block(delayed, "sleep", "time.Sleep main.serve"+handlerOf)
	s.block(paused, "sleep", "time.Sleep main.serve"+handlerOf)

	s.add(exectrace.Event{Kind: exectrace.AssistBegin, G: assisted, Stack: s.stack("runtime.mallocgc main.render" + handlerOf)})
	s.at(1).block(assisted, "GC mark assist wait for work", "runtime.gcParkAssist main.render"+handlerOf)
	s.ready(delayed, 0, "")
	s.at(7).wake(assisted, 0, "")
	s.add(exectrace.Event{Kind: exectrace.AssistEnd, G: assisted})
	s.reply(assisted)

	s.at(11).add(exectrace.Event{Kind: exectrace.GoStop, G: hog, Stack: s.stack("main.sort main.rebuild")})
	s.add(exectrace.Event{Kind: exectrace.GoStart, G: delayed})
	s.reply(delayed)

	s.add(exectrace.Event{Kind: exectrace.GoStart, G: hog})
	s.ready(paused, 0, "")
	s.add(exectrace.Event{Kind: exectrace.PauseBegin, G: hog, Text: s.text("read mem stats"), Stack: s.stack("runtime.ReadMemStats main.chart")})
	s.at(41).add(exectrace.Event{Kind: exectrace.PauseEnd, G: hog})
	s.add(exectrace.Event{Kind: exectrace.GoStart, G: paused})
	s.reply(paused)

	summary := s.analyze(t)
	if r := requestOf(t, summary, assisted); r.Path.Breakdown()[critpath.Assist] != 7*time.Millisecond || r.Handler != "main.render" {
		t.Errorf("%s assisted for %v", r.Handler, r.Path.Breakdown()[critpath.Assist])
	}
	expectLongest(t, requestOf(t, summary, delayed), critpath.Processor, critpath.Background, 10, "main.sort")
	expectLongest(t, requestOf(t, summary, paused), critpath.Pause, critpath.Background, 30, "main.chart")
	if len(summary.Pauses) != 1 || summary.Pauses[0].Total != 30*time.Millisecond {
		t.Errorf("pauses: %+v", summary.Pauses)
	}
}

func TestOnlyWholeRequestsOfTheUsersAreCounted(t *testing.T) {
	s := newScript()
	s.slots++
	early := s.slots
	s.add(exectrace.Event{Kind: exectrace.GoStatus, Target: early, Value: 1, State: exectrace.Running})
	s.at(1).syscall(early, "syscall.read main.serve"+handlerOf)
	s.reply(early)

	pprof := s.request()
	s.syscall(pprof, "syscall.read net/http/pprof.Index"+handlerOf)
	s.reply(pprof)

	g := s.request()
	s.block(g, "network", "internal/poll.(*FD).Read crypto/tls.(*Conn).handshakeContext"+conn)
	s.at(5).wake(g, 0, "")
	s.block(g, "network", idleRead)
	s.at(10).wake(g, 0, "")
	s.at(12).reply(g)
	s.block(g, "network", idleRead)
	s.at(20).wake(g, 0, "") // only to find that the client has gone
	s.syscall(g, idleRead)
	s.add(exectrace.Event{Kind: exectrace.GoDestroy, G: g})

	late := s.request()
	s.block(late, "sync", lockInTake)
	s.at(2020).add(exectrace.Event{Kind: exectrace.HeapAlloc})

	summary := s.analyze(t)
	if len(summary.Requests) != 2 || summary.Requests[0].Unfinished || summary.Requests[0].Latency != 2*time.Millisecond {
		t.Fatalf("requests: %+v", summary.Requests)
	}
	if r := summary.Requests[1]; !r.Unfinished || r.Path.Breakdown()[critpath.Lock] != 2*time.Second {
		t.Errorf("unfinished: %+v", r)
	}
}

func TestATaskThatEndsOnAnotherGoroutine(t *testing.T) {
	s := newScript()
	producer, worker := s.spawn(0, "", "main.produce"), s.spawn(0, "", "main.work")
	for job := range uint64(fewestUnits) {
		s.block(worker, "chan receive", "runtime.chanrecv1 main.work")
		s.at(float64(10*job + 1)).add(exectrace.Event{Kind: exectrace.TaskBegin, G: producer, Value: job + 1, Text: s.text("job")})
		s.wake(worker, producer, "runtime.chansend1 main.produce")
		s.block(worker, "sleep", "time.Sleep main.work")
		s.at(float64(10*job+9)).wake(worker, 0, "")
		s.add(exectrace.Event{Kind: exectrace.TaskEnd, G: worker, Value: job + 1})
	}
	r := requestOf(t, s.analyze(t), worker)
	expectLongest(t, r, critpath.Timer, critpath.Nobody, 8, "main.work")
	if r.Name != "job" || r.Protocol != critpath.Task {
		t.Errorf("it is %q over %v", r.Name, r.Protocol)
	}
}

func TestWorkAfterTheReplyIsNotLatency(t *testing.T) {
	s := newScript()
	g := s.request()
	s.at(3).syscall(g, "syscall.write internal/poll.(*FD).Write net/http.checkConnErrorWriter.Write main.serve"+handlerOf)
	s.block(g, "sleep", "time.Sleep main.serve"+handlerOf)
	s.at(50).wake(g, 0, "")
	s.block(g, "network", idleRead)
	if r := requestOf(t, s.analyze(t), g); r.Latency != 3*time.Millisecond {
		t.Errorf("it took %v", r.Latency)
	}
}

func TestALongPollWaitsForAnEventAndABatchForItsTimer(t *testing.T) {
	for _, flushes := range []bool{false, true} {
		s := newScript()
		ticker, g := s.spawn(0, "", "main.tick"), s.request()
		s.block(ticker, "chan receive", "runtime.chanrecv1 main.tick")
		s.block(g, "select", "runtime.selectgo main.serve"+handlerOf)
		s.at(500).wake(ticker, 0, "")
		if flushes {
			s.syscall(ticker, "syscall.Fsync main.tick")
		}
		s.wake(g, ticker, "runtime.closechan main.tick")
		s.reply(g)
		if r := requestOf(t, s.analyze(t), g); flushes {
			expectLongest(t, r, critpath.Timer, critpath.Nobody, 500, "main.tick")
		} else {
			expectLongest(t, r, critpath.Channel, critpath.Event, 500, "main.tick")
		}
	}
}

func TestACycleIsOursIfRecordingAllocatedMostOfIt(t *testing.T) {
	s := newScript()
	tracer, program := s.spawn(0, "", "runtime.traceAdvance"), s.spawn(0, "", "main.work")
	heap := uint64(1 << 20)
	for _, most := range []exectrace.Slot{tracer, program, program} {
		for _, g := range []exectrace.Slot{tracer, program, most} {
			heap += 1 << 20
			s.add(exectrace.Event{Kind: exectrace.HeapAlloc, G: g, Value: heap})
		}
		s.add(exectrace.Event{Kind: exectrace.HeapAlloc, G: most, Value: heap + 1<<20})
		heap += 1 << 20
		s.add(exectrace.Event{Kind: exectrace.GCBegin, G: program})
		s.add(exectrace.Event{Kind: exectrace.GCEnd, G: program})
	}
	if gc := s.analyze(t).GC; len(gc.Observed) != 1 || len(gc.Cycles) != 2 {
		t.Errorf("%d cycles are ours and %d the program's", len(gc.Observed), len(gc.Cycles))
	}
}

func TestPiecesOfAWindowAreOneTrace(t *testing.T) {
	piece := func(ms float64) *Summary {
		s := newScript()
		g := s.request()
		s.block(g, "sleep", "time.Sleep main.serve"+handlerOf)
		s.at(ms).wake(g, 0, "")
		s.reply(g)
		return s.analyze(t)
	}
	whole := piece(30)
	whole.Append(piece(10))
	first := whole.Requests[0]
	if whole.Duration != 40*time.Millisecond || len(whole.Requests) != 2 || first.Start != 30*time.Millisecond || longestSegment(first).Start != first.Start {
		t.Errorf("%v, with %+v", whole.Duration, whole.Requests)
	}
	if g := whole.Groups[0]; len(whole.Groups) != 1 || g.Created != 2 || g.Time[critpath.Timer] != whole.Duration {
		t.Errorf("groups: %+v", g)
	}
}

func TestATimeoutOnAHelperIsTheTimeOfItsCall(t *testing.T) {
	const waiting = "runtime.selectgo main.hedged" + handlerOf
	for helperEnds, want := range map[bool]critpath.Activity{false: critpath.Network, true: critpath.Timer} {
		s := newScript()
		g := s.request()
		helper := s.spawn(g, "main.hedged"+handlerOf, "main.lookUp")
		s.block(helper, "network", "internal/poll.(*FD).Read net.(*netFD).Read main.lookUp")
		if s.block(g, "select", waiting); helperEnds {
			s.at(1).wake(helper, 0, "")
			s.add(exectrace.Event{Kind: exectrace.GoDestroy, G: helper})
		}
		s.at(30).wake(g, 0, "")
		s.reply(g)
		expectLongest(t, requestOf(t, s.analyze(t), g), want, critpath.Nobody, 30, map[bool]string{false: "main.lookUp", true: "main.hedged"}[helperEnds])
	}
}
