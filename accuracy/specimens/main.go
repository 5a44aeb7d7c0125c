// Specimens holds a program with a known fault for every check, each with a
// healthy twin that does nearly the same work.
//
//	specimens -case lock-contention [-healthy] [-addr 127.0.0.1:0]
//
// Once ready it prints one line: the base URL of net/http/pprof, a space, and
// the URL to put load on. A case that has no load in cases.json makes its own.
//
// A line that a finding may fairly blame ends in a comment of the word "want"
// and the check. cases.json gives each case's load and expected answer, and
// ../record saves the recordings that the verdict tests read.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof"
	"runtime"
	"slices"
)

// A specimen prepares a program and returns its handler for /work, if it has one.
type specimen func(healthy bool) http.HandlerFunc

var specimens = map[string]specimen{
	"allocation":             stringsInLoop,
	"allocation-boxing":      boxedSamples,
	"allocation-conversion":  convertedDocument,
	"allocation-log":         disabledLog,
	"allocation-slice":       growingSlice,
	"blocking-io":            smallWrites,
	"blocking-io-child":      processPerRequest,
	"blocking-io-pipeline":   pipelineToDisk,
	"channel-contention":     singleConsumer,
	"connection-churn":       handshakePerCall,
	"cpu-hotspot":            quadraticSearch,
	"cpu-hotspot-idle":       slowOnIdleMachine,
	"crash":                  emptyBatch,
	"deadlock":               oppositeOrders,
	"deadlock-unlock":        keptLock,
	"dependent-calls":        dependentCalls,
	"failing-requests":       passedOnRefusals,
	"filling-cache":          fillingCache,
	"gc-assist":              bulkyExports,
	"gc-marking":             linkedSessions,
	"gc-tuning":              tightMemoryLimit,
	"gc-tuning-gogc":         lowGCPercent,
	"goroutine-leak":         abandonedReplica,
	"growing-pool":           growingPool,
	"heap-leak":              keptResponses,
	"heap-leak-substring":    pinnedDocuments,
	"lock-contention":        reloadUnderLock,
	"lock-contention-body":   reloadUnderLockWithBody,
	"lock-contention-h2":     reloadUnderLock,
	"lock-contention-h2c":    reloadUnderLock,
	"lock-contention-helper": helpersBehindLock,
	"lock-contention-hot":    callUnderLock,
	"lock-contention-tls":    reloadUnderLock,
	"long-reply":             longReply,
	"overload":               unboundedDeliveries,
	"pool-starvation":        smallDatabasePool,
	"pool-starvation-held":   poolHeldByReports,
	"pool-starvation-http":   smallClientPool,
	"pool-starvation-rows":   unclosedRows,
	"pool-starvation-slots":  fewSlots,
	"repeated-calls-http":    callPerItem,
	"repeated-calls-sql":     queryPerRow,
	"repeated-calls-tcp":     getPerKey,
	"repeated-setup":         regexpsPerRequest,
	"repeated-setup-gzip":    compressorPerRequest,
	"scheduler-delay":        wideBatch,
	"serial-calls":           independentCalls,
	"server-dns-tcp":         dnsOverTCP,
	"server-dns-udp":         dnsOverUDP,
	"server-fasthttp":        fasthttpServer,
	"server-grpc":            grpcServer,
	"server-grpc-http":       grpcBehindHTTP,
	"server-grpc-workers":    grpcStreamWorkers,
	"server-lines":           lineServer,
	"server-queue":           queueWorkers,
	"slow-endpoint":          slowBesideFast,
	"slow-wait":              longBackoff,
	"slow-wait-backoff":      doublingBackoff,
	"slow-wait-call":         inlineRenewal,
	"slow-wait-dominant":     dominatingCall,
	"slow-wait-fanout":       lateBranch,
	"slow-wait-limiter":      tightLimiter,
	"slow-wait-modes":        twoModes,
	"slow-wait-polling":      polledJob,
	"slow-wait-relay":        sleepThenCalls,
	"slow-wait-varying":      varyingBehindSteady,
	"socket-contention":      sharedSocket,
	"stack-growth":           freshStacks,
	"stop-the-world":         stackWatchdog,
	"two-routes":             oneHandlerTwoRoutes,
	"warming-cache":          warmingCache,
	"worker-cpu":             busyWorker,
	"worker-lock":            serialWorkers,
	"worker-tasks":           tracedWorker,
}

var (
	baseURL string // where this process serves plain HTTP
	loadURL string // where to put load; a specimen with a server of its own sets it
)

func main() {
	if runChild() {
		return
	}
	addr := flag.String("addr", "127.0.0.1:0", "loopback address to listen on")
	name := flag.String("case", "", "the program to run")
	healthy := flag.Bool("healthy", false, "run the twin without the fault")
	flag.Parse()

	prepare, ok := specimens[*name]
	if !ok {
		log.Fatalf("-case must be one of %v", slices.Sorted(maps.Keys(specimens)))
	}
	local := must(net.ResolveTCPAddr("tcp", *addr))
	if !local.IP.IsLoopback() {
		log.Fatalf("-addr must be on loopback, not %s", *addr)
	}
	listener := must(net.ListenTCP("tcp", local))
	baseURL = "http://" + listener.Addr().String()
	loadURL = baseURL + "/work"

	if handler := prepare(*healthy); handler != nil {
		http.Handle("/work", handler)
	}
	runtime.GC() // so that heap profiles know what start-up built

	server := &http.Server{Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	switch *name {
	case "lock-contention-h2c":
		server.Protocols.SetUnencryptedHTTP2(true)
	case "lock-contention-tls", "lock-contention-h2":
		secure := httptest.NewUnstartedServer(http.DefaultServeMux)
		secure.EnableHTTP2 = *name == "lock-contention-h2"
		secure.StartTLS()
		loadURL = secure.URL + "/work"
	}
	fmt.Println(baseURL, loadURL)
	log.Fatal(server.Serve(listener))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// compute stands for honest work that allocates nothing: about 2 ns a round.
//
//go:noinline
func compute(rounds int) uint64 {
	x := uint64(rounds) | 1
	for range rounds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}
