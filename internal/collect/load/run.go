package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/dnsload"
	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/grpcload"
	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	progressInterval = 250 * time.Millisecond
	// One thread is given about this much to do.
	ratePerThread    = 25_000
	clientsPerThread = 16
)

// Run makes the load of plan. Cancelling ctx ends it with the results so far
// and no error. An error means that no load could be made: requests that fail
// are counted in the result.
func Run(ctx context.Context, plan Plan, hooks Hooks) (*loadresult.Result, error) {
	if plan.Duration <= 0 && (plan.Requests <= 0 || plan.Command != "") {
		return nil, errors.New("the load needs a length: give --duration")
	}
	if plan.Command != "" {
		return runCommand(ctx, plan, hooks)
	}
	r := newRun(plan, hooks)
	var err error
	if r.service, err = prepare(ctx, r.plan); ctx.Err() != nil {
		r.interrupt()
		return r.result(), nil
	} else if err != nil {
		return nil, err
	}
	if err := r.makeLoops(); err != nil {
		return nil, fmt.Errorf("cannot start the load: %w", err)
	}
	r.conduct(ctx)
	return r.result(), nil
}

func prepare(ctx context.Context, plan Plan) (exchange.Service, error) {
	if plan.DNS == nil && (plan.HTTP == nil || len(plan.HTTP.Targets) == 0) {
		return exchange.Service{}, errors.New("the load has no target: give a URL")
	}
	if plan.DNS != nil {
		return dnsload.Prepare(ctx, *plan.DNS, plan.Timeout)
	}
	if plan.HTTP.Targets[0].IsGRPC() {
		return grpcload.Prepare(ctx, *plan.HTTP, plan.Types, plan.Timeout)
	}
	return httpload.Prepare(ctx, *plan.HTTP, plan.Timeout)
}

type run struct {
	plan        Plan
	hooks       Hooks
	defaultRate bool
	service     exchange.Service
	connections int  // the cap in force
	fewFiles    bool // the open-file limit set it
	window      window
	loops       []*loop
	spent       chan struct{} // closed when plan.Requests have ended
	cpu         time.Duration // used in the window
}

func newRun(plan Plan, hooks Hooks) *run {
	r := &run{plan: plan, hooks: hooks, spent: make(chan struct{})}
	r.plan.Timeout = cmp.Or(plan.Timeout, DefaultTimeout)
	if plan.Rate == 0 && plan.Concurrency == 0 {
		r.plan.Rate, r.defaultRate = DefaultRate, true
	}
	for _, m := range []*moment{&r.window.start, &r.window.end, &r.window.stop, &r.window.interrupted} {
		m.set(never)
	}
	return r
}

func (r *run) makeLoops() error {
	plan := &r.plan
	r.connections = cmp.Or(plan.Connections, r.service.Connections)
	if plan.Connections == 0 && plan.DNS == nil {
		r.connections = max(r.connections, plan.Concurrency)
	}
	if limit := spareDescriptors(); r.connections > limit {
		r.connections, r.fewFiles = limit, true
	}
	threads := r.threads()
	sways := plan.Duration%time.Second == 0 // part of a second would not hold its exact share
	unspent := new(atomic.Int64)
	unspent.Store(int64(threads))
	for i := range threads {
		l := &loop{
			window: &r.window, timeout: plan.Timeout, linger: r.hooks.AfterWindow != nil, quota: math.MaxInt64,
			pacer:   pacer{rate: plan.Rate, thread: int64(i), threads: int64(threads), sways: sways},
			clients: share(plan.Concurrency, i, threads),
			spent: func() {
				if unspent.Add(-1) == 0 {
					close(r.spent)
				}
			},
		}
		if plan.Requests > 0 {
			l.quota = share(plan.Requests, i, threads)
		}
		for _, name := range r.service.Targets {
			l.rows = append(l.rows, l.recorder.Row(name))
		}
		limits := exchange.Limits{Connections: share(r.connections, i, threads), Spread: plan.Connections > 0, Clients: l.clients}
		var err error
		if l.client, err = r.service.NewClient(limits, l); err != nil {
			for _, made := range r.loops {
				made.client.Close()
			}
			return err
		}
		r.loops = append(r.loops, l)
	}
	return nil
}

// threads chooses how many loops to run. It leaves half the CPUs to a service on the same machine.
func (r *run) threads() int {
	plan := &r.plan
	wanted := max(int(plan.Rate/ratePerThread)+1, plan.Concurrency/clientsPerThread)
	threads := cmp.Or(plan.Threads, min(wanted, max(runtime.GOMAXPROCS(0)/2, 1)))
	// Each needs a connection, a client and a request.
	return min(threads, r.connections, cmp.Or(plan.Concurrency, threads), int(cmp.Or(min(plan.Requests, math.MaxInt32), int64(threads))))
}

