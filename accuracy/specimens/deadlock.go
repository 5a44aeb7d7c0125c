package main

import (
	"net/http"
	"sync"
	"time"
)

type roster struct {
	mu      sync.Mutex
	members int
}

type lobby struct {
	mu     sync.Mutex
	roster roster
	joins  int
}

// oppositeOrders freezes its route at the 60th request, when a recount takes a request's two locks the other way round.
func oppositeOrders(healthy bool) http.HandlerFunc {
	l := new(lobby)
	recount := either(healthy, l.recount, l.recountInOrder)
	return func(w http.ResponseWriter, r *http.Request) {
		if l.join() == 60 {
			go recount()
		}
		reply(w, true)
	}
}

func (l *lobby) join() int {
	l.mu.Lock() // want deadlock
	defer l.mu.Unlock()
	l.roster.mu.Lock() // want deadlock
	defer l.roster.mu.Unlock()
	l.roster.members++
	l.joins++
	return l.joins
}

func (l *lobby) recount() {
	l.roster.mu.Lock() // want deadlock
	defer l.roster.mu.Unlock()
	// The next request comes meanwhile.
	for l.mu.TryLock() {
		l.mu.Unlock()
		time.Sleep(time.Millisecond)
	}
	l.mu.Lock() // want deadlock
	defer l.mu.Unlock()
	l.joins = l.roster.members
}

func (l *lobby) recountInOrder() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.roster.mu.Lock()
	defer l.roster.mu.Unlock()
	l.joins = l.roster.members
}

type allowance struct {
	mu   sync.Mutex
	left int
}

// keptLock serves one route that works, and one that a client of its own asks for and that freezes when an allowance runs out.
func keptLock(healthy bool) http.HandlerFunc {
	a := &allowance{left: 30}
	spend := either(healthy, a.spend, a.spendDeferring)
	http.HandleFunc("/export", func(w http.ResponseWriter, r *http.Request) { answer(w, spend(), nil) })
	go atRate(20, func() { go fetch(http.DefaultClient, baseURL+"/export") })
	return func(w http.ResponseWriter, r *http.Request) { reply(w, compute(50_000) != 0) }
}

func (a *allowance) spend() bool {
	a.mu.Lock() // want deadlock
	if a.left == 0 {
		return false // want deadlock
	}
	a.left--
	a.mu.Unlock()
	return true
}

func (a *allowance) spendDeferring() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.left == 0 {
		return false
	}
	a.left--
	return true
}
