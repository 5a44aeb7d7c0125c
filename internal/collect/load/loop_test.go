package load

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// An instantClient answers at once, after a delay of the generator's own making.
type instantClient struct {
	sink    exchange.Sink
	full    bool
	delay   time.Duration
	failure loadresult.Cause
	sent    []exchange.Request
}

func (c *instantClient) Ready(int) bool       { return !c.full }
func (c *instantClient) Expire(time.Duration) {}
func (c *instantClient) Close()               {}

func (c *instantClient) Send(request exchange.Request) {
	time.Sleep(c.delay)
	c.sent = append(c.sent, request)
}

func (c *instantClient) Wait(until time.Duration) {
	if len(c.sent) == 0 {
		time.Sleep(until - exchange.Now())
	}
	for _, request := range c.sent {
		c.sink.Done(request, loadresult.Outcome{Status: loadresult.Status{Name: "200"}, Failure: c.failure})
	}
	c.sent = nil
}

func TestTheGeneratorOwnsUpToItsFaults(t *testing.T) {
	for want, c := range map[string]struct {
		client  instantClient
		timeout time.Duration
	}{
		"fell behind and never sent":  {instantClient{delay: 5 * time.Millisecond}, 100 * time.Millisecond},
		"fell behind":                 {instantClient{delay: 2 * time.Millisecond}, time.Minute},
		"ran out of local ports":      {instantClient{failure: loadresult.NoPorts}, time.Minute},
		"ran out of file descriptors": {instantClient{failure: loadresult.NoDescriptors}, time.Minute},
	} {
		r := newRun(Plan{Rate: 1000, Duration: 300 * time.Millisecond, Timeout: c.timeout}, Hooks{})
		r.service = exchange.Service{Targets: []string{"GET /"}, Connections: 1, NewClient: func(_ exchange.Limits, sink exchange.Sink) (exchange.Client, error) {
			c.client.sink = sink
			return &c.client, nil
		}}
		if err := r.makeLoops(); err != nil {
			t.Fatal(err)
		}
		r.conduct(t.Context())
		result := r.result()
		warned := slices.ContainsFunc(result.Warnings, func(w string) bool { return strings.Contains(w, want) })
		if !warned || !result.Generator.Limited || result.Requests != 300 || result.Errors != result.Failed(loadresult.Cause.Ours) {
			t.Errorf("want %q, and no error put down to the server: %q, %d requests, %v", want, result.Warnings, result.Requests, result.Failures)
		}
	}
}

func TestABacklogThatTheServerCausedIsNotOurs(t *testing.T) {
	r := newRun(Plan{Rate: 1000, Duration: time.Second}, Hooks{})
	r.open(0)
	client := &instantClient{full: true}
	l := &loop{window: &r.window, client: client, pacer: pacer{rate: 1000, threads: 1}, timeout: time.Minute, quota: 1e6}
	l.rows = []int{l.recorder.Row("GET /")}
	l.keepSchedule(0)
	client.full = false
	l.keepSchedule(500 * time.Millisecond) // room for a few, before time runs out
	l.keepSchedule(time.Second + 2*backlogGrace)
	if got := l.recorder.Finish(time.Second).Failures; !slices.Equal(got, []loadresult.Count{{Name: string(loadresult.NoRoom), Error: true, Count: 1000 - burst}}) {
		t.Errorf("got %v", got)
	}
}

func TestRunningOutOfCPUIsAWarning(t *testing.T) {
	for cpu, want := range map[time.Duration]bool{time.Second: false, 1950 * time.Millisecond: true} {
		result := &loadresult.Result{Duration: time.Second, Generator: loadresult.Generator{CPU: cpu, Threads: 2}}
		if newRun(Plan{}, Hooks{}).confess(result); result.Generator.Limited != want {
			t.Errorf("%v of CPU: %q", cpu, result.Warnings)
		}
	}
}
