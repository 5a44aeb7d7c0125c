package agent_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/agent"
)

// A client talks to an agent of its own.
type client struct {
	*testing.T
	url string
}

func start(t *testing.T, options agent.Options) client {
	options.Addr = "127.0.0.1:0"
	a, err := agent.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })
	return client{t, "http://" + a.Addr().String()}
}

// open returns as soon as the reply has begun.
func (c client) open(method, path string, header ...string) (int, io.ReadCloser) {
	c.Helper()
	request, _ := http.NewRequest(method, c.url+path, nil)
	if len(header) == 2 && header[0] == "Host" {
		request.Host = header[1]
	} else if len(header) == 2 {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, response.Body
}

func (c client) want(status int, method, path string, header ...string) []byte {
	c.Helper()
	got, body := c.open(method, path, header...)
	data, err := io.ReadAll(body)
	if got != status || err != nil {
		c.Fatalf("%s %s: got %d %.100q, %v; want %d", method, path, got, data, err, status)
	}
	return data
}

func (c client) hold(path string) io.Closer {
	c.Helper()
	_, body := c.open("POST", path)
	if line, _ := bufio.NewReader(body).ReadString('\n'); line != "ready\n" {
		c.Fatalf("%s: got %q", path, line)
	}
	return body
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func TestListeningBeyondLoopbackNeedsAToken(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if a, err := agent.Start(agent.Options{Addr: addr}); err == nil {
			a.Close()
			t.Errorf("%s was accepted", addr)
		} else if !strings.Contains(err.Error(), "Options.Token") {
			t.Errorf("%s: %v", addr, err)
		}
	}
}

func TestToken(t *testing.T) {
	c := start(t, agent.Options{Token: "hunter2"})
	c.want(401, "GET", "/debug/pprof/heap")
	c.want(401, "GET", "/debug/pprof/heap", "Authorization", "Bearer hunter")
	c.want(200, "GET", "/debug/pprof/heap", "Authorization", "Bearer hunter2")
}

func TestWebPagesAreRefused(t *testing.T) {
	c := start(t, agent.Options{})
	c.want(403, "GET", "/debug/pprof/heap", "Host", "site.example:6061")
	c.want(403, "POST", "/debug/lagwhy/capture", "Origin", "https://site.example")
	c.want(403, "GET", "/debug/pprof/trace", "Sec-Fetch-Site", "cross-site")
	c.want(200, "GET", "/debug/pprof/heap", "Host", "localhost:9999")
}

func TestDefaultMuxIsUntouched(t *testing.T) {
	start(t, agent.Options{})
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest("GET", "/debug/pprof/", nil)); pattern != "" {
		t.Errorf("the default mux serves %s", pattern)
	}
}

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	stale.Close()

	options := agent.Options{Addr: "unix:" + path}
	a, err := agent.Start(options)
	if err != nil {
		t.Fatalf("over a dead process's socket: %v", err)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the socket's mode is %v", info.Mode())
	}
	if _, err := agent.Start(options); err == nil {
		t.Error("a live agent's socket was taken over")
	}
	a.Close()
	if err := os.WriteFile(path, []byte("data"), 0o600); err != nil {
		t.Fatalf("after Close: %v", err)
	}
	if _, err := agent.Start(options); err == nil {
		t.Error("a file was replaced by a socket")
	}
}

func TestSamplingLastsAsLongAsItsClient(t *testing.T) {
	fraction := func() int { return runtime.SetMutexProfileFraction(-1) }
	blocksRecorded := func() bool {
		count := func() (n int64) {
			records := make([]runtime.BlockProfileRecord, 1000)
			runtime.BlockProfile(records)
			for _, record := range records {
				n += record.Count
			}
			return n
		}
		before := count()
		for i := 0; i < 20; i++ {
			<-time.After(2 * time.Millisecond)
		}
		return count() >= before+10
	}
	for _, block := range []bool{false, true} {
		c := start(t, agent.Options{BlockProfile: block})
		if fraction() != 0 || blocksRecorded() {
			t.Fatal("an idle agent samples")
		}
		held := c.hold("/debug/lagwhy/capture")
		if fraction() == 0 || blocksRecorded() != block {
			t.Errorf("with BlockProfile %t, a capture has the wrong sampling", block)
		}
		c.want(409, "POST", "/debug/lagwhy/capture")
		held.Close()
		eventually(t, "sampling goes off", func() bool { return fraction() == 0 && !blocksRecorded() })
	}

	runtime.SetMutexProfileFraction(3)
	defer runtime.SetMutexProfileFraction(0)
	start(t, agent.Options{}).hold("/debug/lagwhy/capture")
	if fraction() != 3 {
		t.Error("the program's own fraction was changed")
	}
}

func TestFinishEndsRecordingsWhole(t *testing.T) {
	c := start(t, agent.Options{})
	c.hold("/debug/lagwhy/capture")
	recordings := map[string]io.Reader{}
	for path, prefix := range map[string]string{"pprof/trace": "go 1.", "pprof/profile": "\x1f\x8b", "lagwhy/metrics": `{"time":`} {
		_, recordings[prefix] = c.open("GET", "/debug/"+path+"?seconds=3600&capture")
	}
	if reason := c.want(500, "GET", "/debug/pprof/profile"); !bytes.Contains(reason, []byte("already in use")) {
		t.Errorf("a second CPU profile: %q", reason)
	}
	c.want(200, "POST", "/debug/lagwhy/capture/finish")
	for prefix, body := range recordings {
		if data, err := io.ReadAll(body); err != nil || !bytes.HasPrefix(data, []byte(prefix)) || len(data) < 100 {
			t.Errorf("got %.40q, %v; want %q and more", data, err, prefix)
		}
	}
}

func TestInfoAndMetricsDoNotStopTheWorld(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 40))
	pauses := func() (n uint64) {
		sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
		metrics.Read(sample)
		for _, count := range sample[0].Value.Float64Histogram().Counts {
			n += count
		}
		return n
	}
	c, before := start(t, agent.Options{}), pauses()
	var info struct {
		GoVersion        string `json:"go_version"`
		GOGC, GOMEMLIMIT int64
	}
	var reading struct{ Values map[string]float64 }
	for path, into := range map[string]any{"info": &info, "metrics": &reading} {
		if err := json.Unmarshal(c.want(200, "GET", "/debug/lagwhy/"+path), into); err != nil {
			t.Fatal(err)
		}
	}
	if info.GoVersion != runtime.Version() || info.GOGC != -1 || info.GOMEMLIMIT != 1<<40 || reading.Values["/sched/goroutines:goroutines"] < 2 {
		t.Errorf("got %+v and %v", info, reading)
	}
	if after := pauses(); after != before {
		t.Errorf("the world was stopped %d times", after-before)
	}
}
