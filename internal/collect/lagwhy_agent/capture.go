// Code generated from agent/capture.go. DO NOT EDIT.

package agent

import (
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const (
	blockRate     = 100 * time.Microsecond // shorter waits are sampled in proportion
	mutexFraction = 10

	// stallLimit bounds a write, because the runtime queues trace data in memory while one is stuck.
	stallLimit = 10 * time.Second
)

// A capture lasts as long as a client holds its request open, so a client that
// dies cannot leave sampling on.
type capture struct {
	finish   func()        // ends the capture's recordings early, and whole
	finished chan struct{} // closed by finish
	events   chan string   // lines for the client
	released chan struct{} // closed once the client has gone
}

func newCapture() *capture {
	c := &capture{finished: make(chan struct{}), events: make(chan string, 1), released: make(chan struct{})}
	var once sync.Once
	c.finish = func() { once.Do(func() { close(c.finished) }) }
	return c
}

func (a *Agent) current() *capture {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.capture
}

func (a *Agent) swap(from, to *capture) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.capture != from {
		return false
	}
	a.capture = to
	return true
}

func (a *Agent) holdCapture(w http.ResponseWriter, r *http.Request) {
	c := newCapture()
	if !a.swap(nil, c) {
		refuse(w, http.StatusConflict, "another capture is running")
		return
	}
	defer close(c.released)
	defer a.swap(c, nil)

	if a.options.BlockProfile {
		runtime.SetBlockProfileRate(int(blockRate))
		defer runtime.SetBlockProfileRate(0)
	}
	// A fraction that the program chose, before or meanwhile, is left alone.
	if runtime.SetMutexProfileFraction(-1) == 0 {
		runtime.SetMutexProfileFraction(mutexFraction)
		defer func() {
			if runtime.SetMutexProfileFraction(-1) == mutexFraction {
				runtime.SetMutexProfileFraction(0)
			}
		}()
	}

	out := newStream(w)
	fmt.Fprintln(out, "ready")
	for {
		select {
		case event := <-c.events:
			fmt.Fprintln(out, event)
		case <-r.Context().Done():
			return
		}
	}
}

func (a *Agent) finishCapture() {
	if c := a.current(); c != nil {
		c.finish()
	}
}

// A recording is a request that goes on for a time.
type recording struct {
	length   time.Duration
	gone     <-chan struct{} // the client has left
	finished <-chan struct{} // nil outside a capture
}

// newRecording reads the parameters "seconds" and "capture".
func (a *Agent) newRecording(r *http.Request, usual time.Duration) recording {
	rec := recording{length: seconds(r, "seconds", usual), gone: r.Context().Done()}
	if c := a.current(); c != nil && r.URL.Query().Has("capture") {
		rec.finished = c.finished
	}
	return rec
}

// pause waits for d, and reports false if the recording was ended sooner.
func (rec recording) pause(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-rec.gone:
	case <-rec.finished:
	}
	return false
}

func seconds(r *http.Request, name string, usual time.Duration) time.Duration {
	const year = 365 * 24 * 60 * 60
	if s, err := strconv.ParseFloat(r.URL.Query().Get(name), 64); err == nil && s > 0 && s < year {
		return time.Duration(s * float64(time.Second))
	}
	return usual
}

// A stream sends each write at once, and gives up on a client that stops reading.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

func newStream(w http.ResponseWriter) stream {
	w.Header().Set("Content-Type", "application/octet-stream")
	return stream{w, http.NewResponseController(w)}
}

func (s stream) Write(p []byte) (int, error) {
	if err := s.control.SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	n, err := s.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, s.control.Flush()
}
