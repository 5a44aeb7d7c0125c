// This takes the place of GoKer's main.go. It runs one bug, and then answers a line of input
// with an ordinary dump, and the next with the runtime's proof of which goroutines are stuck.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime/pprof"
	"time"

	"goker/tracked"
)

const yieldCount = 10

var bugs = map[string]func(){}

func register(name string, bug func()) { bugs[name] = bug }

func main() {
	answers := os.Stdout
	os.Stdout, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	bugs[os.Args[1]]()
	time.Sleep(500 * time.Millisecond)
	fmt.Fprintln(answers, tracked.Holders())

	input := bufio.NewScanner(os.Stdin)
	for _, profile := range []string{"goroutine", "goroutineleak"} {
		if input.Scan() {
			file, _ := os.Create(input.Text())
			pprof.Lookup(profile).WriteTo(file, 2)
			file.Close()
			fmt.Fprintln(answers)
		}
	}
}
