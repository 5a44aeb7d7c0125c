package cli_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func checkCaptureLacks(t *testing.T, path, secret string) {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		part, err := file.Open()
		if err != nil {
			t.Fatal(err)
		}
		if data, _ := io.ReadAll(part); strings.Contains(string(data), secret) {
			t.Errorf("%s holds %q", file.Name, secret)
		}
	}
}

func TestLoadVariesItsRequestsAndKeepsNoValue(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var seen []string
	names := []string{`hush "a"/b?&`, "hush é %41"}
	url, _ := loadServer(t, func(_ http.ResponseWriter, r *http.Request) {
		var body struct {
			Name, Key string
			N, Pick   int
		}
		err := json.NewDecoder(r.Body).Decode(&body)
		if name := names[(body.N+1)%2]; err != nil || body.Name != name || r.URL.Path != "/a/b/"+name || r.URL.Query().Get("q") != name ||
			!strings.HasPrefix(r.RequestURI, "/a%2Fb/") || r.Header.Get("X-Key") != body.Key || body.Pick < 5 || body.Pick > 500 {
			t.Errorf("%s with %v: %+v, %v", r.RequestURI, r.Header, body, err)
		}
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, fmt.Sprint(body))
	})
	path := filepath.Join(t.TempDir(), "load.lagwhy")
	send := func(more ...string) (requests []string, seed uint64) {
		cmd := loadCommand(t, append(more, url+"/a%2Fb/{{full name}}?q={{full name}}", "-H", "X-Key: {{key}}", "--csv", "-", "-n", "20", "-c", "4", "-o", path,
			"--body", `{"name": "{{full name}}", "key": "{{key}}", "n": {{n}}, "pick": {{pick}}}`, "--var", "key=uuid", "--var", "n=counter", "--var", "pick=random:5..500")...)
		cmd.Stdin = strings.NewReader("unused;full name\r\n1;\"hush \"\"a\"\"/b?&\"\r\n2;hush é %41\r\n")
		l := loadSection(t, cmd)
		if l.Target != "POST "+url+"/a%2Fb/{{full name}}" || l.Seed == nil {
			t.Fatalf("%+v", l)
		}
		mu.Lock()
		defer mu.Unlock()
		requests, seen = slices.Compact(slices.Sorted(slices.Values(seen))), nil
		return requests, *l.Seed
	}
	first, seed := send()
	again, _ := send("--seed", fmt.Sprint(seed), "--threads", "2")
	if other, _ := send("--seed", fmt.Sprint(seed+1)); len(first) != 20 || !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("one seed gave\n%q\n%q\nand another\n%q", first, again, other)
	}
	checkCaptureLacks(t, path, "hush")
}

func TestLoadSendsBracesAsTheyAreWithoutVariables(t *testing.T) {
	t.Parallel()
	url, _ := loadServer(t, func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != `{"text": "{{name}}"}` {
			t.Errorf("the server got %s", body)
		}
	})
	if l := loadSection(t, loadCommand(t, url, "--body", `{"text": "{{name}}"}`, "-n", "1")); !strings.Contains(strings.Join(l.Warnings, ""), "--var") {
		t.Errorf("%+v", l)
	}
}
