// Heap keeps a heap of a given shape and size. For each line of input it prints
// the longest time in nanoseconds for which it has stood still since the last.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"sync/atomic"
	"time"
)

// An order is two small objects, both with pointers, so that all of it has to be copied and walked.
type order struct {
	id       int
	customer *order
	lines    []line
}

type line struct {
	order    *order
	quantity int
}

type node struct{ left, right *node }

var (
	orders = map[int]*order{}
	trees  []*node
)

var shapes = map[string]func(i int){
	"orders": func(i int) {
		o := &order{id: i, customer: orders[i/2]}
		o.lines = []line{{o, 1}, {o, 2}}
		orders[i] = o
	},
	"trees": func(i int) { // of the smallest objects that can branch
		if i%4096 == 0 {
			trees = append(trees, grow(15))
		}
	},
	"goroutines": func(int) {
		go func(c chan int) { <-c }(make(chan int))
	},
}

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

func main() {
	runtime.MemProfile(nil, false) // as in a service, allocations are sampled
	debug.SetGCPercent(-1)
	size, _ := strconv.ParseUint(os.Args[2], 10, 64)
	used := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	total := func() uint64 { metrics.Read(used); return used[0].Value.Uint64() + used[1].Value.Uint64() }
	for i := 0; total() < size; runtime.GC() {
		for ; i%1024 != 0 || total() < size+size/100; i++ {
			shapes[os.Args[1]](i)
		}
	}
	debug.FreeOSMemory()

	go func() { <-make(chan int) }() // only a walk of the whole heap proves this endless

	var longest atomic.Int64
	go func() {
		for {
			before := time.Now()
			time.Sleep(time.Millisecond)
			longest.Store(max(longest.Load(), int64(time.Since(before))))
		}
	}()
	fmt.Println(total())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(longest.Swap(0))
	}
}
