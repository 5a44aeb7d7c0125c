//go:build go1.25

// Code generated from agent/flight.go. DO NOT EDIT.

package agent

import (
	"fmt"
	"net/http"
	"runtime/trace"
	"strconv"
	"sync"
	"time"
)

// flight is a flight recorder that runs only while a client holds it.
type flight struct {
	mu       sync.Mutex // also held through a snapshot: the runtime allows one at a time
	recorder *trace.FlightRecorder
}

// hold keeps the last "seconds" of trace, within about "bytes" of memory, until the client leaves.
func (f *flight) hold(w http.ResponseWriter, r *http.Request) {
	const usualBytes, mostBytes = 32 << 20, 1 << 30
	size, err := strconv.ParseUint(r.URL.Query().Get("bytes"), 10, 64)
	if err != nil || size == 0 {
		size = usualBytes
	}
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{
		MinAge:   seconds(r, "seconds", 10*time.Second),
		MaxBytes: min(size, mostBytes),
	})
	if err := f.start(recorder); err != nil {
		refuse(w, http.StatusConflict, "Could not start the flight recorder: "+err.Error())
		return
	}
	defer f.stop()
	fmt.Fprintln(newStream(w), "ready")
	<-r.Context().Done()
}

func (f *flight) start(recorder *trace.FlightRecorder) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := recorder.Start(); err != nil {
		return err
	}
	f.recorder = recorder
	return nil
}

func (f *flight) stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recorder.Stop()
	f.recorder = nil
}

func (f *flight) snapshot(w http.ResponseWriter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recorder == nil {
		refuse(w, http.StatusConflict, "the flight recorder is off: hold a POST to /debug/lagwhy/flight open first")
		return
	}
	if n, err := f.recorder.WriteTo(newStream(w)); err != nil && n == 0 {
		refuse(w, http.StatusInternalServerError, err.Error())
	}
}
