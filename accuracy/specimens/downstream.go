package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// newBackend returns the HTTP service that the specimens call. It runs in a child.
func newBackend() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/", &answerer{calls: map[string]int{}})
	routes.HandleFunc("/export", serveExport)
	// A job's ticket is the time at which it will be done.
	left := func(r *http.Request) time.Duration {
		return time.Until(time.UnixMicro(must(strconv.ParseInt(r.FormValue("ticket"), 10, 64))))
	}
	routes.HandleFunc("/submit", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, time.Now().Add(45*time.Millisecond).UnixMicro())
	})
	routes.HandleFunc("/status", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, left(r) <= 0) })
	routes.HandleFunc("/await", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(left(r))
		fmt.Fprint(w, true)
	})
	return routes
}

// An answerer replies after ?ms=, which may be a list to take in turn. Of every
// ?refuse= calls it refuses the last, or the last ?times=, at once.
type answerer struct {
	mu    sync.Mutex
	calls map[string]int // by path
}

func (a *answerer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	call := a.calls[r.URL.Path]
	a.calls[r.URL.Path]++
	a.mu.Unlock()

	times, _ := strconv.Atoi(r.FormValue("times"))
	if n, _ := strconv.Atoi(r.FormValue("refuse")); n > 0 && call%n >= n-max(times, 1) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	delays := strings.Split(r.FormValue("ms"), ",")
	ms, _ := strconv.Atoi(delays[call%len(delays)])
	time.Sleep(time.Duration(ms) * time.Millisecond)
	fmt.Fprint(w, "ok")
}

// serveExport sends one reply in 30 pieces, a millisecond apart.
func serveExport(w http.ResponseWriter, _ *http.Request) {
	for _, row := range sampleRows(30) {
		fmt.Fprint(w, row)
		w.(http.Flusher).Flush()
		time.Sleep(time.Millisecond)
	}
}

const batchSize = 64 << 10

// serveCollector takes one batch every 8 ms.
func serveCollector(conn net.Conn) {
	batch := make([]byte, batchSize)
	for {
		if _, err := io.ReadFull(conn, batch); err != nil {
			return
		}
		time.Sleep(8 * time.Millisecond)
	}
}

var pooledClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

// startBackend returns the URL of a new downstream that answers after ms.
func startBackend(ms int) string {
	return startChild("http") + "/?ms=" + strconv.Itoa(ms)
}

// fetch reports whether url answered 200.
func fetch(client *http.Client, url string) bool {
	response, err := client.Get(url) // want connection-churn, pool-starvation
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode == http.StatusOK
}

// get returns the body at url. It is a shared helper, so its caller is the one to blame.
func get(url string) (string, error) {
	response, err := pooledClient.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the backend answered %s", response.Status)
	}
	return string(body), err
}

// signedIn returns a handler that asks the backend who the user is, and then answers with work's result.
func signedIn(backend string, work func(user string) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, err := get(backend + "/session?ms=2")
		if err != nil {
			answer(w, "", err)
			return
		}
		page, err := work(user)
		answer(w, page, err)
	}
}

func answer(w http.ResponseWriter, page any, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	fmt.Fprintln(w, page)
}

func reply(w http.ResponseWriter, ok bool) {
	if !ok {
		w.WriteHeader(http.StatusBadGateway)
	}
	fmt.Fprintln(w, ok)
}
