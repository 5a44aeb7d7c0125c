package load_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/grpcload"
	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// serveBoth serves HTTP/1.1 and HTTP/2, without TLS.
func serveBoth(t *testing.T, config http.HTTP2Config, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols, server.Config.HTTP2 = new(http.Protocols), &config
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func getHTTP2(t *testing.T, url string, plan load.Plan) load.Plan {
	plan = get(t, url, plan)
	plan.HTTP.Version = 2
	return plan
}

func TestHTTP2KeepsToItsConnections(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ streams, allowed, want int }{{50, 1, 1}, {50, 3, 3}, {50, 0, 4}, {1000, 0, 1}, {1000, 3, 3}} {
		// No request is answered until as many have come as the connections can carry.
		var arrived atomic.Int64
		all := make(chan struct{})
		url := serveBoth(t, http.HTTP2Config{MaxConcurrentStreams: c.streams}, func(_ http.ResponseWriter, r *http.Request) {
			if arrived.Add(1) == int64(min(200, c.streams*c.want)) {
				close(all)
			}
			select {
			case <-all:
			case <-r.Context().Done():
			}
		})
		result := run(t, getHTTP2(t, url, load.Plan{Concurrency: 200, Connections: c.allowed, Requests: 400, Threads: 1}))
		if expect(t, result, 400, "200"); result.Connections != int64(c.want) || arrived.Load() != 400 {
			t.Errorf("%+v: %d requests on %d connections", c, arrived.Load(), result.Connections)
		}
	}
}

func TestHTTP2SharesOneConnectionAmongServers(t *testing.T) {
	t.Parallel()
	ok := func(http.ResponseWriter, *http.Request) {}
	plan := getHTTP2(t, serveBoth(t, http.HTTP2Config{}, ok), load.Plan{Concurrency: 4, Connections: 1, Requests: 10})
	plan.HTTP.Targets = append(plan.HTTP.Targets, get(t, serveBoth(t, http.HTTP2Config{}, ok), plan).HTTP.Targets...)
	expect(t, run(t, plan), 10, "200")
}

func TestAnEmptyHeaderRemovesADefault(t *testing.T) {
	t.Parallel()
	url := serveBoth(t, http.HTTP2Config{}, func(w http.ResponseWriter, r *http.Request) {
		if len(r.Header) > 0 {
			t.Errorf("%s %s: %v", r.Proto, r.URL, r.Header)
		}
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/next", http.StatusFound)
		}
	})
	for _, version := range []int{1, 2} {
		plan := get(t, url, load.Plan{Requests: 1})
		plan.HTTP.Version, plan.HTTP.FollowRedirects = version, true
		plan.HTTP.Targets[0].Header = http.Header{"User-Agent": {""}, "Accept-Encoding": {""}}
		expect(t, run(t, plan), 1, "200")
	}
}

func TestHTTP2BodiesFollowFlowControl(t *testing.T) {
	t.Parallel()
	body, long := bytes.Repeat([]byte("0123456789"), 30_000), strings.Repeat("~", 40_000)
	config := http.HTTP2Config{MaxReceiveBufferPerStream: 5000, MaxReceiveBufferPerConnection: 1 << 16, MaxDecoderHeaderTableSize: 100}
	url := serveBoth(t, config, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/early" {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else if got, err := io.ReadAll(r.Body); !bytes.Equal(got, body) || r.Header.Get("Long") != long {
			t.Errorf("%d bytes: %v", len(got), err)
		}
		w.Header().Set("Long", long) // needs CONTINUATION, both ways
	})
	for path, want := range map[string]string{"/": "200", "/early": "413"} {
		plan := getHTTP2(t, url+path, load.Plan{Concurrency: 8, Requests: 16, Threads: 1})
		target := &plan.HTTP.Targets[0]
		target.Method, target.Body, target.Header = "POST", body, http.Header{"Long": {long}, "Connection": {"keep-alive"}}
		result := run(t, plan)
		if expect(t, result, 16, want); result.Connections != 1 {
			t.Errorf("%s: %d connections", path, result.Connections)
		}
	}
}

func TestHTTP2SendsAgainWhatGoAwayLeftOut(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	url := serveBoth(t, http.HTTP2Config{}, func(w http.ResponseWriter, _ *http.Request) {
		if served.Add(1)%50 == 0 {
			w.Header().Set("Connection", "close")
		}
	})
	result := run(t, getHTTP2(t, url, load.Plan{Concurrency: 20, Connections: 1, Requests: 500}))
	if expect(t, result, 500, "200"); served.Load() != 500 || result.Connections < 2 {
		t.Errorf("the server saw %d on %d connections", served.Load(), result.Connections)
	}
}

