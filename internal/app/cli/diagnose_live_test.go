//go:build live

package cli_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestDiagnoseKeepsWhatItHasOnInterrupt(t *testing.T) {
	t.Parallel()
	collecttest.NeedLinux(t)
	address, _ := collecttest.Start(t, collecttest.Service(t))
	c := newCollector(t, "diagnose", address, "--duration", "10m", "--warmup", "0", "--load-command", "sleep 3; echo loading; sleep 600")
	c.interruptAt(t, "loading")
	c.wantStatus(t, 0).captures(t, "*.lagwhy", 1)
	collecttest.WantText(t, &c.stdout, "interrupted after")
}

func TestAGateThatCouldNotJudgeFails(t *testing.T) {
	t.Parallel()
	service := collecttest.Service(t)
	start := func(args ...string) string {
		address, _ := collecttest.Start(t, service, args...)
		return address
	}
	doomed, process := collecttest.Start(t, service)
	dying := inFront(t, doomed, func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/profile") {
			_ = process.Kill()
			panic(http.ErrAbortHandler)
		}
		if _, err := http.Get("http://" + doomed + "/work"); err != nil { //nolint:bodyclose // the process goes with the test
			panic(http.ErrAbortHandler) // as the target itself would answer
		}
		return true
	})
	launched := collecttest.FreeAddress(t)
	var all sync.WaitGroup
	for want, args := range map[string][]string{
		"stopped answering":              {"diagnose", dying},
		"the execution trace is missing": {"diagnose", start("-busy", "trace")},
		"the CPU profile is missing":     {"diagnose", start("-busy", "cpu")},
		"refused the connection":         {"diagnose", start(), collecttest.FreeAddress(t), collecttest.FreeAddress(t)},
		"one: the execution trace":       {"diagnose", "one=" + start("-busy", "trace"), start()},
		"wait for it to end":             {"run", service, "--target", launched, "--", "-addr", launched, "-busy", "trace"},
	} {
		all.Go(func() {
			t.Run(want, func(t *testing.T) {
				c := newCollector(t, append([]string{args[0], "--duration", "1s", "--fail-on", "problem", "-o", "saved"}, args[1:]...)...)
				collecttest.WantText(t, &c.wantStatus(t, 2).stderr, want)
				saved := filepath.Join(c.Dir, "saved")
				again := newCollector(t, "analyze", saved, "--fail-on", "problem").wantStatus(t, 2)
				collecttest.WantText(t, &again.stderr, "could not judge", want)
				newCollector(t, "analyze", saved).wantStatus(t, 0)
			})
		})
	}
	all.Wait()
}
