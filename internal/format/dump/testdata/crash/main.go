// Crash parks ten goroutines and then prints them in the way that its argument names.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"
)

type queue[T any] struct{ items chan T }

func (q *queue[T]) take(depth int, started *sync.WaitGroup) {
	if depth > 0 {
		q.take(depth-1, started)
		return
	}
	started.Done()
	<-q.items
}

func park(n int) {
	var started sync.WaitGroup
	started.Add(n)
	q := &queue[map[string]int]{make(chan map[string]int)}
	for range n {
		go q.take(200, &started)
	}
	started.Wait()
	time.Sleep(50 * time.Millisecond)
}

func main() {
	park(10)
	switch os.Args[1] {
	case "twice":
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 2)
		debug.PrintStack()
		park(5)
		all := make([]byte, 1<<20)
		os.Stderr.Write(all[:runtime.Stack(all, true)])
	case "panic":
		panic("out of cheese")
	case "deadlock":
		select {}
	case "quit":
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Signal(syscall.SIGQUIT)
		time.Sleep(time.Minute)
	}
}
