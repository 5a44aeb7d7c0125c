// Code generated from agent/profiles.go. DO NOT EDIT.

package agent

import (
	"bytes"
	"fmt"
	"html"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

// These handlers take net/http/pprof's paths and parameters. Importing that
// package would publish profiles on the program's default mux.

func serveIndex(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintln(w, "<title>/debug/pprof/</title>")
	for _, profile := range pprof.Profiles() {
		fmt.Fprintf(w, "<p><a href='%[1]s?debug=1'>%[1]s</a>\n", html.EscapeString(profile.Name()))
	}
}

func serveSnapshot(w http.ResponseWriter, r *http.Request, name string) {
	profile, query := pprof.Lookup(name), r.URL.Query()
	if profile == nil {
		refuse(w, http.StatusNotFound, "Unknown profile")
		return
	}
	if query.Has("seconds") {
		refuse(w, http.StatusBadRequest, "the agent serves no differences: take two snapshots")
		return
	}
	if name == "heap" && query.Get("gc") == "1" {
		runtime.GC()
	}
	debug, _ := strconv.Atoi(query.Get("debug"))
	var data bytes.Buffer
	if err := profile.WriteTo(&data, debug); err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	out := newStream(w)
	if debug != 0 {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	_, _ = data.WriteTo(out) // only the client can fail
}

func (a *Agent) serveCPU(w http.ResponseWriter, r *http.Request) {
	rec := a.newRecording(r, 30*time.Second)
	var data bytes.Buffer
	if err := pprof.StartCPUProfile(&data); err != nil {
		refuse(w, http.StatusInternalServerError, "Could not enable CPU profiling: "+err.Error())
		return
	}
	out := newStream(w)
	_, _ = out.Write(nil) // the header tells the client that profiling has begun
	rec.pause(rec.length)
	pprof.StopCPUProfile()
	_, _ = data.WriteTo(out)
}

func (a *Agent) serveTrace(w http.ResponseWriter, r *http.Request) {
	rec := a.newRecording(r, time.Second)
	if err := trace.Start(newStream(w)); err != nil {
		refuse(w, http.StatusInternalServerError, "Could not enable tracing: "+err.Error())
		return
	}
	rec.pause(rec.length)
	trace.Stop()
}
