package check

import "github.com/lagwhy/lagwhy/internal/evidence"

// A Need is a kind of evidence.
type Need struct {
	What string
	How  string // the way to get it
	Met  func(*evidence.Evidence) bool
}

var (
	needTrace = &Need{
		"an execution trace", "fetch /debug/pprof/trace?seconds=10, or use lagwhy diagnose",
		func(ev *evidence.Evidence) bool { return ev.Trace != nil },
	}
	needRequests = &Need{
		"requests in an execution trace", "trace the service under load: lagwhy diagnose TARGET --load URL",
		(*evidence.Evidence).Serves,
	}
	needCPU = &Need{
		"a CPU profile", "fetch /debug/pprof/profile?seconds=10, or use lagwhy diagnose",
		func(ev *evidence.Evidence) bool { return ev.CPU != nil },
	}
	needHeap = &Need{
		"a heap profile of the window", "fetch /debug/pprof/heap?gc=1 before and after; a heap profile is as of the last collection",
		func(ev *evidence.Evidence) bool { return ev.Heap != nil && !ev.Heap.Stale },
	}
	needHeapSeries = &Need{
		"heap profiles from two collections", "fetch /debug/pprof/heap?gc=1 a few times, or use lagwhy diagnose with --load",
		func(ev *evidence.Evidence) bool { return ev.Heap != nil && len(ev.Heap.Moments) > 1 },
	}
	needGC = &Need{
		"a trace or a GC log", "fetch /debug/pprof/trace?seconds=10, or start the program with GODEBUG=gctrace=1",
		func(ev *evidence.Evidence) bool { return ev.GC != nil },
	}
	needGCTrend = &Need{
		"several collections", "use a longer --duration",
		func(ev *evidence.Evidence) bool { return ev.GC != nil && len(ev.GC.Cycles) >= fewestCyclesForTrend },
	}
	needScheduler = &Need{
		"a scheduler log", "start the program with GODEBUG=schedtrace=1000",
		func(ev *evidence.Evidence) bool { return ev.Scheduler != nil },
	}
	needGoroutines = &Need{
		"goroutine profiles", "fetch /debug/pprof/goroutine a few times, or use lagwhy diagnose",
		func(ev *evidence.Evidence) bool { return ev.Goroutines != nil },
	}
	needContention = &Need{
		"a block or mutex profile", "call runtime.SetBlockProfileRate and SetMutexProfileFraction, or use lagwhy run",
		func(ev *evidence.Evidence) bool { return ev.Block != nil || ev.Mutex != nil },
	}
)
