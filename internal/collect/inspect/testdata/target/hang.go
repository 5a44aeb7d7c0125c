package main

import (
	"sync"
	"time"
)

// hang leaves goroutines stuck. Those in functions named endless… can be proved so.
func hang() {
	go endlessReceive()
	go endlessSend(&pipeline{results: make(chan int, 2)})
	go endlessSelect(make(chan int), make(chan string))
	go endlessNilChannel(nil)
	go endlessStoppedTimer()
	go endlessWaitGroup(new(batch))
	go endlessCond(newMailbox())

	a, b, both := new(account), new(account), new(sync.WaitGroup)
	both.Add(2)
	go endlessTransfer(a, b, both)
	go endlessTransfer(b, a, both)

	t := new(table)
	t.mu.RLock()
	t.mu.RLock()
	go endlessWriter(t)
	settle()
	go endlessReader(t)
	go endlessSecondWriter(t)

	// Only a goroutine that is itself stuck can reach the first channel.
	relayed := make(chan int)
	go endlessDownstream(relayed)
	go endlessRelay(make(chan int), relayed)
	abandoned := make(chan int)
	go endlessDownstream(abandoned)
	go parked(abandoned)

	registry.mu.Lock()
	go stuckOnGlobal()
	go recurse(500)
}

type pipeline struct {
	name    string
	results chan int
}

type batch struct {
	size    int
	pending sync.WaitGroup
}

type account struct {
	owner   string
	mu      sync.Mutex
	balance int
}

type table struct {
	rows [4]int64
	mu   sync.RWMutex
}

type mailbox struct {
	mu      sync.Mutex
	arrived *sync.Cond
	letters []string
}

func newMailbox() *mailbox {
	m := new(mailbox)
	m.arrived = sync.NewCond(&m.mu)
	return m
}

var registry struct {
	entries int
	mu      sync.Mutex
}

func endlessReceive() {
	done := make(chan struct{})
	for {
		inlined(done)
	}
}

func inlined(done chan struct{}) {
	<-done // blocks inlined
}

//go:noinline
func endlessSend(p *pipeline) {
	for i := 0; ; i++ {
		p.results <- i
	}
}

//go:noinline
func endlessSelect(in chan int, out chan string) {
	for {
		select {
		case <-in:
		case out <- "":
		}
	}
}

//go:noinline
func endlessNilChannel(c chan int) { <-c }

func endlessStoppedTimer() {
	t := time.NewTimer(time.Hour)
	t.Stop()
	for range 100 { // Go 1.22 drops stopped timers once there are enough
		time.NewTimer(time.Hour).Stop()
	}
	<-t.C
}

//go:noinline
func endlessWaitGroup(b *batch) {
	b.pending.Add(3)
	b.pending.Wait()
	b.size = 0
}

//go:noinline
func endlessCond(m *mailbox) {
	m.mu.Lock()
	for len(m.letters) == 0 {
		m.arrived.Wait()
	}
}

//go:noinline
func endlessTransfer(from, to *account, both *sync.WaitGroup) {
	from.mu.Lock()
	both.Done()
	both.Wait()
	to.mu.Lock()
	from.balance--
	to.balance++
}

//go:noinline
func endlessWriter(t *table) { t.mu.Lock(); t.rows[0]++ }

//go:noinline
func endlessSecondWriter(t *table) { t.mu.Lock(); t.rows[1]++ }

//go:noinline
func endlessReader(t *table) { t.mu.RLock(); t.rows[2]++ }

//go:noinline
func endlessDownstream(c chan int) { <-c }

//go:noinline
func endlessRelay(in, out chan int) { out <- <-in }

//go:noinline
func parked(c chan int) {
	defer close(c)
	select {}
}

func stuckOnGlobal() { registry.mu.Lock() }

//go:noinline
func recurse(depth int) {
	if depth == 0 {
		time.Sleep(time.Hour)
		return
	}
	recurse(depth - 1)
}
