package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A collector is lagwhy in a working folder and a temporary folder of its own.
type collector struct {
	*exec.Cmd
	stdout, stderr strings.Builder
	temporary      string
}

func newCollector(t *testing.T, args ...string) *collector {
	c := &collector{Cmd: exec.Command(testenv.Lagwhy(t), args...)}
	// t.TempDir is named after the test, which can be too long for a socket's path.
	var err error
	if c.temporary, err = os.MkdirTemp("", "t"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(c.temporary) })
	c.Dir, c.Env, c.Stdout, c.Stderr = t.TempDir(), append(os.Environ(), "TMPDIR="+c.temporary), &c.stdout, &c.stderr
	return c
}

// wantStatus runs lagwhy, or waits for it, and checks that it cleaned up.
func (c *collector) wantStatus(t *testing.T, status int) *collector {
	t.Helper()
	if c.Process == nil {
		_ = c.Start()
	}
	if err := c.Wait(); c.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want status %d\n%s%s", c.Args, err, status, &c.stdout, &c.stderr)
	}
	if left, _ := os.ReadDir(c.temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return c
}

// interruptAt starts lagwhy, and sends it Ctrl-C on each line that holds cue.
func (c *collector) interruptAt(t *testing.T, cue string) {
	c.onLine(t, cue, func() { _ = c.Process.Signal(os.Interrupt) })
}

// onLine starts lagwhy, and calls act on each line of its standard error that holds cue.
func (c *collector) onLine(t *testing.T, cue string, act func()) {
	c.Stderr = nil
	stderr, err := c.StderrPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if c.stderr.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), cue) {
			act()
		}
	}
}

func (c *collector) captures(t *testing.T, pattern string, want int) (captures []*capture.Capture) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(c.Dir, pattern))
	if len(paths) != want {
		t.Fatalf("%s: got %v, want %d", pattern, paths, want)
	}
	for _, path := range paths {
		saved, err := capture.Open([]string{path}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { saved.Close() })
		captures = append(captures, saved)
	}
	return captures
}

func TestDiagnose(t *testing.T) {
	service := testenv.Build(t, collecttest.ServiceDir(), ".")

	t.Run("with load, behind TLS and a header", func(t *testing.T) {
		address, _ := collecttest.Start(t, service)
		forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
		front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer hunter2" || r.Header.Get("X-Team") != "flag" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			forward.ServeHTTP(w, r)
		}))
		defer front.Close()
		c := newCollector(t, "diagnose", front.URL, "--insecure", "--target-header", "X-Team: flag",
			"--load", "http://"+address+"/work", "--rate", "50", "--duration", "1s", "--warmup", "0", "--format", "json")
		c.Env = append(c.Env, "LAGWHY_TARGET_HEADER=Authorization: Bearer hunter2\r\nX-Team: environment\n")
		c.wantStatus(t, 0).captures(t, "service-*.lagwhy", 1)
		var report struct{ Load struct{ Requests int } }
		if err := json.Unmarshal([]byte(c.stdout.String()), &report); err != nil || report.Load.Requests == 0 {
			t.Errorf("got %v in %s", err, &c.stdout)
		}
		if strings.Contains(c.stdout.String()+c.stderr.String(), "hunter2") {
			t.Error("a credential was printed")
		}
	})

	for _, pace := range []string{"--rate=200", "--concurrency=2"} {
		t.Run("a count of requests closes the window, with "+pace, func(t *testing.T) {
			address, _ := collecttest.Start(t, service)
			c := newCollector(t, "diagnose", address, "--load", "http://"+address+"/work", pace, "-n", "150", "--format", "json")
			saved := c.wantStatus(t, 0).captures(t, "*.lagwhy", 1)[0]
			var report struct {
				Load     struct{ Requests int }
				Requests struct{ Count int }
			}
			if err := json.Unmarshal([]byte(c.stdout.String()), &report); err != nil || report.Load.Requests != 150 || report.Requests.Count == 0 {
				t.Errorf("got %v in %s", err, &c.stdout)
			}
			if len(saved.Of(capture.CPU)) == 0 || len(saved.Missing)+len(saved.Warnings) > 0 || strings.Contains(c.stdout.String(), "interrupted") {
				t.Errorf("the capture is not whole: %v %v\n%s", saved.Missing, saved.Warnings, &c.stdout)
			}
		})
	}

	t.Run("repeats", func(t *testing.T) {
		address, _ := collecttest.Start(t, service)
		c := newCollector(t, "diagnose", address, "--insecure", "--duration", "1s", "--repeat", "2", "-o", "before", "--format", "json")
		c.wantStatus(t, 0).captures(t, "before/*", 2)
		if !json.Valid([]byte(c.stdout.String())) {
			t.Errorf("want one object, got %s", &c.stdout)
		}
		again := newCollector(t, "diagnose", address, "--repeat", "2", "-o", filepath.Join(c.Dir, "before")).wantStatus(t, 2)
		collecttest.WantText(t, &again.stderr, "is not empty")
	})

	t.Run("Ctrl-C", func(t *testing.T) {
		collecttest.NeedLinux(t)
		address, _ := collecttest.Start(t, service)
		c := newCollector(t, "diagnose", address, "--duration", "10m", "--warmup", "0", "--load-command", "sleep 3; echo loading; sleep 600")
		c.interruptAt(t, "loading")
		c.wantStatus(t, 0).captures(t, "*.lagwhy", 1)
		collecttest.WantText(t, &c.stdout, "interrupted after")
	})
}

func TestDiagnoseRefusesWithOneMessageAndLosesNothing(t *testing.T) {
	for args, want := range map[string]string{
		"":                              "needs one TARGET",
		"DOWN -o old.lagwhy":            "refused the connection",
		"DOWN -o absent/new.lagwhy":     "does not exist",
		"DOWN -o old.lagwhy --repeat 2": "names a folder",
		"DOWN --repeat 0":               "--repeat",
		"DOWN --format yaml":            "yaml",
		"DOWN -n 100":                   "needs load",
		"DOWN --source absent":          "not a directory",
		"DOWN --binary absent":          "--binary",
		"DOWN --binary .":               "is a folder",
		"DOWN -o report.html":           "--format html > report.html",
		"DOWN --cacert ca.pem":          "--target-cacert",
		"old.lagwhy":                    "lagwhy analyze",
		"./cmd/shop":                    "lagwhy run",
		// The value of a header without quotes must not be taken for a target.
		"DOWN --target-header Authorization: localhost:1":       "in quotes",
		"DOWN --load http://DOWN -H Authorization: localhost:1": "in quotes",
	} {
		c := newCollector(t, strings.Fields("diagnose "+strings.ReplaceAll(args, "DOWN", collecttest.FreeAddress(t)))...)
		old := filepath.Join(c.Dir, "old.lagwhy")
		precious := mustRead(t, releasedCapture)
		mustWrite(t, old, precious)
		collecttest.WantText(t, &c.wantStatus(t, 2).stderr, want)
		kept, _ := os.ReadFile(old)
		if files, _ := os.ReadDir(c.Dir); !bytes.Equal(kept, precious) || len(files) != 1 || strings.Count(c.stderr.String(), "\n") != 1 {
			t.Errorf("%q left %v and said %q", args, files, &c.stderr)
		}
	}
}
