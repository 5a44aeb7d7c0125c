package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"
)

func writeFile(path string, write func(io.Writer)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	write(buffered)
	return errors.Join(buffered.Flush(), file.Close())
}

// A wrapping appends a line as a collector would store it.
type wrapping func(out, line []byte, at time.Time) []byte

func plain(out, line []byte, _ time.Time) []byte { return append(out, line...) }

func syslog(out, line []byte, at time.Time) []byte {
	return append(append(at.AppendFormat(out, time.Stamp), " web-1 shop[812]: "...), line...)
}

func docker(out, line []byte, at time.Time) []byte {
	quoted, _ := json.Marshal(string(line))
	out = append(append(append(out, `{"log":`...), quoted...), `,"stream":"stderr","time":"`...)
	return append(at.AppendFormat(out, time.RFC3339Nano), "\"}\n"...)
}

// writeLog writes size bytes of a service's log, with a GC cycle after every 50 requests, and returns the cycles.
func writeLog(w io.Writer, size int64, wrap wrapping) (cycles int) {
	random := rand.New(rand.NewPCG(1, 2))
	start := time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)
	var line, out []byte
	for n := 1; size > 0; n++ {
		elapsed := time.Duration(n) * 2 * time.Millisecond
		if n%51 == 0 {
			cycles++
			line = fmt.Appendf(line[:0], "gc %d @%.3fs 1%%: 0.041+%.1f+0.003 ms clock, 0.082+0.13/0.25/0+0.006 ms cpu, "+
				"38->41->20 MB, 42 MB goal, 0 MB stacks, 0 MB globals, 2 P\n", cycles, elapsed.Seconds(), 1+random.Float64())
		} else {
			line = fmt.Appendf(start.Add(elapsed).AppendFormat(line[:0], "2006/01/02 15:04:05"),
				" INFO request finished method=GET path=/api/orders/%d status=200 bytes=%d trace=%016x\n",
				random.IntN(1e6), random.IntN(1e5), random.Uint64())
		}
		out = wrap(out[:0], line, start.Add(elapsed))
		_, _ = w.Write(out) // the flush reports it
		size -= int64(len(out))
	}
	return cycles
}

// writeDump writes a debug=2 dump of goroutines with 200 distinct stacks, each five calls deep.
func writeDump(w io.Writer, goroutines int) {
	random := rand.New(rand.NewPCG(1, 2))
	fmt.Fprint(w, "goroutine 1 [running]:\nmain.main()\n\t/src/shop/main.go:30 +0x1d\n")
	for id := 2; id <= goroutines; id++ {
		kind := random.IntN(200)
		fmt.Fprintf(w, "\ngoroutine %d [select, %d minutes]:\n", id, 1+random.IntN(90))
		for depth := range 5 {
			fmt.Fprintf(w, "example.com/shop/orders.(*Watcher).step%d(0xc%09x, {0x8e4f20, 0xc%09x})\n\t/src/shop/orders/watch.go:%d +0x1a5\n",
				depth, random.Uint32(), random.Uint32(), 10*kind+depth+1)
		}
		fmt.Fprint(w, "created by example.com/shop/orders.Watch in goroutine 1\n\t/src/shop/orders/watch.go:7 +0x8a\n")
	}
}
