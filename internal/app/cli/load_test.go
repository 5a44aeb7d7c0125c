package cli_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/report"
)

func loadCommand(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command(testenv.Lagwhy(t), append([]string{"load", "--format", "json", "--timeout", "1m"}, args...)...)
}

func loadSection(t *testing.T, cmd *exec.Cmd) *report.Load {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	var printed report.Report
	if err != nil || json.Unmarshal(output, &printed) != nil || printed.Load == nil || printed.Schema != report.Schema {
		t.Fatalf("%v\n%s\n%s", err, output, &stderr)
	}
	return printed.Load
}

func loadServer(t *testing.T, handler http.HandlerFunc) (url string, served *atomic.Int64) {
	served = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { served.Add(1); handler(w, r) }))
	t.Cleanup(server.Close)
	return server.URL, served
}

func TestLoadSavesCapturesThatMerge(t *testing.T) {
	t.Parallel()
	url, served := loadServer(t, func(http.ResponseWriter, *http.Request) {})
	paths := []string{filepath.Join(t.TempDir(), "a.lagwhy"), filepath.Join(t.TempDir(), "b.lagwhy")}
	first := loadSection(t, loadCommand(t, url, "--rate", "20/100ms", "--duration", "500ms", "--warmup", "0s", "-o", paths[0]))
	second := loadSection(t, loadCommand(t, url, "-c", "4", "-n", "50", "-o", paths[1]))
	if first.Requests != 100 || second.Requests != 50 || served.Load() != 150 || !strings.Contains(strings.Join(second.Notes, ""), "hidden") {
		t.Fatalf("the server saw %d of %+v and %+v", served.Load(), first, second)
	}
	saved, err := capture.Open(paths, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer saved.Close()
	var results []*loadresult.Result
	for _, part := range saved.Of(capture.Load) {
		result, err := loadresult.Read(part.Open())
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, result)
	}
	if merged := report.NewLoad(loadresult.Merge(results...)); merged.Requests != 150 || merged.Max != max(first.Max, second.Max) {
		t.Errorf("%+v", merged)
	}
}

func TestLoadReadsTargetsAsWindowsSavesThem(t *testing.T) {
	url, _ := loadServer(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if got := r.Method + " " + r.Header.Get("Key") + " " + string(body); got != "GET shared " && got != "POST own {}" {
			t.Errorf("the server got %q", got)
		}
	})
	dir := t.TempDir()
	targets, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("GET " + url + "/a\r\n\r\nPOST " + url + "/b\r\nKey: own\r\n@body.json\r\n")
	for name, text := range map[string]string{"targets.txt": targets, "body.json": "{}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if l := loadSection(t, loadCommand(t, "--targets", filepath.Join(dir, "targets.txt"), "-H", "Key: shared", "-n", "4")); len(l.Targets) != 2 || l.Replies != 4 || !l.DefaultRate {
		t.Errorf("%+v", l)
	}
}

func TestLoadNamesCarriageReturnsAsTheCause(t *testing.T) {
	url, served := loadServer(t, func(http.ResponseWriter, *http.Request) {})
	for text, args := range map[string][]string{
		"GET " + url + "/a\rGET " + url + "/b\r": {"--targets", "-"},
		"a.test A ; first\rb.test A\r":           {strings.Replace(url, "http", "dns", 1), "--queries", "-"},
	} {
		cmd := loadCommand(t, args...)
		cmd.Stdin = strings.NewReader(text)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "carriage return") || served.Load() > 0 {
			t.Errorf("%q: %v: %s", text, cmd.ProcessState, out)
		}
	}
}

func TestLoadRampsUpToItsLimit(t *testing.T) {
	url, _ := loadServer(t, func(http.ResponseWriter, *http.Request) {})
	l := loadSection(t, loadCommand(t, url, "--slo", "p99<1m", "--max-rate", "300", "--duration", "200ms", "--warmup", "0s"))
	if s := l.Search; s == nil || s.Rate != 300 || s.Limit != loadresult.EndMaxRate || len(s.Steps) != 3 || l.Requests != 60 {
		t.Errorf("%+v: %+v", l, s)
	}
}

func TestLoadPrintsWhatItHasOnInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		testenv.Lacks(t, "needs signals")
	}
	var served *atomic.Int64
	var process atomic.Pointer[os.Process]
	var signalled atomic.Bool
	url, served := loadServer(t, func(http.ResponseWriter, *http.Request) {
		if p := process.Load(); p != nil && served.Load() > 10 && !signalled.Swap(true) {
			_ = p.Signal(os.Interrupt)
		}
	})
	cmd := loadCommand(t, url, "-c", "1", "--duration", "2m", "--warmup", "0s")
	var output bytes.Buffer
	cmd.Stdout = &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	process.Store(cmd.Process)
	var printed report.Report
	if err := cmd.Wait(); err != nil || json.Unmarshal(output.Bytes(), &printed) != nil || !printed.Load.Interrupted || printed.Load.Requests < 10 {
		t.Errorf("%v\n%s", err, &output)
	}
}

