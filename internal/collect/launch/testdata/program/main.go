// Program behaves as its first argument says. It has no pprof endpoint.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// The collector has these names too.
var agent, started, capture []byte

func main() {
	switch os.Args[1] {
	case "exit":
		work(200 * time.Millisecond)
		fmt.Println("to stdout")
		log.Printf("to stderr, GODEBUG=%s socket=%s.", os.Getenv("GODEBUG"), os.Getenv("LAGWHY_RUN_SOCKET"))
		os.Exit(3)
	case "return":
	case "batch":
		// Told by the end of its input to finish.
		io.Copy(io.Discard, os.Stdin)
		fmt.Println("last row")
	case "noisy":
		go work(time.Hour)
		for i := range 5000 {
			fmt.Fprintln(os.Stderr, "line", i)
		}
	case "panic":
		work(50 * time.Millisecond)
		panic("out of cheese")
	case "killed":
		work(50 * time.Millisecond)
		fmt.Println("loading everything")
		self, _ := os.FindProcess(os.Getpid())
		self.Kill()
		time.Sleep(time.Hour)
	case "fatal":
		log.Fatal("no configuration")
	case "family":
		signal.Ignore(syscall.SIGTERM)
		for _, args := range [][]string{{os.Args[0], "hang"}, {"setsid", os.Args[0], "hang"}} {
			child := exec.Command(args[0], args[1:]...)
			child.Stdout = os.Stdout
			if err := child.Start(); err != nil {
				log.Fatal(err)
			}
			fmt.Println("pid", child.Process.Pid)
		}
		fmt.Println("pid", os.Getpid())
		fallthrough
	case "hang":
		fmt.Println("connecting to the database")
		waitForDatabase()
	case "serve":
		time.Sleep(300 * time.Millisecond)
		log.Fatal(http.ListenAndServe(os.Args[2], http.HandlerFunc(func(http.ResponseWriter, *http.Request) { work(0) })))
	}
}

func waitForDatabase() { time.Sleep(time.Hour) }

// work uses the CPU, makes garbage, and contends for a lock.
func work(d time.Duration) {
	var mu sync.Mutex
	var workers sync.WaitGroup
	end := time.Now().Add(d)
	for range 2 {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for ok := true; ok; ok = time.Now().Before(end) {
				mu.Lock()
				agent = make([]byte, 4<<20)
				runtime.GC()
				mu.Unlock()
			}
		}()
	}
	workers.Wait()
}
