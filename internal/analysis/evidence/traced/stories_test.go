package traced

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

const (
	lockInTake   = "sync.(*Mutex).Lock main.take main.serve" + handlerOf
	unlockInTake = "sync.(*Mutex).Unlock main.take main.serve" + handlerOf
)

func expectSpan(t *testing.T, r Request, activity Activity, blocker Blocker, ms float64, culprit string) {
	t.Helper()
	span := longestSpan(r)
	blamed := span.Cause.By
	if blamed == nil {
		blamed = span.Cause.Place()
	}
	if span.Cause.Activity != activity || span.Cause.Blocker != blocker || blamed.Culprit().Function != culprit ||
		(span.Duration-time.Duration(ms*1e6)).Abs() > time.Microsecond {
		t.Errorf("the longest span is %v of %v, blocker %d, in %q", span.Duration, span.Cause.Activity, span.Cause.Blocker, blamed.Culprit().Function)
	}
	if r.Time.Total() != r.Latency {
		t.Errorf("the parts add up to %v of %v", r.Time.Total(), r.Latency)
	}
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
		r := story(t, summary, waiters[i])
		expectSpan(t, r, Lock, Holder, waited, "main.sweep")
		if doing := longestSpan(r).Cause.Doing; doing.Activity != Timer || doing.Place().Culprit().Function != "main.flush" {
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
	expectSpan(t, story(t, s.analyze(t), second), Lock, Holder, 100.3, "main.sweep")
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
	expectSpan(t, story(t, s.analyze(t), late), Lock, Holder, 90.2, "main.sweep")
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
	expectSpan(t, story(t, s.analyze(t), holder), Lock, Holder, 10, "main.take")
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
	expectSpan(t, story(t, s.analyze(t), g), Network, Nobody, 40, "main.fetch")
}

func TestAWaitThatAnotherRequestEnds(t *testing.T) {
	for name, c := range map[string]struct {
		wake     string
		activity Activity
		blocker  Blocker
		culprit  string
	}{
		"by making room is for a pool":      {"runtime.chanrecv1 main.serve", Channel, Pool, "main.serve"},
		"by releasing is for a pool":        {"main.(*sem).Release main.serve", Channel, Pool, "main.serve"},
		"by closing is for a shared result": {"main.serve", Network, Nobody, "main.query"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript()
			first, second := s.request(), s.request()
			s.block(first, "network", "internal/poll.(*FD).Read main.query main.serve"+handlerOf)
			s.block(second, "select", "runtime.selectgo main.serve"+handlerOf)
			s.at(20).wake(first, 0, "")
			s.wake(second, first, c.wake+handlerOf)
			s.reply(second)
			expectSpan(t, story(t, s.analyze(t), second), c.activity, c.blocker, 20, c.culprit)
		})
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
				s.syscall(worker, "syscall.write internal/poll.(*FD).Write main.work")
			}
			s.block(worker, "network", "internal/poll.(*FD).Read main.work")
			s.at(float64(1+10*(i+1))).wake(worker, 0, "")
			s.wake(g, worker, "runtime.chansend1 main.work")
			s.reply(g)
		}
		if last := story(t, s.analyze(t), clients[3]); writes {
			expectSpan(t, last, Channel, Consumer, 30, "main.work")
		} else {
			expectSpan(t, last, Network, Nobody, 40, "main.work")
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
	if r := story(t, summary, assisted); r.Time[Assist] != 7*time.Millisecond || r.Handler != "main.render" {
		t.Errorf("%s assisted for %v", r.Handler, r.Time[Assist])
	}
	expectSpan(t, story(t, summary, delayed), Processor, Background, 10, "main.sort")
	expectSpan(t, story(t, summary, paused), Pause, Background, 30, "main.chart")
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
	if len(summary.Requests) != 1 || summary.Requests[0].Latency != 2*time.Millisecond {
		t.Errorf("requests: %+v", summary.Requests)
	}
	if len(summary.Unfinished) != 1 || summary.Unfinished[0].Time[Lock] != 2*time.Second {
		t.Errorf("unfinished: %+v", summary.Unfinished)
	}
}

func TestATaskThatEndsOnAnotherGoroutine(t *testing.T) {
	s := newScript()
	producer, worker := s.spawn(0, "", "main.produce"), s.spawn(0, "", "main.work")
	s.block(worker, "chan receive", "runtime.chanrecv1 main.work")
	s.at(1).add(exectrace.Event{Kind: exectrace.TaskBegin, G: producer, Value: 7, Text: s.text("job")})
	s.wake(worker, producer, "runtime.chansend1 main.produce")
	s.block(worker, "sleep", "time.Sleep main.work")
	s.at(9).wake(worker, 0, "")
	s.add(exectrace.Event{Kind: exectrace.TaskEnd, G: worker, Value: 7})
	r := story(t, s.analyze(t), worker)
	expectSpan(t, r, Timer, Nobody, 8, "main.work")
	if r.Handler != "job" || r.Protocol != Task {
		t.Errorf("it is %q over %v", r.Handler, r.Protocol)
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
	if whole.Duration != 40*time.Millisecond || len(whole.Requests) != 2 || first.Start != 30*time.Millisecond || longestSpan(first).Start != first.Start {
		t.Errorf("%v, with %+v", whole.Duration, whole.Requests)
	}
	if g := whole.Groups[0]; len(whole.Groups) != 1 || g.Created != 2 || g.Time[Timer] != whole.Duration {
		t.Errorf("groups: %+v", g)
	}
}