func TestLoadOwnsUpToItsOpenFileLimit(t *testing.T) {
	t.Parallel()
	url, _ := loadServer(t, func(http.ResponseWriter, *http.Request) { time.Sleep(50 * time.Millisecond) })
	args := append([]string{"-c", `ulimit -n 64 && exec "$@"`, "sh"}, loadCommand(t, url, "-c", "100", "-n", "200").Args...)
	l := loadSection(t, exec.Command(testenv.Program(t, "sh"), args...))
	if l.Requests != 200 || l.Errors != 0 || !l.Generator.Limited || !strings.Contains(strings.Join(l.Warnings, ""), "open-file limit") {
		t.Errorf("%+v", l)
	}
}

func TestLoadRefusesBadInputBeforeItSends(t *testing.T) {
	t.Parallel()
	url, served := loadServer(t, func(http.ResponseWriter, *http.Request) {})
	for args, want := range map[string]string{
		"":                                "needs a URL",
		"127.0.0.1/?hush":                 "must start with",
		"http://ann:hush@127.0.0.1:0/":    "port",
		"URL URL":                         "one URL",
		"URL --rate 5 -c 5":               "--connections",
		"URL --rate 0":                    "above 0",
		"URL --rate NaN":                  "above 0",
		"URL --rate 5/fortnight":          "not a rate",
		"URL -c -1":                       "from 1 to",
		"URL --duration 0s":               "--duration",
		"URL -H hush":                     "Name: value",
		"URL --body {hush}":               "path of a file",
		"URL --body .":                    "is a folder",
		"--targets .":                     "is a folder",
		"URL -H Authorization: hush":      "quotes",
		"URL -o load.json":                "--format json",
		"URL --var id=counter":            "not used",
		"URL/{{idd}} --var id=counter":    "{{idd}} is not defined",
		"URL/{{id}} --var id=hush":        "id=counter",
		"URL/{{id}} --csv -":              "{{id}} is not defined",
		"http://{{id}}/ --var id=counter": "path and query",
		"URL --seed 1":                    "--var",
		"URL --proto a.proto":             "is for gRPC",
		"grpc://127.0.0.1/a.B/C":          "grpc://host:port",
		"URL --tcp":                       "is for DNS",
		"dns://127.0.0.1:1 -m PUT":        "is for HTTP",
		"dns://127.0.0.1:1 --queries -":   "line 2",
		"--targets -":                     "line 2",
		"URL --load-command hush":         "only one",
		"URL --slo p99":                   "p99<50ms",
		"URL --slo p99<1s -c 2":           "--slo",
		"URL --format html":               "analyze",
		"URL -o no/such/folder/a.lagwhy":  "folder",
	} {
		cmd := loadCommand(t, strings.Fields(strings.ReplaceAll(args, "URL", url))...)
		cmd.Stdin = strings.NewReader("# first\nneither of the two\n")
		output, _ := cmd.CombinedOutput()
		if text := string(output); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(text, want) || strings.Contains(text, "hush") || strings.Count(text, "\n") != 1 {
			t.Errorf("load %s: %v: %s", args, cmd.ProcessState, text)
		}
	}
	if served.Load() != 0 {
		t.Errorf("%d requests were sent", served.Load())
	}
}

func TestLoadFailsWhenNoRateMeetsItsGoal(t *testing.T) {
	t.Parallel()
	// Slow, so that no delay of the generator's matters beside it.
	url, _ := loadServer(t, func(http.ResponseWriter, *http.Request) { time.Sleep(500 * time.Millisecond) })
	path := filepath.Join(t.TempDir(), "ramp.lagwhy")
	cmd := loadCommand(t, url, "--slo", "p99<1ms", "--rate", "1", "--duration", "100ms", "--warmup", "0s", "-o", path)
	output, _ := cmd.CombinedOutput()
	if _, err := os.Stat(path); err != nil || cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), `"highest_rate": 0`) {
		t.Errorf("%v, %v: %s", cmd.ProcessState, err, output)
	}
	// The only request is in the warm-up, and an empty step meets no goal.
	cmd = loadCommand(t, url, "--slo", "p99<1ms", "--rate", "1", "--duration", "50ms", "--warmup", "50ms")
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "too short") {
		t.Errorf("%v: %s", cmd.ProcessState, output)
	}
}
