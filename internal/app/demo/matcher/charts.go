package matcher

import (
	"bytes"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
)

const pointsKept = 120

type point struct {
	HeapBytes uint64 `json:"heap_bytes"`
	Runnable  uint64 `json:"runnable_goroutines"`
}

// charts keeps the latest readings of the process's health.
type charts struct {
	read func(scratch *[]byte) point

	scratch []byte // belongs to the sampling goroutine
	mu      sync.Mutex
	points  []point
}

func (c *charts) sample() {
	reading := c.read(&c.scratch)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.points = append(c.points[max(0, len(c.points)-pointsKept+1):], reading)
}

func (c *charts) recent() []point {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.points)
}

// readByStoppingTheWorld stops every goroutine twice. ReadMemStats once walked
// the whole heap meanwhile, and is brief today. The dump of all stacks has the
// old mechanism: a pause that grows with the program.
func readByStoppingTheWorld(scratch *[]byte) point {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats) // want stop-the-world

	if *scratch == nil {
		*scratch = make([]byte, 4<<20)
	}
	size := runtime.Stack(*scratch, true) // want stop-the-world
	return point{stats.HeapAlloc, uint64(bytes.Count((*scratch)[:size], []byte(" [runnable")))}
}

// readMetrics is the fix: the same two readings, while the program runs on.
func readMetrics(*[]byte) point {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	metrics.Read(samples)
	return point{samples[0].Value.Uint64(), samples[1].Value.Uint64()}
}
