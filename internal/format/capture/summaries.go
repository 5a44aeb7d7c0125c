package capture

import (
	"errors"
	"regexp"
	"sync"
)

// A summary is what another tool printed about some evidence, which people paste in its place.
type summary struct {
	mark *regexp.Regexp
	why  string
}

const bringLoad = "Bring results for each request (vegeta attack, or hey -o csv), or measure again with lagwhy load -o FILE"

// summaries are tried in order, on the unwrapped lines of a text that holds no evidence.
var summaries = sync.OnceValue(func() (all []summary) {
	for _, s := range [][2]string{
		{`^[ \t>]*name\s+(old |new )?\S+/op\b|│\s+sec/op\s+│|^benchmark\s+old ns/op|\(p=[\d.]+ n=\d+`,
			"is a table from benchstat, without the runs behind it. Give the two outputs of go test -bench to lagwhy compare"},
		{`^\W*(runtime\.MemStats$|Heap(Alloc|Inuse|Idle) = \d)|"?Heap(Alloc|Inuse)"?:\s*\d`,
			"is runtime.MemStats, which has totals and no stacks. Bring a heap profile: curl -o heap.pprof http://HOST/debug/pprof/heap"},
		{`^[ \t>]*(Running \S+ test @ |Thread Stats\s+Avg|Transfer/sec:)`, "is a summary from wrk. " + bringLoad},
		{`^[ \t>]*(Slowest:\s+[\d.]+ (secs|ms)|Response time histogram:)`, "is a summary from hey or ghz. " + bringLoad},
		{`^[ \t>]*Latencies\s+\[|"latencies":\s*\{`, "is a summary from vegeta report. Bring the file that vegeta attack wrote"},
		{`^[ \t>]*(This is ApacheBench|Time per request:\s+[\d.]+ \[ms\])`, "is a summary from ab. " + bringLoad},
		{`\bhttp_req_duration\b`, "is the output of k6. " + bringLoad},
		{`^[ \t>]*(Statistics\s+Avg\s+Stdev|Reqs/sec\s+[\d.]+)`, "is a summary from bombardier. " + bringLoad},
		{`^[ \t>]*(DNS Performance Testing Tool|Queries per second:)`, "is a summary from dnsperf. Measure again with lagwhy load dns://HOST -o FILE"},
		{`^[ \t>]*(ROUTINE =+ |-{11}\+-{20}|Showing nodes accounting for |Entering interactive mode)|<!-- Title: .* Pages: \d|^digraph "`,
			"is a listing or a graph that pprof made of a profile. Bring the profile itself: pprof keeps those that it fetched in ~/pprof"},
		{`Flame graph stack visualization|<style>g:hover rect`, "is a flame graph. Bring the profile or the folded stacks that it was drawn from"},
		{`^[ \t>]*gc\d+\(\d+\): [\d+]+ (us|ms),`, "is a gctrace log from before Go 1.5, whose collector worked in another way. Build the program with a current Go"},
		{`^# TYPE go_\w+ |^go_(goroutines|memstats_\w+) \d`, "is a scrape of Prometheus metrics, with no stacks. Give the service's address to lagwhy diagnose or lagwhy watch"},
		{`^[ \t>]*"(ruled_out|not_measured)":`, "is a report that lagwhy printed. Bring the capture that it was made from, which -o saves"},
	} {
		all = append(all, summary{regexp.MustCompile(`(?m)` + s[0]), s[1]})
	}
	return all
})

// knownSummary says what text is and what to bring in its place, or returns nil.
func knownSummary(text []byte) error {
	for _, s := range summaries() {
		if s.mark.Match(text) {
			return errors.New(s.why)
		}
	}
	return nil
}
