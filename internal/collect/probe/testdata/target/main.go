// Target calls functions that are hard to probe. For each line "NAME COUNT" on
// its input it makes so many calls, and prints their median in nanoseconds.
package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

var cases = map[string]func(i int){
	"grows":     func(i int) { inNewGoroutine(func() { grows(i) }) },
	"recursive": func(int) { inNewGoroutine(func() { recursive(99) }) },
	"sleeps":    func(int) { sleeps(2 * time.Millisecond) },
	"spins":     func(int) { spins(200 * time.Microsecond) },
	"moves": func(int) {
		var group sync.WaitGroup
		for range 10 {
			group.Add(1)
			go func() { defer group.Done(); sleeps(time.Millisecond) }()
		}
		group.Wait()
	},
	"panics":   func(i int) { defer func() { _ = recover() }(); panics(i) },
	"recovers": recovers,
	"generic":  func(int) { size([]int{1, 2, 3}); size([]string{"a", "b"}); size([]*int{nil, nil}) },
	"lookup":   func(int) { new(store).lookup(1.5, -3, strings.Repeat("k", 20), make([]byte, 100, 5000)) },
	"crowded":  func(int) { crowded("a", "b", "c", "d", "e", "f", "g", "h", "12345", 70) },
	"empty":    func(int) { empty() },
	"loops":    func(int) { n := 5; loops(&n) },
	"inlined":  func(i int) { sink += tiny(i) + partly(i) + indirect(i) },
}

var (
	sink     int
	indirect = partly
)

func main() {
	fmt.Println("ready")
	for {
		var name string
		var count int
		if _, err := fmt.Scan(&name, &count); err != nil {
			return
		}
		times, run := make([]time.Duration, count), cases[name]
		for i := range times {
			start := time.Now()
			run(i)
			times[i] = time.Since(start)
		}
		slices.Sort(times)
		fmt.Println(int64(times[count/2]))
	}
}

func inNewGoroutine(f func()) {
	done := make(chan bool)
	go func() { f(); close(done) }()
	<-done
}

// grows has a frame that no new stack holds, and calls one that is larger still.
//
//go:noinline
func grows(i int) byte {
	var frame [32 << 10]byte
	frame[i%len(frame)] = growsMore(i)
	return frame[(i+1)%len(frame)]
}

//go:noinline
func growsMore(i int) byte {
	var frame [100 << 10]byte
	frame[i%len(frame)] = 1
	return frame[(i+1)%len(frame)]
}

//go:noinline
func recursive(depth int) int {
	var frame [64]int
	if depth == 0 {
		return 0
	}
	frame[depth%64] = recursive(depth - 1)
	return frame[1]
}

//go:noinline
func sleeps(d time.Duration) {
	runtime.Gosched()
	time.Sleep(d)
}

//go:noinline
func spins(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		sink++
	}
}

//go:noinline
func panics(i int) {
	if i%4 == 0 {
		panic("on purpose")
	}
}

//go:noinline
func recovers(i int) {
	defer func() { _ = recover() }()
	panics(i)
}

//go:noinline
func size[T any](values []T) int { return len(values) }

type store struct{ hits int }

//go:noinline
func (s *store) lookup(weight float64, shard int8, key string, value []byte) {
	s.hits += int(weight) + int(shard) + len(key) + len(value)
}

//go:noinline
func crowded(a, b, c, d, e, f, g, h, last string, n int) { sink += len(a+b+c+d+e+f+g+h+last) + n }

//go:noinline
func empty() {}

//go:noinline
func loops(n *int) {
again:
	if *n--; *n > 0 {
		goto again
	}
}

func tiny(i int) int { return 1000 / (i + 1) }

func partly(i int) int { return 500 % (i + 2) }
