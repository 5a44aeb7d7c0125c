package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Downstreams run in a child process, so that their work is in no profile.
const roleVariable = "SPECIMEN_ROLE"

// children keeps each child's input open. It closes when this process ends,
// however that happens, and the child then exits.
var children []io.Closer

// startChild returns the address on which the new child listens.
func startChild(role string) (address string) {
	child := exec.Command(must(os.Executable()))
	child.Env = append(os.Environ(), roleVariable+"="+role, "GODEBUG=")
	children = append(children, must(child.StdinPipe()))
	output := must(child.StdoutPipe())
	must(0, child.Start())
	must(fmt.Fscanln(output, &address))
	return address
}

// runChild plays this process's role, if it has one, until the parent ends.
func runChild() bool {
	role, argument, _ := strings.Cut(os.Getenv(roleVariable), " ")
	switch role {
	case "http":
		fmt.Println(httptest.NewServer(http.HandlerFunc(serveBackend)).URL)
	case "https":
		fmt.Println(httptest.NewTLSServer(http.HandlerFunc(serveBackend)).URL)
	case "collector":
		dir := must(os.MkdirTemp("", "specimen"))
		defer os.RemoveAll(dir)
		listener := must(net.Listen("unix", filepath.Join(dir, "s")))
		go serveCollector(listener)
		fmt.Println(listener.Addr())
	case "visitor":
		go visit(argument)
		fmt.Println("-")
	default:
		return false
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	return true
}

var backendCalls atomic.Int64

// serveBackend answers after ?ms=, and refuses every ?refuse=th call.
func serveBackend(w http.ResponseWriter, r *http.Request) {
	if n, _ := strconv.Atoi(r.FormValue("refuse")); n > 0 && backendCalls.Add(1)%int64(n) == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	ms, _ := strconv.Atoi(r.FormValue("ms"))
	time.Sleep(time.Duration(ms) * time.Millisecond)
	_, _ = io.WriteString(w, "ok\n")
}

const batchSize = 64 << 10

// serveCollector takes one batch every 8 ms from each connection.
func serveCollector(listener net.Listener) {
	for {
		conn := must(listener.Accept())
		go func() {
			batch := make([]byte, batchSize)
			for {
				if _, err := io.ReadFull(conn, batch); err != nil {
					return
				}
				time.Sleep(8 * time.Millisecond)
			}
		}()
	}
}

// visit asks the parent for url ten times a second, as a second kind of user.
func visit(url string) {
	for range time.Tick(100 * time.Millisecond) {
		go fetch(pooledClient, url)
	}
}

var pooledClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

// startBackend returns the URL of a new downstream that answers after ms.
func startBackend(ms int) string {
	return startChild("http") + "/?ms=" + strconv.Itoa(ms)
}

// fetch reports whether url answered 200.
func fetch(client *http.Client, url string) bool {
	response, err := client.Get(url) // want connection-churn, pool-starvation, slow-wait
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode == http.StatusOK
}

func reply(w http.ResponseWriter, ok bool) {
	if !ok {
		w.WriteHeader(http.StatusBadGateway)
	}
	fmt.Fprintln(w, ok)
}
