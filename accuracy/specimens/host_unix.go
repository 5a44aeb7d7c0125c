//go:build unix

package main

import (
	"net/http"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

func init() {
	specimens["cpu-throttling"] = frozenProcess
	specimens["descriptor-limit"] = unclosedFiles
	clients["freezer"] = freeze
}

// frozenProcess has a child stop it for 250 ms in each second, as a quota or a crowded host would.
func frozenProcess(healthy bool) http.HandlerFunc {
	backend := startBackend(5)
	if !healthy {
		startChild("freezer " + strconv.Itoa(os.Getpid())) // want cpu-throttling
	}
	return func(w http.ResponseWriter, r *http.Request) { reply(w, fetch(pooledClient, backend)) }
}

// freeze stops and continues this process's parent, for as long as that is pid.
func freeze(pid string) {
	parent := must(os.FindProcess(must(strconv.Atoi(pid))))
	for range time.Tick(time.Second) {
		if os.Getppid() != parent.Pid || parent.Signal(syscall.SIGSTOP) != nil {
			return
		}
		time.Sleep(250 * time.Millisecond)
		_ = parent.Signal(syscall.SIGCONT) // it fails only if the parent has gone
	}
}

// unclosedFiles keeps a file open for each request. Its load takes it to about nine tenths of its limit.
func unclosedFiles(healthy bool) http.HandlerFunc {
	backend := startBackend(5)
	must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: 256}))
	var mu sync.Mutex
	var uploads []*os.File
	return func(w http.ResponseWriter, r *http.Request) {
		upload, err := os.Open(os.DevNull) // want descriptor-limit
		if err != nil {
			answer(w, nil, err)
			return
		}
		if healthy {
			defer upload.Close()
		}
		mu.Lock()
		uploads = append(uploads, upload)
		mu.Unlock()
		reply(w, fetch(pooledClient, backend))
	}
}
