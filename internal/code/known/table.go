package known

// table lists the functions that have each trait. A name stands for its closures
// too. One that ends in ".func" stands for them alone, and one that ends in "…"
// for every name that starts so.
var table = []struct {
	traits    Traits
	functions string
}{
	{Footprint, `net/http/pprof.… runtime/pprof.profileWriter runtime/trace.Start.func runtime.ReadTrace
		runtime/trace.(*traceMultiplexer)… runtime/trace.(*FlightRecorder)… runtime.traceAdvance
		runtime.traceStartReadCPU runtime.(*traceAdvancerState).start runtime.StartTrace runtime.StopTrace`},
	{TraceEvent, `runtime.traceLocker.Go… runtime.traceLocker.Proc… runtime.traceLocker.Heap… runtime.traceLocker.GC…
		runtime.traceLocker.STW… runtime.traceAcquireEnabled runtime.traceRelease`},

	{HTTP1Conn, `net/http.(*conn).serve`},
	{HTTP1Read, `net/http.(*connReader).Read`},
	{HTTP1Handler, `net/http.serverHandler.ServeHTTP`},
	{HTTP1Begins, `net/http.(*connReader).startBackgroundRead`},
	{HTTP1Finish, `net/http.(*response).finishRequest`},
	{HTTP1Abort, `net/http.(*connReader).abortPendingRead`},
	{HTTP1Watcher, `net/http.(*connReader).backgroundRead`},
	{HTTP2Conn, `net/http.(*http2serverConn).serve net/http/internal/http2.(*serverConn).serve golang.org/x/net/http2.(*serverConn).serve`},
	{HTTP2Request, `net/http.(*http2serverConn).runHandler net/http/internal/http2.(*serverConn).runHandler
		golang.org/x/net/http2.(*serverConn).runHandler`},
	{GRPCRequest, `google.golang.org/grpc.(*Server).handleStream google.golang.org/grpc.(*Server).serveStreams.func1.1
		google.golang.org/grpc.(*Server).serveStreams.func1.2 google.golang.org/grpc.(*Server).serveStreams.func2.1`},
	{GRPCWorker, `google.golang.org/grpc.(*Server).serverWorker`},
	{DNSRequest, `github.com/miekg/dns.(*Server).serveUDPPacket`},
	{DNSConn, `github.com/miekg/dns.(*Server).serveTCPConn`},
	{DNSRead, `github.com/miekg/dns.(*Server).readTCP`},
	{DNSHandler, `github.com/miekg/dns.(*Server).serveDNS`},

	{Mutex, `sync.(*Mutex).… sync.(*RWMutex).… internal/sync.(*Mutex).…`},
	{DescriptorLock, `internal/poll.(*fdMutex).… internal/poll.(*FD).writeLock internal/poll.(*FD).readLock`},
	{WaitGroup, `sync.(*WaitGroup).Wait`},
	{PoolWait, `database/sql.(*DB).conn net/http.(*Transport).getConn`},
	{RoundTrip, `net/http.(*persistConn).roundTrip net/http.(*http2ClientConn).roundTrip net/http.(*http2ClientConn).RoundTrip
		net/http/internal/http2.(*ClientConn).roundTrip`},
	{ChanSend, `runtime.chansend… runtime.selectnbsend`},
	{ChanReceive, `runtime.chanrecv… runtime.selectnbrecv`},
	{Select, `runtime.selectgo`},
	{Signal, `sync.(*Cond).Signal sync.(*Cond).Broadcast`},
	{Deadline, `context.WithDeadline.func context.WithDeadlineCause.func time.goFunc time.sendTime`},

	{Dial, `net.(*Dialer).DialContext net.(*sysDialer).… net/http.(*Transport).dialConn database/sql.dsnConnector.Connect`},
	{DialHelper, `net/http.(*Transport).dialConnFor`},
	{Connect, `syscall.connect`},
	{Handshake, `crypto/tls.(*Conn).handshakeContext crypto/tls.(*Conn).clientHandshake crypto/tls.(*Conn).serverHandshake`},
	{Write, `internal/poll.(*FD).Write… internal/poll.(*FD).Pwrite`},
	{Read, `internal/poll.(*FD).Read… internal/poll.(*FD).Pread`},
	{Sync, `syscall.Fsync syscall.Fdatasync internal/poll.(*FD).Fsync`},
	{File, `os.(*File).… os.OpenFile os.Stat os.Lstat os.Rename os.Remove syscall.Fsync syscall.Fdatasync`},
	{Datagram, `net.(*UDPConn).…`},
	{Socket, `net.(*netFD).… net.socket`},
	{Syscall, `syscall.Syscall… syscall.RawSyscall… syscall.syscall… internal/runtime/syscall.… internal/runtime/syscall/… runtime/internal/syscall.…`},
	{Cgo, `runtime.cgocall`},

	{GCWorker, `runtime.gcBgMarkWorker runtime._GC`},
	{GCIdle, `runtime.gcDrainMarkWorkerIdle`},
	{GCAssist, `runtime.gcAssistAlloc runtime.gcAssistAlloc1`},
	{GCPhase, `runtime.gcStart runtime.gcMarkDone runtime.gcMarkTermination`},
	{GCSweep, `runtime.bgsweep runtime.bgscavenge runtime.sweepone`},
	{GCForced, `runtime.GC runtime/debug.FreeOSMemory runtime/debug.freeOSMemory`},
	{WriteBarrier, `runtime.wbBufFlush… runtime.gcWriteBarrier… gcWriteBarrier runtime.bulkBarrier…`},
	{Malloc, `runtime.mallocgc… runtime.newobject runtime.makeslice… runtime.growslice… runtime.concatstring…
		runtime.slicebytetostring runtime.stringtoslicebyte runtime.makemap…`},
	{StackGrowth, `runtime.newstack runtime.copystack`},
	{WorldStop, `runtime.stopTheWorld… runtime.ReadMemStats runtime.Stack`},
	{Finalizer, `runtime.SetFinalizer runtime.AddCleanup…`},
	{Benchmark, `testing.(*B).runN`},

	{Concat, `runtime.concatstring…`},
	{Conversion, `runtime.slicebytetostring runtime.stringtoslicebyte runtime.stringtoslicerune runtime.slicerunetostring`},
	{Boxing, `runtime.convT…`},
	{SliceGrowth, `runtime.growslice… bytes.growSlice bytes.(*Buffer).grow io.ReadAll`},
	{MapGrowth, `runtime.hashGrow runtime.growWork… internal/runtime/maps.(*table).grow internal/runtime/maps.(*table).rehash
		internal/runtime/maps.(*Map).growTo…`},
	{Defer, `runtime.newdefer runtime.deferproc`},
}
