package known

// table lists the functions that have each trait, as names.
var table = []struct {
	traits    Traits
	functions string
}{
	{Footprint, `net/http/pprof.… runtime/pprof.profileWriter runtime/trace.Start.func runtime.ReadTrace
		runtime/trace.(*traceMultiplexer)… runtime/trace.(*FlightRecorder)… runtime.traceAdvance
		runtime.traceStartReadCPU runtime.(*traceAdvancerState).start runtime.StartTrace runtime.StopTrace`},
	{TraceEvent, `runtime.traceLocker.Go… runtime.traceLocker.Proc… runtime.traceLocker.Heap… runtime.traceLocker.GC…
		runtime.traceLocker.STW… runtime.traceAcquireEnabled runtime.traceRelease runtime/trace.lagwhy_…`},

	{Mutex, `sync.(*Mutex).… sync.(*RWMutex).… internal/sync.(*Mutex).…`},
	{DescriptorLock, `internal/poll.(*fdMutex).… internal/poll.(*FD).writeLock internal/poll.(*FD).readLock`},
	{WaitGroup, `sync.(*WaitGroup).Wait`},
	{PoolWait, `database/sql.(*DB).conn net/http.(*Transport).getConn`},
	{RoundTrip, `net/http.(*persistConn).roundTrip …ClientConn).roundTrip …ClientConn).RoundTrip google.golang.org/grpc.invoke`},
	{ReadsReply, `…transportResponseBody.Read google.golang.org/grpc.(*clientStream).RecvMsg`},
	{ConnReader, `net/http.(*persistConn).readLoop …ClientConn).readLoop google.golang.org/grpc/internal/transport.(*http2Client).reader`},
	{CallsDriver, `database/sql.withLock database/sql.(*DB).conn net/http.send google.golang.org/grpc.(*ClientConn).Invoke
		google.golang.org/grpc.(*ClientConn).NewStream …(*hooksMixin).processHook …(*hooksMixin).processPipelineHook`},
	{Query, `database/sql.(*DB).queryDC database/sql.(*DB).execDC database/sql.(*Stmt).QueryContext database/sql.(*Stmt).ExecContext`},
	{Limiter, `golang.org/x/time/rate.… go.uber.org/ratelimit.… github.com/juju/ratelimit.…`},
	{Process, `os/exec.(*Cmd).… os.StartProcess os.(*Process).Wait`},
	{ChanSend, `runtime.chansend… runtime.selectnbsend`},
	{ChanReceive, `runtime.chanrecv… runtime.selectnbrecv`},
	{Select, `runtime.selectgo`},
	{Signal, `sync.(*Cond).Signal sync.(*Cond).Broadcast`},
	{Deadline, `context.WithDeadline.func context.WithDeadlineCause.func time.goFunc time.sendTime`},

	{Dial, `net.(*Dialer).DialContext net.(*sysDialer).… net/http.(*Transport).dialConn database/sql.dsnConnector.Connect`},
	{DialHelper, `net/http.(*Transport).dialConnFor`},
	{Connect, `syscall.connect`},
	{Accept, `net.(*netFD).accept`},
	{Handshake, `crypto/tls.(*Conn).handshakeContext crypto/tls.(*Conn).clientHandshake crypto/tls.(*Conn).serverHandshake`},
	{Write, `internal/poll.(*FD).Write… internal/poll.(*FD).Pwrite`},
	{Read, `internal/poll.(*FD).Read… internal/poll.(*FD).Pread`},
	{Sync, `syscall.Fsync syscall.Fdatasync internal/poll.(*FD).Fsync`},
	{File, `os.(*File).… os.OpenFile os.Stat os.Lstat os.Rename os.Remove syscall.Fsync syscall.Fdatasync`},
	{Datagram, `net.(*UDPConn).…`},
	{Socket, `net.(*netFD).… net.socket`},
	{ServerIO, `net/http.(*connReader).Read net/http.checkConnErrorWriter.Write …responseWriter).write …responseWriter).FlushError
		…requestBody).Read google.golang.org/grpc.(*serverStream).… google.golang.org/grpc.(*Server).sendResponse
		github.com/miekg/dns.(*response).Write`},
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
