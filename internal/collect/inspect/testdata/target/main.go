// Target is the program that the tests inspect. It sets up what its arguments
// name, prints "ready", and then echoes lines until its input ends.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
)

var modes = map[string]func(){"keep": keep, "hang": hang, "idle": idle, "work": work}

func main() {
	const setTracer = 0x59616d61 // where Yama is on, only an ancestor could trace it
	syscall.RawSyscall(syscall.SYS_PRCTL, setTracer, ^uintptr(0), 0)
	runtime.MemProfile(nil, false) // or the linker switches sampling off
	for _, name := range os.Args[1:] {
		modes[name]()
	}
	settle()
	runtime.GC()
	debug.FreeOSMemory() // collects again, as the heap profile needs, and leaves the scavenger nothing to do
	for _, step := range afterGC {
		step()
	}
	os.Stdout.WriteString("ready\n")
	for line := make([]byte, 64); ; {
		n, err := os.Stdin.Read(line)
		if err != nil {
			return
		}
		if string(line[:n]) == "crash\n" {
			panic("as asked")
		}
		os.Stdout.Write(line[:n])
	}
}

// afterGC is what a collection would undo.
var afterGC []func()

// settle returns when every goroutine that is going to block has.
func settle() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for range 20 {
		runtime.Gosched()
		time.Sleep(100 * time.Microsecond)
	}
}
