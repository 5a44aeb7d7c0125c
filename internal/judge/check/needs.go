package check

import (
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Need is a kind of evidence.
type Need struct {
	What  string
	How   string // the way to get it; empty for evidence that a report does not ask for
	Again string // the way, where lagwhy has collected and it is still lacking
	// UnderLoad is the way, where load was on as well.
	UnderLoad string
	Met       func(*evidence.Evidence) bool
}

var (
	needTrace = &Need{
		What: "an execution trace",
		How:  "fetch /debug/pprof/trace?seconds=10, or use lagwhy diagnose",
		Met:  func(ev *evidence.Evidence) bool { return ev.Trace != nil },
	}
	needRequests = &Need{
		What:      "requests in an execution trace",
		How:       "trace the service under load: lagwhy diagnose TARGET --load URL",
		Again:     "put load on with --load, or use a longer --duration",
		UnderLoad: "the load reached no server in the traced process: check that the target is the process behind the load's URL",
		Met:       (*evidence.Evidence).Serves,
	}
	needCPU = &Need{
		What: "a CPU profile",
		How:  "fetch /debug/pprof/profile?seconds=10, or use lagwhy diagnose",
		Met:  func(ev *evidence.Evidence) bool { return ev.CPU != nil },
	}
	needHeap = &Need{
		What:  "a heap profile of the window",
		How:   "fetch /debug/pprof/heap?gc=1 before and after; a heap profile is as of the last collection",
		Again: "a heap profile trails the collector by a cycle or two: use a longer --duration, or diagnose --force-gc",
		Met:   func(ev *evidence.Evidence) bool { return ev.Heap != nil && !ev.Heap.Stale },
	}
	needHeapSeries = &Need{
		What:  "heap profiles from two collections",
		How:   "fetch /debug/pprof/heap?gc=1 a few times, or use lagwhy diagnose with --load",
		Again: "use a longer --duration, or diagnose --force-gc",
		Met:   func(ev *evidence.Evidence) bool { return ev.Heap != nil && len(ev.Heap.Moments) > 1 },
	}
	needInUse = &Need{
		What: "a heap profile or an inspection",
		Met:  func(ev *evidence.Evidence) bool { return ev.Heap != nil || ev.Holders != nil },
	}
	needGC = &Need{
		What: "a trace or a GC log",
		How:  "fetch /debug/pprof/trace?seconds=10, or start the program with GODEBUG=gctrace=1",
		Met:  func(ev *evidence.Evidence) bool { return ev.GC != nil },
	}
	needGCTrend = &Need{
		What: "several collections",
		How:  "use a longer --duration",
		Met:  func(ev *evidence.Evidence) bool { return ev.GC != nil && len(ev.GC.Cycles) > policy.FewestCycles+1 },
	}
	needScheduler = &Need{
		What: "a scheduler log",
		How:  "start the program with GODEBUG=schedtrace=1000",
		Met:  func(ev *evidence.Evidence) bool { return ev.Scheduler != nil },
	}
	needGoroutines = &Need{
		What: "goroutine profiles",
		How:  "fetch /debug/pprof/goroutine a few times, or use lagwhy diagnose",
		Met:  func(ev *evidence.Evidence) bool { return ev.Goroutines != nil },
	}
	// Load is the user's to ask for, so its absence is not reported.
	needLoad = &Need{
		What: "the results of load",
		Met:  func(ev *evidence.Evidence) bool { return ev.Load != nil && ev.Load.Requests > 0 },
	}
	needContention = &Need{
		What: "a block or mutex profile",
		How:  "call runtime.SetBlockProfileRate and SetMutexProfileFraction, or use lagwhy run",
		Met:  func(ev *evidence.Evidence) bool { return ev.Block != nil || ev.Mutex != nil },
	}
)
