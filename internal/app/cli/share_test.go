package cli_test

import (
	"archive/zip"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bytes"
	"regexp"
	"runtime/trace"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

const secret = "opensesame"

// unpacked returns all that is in a capture, as anyone who is sent it can read it.
func unpacked(t *testing.T, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var all strings.Builder
	for _, file := range archive.File {
		var data strings.Builder
		entry, err := file.Open()
		if err == nil {
			_, err = io.Copy(&data, entry)
		}
		if err != nil {
			t.Fatal(err)
		}
		if inner, err := gzip.NewReader(strings.NewReader(data.String())); err == nil {
			_, _ = io.Copy(&all, inner)
		}
		if all.WriteString(data.String()); strings.Contains(all.String(), secret) {
			t.Fatalf("%s holds the secret", file.Name)
		}
	}
	return all.String()
}

func TestAnalyzeSavesOnlyEvidence(t *testing.T) {
	t.Parallel()
	const (
		gc   = "gc %d @%[1]d.5s 0%%: 0.6+0.1+0.007 ms clock, 1.2+0.4/0.05/0+0.01 ms cpu, 4->5->3 MB, 4 MB goal, 2 P"
		line = "2026/03/04 09:15:01 login " + secret + "\n"
	)
	body := base64.StdEncoding.EncodeToString([]byte(secret))
	c := newCollector(t, "analyze", "in", "-o", "share.lagwhy")
	for name, text := range map[string]string{
		"app.log": line + secret + " | " + fmt.Sprintf(gc, 1) + line + strings.Replace(fmt.Sprintf(gc, 2), "ms clock", line+"ms clock", 1) +
			"\npanic: no user " + secret + "\n\ngoroutine 1 [running labels:{\"u\": \"" + secret + "\"}]:\n" + line + "main.main()\n\t/src/main.go:9 +0x1\n",
		"profile.log": line + "goroutine profile: total 1\n1 @ 0x1\n# labels: {\"token\":\"" + secret + "\", \"route\":\"/kept?q=" + secret + "\"}\n" +
			line + "#\t0x1\tmain.park+0x1\tf.go:1\n",
		"bench.txt":  line + "BenchmarkKept-8 100 5 ns/op\n    a_test.go:9: " + secret + "\n",
		"escape.txt": "# " + secret + "\n# shop\n./main.go:3:2: moved to heap: kept\nmain.go:7: " + secret + "\n" + line,
		"vegeta.json": `{"attack":"","seq":0,"code":200,"timestamp":"2026-03-04T09:15:00Z","latency":1000,"error":"","body":"` + body + `","method":"GET",` +
			`"url":"http://ann:` + secret + `@shop.test/u/` + secret + `@example.com?token=` + secret + `","headers":{"Set-Cookie":["` + secret + `"]}}` + "\n",
		"hey.csv":   "response-time,DNS+dialup,status-code,offset,note\n0.01,0,200,0.1," + secret + "\n",
		"host.json": `{"time":"2026-03-04T09:15:00Z","files":{"process/stat":"1 (a) S 0 0 0 0 0 0 0 0 0 0 5 5"}}` + "\n" + line,
		"error.txt": "invalid token " + secret + "\n",
		"page.html": "<html><title>Hello " + secret + "</title>",
	} {
		mustWrite(t, filepath.Join(c.Dir, "in", name), []byte(text))
	}
	c.wantStatus(t, 0)
	saved := unpacked(t, filepath.Join(c.Dir, "share.lagwhy"))
	collecttest.WantText(t, saved, fmt.Sprintf(gc, 1), fmt.Sprintf(gc, 2), "main.main()", "main.park", "/kept", "BenchmarkKept-8", "moved to heap: kept", "shop.test/u/", "process/stat")
	if strings.Contains(saved, body) {
		t.Error("the capture holds a reply's body")
	}
}

func TestASavedCaptureHasTheDiagnosisOfItsFiles(t *testing.T) {
	t.Parallel()
	corpus := testenv.Shared(t, "corpus")
	for _, names := range []string{
		"go1.22", "go1.26/heap-debug1.txt go1.26/mutex-debug1.txt go1.26/goroutine-debug1.txt", "go1.27/sigquit.txt",
		"untidy/gc-restarted.log untidy/dump-journald.txt untidy/trace-cut-short.out", "untidy/gc-one-line-torn.log untidy/support-bundle.zip",
		"public/bench-crc-old.txt public/perf-two-events.txt public/gobench-legacy.heap", "brought/test-timed-out.txt", "brought/saved-diff.pprof", "brought/fatal-out-of-memory.txt",
		filepath.Join(testenv.Root(), "internal", "format", "loadresult", "testdata", "vegeta.bin"), releasedCapture,
	} {
		saved := filepath.Join(t.TempDir(), "c.lagwhy")
		report := func(args ...string) (r map[string]any) {
			c := newCollector(t, append([]string{"analyze", "--format", "json", "--no-source"}, args...)...).in(corpus).wantStatus(t, 0)
			if err := json.Unmarshal([]byte(c.stdout.String()), &r); err != nil {
				t.Fatal(err)
			}
			delete(r, "capture")
			return r
		}
		want := report(append(strings.Fields(names), "-o", saved)...)
		if diff := cmp.Diff(want, report(saved)); diff != "" {
			t.Errorf("%s:\n%s", names, diff)
		}
	}
}

// Not parallel, so that the trace is of this test alone.
func TestPagesAndExportsOfLooseFilesHoldNoMoreThanACapture(t *testing.T) {
	var recorded bytes.Buffer
	if err := trace.Start(&recorded); err != nil {
		t.Skip(err)
	}
	for range 3 {
		ctx, task := trace.NewTask(t.Context(), "GET /kept?sig="+secret)
		trace.WithRegion(ctx, "dial db://app:"+secret+"@db", func() {
			trace.Log(ctx, "who", secret)
			time.Sleep(time.Millisecond)
		})
		task.End()
	}
	trace.Stop()
	dir := t.TempDir()
	mustWrite(t, filepath.Join(dir, "trace.out"), recorded.Bytes())
	mustWrite(t, filepath.Join(dir, "profile.txt"), []byte("goroutine profile: total 1\n1 @ 0x1\n"+
		`# labels: {"token":"`+secret+`", "route":"/kept?q=`+secret+`"}`+"\n#\t0x1\tmain.park+0x1\tf.go:1\n"))

	gzipped := regexp.MustCompile(`H4sI[\w=-]+`)
	for _, args := range []string{
		"analyze --format html trace.out", "analyze --format html profile.txt", "compare --format html profile.txt profile.txt",
		"export --format perfetto trace.out", "export --format pprof --label token=" + secret + " profile.txt",
	} {
		written := []byte(newCollector(t, strings.Fields(args)...).in(dir).wantStatus(t, 0).stdout.String())
		if strings.Contains(args, "html") {
			written, _ = base64.URLEncoding.DecodeString(string(gzipped.Find(written)))
		}
		if inner, err := gzip.NewReader(bytes.NewReader(written)); err == nil {
			written, _ = io.ReadAll(inner)
		}
		if bytes.Contains(written, []byte(secret)) || !bytes.Contains(written, []byte("/kept")) {
			t.Errorf("%s holds the secret, or lacks the route", args)
		}
	}
}
