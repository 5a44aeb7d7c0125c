package main

import (
	"fmt"
	"net/http"
)

// A rule is one link of a long chain that is evaluated by recursion.
type rule struct {
	next   *rule
	weight int
}

func (r *rule) evaluate() int { // want stack-growth
	if r == nil {
		return 0
	}
	var votes [32]int
	votes[r.weight%len(votes)] = r.weight
	return r.next.evaluate() + votes[r.weight%7] // want stack-growth
}

// freshStacks evaluates on new goroutines, whose stacks start small each time.
// The twin's workers keep theirs.
func freshStacks(healthy bool) http.HandlerFunc {
	var rules *rule
	for i := range 1500 {
		rules = &rule{rules, i}
	}
	jobs := make(chan chan int, 64)
	for range 4 {
		go func() {
			for results := range jobs {
				results <- rules.evaluate()
			}
		}()
	}
	return func(w http.ResponseWriter, r *http.Request) {
		results := make(chan int, 12)
		for range cap(results) {
			if healthy {
				jobs <- results
			} else {
				go func() { results <- rules.evaluate() }() // want stack-growth
			}
		}
		total := 0
		for range cap(results) {
			total += <-results
		}
		fmt.Fprintln(w, total)
	}
}
