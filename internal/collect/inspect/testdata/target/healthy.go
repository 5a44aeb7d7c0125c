package main

import (
	"context"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// idle leaves goroutines in waits that can end, each by one thin thread.
func idle() {
	go func() {
		for range time.Tick(time.Hour) {
		}
	}()
	go func() { <-time.After(time.Hour) }()
	go func() {
		c := make(chan int)
		time.AfterFunc(time.Hour, func() { close(c) })
		<-c
	}()
	go func() {
		c := make(chan os.Signal, 1)
		signal.Notify(c, syscall.SIGUSR1)
		<-c
	}()
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		child, stop := context.WithCancel(ctx)
		defer stop()
		<-child.Done()
	}()
	wokenBy(func(c chan int) { // the poller
		r, w, _ := os.Pipe()
		r.Read(make([]byte, 1))
		w.Close()
		close(c)
	})
	wokenBy(func(c chan int) { // a system call
		syscall.Nanosleep(&syscall.Timespec{Sec: 3600}, nil)
		for {
			syscall.Pause()
			c <- 1
		}
	})
	wokenBy(func(c chan int) { // a deferred call
		defer close(c)
		time.Sleep(time.Hour)
	})
	wokenBy(func(c chan int) { // deferred calls in the heap
		for range 2 {
			defer func() { c <- 1 }()
		}
		time.Sleep(time.Hour)
	})
	wokenBy(func(c chan int) { // an object on a stack
		local := &pipeline{results: c}
		sleepWith(&local)
	})
	wokenBy(func(c chan int) { // a call through reflection
		reflect.MakeFunc(reflect.TypeOf(func(chan int) {}), func(args []reflect.Value) []reflect.Value {
			time.Sleep(time.Hour)
			args[0].Close()
			return nil
		}).Interface().(func(chan int))(c)
	})
	wokenBy(func(c chan int) { // a type too large for a plain pointer mask
		large := new([1 << 15]pipeline)
		large[len(large)-1].results = c
		kept.Store("large", large)
	})
	wokenBy(func(c chan int) { // a finalizer that has yet to run
		l := new(link)
		runtime.SetFinalizer(l, func(*link) { close(c) })
		kept.Store("finalized", l)
	})
	wokenBy(func(c chan int) { // a chain of waiters
		next := make(chan int)
		time.AfterFunc(time.Hour, func() { close(next) })
		c <- <-next
	})
	wokenBy(func(c chan int) { // a value that is being sent
		carrier := make(chan chan int)
		kept.Store("carrier", carrier)
		carrier <- c
	})
	for _, wait := range otherWakers {
		wokenBy(wait)
	}

	mu, rw, group, m := new(account), new(table), new(batch), newMailbox()
	mu.mu.Lock()
	rw.mu.Lock()
	group.pending.Add(1)
	go mu.mu.Lock()
	go rw.mu.RLock()
	go group.pending.Wait()
	go func() { m.mu.Lock(); m.arrived.Wait() }()
	go func() {
		time.Sleep(time.Hour)
		mu.mu.Unlock()
		rw.mu.Unlock()
		group.pending.Done()
		m.arrived.Signal()
	}()

	// A finalizer that is queued behind one that takes its time.
	runtime.SetFinalizer(new(link), func(*link) { time.Sleep(time.Hour) })
	runtime.GC()
	wokenBy(func(c chan int) { runtime.SetFinalizer(new(link), func(*link) { close(c) }) })
}

var (
	kept        sync.Map
	otherWakers []func(chan int) // those that need cgo or a later Go
)

// wokenBy starts a goroutine that waits on a channel which only waker is given.
func wokenBy(waker func(chan int)) {
	c := make(chan int)
	go func() { <-c }()
	go waker(c)
}

//go:noinline
func sleepWith(p **pipeline) {
	time.Sleep(time.Hour)
	close((*p).results)
}

// work keeps the runtime busy with waits that are about to end, so that a
// stop finds goroutines half way through parking, waking and growing.
func work() {
	afterGC = append(afterGC, func() {
		wokenBy(func(c chan int) { spin(c) })
		for _, round := range []func(){handOver, closeOnMany, contend, signalCond, fireTimer, runtime.GC} {
			go func() {
				for {
					round()
				}
			}()
		}
	})
}

var spins int

// spin has c in a register, and nowhere else.
//
//go:noinline
func spin(c chan int) {
	for spins >= 0 {
		spins = spins&0xffff + 1
	}
	close(c)
}

func handOver() {
	c := make(chan []byte)
	go func() { deepen(40); c <- make([]byte, 600) }()
	<-c
}

//go:noinline
func deepen(depth int) (frame [32]int) {
	if depth > 0 {
		frame = deepen(depth - 1)
	}
	return frame
}

func closeOnMany() {
	c, group := make(chan int), new(sync.WaitGroup)
	for range 20 {
		group.Add(1)
		go func() {
			select {
			case <-c:
			case <-make(chan int):
			}
			group.Done()
		}()
	}
	go close(c)
	group.Wait()
}

func contend() {
	t := new(table)
	t.mu.Lock()
	go t.mu.Unlock()
	t.mu.RLock()
	go t.mu.RUnlock()
	t.mu.Lock()
}

func signalCond() {
	m := newMailbox()
	m.mu.Lock()
	go func() { m.mu.Lock(); m.mu.Unlock(); m.arrived.Broadcast() }()
	m.arrived.Wait()
}

func fireTimer() {
	c := make(chan int)
	time.AfterFunc(time.Microsecond, func() { close(c) })
	<-c
	<-time.After(time.Microsecond)
}
