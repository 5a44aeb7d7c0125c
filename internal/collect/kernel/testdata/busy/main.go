// Busy divides its time between its own code and the kernel, on threads that keep starting.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
)

func main() {
	zero, err := os.Open("/dev/zero")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	for buffer := make([]byte, 1<<20); ; {
		done := make(chan bool)
		go func() {
			runtime.LockOSThread() // the thread ends with the goroutine
			for range 50 {
				handle(zero, buffer)
			}
			close(done)
		}()
		<-done
	}
}

//go:noinline
func handle(zero *os.File, buffer []byte) {
	for range 20 {
		if _, err := zero.Read(buffer); err != nil {
			log.Fatal(err)
		}
	}
	buffer[0] = byte(compute(300_000))
}

//go:noinline
func compute(n int) (x int) {
	for i := range n {
		x = x*31 + i
	}
	return x
}
