// Package load puts load on a service and measures it as the service's users
// would: on a schedule that slow replies cannot hold back, and with every
// request accounted for.
package load

import (
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/dnsload"
	"github.com/lagwhy/lagwhy/internal/collect/load/grpcload"
	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
)

// Defaults and limits.
const (
	DefaultRate    = 100 // gentle, and enough for a 99th percentile in ten seconds
	DefaultTimeout = 5 * time.Second
	MaxRate        = 1_000_000
	MaxConcurrency = 100_000
)

// A Plan says what load to make. It may hold credentials; a Result never does.
type Plan struct {
	// Exactly one of these three is set.
	HTTP    *httpload.Options // also for gRPC, with bodies in JSON
	DNS     *dnsload.Options
	Command string // for the shell

	Types         *grpcload.Types // for gRPC; nil asks the server
	CommandOutput io.Writer       // nil discards it

	// With neither of these two, the rate is DefaultRate.
	Rate        float64 // requests a second, whatever the replies do
	Concurrency int     // clients that each wait for their reply

	Warmup      time.Duration
	Duration    time.Duration // of the window; may be 0 if Requests is set
	Requests    int64         // closes the window early
	Timeout     time.Duration // 0 for DefaultTimeout
	Connections int           // a cap; 0 for the protocol's
	Threads     int           // 0 to choose
}

// Get returns a plan that asks for one URL. The caller sets its pace and Duration.
func Get(url string) (Plan, error) {
	target, err := httpload.NewTarget("GET", url)
	return Plan{HTTP: &httpload.Options{Targets: []httpload.Target{target}}}, err
}

// Hooks let a caller work in step with the load. Any may be nil. They are
// called one at a time, on the goroutine that called Run.
type Hooks struct {
	// BeforeWindow is called after the warm-up, under load. The window opens when it returns.
	BeforeWindow func()
	// AfterWindow is called as the window closes, and unmeasured load goes on until it returns.
	// It is called whenever the window has opened, even if the run is cancelled.
	AfterWindow func()
	// Progress is called a few times a second.
	Progress func(Snapshot)
}

// A Phase is a stage of a run.
type Phase string

// The phases, in order.
const (
	WarmingUp Phase = "warming up"
	Measuring Phase = "measuring"
	Draining  Phase = "waiting for the last replies"
)
