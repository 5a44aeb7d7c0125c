//go:build linux

// Hosted is a service whose faults show only in the kernel's counters. Its
// argument names the fault, and "fixed" after it makes the healthy twin. It
// prints the agent's address and then its own.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
)

var fixed = len(os.Args) > 2

func main() {
	collector, err := agent.Start(agent.Options{Addr: "127.0.0.1:0"})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	handler := map[string]func() func(){
		"compute": compute, "backend": backend, "indexer": indexer, "files": files, "mmap": mmap, "datagrams": datagrams, "accept": accept,
	}[os.Args[1]]()
	fmt.Println(collector.Addr(), listener.Addr())
	check(http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { handler() })))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// burn uses CPU time by the thread's own clock, which stands still while a quota stops it.
func burn(d time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	used := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(1, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for end := used() + d; used() < end; {
		for i := range 100_000 {
			sink += i
		}
	}
}

var sink int

// compute renders a report in one request of ten.
func compute() func() {
	var requests atomic.Int64
	return func() {
		if requests.Add(1)%10 == 0 {
			burn(20 * time.Millisecond)
		}
	}
}

// backend is as busy as compute, but its slow requests wait for something else.
func backend() func() {
	var requests atomic.Int64
	work := compute()
	return func() {
		go work()
		if requests.Add(1)%20 == 0 {
			time.Sleep(1500 * time.Millisecond)
		}
	}
}

// indexer spends the quota in the background, and its requests are stopped in an innocent lock and call.
func indexer() func() {
	go func() {
		for range time.Tick(330 * time.Millisecond) {
			burn(22 * time.Millisecond)
		}
	}()
	var mu sync.Mutex
	return func() {
		mu.Lock()
		for i := range 20_000 {
			sink += i
		}
		mu.Unlock()
		time.Sleep(10 * time.Millisecond)
	}
}

func files() func() {
	check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 2000, Max: 2000}))
	return readSettings
}

var leftOpen sync.Map

func readSettings() {
	for range 2 {
		file, err := os.Open(os.DevNull)
		check(err)
		if fixed {
			file.Close()
		} else {
			leftOpen.Store(file, true)
		}
	}
}

func mmap() func() {
	return func() {
		memory, err := syscall.Mmap(-1, 0, 512<<10, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_POPULATE)
		check(err)
		if fixed {
			check(syscall.Munmap(memory))
		}
	}
}

// datagrams sends a statistic for each request to a socket that is read too slowly.
func datagrams() func() {
	in, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(err)
	out, err := net.Dial("udp", in.LocalAddr().String())
	check(err)
	if !fixed {
		check(in.SetReadBuffer(4096))
	}
	go func() {
		for buffer := make([]byte, 64); ; {
			_, err := in.Read(buffer)
			check(err)
			if !fixed {
				time.Sleep(100 * time.Millisecond)
			}
		}
	}()
	return func() { _, _ = out.Write([]byte("hits:1|c")) }
}

// accept dials, for each request, a listener that has a short queue and is slow to accept.
func accept() func() {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(err)
	if !fixed {
		raw, err := listener.SyscallConn()
		check(err)
		check(raw.Control(func(fd uintptr) { check(syscall.Listen(int(fd), 4)) }))
	}
	go func() {
		for {
			conn, err := listener.Accept()
			check(err)
			conn.Close()
			if !fixed {
				time.Sleep(200 * time.Millisecond)
			}
		}
	}()
	return func() {
		go func() {
			if conn, err := net.DialTimeout("tcp", listener.Addr().String(), 200*time.Millisecond); err == nil {
				conn.Close()
			}
		}()
	}
}