// A script is a server that writes its own frames.
type script struct {
	*http2.Framer
	conn *net.TCPConn
	id   uint32 // of the request to answer
}

func (s script) headers(end bool, pairs ...string) {
	var block bytes.Buffer
	for i := 0; i < len(pairs); i += 2 {
		_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: pairs[i], Value: pairs[i+1], Sensitive: true})
	}
	_ = s.WriteHeaders(http2.HeadersFrameParam{StreamID: s.id, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: end})
}

func serveScript(t *testing.T, answer func(script)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
				framer := http2.NewFramer(conn, conn)
				_ = framer.WriteSettings()
				for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
					if head := frame.Header(); head.Type == http2.FrameHeaders {
						answer(script{framer, conn.(*net.TCPConn), head.StreamID})
					}
				}
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestGRPCRepliesThatAreNotWhole(t *testing.T) {
	t.Parallel()
	for want, answer := range map[loadresult.Cause]func(script){
		"UNKNOWN":            func(s script) { s.headers(true, ":status", "200", "grpc-status", "99") },
		"HTTP 503":           func(s script) { s.headers(true, ":status", "503") },
		loadresult.Malformed: func(s script) { s.headers(true, ":status", "200") },
		loadresult.CutShort: func(s script) {
			s.headers(false, ":status", "200")
			_ = s.WriteData(s.id, false, []byte{0, 0, 0, 0, 9, 1})
			s.headers(true, "grpc-status", "0")
		},
	} {
		target, err := httpload.NewTarget("POST", strings.Replace(serveScript(t, answer), "http", "grpc", 1)+"/shop.v1.Orders/Place")
		types := new(grpcload.Types)
		if err := errors.Join(err, types.ReadFiles([]string{"grpcload/testdata"})); err != nil {
			t.Fatal(err)
		}
		plan := load.Plan{HTTP: &httpload.Options{Targets: []httpload.Target{target}}, Types: types, Requests: 1, Timeout: patient}
		expect(t, run(t, plan), 1, string(want))
	}
}

func TestBrokenHTTP2ServersCostCountedErrors(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer func(script)
		want   loadresult.Cause
	}{
		"hangs":          {func(script) {}, loadresult.Timeout},
		"endless body":   {func(s script) { s.headers(false, ":status", "200") }, loadresult.BodyTimeout},
		"hangs up":       {func(s script) { _ = s.conn.CloseWrite() }, loadresult.Closed},
		"hangs up later": {func(s script) { s.headers(false, ":status", "200"); _ = s.conn.CloseWrite() }, loadresult.CutShort},
		"short body":     {func(s script) { s.headers(true, ":status", "200", "content-length", "9") }, loadresult.CutShort},
		"garbage":        {func(s script) { _, _ = io.WriteString(s.conn, "HTTP/1.1 400 Bad Request\r\n\r\n") }, loadresult.Malformed},
		"no status":      {func(s script) { s.headers(true, "server", "x") }, loadresult.Malformed},
		"body first":     {func(s script) { _ = s.WriteData(s.id, true, nil) }, loadresult.Malformed},
		"resets":         {func(s script) { _ = s.WriteRSTStream(s.id, http2.ErrCodeInternal) }, loadresult.StreamReset},
		"always refuses": {func(s script) { _ = s.WriteRSTStream(s.id, http2.ErrCodeRefusedStream) }, loadresult.StreamRefused},
		"always leaves":  {func(s script) { _ = s.WriteGoAway(0, http2.ErrCodeNo, nil) }, loadresult.StreamRefused},
		"takes no more streams": {func(s script) {
			_ = s.WriteSettings(http2.Setting{ID: http2.SettingMaxConcurrentStreams})
			_ = s.WriteRSTStream(s.id, http2.ErrCodeRefusedStream)
		}, loadresult.StreamRefused},
		"refuses once": {func(s script) {
			if s.id == 1 {
				_ = s.WriteRSTStream(s.id, http2.ErrCodeRefusedStream)
			} else {
				s.headers(true, ":status", "200")
			}
		}, "200"},
		"hints, padding and trailers": {func(s script) {
			s.headers(false, ":status", "103")
			s.headers(false, ":status", "200")
			_ = s.WriteDataPadded(s.id, false, []byte("body"), make([]byte, 9))
			s.headers(true, "checksum", "0")
		}, "200"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan := load.Plan{Concurrency: 1, Requests: 1}
			if c.want.GivenUp() {
				plan.Timeout = 2 * time.Second
			}
			expect(t, run(t, getHTTP2(t, serveScript(t, c.answer), plan)), 1, string(c.want))
		})
	}
}
