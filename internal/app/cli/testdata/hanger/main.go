// Hanger hangs or dies. With an address it serves /freeze and /die, and without one it is a batch job.
package main

import (
	"net/http"
	_ "net/http/pprof"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

type store struct{ mu sync.Mutex }

func (s *store) update() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size()
}

func (s *store) size() {
	s.mu.Lock()
	defer s.mu.Unlock()
}

func upload(requests int64) {
	if requests == 60 {
		time.Sleep(3 * time.Second)
		go func() { panic("no room") }()
		select {}
	}
}

func main() {
	s := new(store)
	if len(os.Args) == 1 {
		s.update()
		return
	}
	var requests atomic.Int64
	http.HandleFunc("/freeze", func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) > 20 {
			s.update()
		}
	})
	http.HandleFunc("/die", func(http.ResponseWriter, *http.Request) { upload(requests.Add(1)) })
	panic(http.ListenAndServe(os.Args[1], nil))
}