// conduct starts the loops, moves the window as the hooks return, and waits for the loops to end.
func (r *run) conduct(ctx context.Context) {
	origin := exchange.Now()
	if r.hooks.BeforeWindow == nil {
		r.open(origin + r.plan.Warmup) // known in advance, so the count is exact
	}
	var loops sync.WaitGroup
	for _, l := range r.loops {
		l.pacer.origin = origin
		loops.Go(l.run)
	}
	defer context.AfterFunc(ctx, r.interrupt)()

	r.await(ctx.Done(), nil, origin+r.plan.Warmup, WarmingUp)
	if ctx.Err() == nil {
		if r.hooks.BeforeWindow != nil {
			r.hooks.BeforeWindow()
			r.open(exchange.Now() + time.Millisecond) // the loops must learn of it in time
		}
		r.cpu = -processCPU()
		r.await(ctx.Done(), r.spent, r.window.end.get(), Measuring)
		r.cpu += processCPU()
		if r.hooks.AfterWindow != nil {
			r.hooks.AfterWindow()
			r.window.stop.set(exchange.Now())
		}
	}
	if ctx.Err() != nil {
		r.interrupt()
	}
	ended := make(chan struct{})
	go func() { loops.Wait(); close(ended) }()
	r.await(ended, nil, never, Draining)
}

func (r *run) open(start time.Duration) {
	if r.plan.Duration > 0 {
		r.window.end.set(start + r.plan.Duration)
		if r.hooks.AfterWindow == nil {
			r.window.stop.set(start + r.plan.Duration)
		}
	}
	r.window.start.set(start)
}

func (r *run) interrupt() {
	r.window.interrupted.ns.CompareAndSwap(int64(never), int64(exchange.Now()))
}

func (r *run) await(done, alsoDone <-chan struct{}, until time.Duration, phase Phase) {
	await(done, alsoDone, until, func() {
		if r.hooks.Progress != nil {
			r.hooks.Progress(r.snapshot(phase))
		}
	})
}

// await calls progress now and then, until a channel is closed or the clock reads until.
func await(done, alsoDone <-chan struct{}, until time.Duration, progress func()) {
	timer, ticker := time.NewTimer(until-exchange.Now()), time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			progress()
			continue
		case <-done:
		case <-alsoDone:
		case <-timer.C:
		}
		return
	}
}

func (r *run) snapshot(phase Phase) Snapshot {
	s := Snapshot{Phase: phase, Duration: r.plan.Duration}
	s.Elapsed = max(min(exchange.Now(), r.window.end.get())-r.window.start.get(), 0)
	var tally loadresult.Tally
	for _, l := range r.loops {
		l.mu.Lock()
		l.recorder.AddTo(&tally)
		l.mu.Unlock()
		s.Waiting += l.waiting.Load()
	}
	s.Requests, s.Errors, s.P50, s.P99 = tally.Requests, tally.Errors, tally.Latency.Percentile(50), tally.Latency.Percentile(99)
	return s
}

func (r *run) result() *loadresult.Result {
	var all loadresult.Recorder
	var lastEnd time.Duration
	for _, l := range r.loops {
		all.Absorb(&l.recorder)
		lastEnd = max(lastEnd, l.lastEnd)
	}
	start, interrupted := r.window.start.get(), r.window.interrupted.get()
	end := r.window.end.get()
	select {
	case <-r.spent:
		if end = lastEnd; r.plan.Rate > 0 {
			end = start + time.Duration(float64(r.plan.Requests)/r.plan.Rate*float64(time.Second))
		}
	default:
		end = min(end, interrupted)
	}
	start = min(start, end)

	result := all.Finish(end - start)
	result.Tool, result.Protocol, result.Start, result.Timeout = "lagwhy", r.service.Protocol, exchange.Wall(start), r.plan.Timeout
	result.Mode, result.Offered, result.DefaultRate = loadresult.ModeRate, r.plan.Rate, r.defaultRate
	if r.plan.Concurrency > 0 {
		result.Mode, result.Concurrency = loadresult.ModeConcurrency, r.plan.Concurrency
	}
	result.Interrupted = interrupted != never
	result.Generator.CPU, result.Generator.Threads = r.cpu, min(len(r.loops), runtime.GOMAXPROCS(0))
	if r.plan.HTTP != nil {
		result.Seed = r.plan.HTTP.Values.Seed()
	}
	r.confess(result)
	return result
}
