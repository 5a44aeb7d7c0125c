// Busy writes to standard output a trace of itself doing a little of everything.
//
//	busy stream   traces 20 rounds of work, in several generations
//	busy flight   keeps the last generations, which start in the middle of the work
//	busy brief    traces one round
package main

import (
	"context"
	"io"
	"iter"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync"
	"time"
)

func main() {
	if len(os.Args) == 1 {
		time.Sleep(5 * time.Millisecond) // as the child that a system call waits for
		return
	}
	runtime.GOMAXPROCS(4)
	go func() { select {} }()
	check(pprof.StartCPUProfile(io.Discard))
	rounds := 20
	if os.Args[1] == "brief" {
		rounds = 1
	}
	// Writing out a flight recorder ends the generation, for both tracers.
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: time.Minute, MaxBytes: 1 << 26})
	if os.Args[1] == "flight" {
		go func() {
			for {
				allocate()
			}
		}()
		time.Sleep(20 * time.Millisecond)
		rounds = 4
	} else {
		check(trace.Start(os.Stdout))
		defer trace.Stop()
	}
	check(recorder.Start())
	defer recorder.Stop()
	for i := range rounds {
		var wg sync.WaitGroup
		ctx, task := trace.NewTask(context.Background(), "round")
		for _, job := range []func(){allocate, contend, pull, converse, wait} {
			wg.Go(func() { work(ctx, i, job) })
		}
		if i%4 == 3 {
			_, err := recorder.WriteTo(io.Discard)
			check(err)
			runtime.GOMAXPROCS(2 + i%3)
		}
		wg.Wait()
		task.End()
	}
	runtime.GC()
	runtime.ReadMemStats(new(runtime.MemStats))
	if os.Args[1] == "flight" {
		_, err := recorder.WriteTo(os.Stdout)
		check(err)
	}
}

func work(ctx context.Context, round int, job func()) {
	ctx, task := trace.NewTask(ctx, "job")
	defer task.End()
	defer trace.StartRegion(ctx, "outer").End()
	trace.Log(ctx, "round", strconv.Itoa(round))
	trace.WithRegion(ctx, "inner", job)
}

type node struct {
	next *node
	_    [120]byte
}

func allocate() {
	var list *node
	for range 40_000 {
		list = &node{next: list}
	}
	runtime.KeepAlive(list)
}

func contend() {
	var lock sync.Mutex
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			lock.Lock()
			defer lock.Unlock()
			time.Sleep(200 * time.Microsecond)
			runtime.Gosched()
		})
	}
	wg.Wait()
}

func pull() {
	next, stop := iter.Pull(func(yield func(int) bool) {
		for i := 0; yield(i); i++ {
		}
	})
	defer stop()
	for range 50 {
		next()
	}
}

func converse() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		check(err)
		defer conn.Close()
		io.Copy(conn, struct{ io.Reader }{conn})
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	check(err)
	defer conn.Close()
	for range 50 {
		_, err = conn.Write([]byte{1})
		check(err)
		_, err = conn.Read(make([]byte, 1))
		check(err)
	}
}

func wait() { check(exec.Command(os.Args[0]).Run()) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
