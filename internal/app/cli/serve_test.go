package cli_test

import (
	"bufio"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"testing"

	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
)

func TestBeyondLoopbackEveryPageNeedsTheToken(t *testing.T) {
	t.Parallel()
	a, err := agent.Start(agent.Options{Addr: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	w := workspace{t, t.TempDir()}
	w.write("results", "BenchmarkA 1 5 ns/op\n")
	const chosen = "chosen-by-the-user"
	for _, c := range []struct{ command, argument, path, token string }{
		{"view", w.dir + "/results", "/api/summary", ""},
		{"watch", a.Addr().String(), "/metrics", ""},
		{"watch", a.Addr().String(), "/metrics", chosen},
	} {
		server := newCollector(t, c.command, c.argument, "--listen", "0.0.0.0:0", "--no-open")
		server.Stdout, server.Env = nil, append(server.Env, "LAGWHY_LISTEN_TOKEN="+c.token)
		out, err := server.StdoutPipe()
		if err != nil || server.Start() != nil {
			t.Fatal("cannot start lagwhy")
		}
		t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
		line, _, _ := bufio.NewReader(out).ReadLine()
		printed, err := url.Parse(string(line))
		if err != nil {
			t.Fatal(err)
		}
		token, base := printed.Query().Get("token"), "http://127.0.0.1:"+printed.Port()
		if len(token) < 16 || (c.token != "") != (token == chosen) {
			t.Fatalf("%s printed %s", c.command, printed)
		}
		jar, _ := cookiejar.New(nil)
		browser := &http.Client{Jar: jar}
		for _, ask := range []struct {
			path, authorization string
			want                int
		}{
			{"/", "", 401}, {c.path, "", 401}, {"/assets/style.css", "", 401},
			{"/?token=" + token[1:], "", 401}, {c.path, "Bearer " + token[1:], 401},
			{c.path, "Bearer " + token, 200}, {c.path, "", 401},
			{"/?token=" + token, "", 200}, {c.path, "", 200},
		} {
			request, _ := http.NewRequest(http.MethodGet, base+ask.path, nil)
			request.Header.Set("Authorization", ask.authorization)
			response, err := browser.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			if response.Body.Close(); response.StatusCode != ask.want {
				t.Errorf("%s: %+v got %d", c.command, ask, response.StatusCode)
			}
		}
	}
}
