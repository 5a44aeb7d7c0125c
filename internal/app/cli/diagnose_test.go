package cli_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func TestDiagnose(t *testing.T) {
	t.Parallel()
	service := collecttest.Service(t)

	t.Run("with load, behind TLS and a header", func(t *testing.T) {
		t.Parallel()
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
			t.Parallel()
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
		t.Parallel()
		address, _ := collecttest.Start(t, service)
		c := newCollector(t, "diagnose", address, "--insecure", "--duration", "1s", "--repeat", "2", "-o", "before", "--format", "json")
		c.wantStatus(t, 0).captures(t, "before/*", 2)
		if !json.Valid([]byte(c.stdout.String())) {
			t.Errorf("want one object, got %s", &c.stdout)
		}
		again := newCollector(t, "diagnose", address, "--repeat", "2", "-o", filepath.Join(c.Dir, "before")).wantStatus(t, 2)
		collecttest.WantText(t, &again.stderr, "is not empty")
	})
}

func TestDiagnoseRefusesWithOneMessageAndLosesNothing(t *testing.T) {
	t.Parallel()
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
