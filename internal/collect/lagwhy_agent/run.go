//go:build lagwhy_run

// Code generated from agent/run.go. DO NOT EDIT.

package agent

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

// The files with this tag are compiled only by "lagwhy run", into a program that it starts.

// patience bounds each wait for lagwhy, in case it has died.
const patience = 30 * time.Second

// runtimeStderr keeps descriptor 2 from being closed as garbage.
var runtimeStderr os.File //nolint:unused // being reachable is its use

func init() {
	socket := takeEnv("LAGWHY_RUN_SOCKET")
	if socket == "" {
		return // a copy of the program that the program started
	}
	// The runtime has read its settings. The program and its children see the user's own.
	if godebug := takeEnv("LAGWHY_RUN_GODEBUG"); godebug != "" {
		os.Setenv("GODEBUG", godebug)
	} else {
		os.Unsetenv("GODEBUG")
	}
	// The runtime writes a log line to descriptor 2 in dozens of pieces. With
	// os.Stderr on another descriptor, the program's lines cannot land between them.
	if fd, err := strconv.Atoi(takeEnv("LAGWHY_RUN_STDERR")); err == nil {
		closeOnExec(fd)
		runtimeStderr, *os.Stderr = *os.Stderr, *os.NewFile(uintptr(fd), os.Stderr.Name())
	}

	a := &Agent{options: Options{Addr: "unix:" + socket, BlockProfile: true}}
	resumed := make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	err := a.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/debug/lagwhy/resume" {
			resume()
			return
		}
		a.route(w, r)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "lagwhy agent:", err)
		os.Exit(2)
	}
	atExit(a.holdExit)
	// A short program would be over before its recording began.
	await(resumed)
}

// holdExit keeps an exiting program alive until lagwhy has its last evidence.
func (a *Agent) holdExit() {
	c := a.current()
	if c == nil {
		return
	}
	c.events <- "exiting"
	await(c.released)
}

func await(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(patience):
	}
}

func takeEnv(name string) string {
	defer os.Unsetenv(name)
	return os.Getenv(name)
}
